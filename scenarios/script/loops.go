package script

import "github.com/ibsim/ibsim/sim/vtime"

const (
	// maxTurns at one instant count as a loop, and so do as many misses in a row, or posts to one endpoint.
	maxTurns = 5_000_000
	// maxPrograms is four for each host of a full subnet. They take some 2 GB.
	maxPrograms = 200_000

	turnsPerReport = 2048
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
	turns   tally // of programs, callbacks, and calls that need not wait
	misses  tally
	resumed int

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
	if r.resumed++; r.resumed%turnsPerReport == 0 { // the scenario's own code may be slow, and a hunt takes silence for a hang
		r.reportProgress()
	}
}

// countMiss is for a call that found nothing, or was refused. It will be again, as nothing arrives while a program spins.
func (r *Run) countMiss() {
	if r.misses.add(r.Now()) > maxTurns {
		stopf("the scenario loops at %v without letting virtual time pass: %d polls or posts in a row came to nothing", r.Now(), maxTurns)
	}
}

// countPost bounds what an endpoint queues. A fabric's endpoints together may well take more than maxTurns.
func (e *Endpoint) countPost() {
	r := e.host.run
	switch r.misses.count = 0; {
	case e.posts.add(r.Now()) > maxTurns:
		stopf("an endpoint on %v has taken %d posts at %v, which is the limit: lower the window, or does the scenario loop without letting virtual time pass?",
			e.host, maxTurns, r.Now())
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
