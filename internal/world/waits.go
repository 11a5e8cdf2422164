package world

import (
	"slices"

	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

func (s *Scheduler) fromNow(d vtime.Duration) vtime.Time {
	if d < 0 {
		Stopf("cannot wait for the negative time %v", d)
	} else if d == 0 {
		s.CountCall()
	}
	return min(s.Now().Add(d), vtime.Never-1)
}

// After calls a scenario's fn once, d from now. In a run that goes on serving after the scenario, it no longer does.
func (s *Scheduler) After(d vtime.Duration, fn func()) sim.Timer {
	return s.timerAt(s.place, d, func() {
		if !s.world.served.isScenarioOver() {
			fn()
		}
	})
}

// faultAfter is After for a fault, which acts before the packets of its instant and outlasts the scenario.
func (s *Scheduler) faultAfter(d vtime.Duration, fn func()) sim.Timer {
	t := s.timerAt(engine.Faults, d, func() {
		s.world.noteChange()
		fn()
	})
	s.world.repeats.watch(t)
	return t
}

func (s *Scheduler) timerAt(place engine.Place, d vtime.Duration, fn func()) sim.Timer {
	t := s.clock.NewTimerAt(place, func() {
		s.CountTurn()
		fn()
	})
	t.Set(s.fromNow(d))
	return scenarioTimer{t, s}
}

// scenarioTimer stops the run if code that may not use its scheduler uses it.
type scenarioTimer struct {
	timer *engine.Timer
	owner *Scheduler
}

func (t scenarioTimer) allowed() *engine.Timer {
	if t.owner.host != nil {
		t.owner.host.Caller()
	} else {
		t.owner.world.Whole()
	}
	return t.timer
}

func (t scenarioTimer) Set(at vtime.Time)    { t.allowed().Set(at) }
func (t scenarioTimer) Stop()                { t.allowed().Stop() }
func (t scenarioTimer) Deadline() vtime.Time { return t.allowed().Deadline() }

// Every calls a scenario's fn each period, from one period on.
func (s *Scheduler) Every(period vtime.Duration, fn func()) sim.Timer {
	return s.every(s.After, period, fn)
}

func (s *Scheduler) every(after func(vtime.Duration, func()) sim.Timer, period vtime.Duration, fn func()) sim.Timer {
	if period <= 0 {
		Stopf("a period must be positive, not %v", period)
	}
	var t sim.Timer
	t = after(period, func() {
		t.Set(s.fromNow(period))
		fn()
	})
	return t
}

// Sleep lets d of virtual time pass.
func (s *Scheduler) Sleep(d vtime.Duration) {
	p, from := s.Self(), s.Now()
	p.alarm.Set(s.fromNow(d))
	s.block("the end of its sleep", func() float64 { return float64(s.Now().Sub(from)) / float64(max(d, 1)) })
	p.lag.noteSleep(from, s.Now())
}

// BlockWithin is Block, but the program also wakes when the timeout has passed.
func (s *Scheduler) BlockWithin(timeout vtime.Duration, awaits string) {
	p := s.Self()
	p.alarm.Set(s.fromNow(timeout))
	s.Block(awaits)
	p.alarm.Stop()
}

// WaitUntil waits for a condition, which is tried after every event.
func (s *Scheduler) WaitUntil(what string, holds func() bool) {
	p := s.Self()
	if !holds() {
		s.watches = append(s.watches, watch{p, holds})
		s.Block(what)
	}
	s.CountCall()
}

// Task is something that finishes once.
type Task struct {
	programs *Scheduler
	what     string
	progress func() float64
	done     bool
	waiters  []*Program
}

// NewTask returns an unfinished task. what completes "waits for ...". progress, if not nil, returns the share that is done.
func (s *Scheduler) NewTask(what string, progress func() float64) *Task {
	t := &Task{programs: s, what: what, progress: progress}
	if progress != nil {
		s.measured = append(slices.DeleteFunc(s.measured, (*Task).Done), t)
	}
	return t
}

// Finish ends the task and wakes those who wait for it.
func (t *Task) Finish() {
	for _, p := range t.waiters {
		p.Wake()
	}
	t.done, t.waiters = true, nil
}

// FinishWithInstant is Finish for a task that a Latch guards. Those who wait for it wake when all else
// of this instant has happened, since the parts of a split run cannot be stopped within one.
func (t *Task) FinishWithInstant() {
	for _, p := range t.waiters {
		p.alarm.Set(t.programs.Now())
	}
	t.done, t.waiters = true, nil
}

// Done reports whether the task has finished.
func (t *Task) Done() bool { return t.done }

// Await waits until all the tasks have finished.
func (s *Scheduler) Await(tasks ...*Task) {
	s.CountCall()
	for _, t := range tasks {
		if !t.done {
			t.waiters = append(t.waiters, s.Self())
			s.block(t.what, t.progress)
		}
	}
}
