package rdmep_test

import (
	"bytes"
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/internal/testing/toywire"
	"github.com/ibsim/ibsim/internal/transport/rdmep"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// space stands for a real program's memory.
type space []byte

func (s space) ReadAt(to []byte, at wire.VirtAddr)    { copy(to, s[at:]) }
func (s space) WriteAt(from []byte, at wire.VirtAddr) { copy(s[at:], from) }

// bareEnd is a bare device whose program has one region, full of random bytes.
type bareEnd struct {
	*toywire.End
	*rdmep.Bare
	t      *testing.T
	wire   *toywire.Wire
	memory space
	region verbs.Region
}

const regionBytes = 1 << 17

func openBare(t *testing.T, w *toywire.Wire) bareEnd {
	e := bareEnd{End: w.Add(verbs.Receiver{ByHand: true}), Bare: new(rdmep.Bare), t: t, wire: w, memory: make(space, regionBytes)}
	_, _ = rand.NewChaCha8([32]byte{byte(e.Address.LID)}).Read(e.memory) // it never fails
	e.Context.Memory = new(workq.Memory)
	e.region = e.Context.Memory.RegisterForeign(workq.Foreign{Space: e.memory, Len: regionBytes, Access: verbs.AllowAll, Writable: true})
	config := rdmep.DefaultConfig()
	config.MTU = mtu
	e.Init(config, &e.Context, 0)
	e.Machine = e
	return e
}

func barePair(t *testing.T) (w *toywire.Wire, a, b bareEnd) {
	w = toywire.New(t)
	return w, openBare(t, w), openBare(t, w)
}

// Post lets the toy wire send plain messages.
func (e bareEnd) Post(to wire.Address, m workq.Posted) error {
	return e.Bare.Post(verbs.Send, to, m, wire.Span{})
}

func (e bareEnd) span(at, length int) wire.Span { return wire.Span(e.region.Remote(at, length)) }

// posted has the place of its bytes for its ID.
func (e bareEnd) posted(at, length int) workq.Posted {
	return workq.Posted{ID: uint64(at), At: e.wire.Now, Len: uint32(length), Vector: e.Context.Memory.Sink([]wire.Span{e.span(at, length)})}
}

// post starts an operation whose bytes have the same place at both ends.
func (e bareEnd) post(op verbs.Op, to bareEnd, at, length int) {
	testkit.Must(e.t, e.Bare.Post(op, to.Address, e.posted(at, length), to.span(at, length)))
}

func (e bareEnd) writeWithImmediate(to bareEnd, at, length int) {
	m := e.posted(at, length)
	m.Operands = &wire.Operands{Immediate: uint64(at), HasImmediate: true}
	testkit.Must(e.t, e.Bare.Post(verbs.Write, to.Address, m, to.span(at, length)))
}

func (e bareEnd) recv(at, length int) { testkit.Must(e.t, e.Recv(e.posted(at, length))) }

func (e bareEnd) statusesByID() []verbs.Status {
	return toywire.Statuses(slices.SortedFunc(slices.Values(e.Sends), func(a, b verbs.Completion) int { return cmp.Compare(a.ID, b.ID) }))
}

func nak(s wire.Syndrome) toywire.Match {
	return func(p *wire.Packet) bool { return p.IsAnswer() && p.Syndrome == s }
}

func TestBareOperationsHappenOnceOnABadWire(t *testing.T) {
	const count, slot, receivesAt = 48, 8 * mtu, 100 << 10
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		w, a, b := barePair(t)
		w.SetNoise(toywire.Noise{Loss: 0.1, Duplication: 0.1, Delay: 0.1, MaxDelay: 50 * us}, random)
		a.SetRNRRetry(7)
		wantA, wantB, wantRecvs := slices.Clone(a.memory), slices.Clone(b.memory), 0
		for at := 0; at < count*slot; at += slot {
			length := random.IntN(slot) * min(random.IntN(8), 1)
			switch random.IntN(4) {
			case 0:
				a.post(verbs.Send, b, at, length%(mtu+1))
				wantRecvs++
			case 1:
				a.post(verbs.Read, b, at, length)
				copy(wantA[at:at+length], b.memory[at:])
			case 2:
				a.post(verbs.Write, b, at, length)
				copy(wantB[at:at+length], a.memory[at:])
			default:
				a.writeWithImmediate(b, at, length)
				copy(wantB[at:at+length], a.memory[at:])
				wantRecvs++
			}
		}
		for i := range count {
			w.Run(100 * us)
			b.recv(receivesAt+i*mtu, mtu)
		}
		w.Drain()

		toywire.Want(t, "sends", a.Statuses(), slices.Repeat([]verbs.Status{verbs.Success}, count)...)
		toywire.Want(t, "receives", toywire.Statuses(b.Recvs), slices.Repeat([]verbs.Status{verbs.Success}, wantRecvs)...)
		for i, c := range b.Recvs {
			toywire.Equal(t, "the receive taken", c.RecvID, uint64(receivesAt+i*mtu))
			toywire.Equal(t, "the sender", c.Peer, a.Address)
			if c.Op == verbs.Recv {
				copy(wantB[c.RecvID:], a.memory[c.ID:][:c.Len])
			} else {
				toywire.Equal(t, "the immediate", c.Immediate, c.ID)
			}
		}
		if !bytes.Equal(a.memory, wantA) || !bytes.Equal(b.memory, wantB) {
			t.Fatalf("seed %d: the memory is not what the operations should have left", seed)
		}
		if f := w.Fired(); min(f.Lost, f.Duplicated, f.Delayed) == 0 || b.Stats.RNRNaks == 0 {
			t.Fatalf("seed %d: the faults were %+v, with %d RNR NAKs", seed, f, b.Stats.RNRNaks)
		}
	}
}

