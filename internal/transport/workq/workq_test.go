package workq_test

import (
	"math/rand/v2"
	"testing"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/testing/toywire"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/verbs"
)

const mtu = 256

func post(t *testing.T, m verbs.Message) workq.Posted {
	t.Helper()
	posted, err := workq.Post(7, m)
	if err != nil {
		t.Fatal(err)
	}
	return posted
}

func packet(m workq.Posted, index int) *wire.Packet {
	p := new(wire.Packet)
	m.Fill(p, index, mtu)
	return p
}

func TestPostRefusesBadLengths(t *testing.T) {
	for _, m := range []verbs.Message{{Len: -1}, {Len: 1<<31 + 1}, {Len: 2, Data: []byte{1}}, {Len: 1, Data: []byte{}}} {
		if _, err := workq.Post(0, m); err == nil {
			t.Errorf("%+v was accepted", m)
		}
	}
}

func TestPostCopiesTheBytes(t *testing.T) {
	data := []byte{1, 2, 3}
	m := post(t, verbs.Message{Data: data})
	clear(data)
	toywire.Want(t, "bytes", m.Vector.Own()[0].Data, 1, 2, 3)
	toywire.Equal(t, "length", m.Len, 3)
}

func TestPacketCountAndLastLength(t *testing.T) {
	for length, want := range map[int][]int{0: {1, 0}, 1: {1, 1}, 256: {1, 256}, 257: {2, 1}, 512: {2, 256}, 1 << 31: {1 << 23, 256}} {
		m := post(t, verbs.Message{Len: length})
		count := m.Packets(mtu)
		toywire.Want(t, "packets and last length", []int{count, int(packet(m, count-1).Len)}, want...)
	}
}

func TestAssemblyInAnyOrder(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	for length := 0; length < 10*mtu; length += 32 {
		data := make([]byte, length)
		_, _ = source.Read(data) // it never fails
		for _, message := range []verbs.Message{{ID: 9, Data: data}, {ID: 9, Len: length}} {
			m := post(t, message)
			var a workq.Assembly
			for _, index := range random.Perm(m.Packets(mtu)) {
				toywire.Equal(t, "whole too soon", a.Whole(), false)
				a.Add(packet(m, index))
			}
			toywire.Equal(t, "whole", a.Whole(), true)
			got := a.Complete(20, verbs.Recv, verbs.Success, wire.Address{})
			toywire.Want(t, "ID, length and times", []int{int(got.ID), got.Len, int(got.Posted), int(got.At)}, 9, length, 7, 20)
			toywire.Want(t, "bytes", got.Data, message.Data...)
		}
	}
}

func TestAssemblyPanicsOnAPartThatDoesNotFit(t *testing.T) {
	m := post(t, verbs.Message{ID: 1, Len: mtu + 1})
	for name, stray := range map[string]*wire.Packet{
		"too many bytes":  packet(m, 0),
		"another message": packet(post(t, verbs.Message{ID: 2, Len: mtu + 1}), 1),
	} {
		t.Run(name, func(t *testing.T) {
			var a workq.Assembly
			a.Add(packet(m, 0))
			defer func() { toywire.Equal(t, "panicked", recover() != nil, true) }()
			a.Add(stray)
		})
	}
}

func TestEachStatusHasItsOwnName(t *testing.T) {
	names := map[string]bool{"": true}
	for status := range verbs.RemoteOperationError + 2 { // and one that does not exist
		toywire.Equal(t, "name is taken", names[status.String()], false)
		names[status.String()] = true
	}
}
