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

// refusals is what an endpoint remembers of the operations that a program tries by itself.
type refusals struct {
	first    map[attempt]refusal
	byPeer   map[wire.Address]holdUp // a program that serves other peers meanwhile is late only for this one
	accepted int
}

type refusal struct {
	wanted   vtime.Time
	accepted int // operations of the endpoint, by then
}

// heldUp returns the present program's holdUp. A callback cannot wait, so it has none that lasts.
func (e *RDM) heldUp() *holdUp {
	p := e.host.run.current
	if p == nil {
		return new(holdUp)
	}
	if e.rdm.Meter().Idle() { // with no send left over, it has caught up
		p.holdUp = holdUp{}
	}
	return &p.holdUp
}

// wantedAt returns when a program would have come to its present operation, had none been refused.
func (e *RDM) wantedAt(h holdUp) vtime.Time {
	now := e.host.run.Now()
	if h.asOf != now {
		return now
	}
	return now.Add(-h.behind)
}

// try posts an operation once. If that succeeds, its latency counts from when it was first wanted.
func (e *RDM) try(a attempt, post func() error) (accepted bool) {
	if e.rdm.Meter().Claimed() {
		return e.wasAccepted(post())
	}
	held, tried := e.heldUp(), &e.tried
	first, retried := tried.first[a]
	if !retried {
		first = refusal{min(e.wantedAt(*held), e.wantedAt(tried.byPeer[a.peer])), tried.accepted}
	}
	if !e.wasAccepted(post()) {
		tried.first[a] = first
		return false
	}
	now := e.host.run.Now()
	e.rdm.Meter().Backdate(a.id, now, first.wanted)
	late := holdUp{behind: now.Sub(first.wanted), asOf: now}
	if retried {
		delete(tried.first, a)
		tried.byPeer[a.peer] = late
	}
	if retried && first.accepted == tried.accepted { // it did nothing but try again
		*held = late
	}
	tried.accepted++
	return true
}

// insist posts an operation, and waits for as long as it is refused.
func (e *RDM) insist(a attempt, post func() error) {
	r, held := e.host.run, e.heldUp()
	wanted := e.wantedAt(*held)
	for !e.wasAccepted(post()) {
		r.ledger().Blocked++
		e.awaitReady(a.peer)
		r.ledger().Blocked--
	}
	e.rdm.Meter().Backdate(a.id, r.Now(), wanted)
	*held = holdUp{behind: r.Now().Sub(wanted), asOf: r.Now()}
}
