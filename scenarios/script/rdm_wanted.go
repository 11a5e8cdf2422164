package script

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// holdUp is how far a program has fallen behind by waiting where RDM returns EAGAIN.
// RC would have taken those sends at once, so their latencies count from when the program would have got to them.
type holdUp struct {
	behind vtime.Duration
	asOf   vtime.Time // a later time means that the program has since waited for something else
}

// noteSleep keeps the program as far behind as it was: it would have slept as long over RC.
func (h *holdUp) noteSleep(from, to vtime.Time) {
	if h.asOf == from {
		h.asOf = to
	}
}

// noteWait follows a wait for something of that age, which the program could not have got past any sooner.
func (h *holdUp) noteWait(age vtime.Duration) { h.behind = min(h.behind, age) }

// attempt tells an operation that is tried again from a new one.
type attempt struct {
	peer wire.Address
	id   uint64
}

// try posts an operation once. If that succeeds, its latency counts from its first refusal.
func (e *RDM) try(a attempt, post func() error) (accepted bool) {
	accepted = e.wasAccepted(post())
	if e.rdm.Meter().Claimed() {
		return accepted
	}
	now := e.host.run.Now()
	wanted, retried := e.firstRefused[a]
	if accepted && retried {
		e.rdm.Meter().Backdate(a.id, now, wanted)
		delete(e.firstRefused, a)
	} else if !accepted && !retried {
		e.firstRefused[a] = now
	}
	return accepted
}

// insist posts an operation, and waits for as long as it is refused.
func (e *RDM) insist(a attempt, post func() error) {
	r := e.host.run
	held := new(holdUp) // a callback cannot wait, so it is never behind
	if r.current != nil {
		held = &r.current.holdUp
	}
	if held.asOf != r.Now() || e.rdm.Meter().Idle() { // with no send left over, it has caught up
		held.behind = 0
	}
	wanted := r.Now().Add(-held.behind)
	for !e.wasAccepted(post()) {
		r.ledger().Blocked++
		e.awaitReady(a.peer)
		r.ledger().Blocked--
	}
	e.rdm.Meter().Backdate(a.id, r.Now(), wanted)
	*held = holdUp{behind: r.Now().Sub(wanted), asOf: r.Now()}
}
