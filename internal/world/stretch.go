package world

import (
	"github.com/ibsim/ibsim/internal/base/crew"
	"github.com/ibsim/ibsim/sim/vtime"
)

// stretch is a time in which the run is split. It goes window by window. A window is no longer than
// the lookahead, so nothing that one part does in it can reach another before it ends.
type stretch struct {
	*Threads
	until   vtime.Time
	latch   *Latch // may be nil
	crew    *crew.Crew
	mailDue vtime.Time
	isOver  bool

	end         vtime.Time // of the window, inclusive
	onlyHolders bool       // in this round, the parts that do not hold the latch wait
	shares      []share    // by part
}

// share is what a part has done in a round.
type share struct {
	steps  int
	next   vtime.Time // of its next event or timer
	ending Ending
	_      [64]byte // keeps the threads off each other's cache lines
}

// A stretch is reviewed after so many steps, or after so many windows if those are narrow.
const stepsPerReview, windowsPerReview = 1 << 17, 1024

func (s *stretch) play(all *crew.Effort) {
	w := s.world
	w.Subnet.Split()
	s.shares, s.mailDue = make([]share, len(s.parts)), vtime.Never
	for i, p := range s.parts {
		s.shares[i].next = p.Due()
	}
	s.crew = crew.Start(min(s.most, len(s.parts)), len(s.parts), s.playPart)
	defer s.crew.Dismiss()
	if s.latch != nil {
		s.latch.isGuarding = true
		defer func() { s.latch.isGuarding = false }()
	}

	for !s.isOver {
		latest := s.crew.Time(s.playSome)
		all.Steps += latest.Steps
		isAuditDue := w.Invariants.isAuditDue(latest.Steps)
		s.isOver = s.isOver || isAuditDue || w.isInterrupted() || !s.always && !s.pace.GoesOn(latest)
		w.Programs.reportProgress()
	}
	w.Subnet.Join()
}

// playSome plays windows for some milliseconds.
func (s *stretch) playSome(e *crew.Effort) {
	for ; !s.isOver && e.Steps < stepsPerReview && e.Rounds < windowsPerReview; e.Rounds++ {
		if !s.chooseWindow() {
			s.isOver = true
			return
		}
		e.Steps += s.playWindow()
		s.world.Pulse.Beat()
		s.isOver = s.world.Ending.isOver() || s.latch != nil && !s.latch.isHeld()
	}
}

// chooseWindow skips idle time. It reports false if the next thing to happen needs the run whole.
func (s *stretch) chooseWindow() bool {
	// No mail is due within the window that it was sent in, but a credit may have been mailed with the time at which it left.
	start := max(s.mailDue, s.world.Now()+1)
	for i := range s.shares {
		start = min(start, s.shares[i].next)
	}
	s.end = min(start.Add(s.lookahead)-1, s.until, s.world.Engine.NextTimer()-1)
	return start <= s.end
}

// playWindow returns the steps that it took.
func (s *stretch) playWindow() (steps int) {
	s.onlyHolders = s.latch != nil
	steps = s.playRound()
	// A part that does not hold the latch must not pass the instant at which the last one lets go.
	if s.latch != nil && !s.latch.isHeldInAll() {
		if !s.latch.isHeld() {
			s.end = s.latestPart()
		}
		s.onlyHolders = false
		steps += s.playRound()
	}
	var notes int
	s.world.Ending.guard(func() { s.mailDue, notes = s.world.Subnet.Gather() }) // the run is to be joined even then
	s.counts.Notes += notes
	return steps
}

func (s *stretch) latestPart() (now vtime.Time) {
	for _, p := range s.parts {
		now = max(now, p.Now())
	}
	return now
}

func (s *stretch) playRound() (steps int) {
	s.world.scope = onHost
	s.crew.Round()
	s.world.scope = anywhere
	var busiest int
	for i := range s.shares {
		steps += s.shares[i].steps
		busiest = max(busiest, s.shares[i].steps)
	}
	s.counts.All += steps
	s.counts.InTurn += busiest
	return steps
}

// playPart runs on any thread.
func (s *stretch) playPart(i int) {
	part, share := s.parts[i], &s.shares[i]
	share.steps = 0
	if s.onlyHolders && !s.latch.isHeldIn(part) || share.ending.isOver() {
		return
	}
	before := part.Steps()
	share.ending.guard(func() {
		s.world.Network.View(part).TakeMail()
		part.RunWindow(s.end)
	})
	if share.ending.isOver() {
		s.world.endFrom(part, share.ending)
	}
	share.steps, share.next = part.Steps()-before, part.Due()
}
