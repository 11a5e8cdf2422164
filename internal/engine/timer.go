package engine

import "github.com/ibsim/ibsim/sim/vtime"

// Timer calls a function at a deadline that can be moved or cancelled.
//
// Moving the deadline later queues nothing: the entry already queued finds the
// new deadline and follows it. So protocols can re-arm on every packet.
type Timer struct {
	deadline vtime.Time
	rank     rank

	// The time and rank of the entry that watches the deadline.
	queuedAt   vtime.Time
	queuedRank rank

	part *Part
	fn   func()
}

// rank orders the timers of one instant: by place, and then in the order in which that place chose their deadlines.
type rank uint64

const serialBits = 64 - placeBits

func (r rank) place() Place { return Place(r >> serialBits) }

func rankOf(place Place, serial uint64) rank {
	return rank(place)<<serialBits | rank(serial&(1<<serialBits-1))
}

// NewTimer returns a stopped timer of the scenario, which calls fn.
func (e *Engine) NewTimer(fn func()) *Timer { return e.NewTimerAt(Scenario, fn) }

// NewTimerAt returns a stopped timer of some place, which calls fn. The run is whole when it does.
func (e *Engine) NewTimerAt(place Place, fn func()) *Timer { return e.whole.NewTimerAt(place, fn) }

// NewTimerAt returns a stopped timer of one of the part's places. fn must keep to that part.
func (p *Part) NewTimerAt(place Place, fn func()) *Timer {
	return &Timer{deadline: vtime.Never, rank: rankOf(place, 0), queuedAt: vtime.Never, part: p, fn: fn}
}

// Set moves the deadline. vtime.Never stops the timer; a time past means now.
func (t *Timer) Set(at vtime.Time) {
	if at != t.deadline {
		t.move(at)
	}
}

func (t *Timer) move(at vtime.Time) {
	t.part.deadlines++
	t.deadline, t.rank = at, rankOf(t.rank.place(), t.part.deadlines)
	if at < t.queuedAt {
		t.queue()
	}
}

// Stop cancels the call, if it is still to come.
func (t *Timer) Stop() { t.deadline = vtime.Never }

// Deadline returns when the timer will fire, or vtime.Never.
func (t *Timer) Deadline() vtime.Time { return t.deadline }

func (t *Timer) queue() {
	t.queuedAt, t.queuedRank = max(t.deadline, t.part.now), t.rank
	t.part.timers.PushRanked(t.queuedAt, uint64(t.rank), t)
	t.part.horizon = interrupted
}

// Pending reports whether the timer is still to fire.
func (t *Timer) Pending() bool { return t.deadline != vtime.Never }

// PendingTimers returns how many are still to fire, dirty drains included. It looks at all of them.
func (e *Engine) PendingTimers() (count int) {
	e.timers.VisitRanks(func(queued uint64, t *Timer) {
		if rank(queued) == t.queuedRank && t.Pending() {
			count++
		}
	})
	return count + len(e.dirty)
}

// eventsUntil returns the last instant whose events come before all timers.
func (e *Engine) eventsUntil() vtime.Time {
	at := e.timers.Next()
	if at != vtime.Never && rank(e.timers.NextRank()).place() != Scenario {
		return at - 1
	}
	return at
}

// serveTimer takes the first entry of the timers' queue.
func (e *Engine) serveTimer() {
	queuedRank := rank(e.timers.NextRank())
	at, t := e.timers.Pop()
	e.now, e.timerPlace = at, queuedRank.place()
	if queuedRank != t.queuedRank {
		return // an earlier entry took over
	}
	t.queuedAt = vtime.Never
	switch {
	case t.deadline == vtime.Never:
	case t.rank != queuedRank:
		t.queue()
	default:
		t.deadline = vtime.Never
		t.fn()
	}
}
