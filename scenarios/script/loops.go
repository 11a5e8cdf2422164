package script

import "github.com/ibsim/ibsim/sim/vtime"

const (
	// maxTurns at one instant count as a loop, and so do as many calls to one endpoint.
	maxTurns = 5_000_000
	// maxPrograms is four for each host of a full subnet. They take some 2 GB.
	maxPrograms = 200_000
)

// tally counts within one instant.
type tally struct {
	instant vtime.Time
	count   int
}

func (t *tally) add(now vtime.Time) int {
	if t.instant != now {
		t.instant, t.count = now, 0
	}
	t.count++
	return t.count
}

// loopGuard ends a scenario that would never let virtual time pass, and so never reach its limit.
type loopGuard struct {
	turns tally // of programs, callbacks, and calls that need not wait

	measured []*Task // those that tell their progress
	headway  float64 // their sum, when the turns last ran out
}

// countTurn is for a call that the scenario makes.
func (r *Run) countTurn() {
	if r.turns.add(r.Now()) > maxTurns {
		r.demandHeadway()
	}
}

// countResumption is for a turn that the scenario is given. It lets a few more pass, so that a call, whose line can be named, is stopped first.
func (r *Run) countResumption() {
	if r.turns.add(r.Now()) > maxTurns+100 {
		r.demandHeadway()
	}
}

// countCall is for posts and polls. A fabric's endpoints together may well take more of those than maxTurns.
func (e *Endpoint) countCall() {
	switch r := e.host.run; {
	case e.calls.add(r.Now()) > maxTurns:
		stopf("the scenario loops at %v without letting virtual time pass: it has made %d calls to an endpoint on %v", r.Now(), maxTurns, e.host)
	case r.turns.count > maxTurns: // callbacks have used them up, and here is a line to name
		r.countTurn()
	}
}

// demandHeadway spares work that is long but finite, as when traffic flushes millions of sends from a failed queue pair.
func (r *Run) demandHeadway() {
	var headway float64
	for _, t := range r.measured {
		if !t.done {
			headway += t.progress()
		}
	}
	if advanced := headway > r.headway || headway < r.headway; !advanced { // a NaN does not advance
		stopf("the scenario loops at %v without letting virtual time pass", r.Now())
	}
	r.headway, r.turns.count = headway, 0
}