func TestABareSendMeetsRNROnceMoreThanItsRetries(t *testing.T) {
	for retries := range 7 {
		w, a, b := barePair(t)
		a.SetRNRRetry(retries)
		a.post(verbs.Send, b, 0, 10)
		w.Drain()
		b.recv(0, 10)
		a.post(verbs.Send, b, 10, 10)
		w.Drain()
		toywire.Equal(t, "RNR NAKs", len(w.Sent(toywire.RNRNak)), retries+1)
		toywire.Want(t, "sends", a.Statuses(), verbs.RNRRetryExceeded, verbs.Success)
	}
}

func TestABareResendReadsTheMemoryAgain(t *testing.T) {
	w, a, b := barePair(t)
	w.Lose(1, toywire.Data)
	b.recv(0, 3)
	a.post(verbs.Send, b, 0, 3)
	w.Run(us)
	copy(a.memory, "new")
	w.Drain()
	toywire.Equal(t, "the bytes", string(b.memory[:3]), "new")
}

func TestAWritesImmediateFollowsAllItsBytes(t *testing.T) {
	w, a, b := barePair(t)
	w.Lose(1, toywire.Data.PSN(1))
	b.recv(0, 0)
	a.writeWithImmediate(b, 0, 3*mtu)
	for len(b.Recvs) == 0 && w.Now < vtime.Time(vtime.Second) {
		w.Run(us)
	}
	toywire.Equal(t, "the bytes are in place", bytes.Equal(a.memory[:3*mtu], b.memory[:3*mtu]), true)
	toywire.Equal(t, "the length", b.Recvs[0].Len, 3*mtu)
}

func TestAMessageThatIsTooLongSpoilsOneReceive(t *testing.T) {
	w, a, b := barePair(t)
	w.Lose(1, nak(wirefmt.TooLongNak))
	b.recv(0, 9)
	b.recv(100, 10)
	a.post(verbs.Send, b, 0, 10)
	w.Drain()
	toywire.Want(t, "receives", toywire.Statuses(b.Recvs), verbs.LocalLengthError)
	a.post(verbs.Send, b, 10, 10)
	w.Drain()
	toywire.Want(t, "sends", a.Statuses(), verbs.RemoteInvalidRequest, verbs.Success)
}

func TestMemoryThatIsNotRegistered(t *testing.T) {
	w, a, b := barePair(t)
	a.post(verbs.Send, b, regionBytes-5, 10)
	w.Drain()
	toywire.Equal(t, "packets", len(w.Sent(toywire.Data)), 0)

	b.recv(regionBytes-5, 10)
	a.post(verbs.Send, b, 0, 10)
	w.Drain()
	toywire.Want(t, "receives", toywire.Statuses(b.Recvs), verbs.LocalProtectionError)

	b.region.Deregister()
	a.post(verbs.Write, b, 0, 100*mtu)
	a.post(verbs.Read, b, 0, 100*mtu)
	w.Drain()
	toywire.Want(t, "sends", a.Statuses(), verbs.LocalProtectionError, verbs.RemoteOperationError, verbs.RemoteAccessError, verbs.RemoteAccessError)
}

