package script

import "github.com/ibsim/ibsim/sim/vtime"

// maxTurns at one instant count as a loop.
const maxTurns = 5_000_000

// loopGuard ends a scenario that would never let virtual time pass, and so never reach its limit.
type loopGuard struct {
	instant vtime.Time
	turns   int // of programs, callbacks and waits that need not wait, at that instant

	measured []*Task // those that tell their progress
	headway  float64 // their sum, when the turns last ran out
}

func (r *Run) countTurn() {
	if r.instant != r.Now() {
		r.instant, r.turns = r.Now(), 0
	}
	if r.turns++; r.turns > maxTurns {
		r.demandHeadway()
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
	r.headway, r.turns = headway, 0
}
