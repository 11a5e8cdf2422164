package rcqp_test

import (
	"bytes"
	"slices"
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

const (
	gapWait = 20 * vtime.Microsecond
	spacing = toywire.Spacing
	// As the manual has them.
	window, convincingSpan, latenessMargin, caution = 4096, 64, 8, 4
)

func allowReordering(wait vtime.Duration, ends ...*rcqp.QP) {
	for _, qp := range ends {
		qp.AllowReordering(rcqp.NewReorderer(wait))
	}
}

func newSprayedPair(t *testing.T, changes ...func(*rc.Config)) pair {
	p := newPair(t, changes...)
	allowReordering(gapWait, p.a.qp, p.b.qp)
	return p
}

func newSprayedHosts(t *testing.T, changes ...func(*rc.Config)) (w *toywire.Wire, a, b *host) {
	w, a, b = newHosts(t, changes...)
	allowReordering(gapWait, a.QP, b.QP)
	return w, a, b
}

func departures(w *toywire.Wire, match toywire.Match) []vtime.Duration {
	return toywire.Each(w.Sent(match), func(c toywire.Crossing) vtime.Duration { return c.At.Sub(0) })
}

func TestLatePacketHoldsUpTheMessagesBehindItAcrossThePSNWrap(t *testing.T) {
	const late = gapWait / 2
	p := newSprayedPair(t, func(c *rc.Config) { c.FirstPSN = wire.MaxPSN - 1 })
	p.Delay(toywire.Data.PSN(wire.MaxPSN), late)
	p.send(3*mtu, 1, 2*mtu)
	p.Settle()
	arrival := spacing + toywire.Latency + late
	toywire.Want(t, "arrivals", toywire.Times(p.b.Recvs), arrival, arrival, arrival)
	toywire.Want(t, "answers", p.PSNs((*wire.Packet).IsAnswer), 3)
	toywire.Want(t, "stats", []workq.Stats{p.a.Stats, p.b.Stats}, workq.Stats{DataPackets: 6}, workq.Stats{OutOfOrder: 4})
	toywire.Want(t, "sprayed", p.PSNs((*wire.Packet).MayReorder), p.PSNs(toywire.Data)...)
}

func TestWaitForTheFirstLoss(t *testing.T) {
	for name, c := range map[string]struct {
		packets int
		lose    []wire.PSN
		want    vtime.Duration // from the first arrival behind the gap
	}{
		"one gap":          {100, []wire.PSN{1}, caution * gapWait},
		"one run":          {100, []wire.PSN{1, 2, 3}, caution * gapWait},
		"three gaps":       {98, []wire.PSN{1, 10, 20}, caution * gapWait * 3 * convincingSpan / 96},
		"three rare gaps":  {200, []wire.PSN{1, 10, 20}, caution * gapWait},
		"four packets on":  {6, []wire.PSN{1}, caution * gapWait * convincingSpan / 4},
		"half the timeout": {3, []wire.PSN{1}, wire.Timeout(10).Duration() / 2},
	} {
		t.Run(name, func(t *testing.T) {
			p := newSprayedPair(t, func(c *rc.Config) { c.Timeout = 10 })
			for _, psn := range c.lose {
				p.Lose(1, toywire.Data.PSN(psn))
			}
			p.send(c.packets * mtu)
			p.Settle()
			behind := wire.PSN(2)
			for slices.Contains(c.lose, behind) {
				behind++
			}
			toywire.Want(t, "NAKs", departures(p.Wire, toywire.Nak), vtime.Duration(behind)*spacing+toywire.Latency+c.want)
			toywire.Equal(t, "timeouts", p.a.Stats.Timeouts, 0)
		})
	}
}

func TestSlowMessageLengthensTheWaitButAPauseBetweenMessagesDoesNot(t *testing.T) {
	const pause = gapWait / 2
	for name, c := range map[string]struct {
		lengths []int
		want    vtime.Duration
	}{
		"within a message": {[]int{65 * mtu}, latenessMargin * (pause + 63*spacing)},
		"between messages": {[]int{64 * mtu, mtu}, caution * gapWait},
	} {
		t.Run(name, func(t *testing.T) {
			p := newSprayedPair(t)
			p.Lose(1, toywire.Data.PSN(0))
			p.Delay(toywire.Data.PSN(64), pause)
			p.send(c.lengths...)
			p.Settle()
			toywire.Want(t, "NAKs", departures(p.Wire, toywire.Nak), spacing+toywire.Latency+c.want)
		})
	}
}

func TestGoingBackEndsAtTheAckForWhatWasHeld(t *testing.T) {
	p := newSprayedPair(t)
	p.Lose(1, toywire.Data.PSN(1))
	p.send(2000 * mtu)
	p.Settle()
	toywire.Equal(t, "resent", p.a.Stats.Retransmits, uint64(roundTrip/spacing))
}

func TestLatenessLengthensTheWaitAndLossShortensItForASecond(t *testing.T) {
	const late = gapWait * 3 / 4
	waitAfter := func(pause vtime.Duration, disturb func(p pair)) vtime.Duration {
		p := newSprayedPair(t)
		disturb(p)
		p.send(100 * mtu)
		p.Drain()
		p.Run(pause)
		start := p.Now.Sub(0)
		p.Lose(1, toywire.Data.PSN(100))
		p.send(100 * mtu)
		p.Settle()
		return departures(p.Wire, toywire.Nak.PSN(100))[0] - start - spacing - toywire.Latency
	}
	delay := func(p pair) { p.Delay(toywire.Data.PSN(1), spacing+late) }
	lose := func(p pair) { // the second gap is filled by a resend, which must not count as late
		p.Lose(1, toywire.Data.PSN(1))
		p.Lose(1, toywire.Data.PSN(50))
	}
	toywire.Want(t, "after a late packet", []vtime.Duration{waitAfter(0, delay), waitAfter(vtime.Second, delay)}, latenessMargin*late, caution*gapWait)
	toywire.Want(t, "after losses", []vtime.Duration{waitAfter(0, lose), waitAfter(vtime.Second, lose)}, gapWait, caution*gapWait)
}

func TestRequesterStaysWithinTheWindow(t *testing.T) {
	p := newPair(t, func(c *rc.Config) { c.AckEvery = 10 * window })
	allowReordering(vtime.Second, p.a.qp, p.b.qp)
	p.Delay(toywire.Data.PSN(0), vtime.Millisecond)
	p.send(3 * window * mtu)
	p.Run(vtime.Millisecond)
	toywire.Equal(t, "sent while the first is late", p.a.Stats.DataPackets, window)
	p.Settle()
	toywire.Equal(t, "sender's stats", p.a.Stats, workq.Stats{DataPackets: 3 * window})
}

func TestResponderHoldsNothingBeyondTheWindow(t *testing.T) {
	p := newPair(t)
	allowReordering(vtime.Second, p.b.qp) // so the requester knows no window
	p.Delay(toywire.Data.PSN(0), vtime.Millisecond)
	p.send(2 * window * mtu)
	p.Run(vtime.Millisecond)
	toywire.Equal(t, "held", p.b.Stats.OutOfOrder, window-1)
	p.Settle()
	toywire.Want(t, "sends", p.a.Statuses(), verbs.Success)
}

func TestHeldMessageThatFindsNoBufferDrawsOneRNRNak(t *testing.T) {
	p := newSprayedPair(t, noBuffers)
	p.b.Context.Buffers.Post(1)
	p.Delay(toywire.Data.PSN(0), 2*spacing)
	p.send(1, 1, 1, 1, 1)
	p.Run(rnrPause)
	p.b.Context.Buffers.Post(4)
	p.Delay(toywire.Data.PSN(1), roundTrip) // the resends overtake each other too
	p.Settle()
	toywire.Want(t, "RNR NAKs", p.PSNs(toywire.RNRNak), 1)
	toywire.Equal(t, "sender's stats", p.a.Stats, workq.Stats{DataPackets: 9, Retransmits: 4, AfterRNR: 4})
}

func TestEarlyWriteWaitsForTheOneBefore(t *testing.T) {
	w, a, b := newSprayedHosts(t)
	memory := make([]byte, 1)
	at := b.memory.Register(memory, verbs.AllowWrite).Remote(0, 1)
	w.Delay(toywire.Data.PSN(0), gapWait)
	for _, value := range []byte{1, 2} {
		testkit.Must(t, a.PostRemote(verbs.Write, inMemory(1, iov.Of([]byte{value})), at))
	}
	w.Run(gapWait)
	toywire.Want(t, "memory while the first is late", memory, 0)
	w.Settle()
	toywire.Want(t, "memory", memory, 2)
}

func TestAckThatOvertakesAReadResponse(t *testing.T) {
	for name, lost := range map[string]bool{"late": false, "lost": true} {
		t.Run(name, func(t *testing.T) {
			w, a, b := newSprayedHosts(t)
			data, into := pattern(100*mtu), make([]byte, 100*mtu)
			region := b.memory.Register(data, verbs.AllowRead)
			requests := []wire.PSN{0}
			if lost {
				w.Lose(1, response.PSN(1))
				requests = append(requests, 1)
			} else {
				w.Delay(response.PSN(1), gapWait)
			}
			testkit.Must(t, a.PostRemote(verbs.Read, inMemory(100*mtu, iov.Of(into)), region.Remote(0, len(data))), a.Send(workq.Posted{ID: 1}))
			w.Settle()
			toywire.Want(t, "read requests", w.PSNs(readRequest), requests...)
			toywire.Equal(t, "right bytes", bytes.Equal(into, data), true)
			end := roundTrip + spacing + gapWait
			if lost {
				end += (caution-1)*gapWait + spacing + roundTrip
			}
			toywire.Want(t, "completions", toywire.Times(a.requests), end, end)
			toywire.Equal(t, "responses out of order", a.stats.OutOfOrder, 98)
		})
	}
}

func TestResetForgetsWhatIsHeld(t *testing.T) {
	w, a, b := newSprayedHosts(t)
	w.Lose(1, toywire.Data.PSN(0))
	testkit.Must(t, a.Send(workq.Posted{ID: 1}), a.Send(workq.Posted{ID: 2}))
	w.Run(roundTrip)
	adapter := rcqp.NewReorderer(gapWait)
	for _, ends := range [][2]*host{{a, b}, {b, a}} {
		ends[0].ToReset(w.Now)
		toywire.Equal(t, "deadline", ends[0].Deadline(), vtime.Never)
		testkit.Must(t, ends[0].connect(ends[1]))
		ends[0].AllowReordering(adapter)
	}
	testkit.Must(t, a.Send(workq.Posted{ID: 3}))
	w.Settle()
	toywire.Want(t, "arrivals", toywire.Each(b.receives, func(c verbs.Completion) uint64 { return c.ID }), 3)
}

func TestSkewAloneCausesNoResend(t *testing.T) {
	toywire.Property(t, func(t toywire.Trial) {
		config := randomConfig(t)
		config.Receiver, config.Timeout, config.InitiatorDepth, config.ResponderResources = verbs.Receiver{}, 14, 4, 4
		a, b := newHost(t.Wire, config), newHost(t.Wire, config)
		testkit.Must(t.T, a.connect(b), b.connect(a))
		allowReordering(gapWait, a.QP, b.QP)
		t.SetNoise(toywire.Noise{Skew: toywire.Pick(t, roundTrip, gapWait)}, t.Random)
		flows := []*flow{newFlow(t, a, b), newFlow(t, b, a)}
		for range 1 + t.Random.IntN(30) {
			f := toywire.Pick(t, flows...)
			f.mayErr = false
			f.post()
			f.supplyBuffers()
			t.Wire.Run(t.Pause())
		}
		t.Settle()
		for _, f := range flows {
			toywire.Equal(t, "succeeded", f.auditRequests(), len(f.operations))
			toywire.Equal(t, "resent", f.from.stats.Retransmits+f.from.stats.Timeouts, 0)
		}
		toywire.Want(t, "NAKs", t.PSNs(toywire.Nak))
		t.Note("packets out of order", a.stats.OutOfOrder > 0)
	})
}
