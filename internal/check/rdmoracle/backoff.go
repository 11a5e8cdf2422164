package rdmoracle

import (
	"slices"

	"github.com/ibsim/ibsim/sim/vtime"
)

// backoff is the account of the provider's steps after RNR.
type backoff struct {
	refused     []*packet // those that the device has handed back: an operation's together, operations as they joined
	backingOff  bool
	lastBackoff vtime.Duration // 0 when the doubling starts over
	backoffEnd  vtime.Time
	whyBackoff  string // the last thing that has changed the back-off
}

func (r *relation) queueAfterRNR(k *packet) {
	e := r.end
	for r.isOpen(providerLane) { // the provider has posted those already, so no resend overtakes them
		r.reposts = append(r.reposts, r.cut(providerLane))
	}
	place := len(r.refused)
	if k.op != nil {
		for k.op.queued > 0 && r.refused[place-1].op != k.op {
			place--
		}
		k.op.queued++
	}
	r.refused = slices.Insert(r.refused, place, k)
	e.queued++
	r.meet(either(k.metRNR, "a packet is handed back after RNR again", "a packet is handed back after RNR"))
	r.party.Notef("the provider must queue %v, which has met RNR", k.shown())

	switch {
	case !k.metRNR || e.Config.ImmediateResend:
		k.metRNR = true
		if !r.backingOff {
			r.whyBackoff = "a packet's first RNR, or any under rdm_rnr_resend=immediate, calls for none"
			r.askForPass()
		}
	case r.backingOff:
		r.backoffEnd, r.whyBackoff = e.input.now.Add(r.lastBackoff), "an RNR during a back-off only extends it"
	default:
		r.whyBackoff = either(r.lastBackoff == 0, "a packet has met RNR for the second time", "a packet has met RNR again, which doubles the last wait up to the cap")
		r.backingOff, r.lastBackoff = true, e.backoffAfter(r.lastBackoff)
		r.backoffEnd = e.input.now.Add(r.lastBackoff)
		r.party.Notef("the provider must back off for %v", r.lastBackoff)
	}
}

// backoffAfter returns the wait that follows the last, which is 0 before the first.
func (e *End) backoffAfter(last vtime.Duration) vtime.Duration {
	const leastDrawn, drawnBelow = 40, 120
	switch {
	case last != 0:
		return min(2*last, e.Config.MaxBackoff)
	case e.Config.FirstBackoff != 0:
		return e.Config.FirstBackoff
	}
	return vtime.Microsecond * vtime.Duration(max(e.Random.IntN(drawnBelow), leastDrawn))
}

func (r *relation) forgetBackoff(why string) {
	r.endBackoff()
	r.lastBackoff, r.whyBackoff = 0, why
	if len(r.refused) > 0 {
		r.askForPass()
	}
}

func (r *relation) endBackoff() {
	if r.backingOff {
		r.meet("the back-off ends")
		r.party.Notef("the back-off must end")
		r.backingOff, r.whyBackoff = false, "its time is over"
	}
	if r.refusedWhen.backingOff {
		r.refusedWhen.backingOff = false
		r.end.refusals.ended.Push(refusal{relation: r})
	}
}

func (r *relation) repostQueued() {
	if r.backingOff {
		return
	}
	for _, k := range r.refused {
		k.why = "it has met RNR, and a progress pass has come with no back-off under way"
		if k.op != nil {
			k.op.queued--
		}
	}
	r.end.queued -= len(r.refused)
	r.reposts, r.refused = append(r.reposts, r.refused...), nil
}

func (r *relation) auditBackoff() {
	e := r.end
	rule := either(r.removed || r.gaveUpAt == e.input.now, NothingLeft, RightBackoff)
	switch last, running := e.Machine.Backoff(r.address); {
	case running && !r.backingOff:
		e.breachf(r, rule, "the peer is in a back-off of %v, but must not be: %s", last, r.whyBackoff)
	case !running && r.backingOff:
		e.breachf(r, rule, "the peer is not in back-off, but must be until %v: %s", r.backoffEnd, r.whyBackoff)
	case last != r.lastBackoff:
		e.breachf(r, rule, "the peer's back-off, which the next one doubles, is %v, but must be %v: %s", last, r.lastBackoff, r.whyBackoff)
	}
}