func TestABareDeviceTriesAPeerAgainAfterGivingItUp(t *testing.T) {
	w, a, b := barePair(t)
	b.recv(0, 10)
	for _, cut := range []bool{true, false, true} {
		w.Cut = cut
		a.post(verbs.Send, b, 0, 10)
		a.post(verbs.Write, b, 0, 100*mtu)
		w.Drain()
	}
	toywire.Want(t, "sends", a.Statuses(), verbs.Unreachable, verbs.Unreachable, verbs.Success, verbs.Success, verbs.Unresponsive, verbs.Unresponsive)
}

func TestAReadEndsWhenItsBytesStop(t *testing.T) {
	for want, stop := range map[verbs.Status]func(*toywire.Wire, bareEnd){
		verbs.Unresponsive:         func(w *toywire.Wire, _ bareEnd) { w.Cut = true },
		verbs.PeerReset:            func(w *toywire.Wire, b bareEnd) { b.Destroy(w.Now) },
		verbs.RemoteOperationError: func(_ *toywire.Wire, b bareEnd) { b.region.Deregister() },
	} {
		w, a, b := barePair(t)
		a.post(verbs.Read, b, 0, 100*mtu)
		w.Run(2 * roundTrip)
		stop(w, b)
		w.Drain()
		toywire.Want(t, "the read", a.Statuses(), want)
	}
}

func TestADestroyedQueuePairStillAnswers(t *testing.T) {
	w, a, b := barePair(t)
	w.Lose(1, toywire.Ack)
	b.recv(0, 10)
	b.recv(10, 10)
	a.post(verbs.Send, b, 0, 10)
	w.Run(roundTrip)
	b.post(verbs.Send, a, 0, 10)
	b.Destroy(w.Now)
	a.post(verbs.Send, b, 10, 10)
	w.Drain()
	toywire.Want(t, "sends", a.statusesByID(), verbs.Success, verbs.PeerReset)
	toywire.Equal(t, "its completions", len(b.Sends)+len(b.Recvs), 1)
	toywire.Equal(t, "its packets", b.Stats.DataPackets, 0)
	toywire.Equal(t, "a later receive is refused", errors.Is(b.Recv(b.posted(0, 1)), rdmep.ErrDestroyed), true)
}

func TestABareDeviceAndTheModelRefuseEachOther(t *testing.T) {
	w := toywire.New(t)
	bare, model := openBare(t, w), stranger(t, w, 1)
	bare.recv(0, mtu)
	for _, op := range []verbs.Op{verbs.Send, verbs.Write, verbs.Read} {
		testkit.Must(t, bare.Bare.Post(op, model.Address, bare.posted(0, 10), bare.span(0, 10)))
		w.Drain()
	}
	model.Send(bare.End, 10, 100*mtu, 1<<20)
	w.Drain()
	toywire.Want(t, "the bare device's", bare.Statuses(), verbs.PeerReset, verbs.PeerReset, verbs.PeerReset)
	toywire.Want(t, "the model's", model.Statuses(), verbs.PeerReset, verbs.PeerReset, verbs.PeerReset)
	toywire.Equal(t, "arrivals", len(bare.Recvs)+len(model.Recvs), 0)
}

func TestABareDeviceRefusesWhatSRDCannotDo(t *testing.T) {
	_, a, b := barePair(t)
	for what, err := range map[string]error{
		"a send of two packets": a.Bare.Post(verbs.Send, b.Address, a.posted(0, mtu+1), wire.Span{}),
		"an atomic":             a.Bare.Post(verbs.FetchAdd, b.Address, a.posted(0, 8), b.span(0, 8)),
		"unequal lengths":       a.Bare.Post(verbs.Write, b.Address, a.posted(0, 8), b.span(0, 9)),
	} {
		if err == nil {
			t.Errorf("%s was accepted", what)
		}
	}
}
