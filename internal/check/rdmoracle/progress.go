package rdmoracle

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// This file says when the provider hears of what its device has done, and when it reposts buffers.

type progress struct {
	events     queues.Ring[event]     // the device's completions that the provider has yet to read
	needyPeers queues.Ring[*relation] // those that want a pass
	spent      int                    // buffers that wait for a refill
	kept       int                    // buffers that waiting messages hold
	lastPass   vtime.Time             // by PollEvery
}

// event is an arrival; else the device's last word on a packet; else that on a peer.
type event struct {
	relation *relation
	arrival  *wire.Packet
	packet   *packet
	status   verbs.Status
	gone     bool
}

func (e *End) isPaused() bool { return e.pausedUntil != 0 }

func (e *End) isDrivenInPasses() bool { return e.Config.ManualProgress || e.Config.PollEvery > 0 }

// lags reports whether the provider hears of events only later.
func (e *End) lags() bool { return e.isDrivenInPasses() || e.isPaused() }

// report tells the provider of a packet or a peer. Of the device's own transfers it needs to hear only the end.
func (e *End) report(ev event) {
	k := ev.packet
	isDevicesOwn := k != nil && ev.status == verbs.Success && k.isDirect(k.kind) && (k.op == nil || k.op.isResponse || k.op.out > 1)
	if e.lags() && !isDevicesOwn {
		e.events.Push(ev)
	} else {
		ev.relation.hearOutcome(ev)
	}
}

// take follows the device's taking of a packet.
func (r *relation) take(in *wire.Packet) {
	if r.end.lags() && (in.Opcode == wire.RDMSend || r.endsGrant(in)) {
		arrival := *in
		r.end.events.Push(event{relation: r, arrival: &arrival})
	} else {
		r.receive(in)
	}
}

func (r *relation) endsGrant(in *wire.Packet) bool {
	h := wirefmt.RDM(in)
	if h.Kind != wirefmt.RDMData {
		return false
	}
	t := r.inboundOf(subjectOf(h))
	return t != nil && t.arrived+uint32(in.Len) == t.granted
}

func (r *relation) hearOutcome(ev event) {
	switch k := ev.packet; {
	case k == nil:
		r.failAll(ev.status)
		if ev.gone {
			r.forget()
		}
	case ev.status == verbs.Success:
		r.hearTaken(k)
	case k.kind == wirefmt.RDMHandshake:
		r.delayHandshake()
	case ev.status == verbs.RNRRetryExceeded && (r.end.Config.ResourceManagement || k.op == nil || k.op.isResponse):
		r.queueAfterRNR(k)
	case k.op != nil:
		k.op.out--
		r.fail(k.op, ev.status, either(ev.status == verbs.RNRRetryExceeded,
			"the device's RNR retries have run out, and resource management is off", "the peer's device has refused a packet of it"))
	}
}

func (e *End) readEvents(count int) {
	for range count {
		ev := e.events.Pop()
		if ev.arrival != nil {
			ev.relation.receive(ev.arrival)
		} else {
			ev.relation.hearOutcome(ev)
		}
		ev.relation.review()
	}
}

func (e *End) readCompletions() {
	if e.isPaused() {
		return
	}
	e.party.Meet(either(e.events.Len() > e.Config.ReadsPerPass, "more completions than a pass reads", "few completions"), "a progress pass")
	e.readEvents(min(e.events.Len(), e.Config.ReadsPerPass))
	if e.needsRefill() {
		e.refill()
	}
}

func (r *relation) askForPass() {
	if !r.wantsPass {
		r.wantsPass = true
		r.end.needyPeers.Push(r)
	}
}

func (e *End) resendQueued() {
	if e.isPaused() {
		return
	}
	e.expirePeers()
	for e.needyPeers.Len() > 0 {
		r := e.needyPeers.Pop()
		r.wantsPass = false
		if r.backoffEnd <= e.input.now {
			r.endBackoff()
		}
		r.postDueControls()
		r.repostQueued()
		r.review()
	}
}

func (e *End) passIfPolledWithoutPause() {
	if !e.lags() && e.needyPeers.Len() > 0 {
		e.resendQueued()
	}
}

// nextPass returns when the provider must next act by itself, or vtime.Never.
func (e *End) nextPass() vtime.Time {
	every := vtime.Time(e.Config.PollEvery)
	switch {
	case e.isPaused():
		return e.pausedUntil
	case every == 0 || e.events.Len()+e.needyPeers.Len() == 0 && !e.needsRefill():
		return never
	}
	earliest := max(e.input.now, e.lastPass+1)
	return earliest + (every-earliest%every)%every
}

func (e *End) pause(until vtime.Time) {
	e.pausedUntil = max(e.pausedUntil, until)
	for _, r := range e.inOrder {
		r.meet("its own host pauses")
		r.party.Notef("its host's processors pause until %v", until)
	}
}

// resumeIfDue ends a pause. A provider that is polled without pause catches up at once.
func (e *End) resumeIfDue() {
	if !e.isPaused() || e.pausedUntil > e.input.now {
		return
	}
	if !e.isDrivenInPasses() {
		for e.events.Len() > 0 {
			e.readEvents(1)
		}
		e.refill()
	}
	e.pausedUntil = 0
}

// release frees receive buffers.
func (e *End) release(count int) {
	e.spent += count
	if !e.lags() {
		e.refill()
	}
}

// needsRefill allows for a pool that is too small ever to reach the threshold.
func (e *End) needsRefill() bool {
	return e.spent > 0 && (e.spent >= e.Config.RefillThreshold || e.spent+e.kept >= e.Config.Buffers)
}

func (e *End) refill() {
	e.input.buffersBack += e.spent
	e.spent = 0
}
