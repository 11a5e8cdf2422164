package rcqp_test

import (
	"bytes"
	"testing"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/internal/testing/toywire"
	"github.com/ibsim/ibsim/internal/transport/rcqp"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

var (
	readRequest = opcode(wire.RCReadRequest)
	response    = toywire.Match(isResponse)
)

// pattern returns bytes in which no two packets are alike.
func pattern(length int) []byte {
	data := make([]byte, length)
	for i := range data {
		data[i] = byte(i % 251)
	}
	return data
}

func TestResentPacketOfSeveralSegmentsCarriesTheRightBytes(t *testing.T) {
	w, a, b := newHosts(t)
	data, into := pattern(3*mtu), iov.Of(make([]byte, 300), nil, make([]byte, 3*mtu-300))
	// Packet 1 takes the end of one segment, two whole ones and the start of a fourth.
	from := iov.Of(data[:mtu+10], data[mtu+10:mtu+10], data[mtu+10:mtu+99], data[mtu+99:])
	w.Lose(1, toywire.Data.PSN(1))
	testkit.Must(t, b.Recv(inMemory(3*mtu, into)), a.Send(inMemory(3*mtu, from)))
	w.Settle()
	copies := toywire.Each(w.Sent(toywire.Data.PSN(1)), func(c toywire.Crossing) bool { return bytes.Equal(c.Payload, data[mtu:2*mtu]) })
	toywire.Want(t, "right bytes in each copy", copies, true, true)
	toywire.Equal(t, "right bytes in the buffer", bytes.Equal(join(into), data), true)
}

func TestReadAsksAgainForItsTailAcrossThePSNWrap(t *testing.T) {
	const top = wire.MaxPSN
	w, a, b := newHosts(t, func(c *rc.Config) { c.FirstPSN = top - 1 })
	data, into := pattern(4*mtu+1), make([]byte, 4*mtu+1)
	region := b.memory.Register(data, verbs.AllowRead)
	w.Lose(1, response.PSN(0))
	testkit.Must(t, a.PostRemote(verbs.Read, inMemory(4*mtu+1, iov.Of(into)), region.Remote(0, len(data))))
	w.Settle()
	toywire.Want(t, "requests", w.PSNs(readRequest), top-1, 0)
	toywire.Want(t, "what they ask for", toywire.Each(w.Sent(readRequest), func(c toywire.Crossing) iov.Remote { return iov.Remote(c.Operands.Remote[0]) }),
		region.Remote(0, 4*mtu+1), region.Remote(2*mtu, 2*mtu+1))
	toywire.Want(t, "responses", w.PSNs(response), top-1, top, 0, 1, 2, 0, 1, 2)
	toywire.Equal(t, "right bytes", bytes.Equal(into, data), true)
	toywire.Want(t, "stats", []workq.Stats{a.stats, b.stats}, workq.Stats{}, workq.Stats{DataPackets: 8, Retransmits: 3, AfterGap: 3})
	// The fourth response shows the gap; a round trip later the last three come again.
	toywire.Want(t, "completion", toywire.Times(a.requests), roundTrip+3*toywire.Spacing+roundTrip+2*toywire.Spacing)
}

func TestLossesOfAReadThatCostExactlyOneTimeout(t *testing.T) {
	const gap = toywire.Spacing
	for name, c := range map[string]struct {
		lose []toywire.Match
		want vtime.Duration
	}{
		"request":       {[]toywire.Match{readRequest}, timeout + roundTrip + 2*gap},
		"last response": {[]toywire.Match{response.PSN(2)}, roundTrip + gap + timeout + roundTrip},
		// The second response shows the first gap. The second gap looks like the same one.
		"same response twice": {[]toywire.Match{response.PSN(0), response.PSN(0)}, roundTrip + gap + timeout + roundTrip + 2*gap},
	} {
		t.Run(name, func(t *testing.T) {
			w, a, b := newHosts(t)
			for _, match := range c.lose {
				w.Lose(1, match)
			}
			testkit.Must(t, a.PostRemote(verbs.Read, workq.Posted{Len: 3 * mtu}, b.memory.RegisterLen(3*mtu, verbs.AllowRead).Remote(0, 3*mtu)))
			w.Settle()
			toywire.Want(t, "statuses", toywire.Statuses(a.requests), verbs.Success)
			toywire.Want(t, "completion", toywire.Times(a.requests), c.want)
			toywire.Equal(t, "timeouts", a.stats.Timeouts, 1)
		})
	}
}

func TestReadMayLastLongerThanTheTimeout(t *testing.T) {
	const packets = 500 // 50 µs, against 8
	w, a, b := newHosts(t, func(c *rc.Config) { c.Timeout, c.Retry = 1, 0 })
	testkit.Must(t, a.PostRemote(verbs.Read, workq.Posted{Len: packets * mtu}, b.memory.RegisterLen(packets*mtu, verbs.AllowRead).Remote(0, packets*mtu)))
	w.Settle()
	toywire.Want(t, "statuses", toywire.Statuses(a.requests), verbs.Success)
}

func TestInitiatorDepthBoundsTheReadsOfARoundTrip(t *testing.T) {
	const reads = 12
	for _, depth := range []int{1, 2, 4} {
		w, a, b := newHosts(t, func(c *rc.Config) { c.InitiatorDepth = depth })
		for range reads {
			testkit.Must(t, a.PostRemote(verbs.Read, workq.Posted{Len: 1}, b.memory.RegisterLen(1, verbs.AllowRead).Remote(0, 1)))
		}
		w.Settle()
		toywire.Equal(t, "last completion", a.requests[reads-1].At.Sub(0), vtime.Duration(reads/depth)*roundTrip+vtime.Duration(depth-1)*toywire.Spacing)
	}
}

// The PSN of an atomic that is still remembered comes round again after 2^24 packets.
func TestRepeatedAtomicIsNotTakenForOneAWrapAgo(t *testing.T) {
	_, _, b := newHosts(t)
	word, big := b.memory.Register(make([]byte, 8), verbs.AllowAtomic).Remote(0, 8), b.memory.RegisterLen(1<<31, verbs.AllowRead)
	ask := func(o wire.Opcode, psn wire.PSN, at iov.Remote) (reply wire.Packet) {
		request := wire.Packet{Opcode: o, PSN: psn, Operands: &wire.Operands{Remote: []wire.Span{wire.Span(at)}, Value: 1}}
		b.QP.HandlePacket(0, &request, &reply)
		return reply
	}
	ask(wire.RCFetchAdd, 0, word)
	ask(wire.RCReadRequest, 1, big.Remote(0, 1<<31))
	ask(wire.RCReadRequest, 1+1<<23, big.Remote(0, 1<<31-mtu))
	b.SkipResponses()
	ask(wire.RCFetchAdd, 0, word)
	toywire.Equal(t, "the repeated result", ask(wire.RCFetchAdd, 0, word).Operands.Value, 1)
}

func TestLengthOnlyTrafficAllocatesNothingForAPacket(t *testing.T) {
	const length = 1 << 30
	for name, post := range map[string]func(*host, iov.Remote) error{
		"send":  func(h *host, _ iov.Remote) error { return h.Send(workq.Posted{Len: length}) },
		"write": func(h *host, at iov.Remote) error { return h.PostRemote(verbs.Write, workq.Posted{Len: length}, at) },
		"read":  func(h *host, at iov.Remote) error { return h.PostRemote(verbs.Read, workq.Posted{Len: length}, at) },
	} {
		_, a, b := newHosts(t)
		testkit.Must(t, post(a, b.memory.RegisterLen(length, verbs.AllowAll).Remote(0, length)))
		var p, reply wire.Packet
		step := func(from, to *rcqp.QP) {
			if p, reply = (wire.Packet{}), (wire.Packet{}); from.NextPacket(0, &p) && to.HandlePacket(0, &p, &reply) {
				from.HandlePacket(0, &reply, nil)
			}
		}
		toywire.Equal(t, name, testing.AllocsPerRun(100, func() { step(a.QP, b.QP); step(b.QP, a.QP) }), 0)
		toywire.Equal(t, name+": packets", a.stats.DataPackets+b.stats.DataPackets, 101)
	}
}

// An ACK that covered the read would tell the requester that its response was lost once more.
func TestAckOfADuplicateStopsShortOfAReadAcrossThePSNWrap(t *testing.T) {
	const top = wire.MaxPSN
	w, a, b := newHosts(t, func(c *rc.Config) { c.FirstPSN = top })
	region := b.memory.RegisterLen(8, verbs.AllowRead)
	w.Lose(1, toywire.Ack.PSN(top))
	w.Lose(1, response)
	testkit.Must(t, a.Send(workq.Posted{Len: 8}), a.PostRemote(verbs.Read, workq.Posted{Len: 8}, region.Remote(0, 8)))
	w.Settle()
	toywire.Want(t, "ACKs", w.PSNs(toywire.Ack), top, top)
	toywire.Want(t, "outcomes", toywire.Statuses(a.requests), verbs.Success, verbs.Success)
}
