// Package sim is the discrete-event engine: a virtual clock, events, timers,
// named random streams and the digest of a run.
//
// An Engine belongs to one run and one thread of control. Runs share nothing.
package sim

import (
	"fmt"

	"github.com/ibsim/ibsim/sim/vtime"
)

// Engine runs events in order of time, and those of one instant in the order scheduled.
type Engine struct {
	now      vtime.Time
	stopped  bool
	seed     uint64
	digest   Digest
	handlers []func(arg uint64)
	nothing  Handler // what a cancelled event calls
	timers   timerTable
	queue    queue
}

// New returns an engine at time zero whose random streams derive from seed.
func New(seed uint64) *Engine {
	e := &Engine{seed: seed}
	e.timers.handler, e.nothing = e.Register(e.timerDue), e.Register(func(uint64) {})
	return e
}

// Now returns the virtual time.
func (e *Engine) Now() vtime.Time { return e.now }

// Handler names a function that events can call.
type Handler uint8

const argBits = 56

// Register makes fn available to Schedule. An engine takes 256 handlers.
func (e *Engine) Register(fn func(arg uint64)) Handler {
	if len(e.handlers) == 1<<(64-argBits) {
		panic("sim: too many handlers")
	}
	e.handlers = append(e.handlers, fn)
	return Handler(len(e.handlers) - 1)
}

// Schedule calls h with arg, which has 56 bits, at a time that is not past.
// It allocates nothing. Undoing it is slow; a Timer is for that.
func (e *Engine) Schedule(at vtime.Time, h Handler, arg uint64) {
	if at < e.now {
		e.refusePast(at)
	}
	e.queue.push(Event{at, uint64(h)<<argBits | arg})
}

//go:noinline
func (e *Engine) refusePast(at vtime.Time) {
	panic(fmt.Sprintf("sim: an event for %v was scheduled at %v", at, e.now))
}

// Run handles events up to and including the instant until, and reports whether
// it got there. It returns sooner after budget events or when one calls Stop.
// The caller may schedule events from outside between calls.
func (e *Engine) Run(until vtime.Time, budget int) (reached bool) {
	for e.stopped = false; budget > 0 && !e.stopped; budget-- {
		next, ok := e.queue.pop(until)
		if !ok {
			e.now = max(e.now, until)
			return true
		}
		e.now = next.at
		e.handlers[next.call>>argBits](next.call & (1<<argBits - 1))
	}
	return false
}

// Scout has fn shown most events shortly before they are handled, so that it can warm the cache for them. It must only look.
func (e *Engine) Scout(fn func([]Event)) { e.queue.scout = fn }

// Due returns the time of the next event, or Never.
func (e *Engine) Due() vtime.Time { return e.queue.earliest() }

// Stop makes Run return after the event at hand.
func (e *Engine) Stop() { e.stopped = true }

// Stream returns the start of the run's sequence of that name.
func (e *Engine) Stream(name string) *Stream { return NewStream(e.seed, name) }
