package sim

import "github.com/ibsim/ibsim/sim/vtime"

// Timer calls a function at a deadline that can be moved or cancelled.
//
// Moving the deadline later queues nothing: the event already queued finds the
// new deadline and follows it. So protocols can re-arm on every packet.
type Timer struct {
	deadline vtime.Time
	queuedAt vtime.Time // of the event that watches the deadline
	slot     uint32     // that event's place in the timer table
	engine   *Engine
	fn       func()
}

// timerTable lets pointer-free events name their timers.
type timerTable struct {
	handler Handler
	slots   []*Timer
	free    []uint32
}

// NewTimer returns a stopped timer that calls fn.
func (e *Engine) NewTimer(fn func()) *Timer {
	return &Timer{deadline: vtime.Never, queuedAt: vtime.Never, engine: e, fn: fn}
}

// Set moves the deadline. vtime.Never stops the timer; a time past means now.
func (t *Timer) Set(at vtime.Time) {
	t.deadline = at
	if at < t.queuedAt {
		t.queue()
	}
}

// Stop cancels the call, if it is still to come.
func (t *Timer) Stop() { t.deadline = vtime.Never }

// Deadline returns when the timer will fire, or vtime.Never.
func (t *Timer) Deadline() vtime.Time { return t.deadline }

func (t *Timer) queue() {
	table := &t.engine.timers
	if n := len(table.free); n > 0 {
		t.slot, table.free = table.free[n-1], table.free[:n-1]
		table.slots[t.slot] = t
	} else {
		t.slot, table.slots = uint32(len(table.slots)), append(table.slots, t)
	}
	t.queuedAt = max(t.deadline, t.engine.now)
	t.engine.Schedule(t.queuedAt, table.handler, uint64(t.slot))
}

func (e *Engine) timerDue(arg uint64) {
	slot := uint32(arg)
	t := e.timers.slots[slot]
	e.timers.slots[slot] = nil
	e.timers.free = append(e.timers.free, slot)
	if t.slot != slot || t.queuedAt != e.now {
		return // an earlier event took over
	}
	t.queuedAt = vtime.Never
	if t.deadline > e.now {
		t.Set(t.deadline)
		return
	}
	t.deadline = vtime.Never
	t.fn()
}
