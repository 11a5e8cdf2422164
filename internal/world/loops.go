package world

import (
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/sim/vtime"
)

const (
	// defaultMaxTurns at one instant count as a loop, and so do as many misses in a row, or posts to one endpoint.
	defaultMaxTurns = 5_000_000

	turnsPerReport = 2048
)

// InstantCount is a count that starts afresh whenever virtual time has passed.
type InstantCount struct {
	instant vtime.Time
	count   int
}

func (c *InstantCount) add(now vtime.Time) {
	if c.instant != now {
		c.instant, c.count = now, 0
	}
	c.count++
}

// loopGuard ends a scenario that would never let virtual time pass, and so never reach its limit.
type loopGuard struct {
	turns    InstantCount // of programs and callbacks, and calls that need not wait
	misses   InstantCount // calls in a row that found nothing
	allTurns int

	measured     []*Task // the tasks that tell their progress
	lastProgress float64 // the sum of that progress, when the turns last ran out
}

// CountCall is for a call that the scenario makes.
func (s *Scheduler) CountCall() {
	s.turns.add(s.Now())
	if s.turns.count > s.world.maxTurns {
		s.demandProgress()
	}
}

// CountTurn is for a turn that a program or a callback is given. It lets a few more
// pass than CountCall does, so that a call, whose line can be named, is stopped first.
func (s *Scheduler) CountTurn() {
	s.turns.add(s.Now())
	if s.turns.count > s.world.maxTurns+100 {
		s.demandProgress()
	}
	s.world.Pulse.Beat()
	s.allTurns++
	if s.allTurns%turnsPerReport == 0 { // the scenario's own code may be slow
		s.reportProgress()
	}
}

// CountMiss is for a call that found nothing, or was refused. It will be again, as nothing arrives while a program spins.
func (s *Scheduler) CountMiss() {
	s.misses.add(s.Now())
	if s.misses.count > s.world.maxTurns {
		Stopf("the scenario loops at %v without letting virtual time pass: %d polls or posts in a row came to nothing", s.Now(), s.world.maxTurns)
	}
}

// CountHit ends a row of misses.
func (s *Scheduler) CountHit() {
	s.misses.count = 0
	s.world.Pulse.Beat()
}

// CountCallback is for a completion that goes to a callback. What answers a completion
// is work and no loop, so the endpoint's posts are counted afresh.
func (s *Scheduler) CountCallback(posts *InstantCount) {
	posts.count = 0
	s.CountHit()
	s.CountTurn()
}

// CountPost bounds what one endpoint queues. A fabric's endpoints together may well take more than maxTurns.
func (s *Scheduler) CountPost(posts *InstantCount, host *topo.Port) {
	s.CountHit()
	posts.add(s.Now())
	switch {
	case posts.count > s.world.maxTurns:
		Stopf("an endpoint on %v has taken %d posts at %v, which is the limit: lower the window, or does the scenario loop without letting virtual time pass?",
			host, s.world.maxTurns, s.Now())
	case s.turns.count > s.world.maxTurns: // callbacks have used them up, and here is a line to name
		s.CountCall()
	}
}

// demandProgress spares work that is long but finite, as when traffic flushes millions of sends from a failed queue pair.
func (s *Scheduler) demandProgress() {
	var progress float64
	for _, t := range s.measured {
		if !t.done {
			progress += t.progress()
		}
	}
	advanced := progress > s.lastProgress || progress < s.lastProgress // a NaN does not advance
	if !advanced {
		Stopf("the scenario loops at %v without letting virtual time pass", s.Now())
	}
	s.lastProgress, s.turns.count = progress, 0
}
