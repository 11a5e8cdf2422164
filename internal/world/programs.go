package world

import (
	"fmt"
	"iter"
	"slices"

	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Program is straight-line code of a scenario. It is a coroutine: only one of a Scheduler's runs at a time,
// and never beside its engine, so their order is fixed.
type Program struct {
	owner  *Scheduler
	name   string
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	alarm  sim.Timer
	task   *Task

	awaits   string
	progress func() float64 // of that wait; may be nil
	woken    bool
	started  bool
	lag      lag
}

// Scheduler gives programs their turns: the scenario's, or those that are confined to one host.
type Scheduler struct {
	world *World
	clock *engine.Part
	place engine.Place // of its timers

	host     *Host        // nil for the scenario's
	turnsDue engine.Drain // of a host's
	hosts    []*Host      // of the scenario's: those that have had programs

	all       []*Program // in the order started; ended ones are swept out now and then
	live      int
	main      *Program
	current   *Program // nil in a callback
	runnable  queues.Ring[*Program]
	watches   []watch
	listening int // programs that wait for something other than a time or a task
	loopGuard
}

// watch is a program that waits for a condition.
type watch struct {
	program *Program
	holds   func() bool
}

// maxPrograms is four for each host of a full subnet. They take some 2 GB.
const maxPrograms = 200_000

// Go starts a program beside the others. It first runs when the caller waits.
func (s *Scheduler) Go(name string, code func()) *Task {
	s.CountCall()
	if s.live > maxPrograms {
		Stopf("%d programs are running at %v, which is the limit: use fewer, or callbacks", maxPrograms, s.Now())
	}
	return s.start(name, code).task
}

func (s *Scheduler) start(name string, code func()) *Program {
	p := &Program{owner: s, name: name, task: s.NewTask(name+" to end", nil)}
	p.alarm = s.clock.NewTimerAt(s.place, p.Wake)
	p.resume, p.stop = iter.Pull(func(yield func(struct{}) bool) {
		p.yield, p.started = yield, true
		s.guard(code)
		s.live--
		p.task.Finish()
	})
	s.live++
	if len(s.all) > 2*s.live {
		s.all = slices.DeleteFunc(s.all, func(p *Program) bool { return p.task.Done() })
	}
	s.all = append(s.all, p)
	p.Wake()
	return p
}

// Now returns the virtual time.
func (s *Scheduler) Now() vtime.Time { return s.clock.Now() }

// guard runs a program's code, and ends the run if that panics.
func (s *Scheduler) guard(code func()) {
	if s.host == nil {
		s.world.Ending.guard(code)
		return
	}
	var ending Ending
	ending.guard(code)
	if ending.isOver() {
		s.world.endFrom(s.clock, ending)
	}
}

// adoptHost has a host's programs reported and ended with the scenario's.
func (s *Scheduler) adoptHost(h *Host) {
	if h.programs.all == nil {
		s.hosts = append(s.hosts, h)
	}
}

// runOnHost is runAll for a host, whose programs get their turns as its completions do: when the event ends.
func (s *Scheduler) runOnHost() {
	before := s.host.Enter()
	for s.runnable.Len() > 0 {
		s.giveTurn()
	}
	s.host.Leave(before)
}

func (s *Scheduler) giveTurn() {
	s.CountTurn()
	s.current = s.runnable.Pop()
	s.current.woken = false
	s.current.resume()
	s.current = nil
}

// areAllAsleep reports whether only a timer or a task can wake a program.
func (s *Scheduler) areAllAsleep() bool { return s.runnable.Len() == 0 && s.listening == 0 }

// runAll gives turns until every program waits for something that is not so yet.
func (s *Scheduler) runAll() {
	for !s.main.task.Done() && !s.world.Ending.isOver() {
		if s.runnable.Len() == 0 {
			s.wakeWatcher()
		}
		if s.runnable.Len() == 0 {
			return
		}
		s.giveTurn()
		s.world.Invariants.try(0)
	}
}

// wakeWatcher wakes one only, so that its condition still holds when it runs.
func (s *Scheduler) wakeWatcher() {
	if i := slices.IndexFunc(s.watches, func(w watch) bool { return w.holds() }); i >= 0 {
		s.watches[i].program.Wake()
		s.watches = slices.Delete(s.watches, i, i+1)
	}
}

// Wake gives the program a turn when the present event ends.
func (p *Program) Wake() {
	if p.woken {
		return
	}
	p.woken = true
	s := p.owner
	s.runnable.Push(p)
	if s.host != nil {
		s.turnsDue.MarkDirty()
	} else {
		s.clock.Stop()
	}
}

// Self returns the program that is about to wait.
func (s *Scheduler) Self() *Program {
	if s.current == nil {
		Stopf("a callback or a condition cannot wait; start a program with Go for that")
	}
	return s.current
}

// Block suspends the running program until it is woken. awaits completes "waits for ...".
func (s *Scheduler) Block(awaits string) {
	s.listening++
	s.block(awaits, nil)
	s.listening--
}

func (s *Scheduler) block(awaits string, progress func() float64) {
	p := s.Self()
	p.awaits, p.progress = awaits, progress
	goesOn := p.yield(struct{}{})
	if !goesOn {
		panic(unwinding{})
	}
}

// stopAll ends the programs that are still waiting, with their deferred calls.
func (s *Scheduler) stopAll() {
	s.stopHosts()
	for _, p := range slices.Clone(s.all) {
		s.current = p // its deferred calls may still try to wait
		p.stop()
	}
}

// stopOthers is stopAll for all but the running program.
func (s *Scheduler) stopOthers() {
	s.stopHosts()
	self := s.current
	for _, p := range slices.Clone(s.all) {
		if p != self {
			s.current = p
			p.stop()
		}
	}
	s.current, s.watches = self, nil
}

func (s *Scheduler) stopHosts() {
	if s.host == nil {
		s.world.scope = anywhere // a panic may have left it otherwise
	}
	for _, h := range s.hosts {
		h.Confine(h.programs.stopAll)
	}
}

func (s *Scheduler) reportProgress() {
	if s.main == nil {
		return
	}
	report := Progress{Now: s.world.Now(), Activity: s.main.awaits, Done: -1}
	if s.main.progress != nil && s.world.onProgress != nil {
		report.Done = s.main.progress()
	}
	s.world.tell(report)
}

// waiting says what each program waits for.
func (s *Scheduler) waiting() (waits []string) {
	for _, p := range s.all {
		if !p.task.Done() {
			waits = append(waits, fmt.Sprintf("%s waits for %s", p.name, p.awaits))
		}
	}
	for _, h := range s.hosts {
		waits = append(waits, h.programs.waiting()...)
	}
	return waits
}

// unstarted names the programs that have had no turn.
func (s *Scheduler) unstarted() (names []string) {
	for _, p := range s.all {
		if !p.started {
			names = append(names, p.name)
		}
	}
	for _, h := range s.hosts {
		names = append(names, h.programs.unstarted()...)
	}
	return names
}
