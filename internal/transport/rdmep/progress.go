package rdmep

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// progress is what lies between the device and a provider that is driven by hand.
type progress struct {
	spent  int        // buffers to be reposted
	kept   int        // buffers that unmatched messages hold
	polled vtime.Time // the last pass by PollEvery
	// pausedUntil is 0 unless the host's processors are paused.
	pausedUntil vtime.Time
	events      queues.Ring[event] // the device's completion queue
}

// event is an outcome or, if that has no peer, an arrival.
type event struct {
	outcome
	arrival wire.Packet
}

// finish implements client. The provider hears of the device's own reads and writes only as they end.
func (e *Endpoint) finish(o outcome) {
	k := o.packet
	unheard := k != nil && k.direct(k.kind) && o.status == verbs.Success && (k.op == nil || k.op.is(response) || k.op.open > 1)
	if e.manual && !unheard {
		e.events.Push(event{outcome: o})
	} else {
		e.handleOutcome(o)
	}
}

// admit implements client.
func (e *Endpoint) admit(_ *peer, in *wire.Packet) wire.Syndrome {
	switch {
	case wirefmt.RDM(in).Protocol == wirefmt.Bare: // a real provider's headers mean nothing to the model
		return unknownPeerNak
	case in.Opcode == wire.RDMSend:
		return e.claimBuffer()
	case !e.permits(in):
		return wire.RemoteAccessNak
	}
	return wire.Ack
}

// take implements client.
func (e *Endpoint) take(p *peer, in *wire.Packet) {
	if e.manual && (in.Opcode == wire.RDMSend || p.endsGrant(in)) {
		e.events.Push(event{arrival: *in})
	} else {
		e.receive(p, in)
	}
}

func (e *Endpoint) handleOutcome(o outcome) {
	switch p, k := o.peer, o.packet; {
	case k == nil:
		e.failAll(p, o.status)
		if o.gone {
			e.forgetPeer(p)
		}
	case o.status == verbs.Success:
		e.handleTaken(p, k)
	case k.kind == wirefmt.RDMHandshake:
		e.retryHandshake(p, k)
	case o.status == verbs.RNRRetryExceeded && (e.config.ResourceManagement || k.op == nil || k.op.is(response)):
		e.queueForRNR(p, k)
	default:
		e.reach(transition.RDMPacketFailed)
		op := k.op
		op.open--
		e.freePacket(k)
		e.fail(p, op, o.status)
	}
}

// ReadCompletions is the first half of a progress pass: it takes what the device has
// sent and received, reposts receive buffers, and queues the packets that met RNR.
func (e *Endpoint) ReadCompletions(now vtime.Time) {
	if e.isPaused() {
		return
	}
	e.now = now
	e.readEvents(min(e.events.Len(), e.config.ReadsPerPass))
	e.refill(e.refillThreshold())
}

// refillThreshold is lowered for a pool so small that it would never be reached.
func (e *Endpoint) refillThreshold() int {
	return max(1, min(e.config.RefillThreshold, e.config.Buffers-e.kept))
}

// nextPoll returns the end of a pause, or else the next pass by PollEvery that has anything to do, or vtime.Never.
func (e *Endpoint) nextPoll() vtime.Time {
	if !e.manual {
		return never
	}
	if e.isPaused() {
		return e.pausedUntil
	}
	every := vtime.Time(e.config.PollEvery)
	if every == 0 || e.events.Len()+e.resendable.Len() == 0 && e.spent < e.refillThreshold() {
		return never
	}
	return (max(e.now, e.polled+1) + every - 1) / every * every
}

func (e *Endpoint) isDrivenInPasses() bool { return e.config.ManualProgress || e.config.PollEvery > 0 }

func (e *Endpoint) isPaused() bool { return e.pausedUntil != 0 }

// Pause stops the provider until a time: its passes do nothing. The device goes on.
func (e *Endpoint) Pause(until vtime.Time) {
	e.pausedUntil = max(e.pausedUntil, until)
	e.manual = e.manual || e.isPaused()
}

// resume ends a pause. A provider that is polled without pause catches up at once.
func (e *Endpoint) resume() {
	e.pausedUntil = 0
	if e.isDrivenInPasses() {
		return
	}
	for e.events.Len() > 0 { // one event may give rise to another
		e.readEvents(1)
	}
	e.manual = false
	e.refill(0)
}

func (e *Endpoint) readEvents(count int) {
	for range count {
		next := e.events.Pop()
		if next.peer != nil {
			e.handleOutcome(next.outcome)
		} else {
			next.peer = e.peer(next.arrival.Source())
			e.receive(next.peer, &next.arrival)
			e.shedInbox(next.peer)
		}
		e.reschedule(next.peer)
	}
}

// release frees receive buffers.
func (e *Endpoint) release(count int) {
	e.spent += count
	if !e.manual {
		e.refill(0)
	}
}

func (e *Endpoint) refill(threshold int) {
	if e.spent < threshold {
		return
	}
	for ; e.spent > 0; e.spent-- {
		e.context.ReleaseBuffer(e.now)
	}
}

// poll is the provider's pass when it is not driven by hand. The device's outcomes have been read already.
func (e *Endpoint) poll() {
	if !e.manual && e.resendable.Len() > 0 {
		e.ResendQueued(e.now)
	}
}
