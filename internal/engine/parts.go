package engine

import (
	"math"

	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Part is a share of a run's places. From Split to Join it has an engine of its own, which another thread may run.
// At all other times it stands for the engine of the whole run.
type Part struct {
	*Engine
	own   *Engine // nil for the part of what belongs to no other
	index int
}

// Whole returns the part that stays with this engine when it is split.
func (e *Engine) Whole() *Part { return &e.whole }

// NewPart adds a part, whose own engine must be given the same handlers as this one.
func (e *Engine) NewPart() *Part {
	p := &Part{Engine: e, own: New(e.seed), index: len(e.parts)}
	p.own.isPart = true
	e.parts = append(e.parts, p)
	return p
}

// Own returns the engine that the part has while the run is split.
func (p *Part) Own() *Engine { return p.own }

// Index counts the parts of a run from 0.
func (p *Part) Index() int { return p.index }

// IsPart reports whether the engine is a part's own.
func (e *Engine) IsPart() bool { return e.isPart }

// IsSplit reports whether the engine has handed its events to its parts.
func (e *Engine) IsSplit() bool { return len(e.parts) > 0 && e.parts[0].isPart }

// Split hands the parts their timers, and each event to the part that deal names, with a new argument. No drain may be dirty.
func (e *Engine) Split(deal func(Handler, Arg) (*Part, Arg)) {
	for _, p := range e.parts {
		p.Engine = p.own
		p.now, p.deadlines = e.now, e.deadlines
		p.queue.rewind(e.now)
	}
	e.moveTimers()
	e.takeAll(func(at vtime.Time, h Handler, arg Arg) {
		to, arg := deal(h, arg)
		to.Schedule(at, h, arg)
	})
}

// Join undoes Split. collect gives each event its new argument.
func (e *Engine) Join(collect func(from *Part, h Handler, arg Arg) Arg) {
	e.queue.rewind(e.now)
	for _, p := range e.parts {
		p.Engine = e
		e.deadlines = max(e.deadlines, p.own.deadlines)
		e.digest += p.own.digest
		p.own.digest = 0
		p.own.moveTimers()
		p.own.takeAll(func(at vtime.Time, h Handler, arg Arg) { e.Schedule(at, h, collect(p, h, arg)) })
	}
}

// moveTimers queues each timer with the engine that its part has now.
func (e *Engine) moveTimers() {
	old := e.timers
	e.timers = queues.Heap[*Timer]{}
	for old.Len() > 0 {
		rank := old.NextRank()
		at, t := old.Pop()
		t.part.timers.PushRanked(at, rank, t)
	}
}

// takeAll empties the queue in order, so that events with the same key keep theirs.
func (e *Engine) takeAll(take func(vtime.Time, Handler, Arg)) {
	prefetch := e.queue.prefetch
	e.queue.prefetch = nil
	for at, event, found := e.queue.pop(vtime.Never); found; at, event, found = e.queue.pop(vtime.Never) {
		if event.Handler() != cancelled {
			take(at, event.Handler(), event.Arg())
		}
	}
	e.queue.prefetch = prefetch
}

// RunWindow is Run with no budget.
func (e *Engine) RunWindow(until vtime.Time) { e.Run(until, math.MaxInt) }

// EndWithInstant has the present Run end when this instant does.
func (e *Engine) EndWithInstant() { e.until, e.horizon = e.now, interrupted }

// NextTimer returns the time of the first timer, which may since have been stopped, or Never.
func (e *Engine) NextTimer() vtime.Time { return e.timers.Next() }
