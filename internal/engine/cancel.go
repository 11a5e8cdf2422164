package engine

import (
	"slices"

	"github.com/ibsim/ibsim/sim/vtime"
)

// Cancel undoes the events to come for which picks returns true. It looks at all of them, in no
// particular order, so it suits rare occasions. picks must not call the Engine.
func (e *Engine) Cancel(picks func(at vtime.Time, h Handler, arg Arg) bool) {
	q := &e.queue
	q.visit(func(at vtime.Time, event *Event) {
		if event.Handler() != cancelled && picks(at, event.Handler(), event.Arg()) {
			*event = newEvent(at, cancelled, 0)
		}
	})
	// The open bucket must stay in order.
	kept := slices.DeleteFunc(q.sorted[q.served:], func(event Event) bool { return event.Handler() == cancelled })
	q.sorted = q.sorted[:q.served+len(kept)]
	q.ready = min(q.ready, len(q.sorted))
}

// Visit shows fn the events to come, as Cancel does.
func (e *Engine) Visit(fn func(h Handler, arg Arg)) {
	e.queue.visit(func(_ vtime.Time, event *Event) {
		if event.Handler() != cancelled {
			fn(event.Handler(), event.Arg())
		}
	})
}
