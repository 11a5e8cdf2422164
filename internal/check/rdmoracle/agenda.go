package rdmoracle

import (
	"container/heap"
	"fmt"

	"github.com/ibsim/ibsim/sim/vtime"
)

// agenda is a heap of the relations that have a timer, by its time.
type agenda []*relation

type agendaEntry struct {
	at    vtime.Time // vtime.Never unless it is in the agenda
	place int
}

func (a *agenda) first() (*relation, vtime.Time) {
	if len(*a) == 0 {
		return nil, never
	}
	return (*a)[0], (*a)[0].timer.at
}

func (a *agenda) set(r *relation, at vtime.Time) {
	was := r.timer.at
	r.timer.at = at
	switch {
	case at == was:
	case was == never:
		heap.Push(a, r)
	case at == never:
		heap.Remove(a, r.timer.place)
	default:
		heap.Fix(a, r.timer.place)
	}
}

func (a *agenda) Len() int { return len(*a) }

func (a *agenda) Less(i, j int) bool {
	x, y := (*a)[i], (*a)[j]
	return x.timer.at < y.timer.at || x.timer.at == y.timer.at && x.index < y.index
}

func (a *agenda) Swap(i, j int) {
	s := *a
	s[i], s[j] = s[j], s[i]
	s[i].timer.place, s[j].timer.place = i, j
}

func (a *agenda) Push(item any) {
	r, _ := item.(*relation)
	r.timer.place = len(*a)
	*a = append(*a, r)
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

func (r *relation) giveUpAt() vtime.Time { return r.silentSince.Add(r.end.Config.GiveUp) }

// providerDeadline returns when the peer needs a progress pass.
func (r *relation) providerDeadline() vtime.Time {
	if r.wantsPass {
		return never
	}
	at := min(r.handshake.againAt, r.pingDue())
	if r.backingOff {
		return min(at, r.backoffEnd)
	}
	return at
}

func (r *relation) deadline() vtime.Time {
	return min(r.resendAt, r.retryAt, r.giveUpAt(), r.providerDeadline())
}

// explainDeadline says which timer is the peer's first, and why it has its length.
func (r *relation) explainDeadline() string {
	c := r.end.Config
	switch at := r.timer.at; at {
	case r.resendAt:
		return fmt.Sprintf("the resend timer must run for %v from %v, given %v and %d expiries in a row",
			at.Sub(r.timerFrom), r.timerFrom, r.rule, r.expiries)
	case r.retryAt:
		return fmt.Sprintf("the device's pause after an RNR NAK ends at %v (rdm_rnr_delay=%v)", at, c.RNRDelay)
	case r.giveUpAt():
		return fmt.Sprintf("the peer has been silent since %v, and must be given up at %v (rdm_give_up=%v)", r.silentSince, at, c.GiveUp)
	case r.handshake.againAt:
		return fmt.Sprintf("a handshake that met RNR must go again at %v", at)
	case r.pingDue():
		return fmt.Sprintf("operations wait for the peer's word with no packet in flight, so it must be pinged at %v (half of rdm_give_up=%v)", at, c.GiveUp)
	}
	return fmt.Sprintf("the back-off of %v after RNR ends at %v", r.lastBackoff, r.backoffEnd)
}

// expire acts on the endpoint's timer.
func (e *End) expire() {
	now := e.input.now
	if _, at := e.agenda.first(); at > now && e.nextPass() > now {
		e.input.isEarly = true
		for _, r := range e.agenda {
			r.touch()
		}
	}
	e.expirePeers()
	e.resumeIfDue()
	e.passIfPolledWithoutPause()
	if e.nextPass() <= now {
		e.lastPass = now
		e.readCompletions()
		e.resendQueued()
	}
}

func (e *End) expirePeers() {
	for r, at := e.agenda.first(); at <= e.input.now; r, at = e.agenda.first() {
		r.expireDevice()
		if r.providerDeadline() <= e.input.now {
			r.askForPass()
		}
		r.review()
	}
}
