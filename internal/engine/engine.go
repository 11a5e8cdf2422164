// Package engine is the discrete-event engine: a virtual clock, events, timers, drains,
// named random streams and the digest of a run.
//
// An Engine belongs to one run and one thread of control. Runs share nothing. A run that uses
// several threads splits its engine into parts: see parts.go and notes.go.
package engine

import (
	"fmt"

	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Engine runs events and timers in order of time, and those of one instant by their key.
type Engine struct {
	now vtime.Time
	// horizon is the time up to which events may follow each other with no look at anything else.
	// Whatever needs such a look sets it to interrupted.
	horizon vtime.Time
	until   vtime.Time // where Run ends
	stopped bool

	seed       uint64
	digest     Digest
	handlers   [MaxHandlers]func(Arg)
	registered Handler
	timers     queues.Heap[*Timer]
	deadlines  uint64   // counts the deadlines that timers were given, to rank those of one instant
	dirty      []*Drain // for the next round
	lastRound  []*Drain // its space is reused
	steps      int      // events, timers and rounds of drains so far

	whole     Part
	parts     []*Part
	noteKinds int

	isPart     bool
	timerPlace Place // of the latest timer
	notes      queues.Ring[stampedNote]
	noteQueues []anyNoteQueue // by kind

	queue queue
}

const interrupted vtime.Time = -1

// cancelled is the handler that does nothing.
const cancelled Handler = 0

// New returns an engine at time zero whose random streams derive from seed.
func New(seed uint64) *Engine {
	e := &Engine{seed: seed}
	e.whole.Engine = e
	e.Register(func(Arg) {})
	return e
}

// Now returns the virtual time.
func (e *Engine) Now() vtime.Time { return e.now }

// PeekNow returns a recent virtual time, in picoseconds, to a goroutine that only wants to see it change.
// The read is not synchronized, so that events need pay nothing for it.
//
//go:norace
func (e *Engine) PeekNow() int64 { return int64(e.now) }

// Register makes fn available to Schedule. Within an instant, its events come after those of
// the handlers that were registered before it. An engine takes 15 handlers.
func (e *Engine) Register(fn func(Arg)) Handler {
	if int(e.registered) == len(e.handlers) {
		panic("engine: too many handlers")
	}
	e.handlers[e.registered] = fn
	e.registered++
	return e.registered - 1
}

// Schedule calls h with arg at a time that is not past.
// It allocates nothing. Undoing it is slow; a Timer is for that.
func (e *Engine) Schedule(at vtime.Time, h Handler, arg Arg) {
	event := newEvent(at, h, arg)
	if !e.queue.tryPush(at, event) {
		e.scheduleSlowly(at, event)
	}
}

func (e *Engine) scheduleSlowly(at vtime.Time, event Event) {
	if at < e.now {
		panic(fmt.Sprintf("engine: an event for %v was scheduled at %v", at, e.now))
	}
	e.queue.push(at, event)
}

// Run handles events up to and including the instant until, and reports whether
// it got there. It returns sooner after budget events or when one calls Stop.
// The caller may schedule events from outside between calls.
func (e *Engine) Run(until vtime.Time, budget int) (reached bool) {
	reached, left := e.run(until, budget)
	e.steps += budget - left
	return reached
}

// Steps returns how many events, timers and rounds of drains the engine has handled. That depends on its shortcuts, so no result may.
func (e *Engine) Steps() int { return e.steps }

func (e *Engine) run(until vtime.Time, budget int) (reached bool, left int) {
	e.until, e.stopped = until, false
	budget = e.drainAll(budget)
	for budget > 0 && !e.stopped {
		e.horizon = min(e.until, e.eventsUntil())
		switch {
		case e.queue.hasDue(e.horizon):
			budget = e.serveEvents(budget)
		case e.timers.Len() > 0 && e.timers.Next() <= e.until:
			e.serveTimer()
			budget--
		default:
			e.now = max(e.now, e.until)
			return true, budget
		}
		if len(e.dirty) > 0 {
			e.drainRound()
			budget = e.drainAll(budget)
		}
	}
	return false, budget
}

// serveEvents handles those up to the horizon, and returns what is left of a budget.
func (e *Engine) serveEvents(budget int) int {
	q := &e.queue
	for ; budget > 0 && (q.served < q.ready || q.prepare(e.horizon)); budget-- {
		event := q.sorted[q.served]
		at := q.open.timeOf(event)
		if at > e.horizon {
			break
		}
		q.served++
		q.highest = max(q.highest, event)
		e.now = at
		e.handlers[event.Handler()](event.Arg())
	}
	return budget
}

// NextIsTied reports whether the next event is of this instant, for h, and at a place up to last.
// With TakeTied, it lets the handler of h deal with a node's simultaneous events together.
func (e *Engine) NextIsTied(h Handler, last Place) bool {
	q := &e.queue
	return q.served < len(q.sorted) && q.sorted[q.served]-newEvent(e.now, h, 0) <= Event(NewArg(last, detailMask))
}

// TakeTied removes the event that NextIsTied has found.
func (e *Engine) TakeTied() Arg {
	e.steps++
	return e.queue.take().Arg()
}

// OnPrefetch shows fn most events shortly before they are handled, so that it can prefetch their state. It must only look.
func (e *Engine) OnPrefetch(fn func([]Event)) { e.queue.prefetch = fn }

// Due returns the time of the next event, timer or drain, or Never.
func (e *Engine) Due() vtime.Time {
	if len(e.dirty) > 0 {
		return e.now
	}
	return min(e.queue.earliest(), e.timers.Next())
}

// Stop makes Run return after the event at hand.
func (e *Engine) Stop() { e.stopped, e.horizon = true, interrupted }

// Stream returns the start of the run's sequence of that name.
func (e *Engine) Stream(name string) *sim.Stream { return sim.NewStream(e.seed, name) }
