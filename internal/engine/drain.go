package engine

import (
	"cmp"
	"slices"
)

// Drain calls a function when the event at hand ends, if it has been marked dirty.
//
// The drains run in rounds, each round in order of place. One that is marked during a round, or between
// two calls of Run, goes in the next round. That comes before any event, and counts as one against Run's budget.
type Drain struct {
	dirty bool
	place Place
	part  *Part
	fn    func()
}

// NewDrain returns a drain of one of the part's places, which calls fn. It must not be copied once it has been marked.
func (p *Part) NewDrain(place Place, fn func()) Drain {
	return Drain{place: place, part: p, fn: fn}
}

// MarkDirty has the function called once, however often it is marked until then.
func (d *Drain) MarkDirty() {
	if !d.dirty {
		d.dirty = true
		d.part.dirty = append(d.part.dirty, d)
		d.part.horizon = interrupted
	}
}

// drainAll runs rounds until nothing is dirty or Run must return, and returns what is left of a budget.
func (e *Engine) drainAll(budget int) int {
	for ; len(e.dirty) > 0 && budget > 0 && !e.stopped; budget-- {
		e.drainRound()
	}
	return budget
}

// IsDraining reports whether a drain is dirty, so that the latest event has yet to hand over all its news.
func (e *Engine) IsDraining() bool { return len(e.dirty) > 0 }

// drainRound runs the drains that are dirty now.
func (e *Engine) drainRound() {
	round := e.dirty
	e.dirty, e.lastRound = e.lastRound[:0], round
	if len(round) > 1 {
		slices.SortStableFunc(round, func(a, b *Drain) int { return cmp.Compare(a.place, b.place) })
	}
	for _, d := range round {
		d.dirty = false
		d.fn()
	}
}
