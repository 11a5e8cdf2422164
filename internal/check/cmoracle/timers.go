package cmoracle

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// wait is the length of a timer, and the rule that it comes from.
type wait struct {
	length vtime.Duration
	source string
}

// codeFor is E(t): the least code that lasts as long, or else the greatest.
func codeFor(d vtime.Duration) wire.Timeout {
	const greatest = 31
	for code := range wire.Timeout(greatest) {
		if code.Duration() >= d {
			return code
		}
	}
	return greatest
}

// roundUp gives the time that a timer takes, which counts whole milliseconds.
func roundUp(d vtime.Duration) vtime.Duration {
	if part := d % vtime.Millisecond; part > 0 {
		return d - part + vtime.Millisecond
	}
	return d
}

func (m *Monitor) roundTrip() vtime.Duration { return 2 * m.settings.Lifetime.Duration() }

func (e *end) startTimer(w wait) {
	e.waiting, e.due = w, e.monitor.now().Add(w.length)
	if e.due != vtime.Never {
		e.monitor.timers.Push(e.due, e)
	}
}

func (e *end) describeTimer() string {
	if e.due == vtime.Never {
		return "No timer runs in that state"
	}
	return fmt.Sprintf("Its wait of %v (%s) began at %v, and ends at %v", e.waiting.length, e.waiting.source, e.due.Add(-e.waiting.length), e.due)
}

// expectedTurnaround is how long an end takes programs to need.
func (e *end) expectedTurnaround() vtime.Duration {
	if e.turnaround == 0 {
		return e.monitor.stats.Turnaround
	}
	return max(e.turnaround, e.monitor.settings.MinTurnaround)
}

// serviceTimeout is the longest that the end's program should need.
func (e *end) serviceTimeout() wire.Timeout {
	if e.turnaround == 0 {
		return codeFor(8 * e.expectedTurnaround())
	}
	return codeFor(e.expectedTurnaround())
}

// averageWith returns the average turnaround as a sample would leave it. It counts whole microseconds.
func (m *Monitor) averageWith(sample vtime.Duration) vtime.Duration {
	old, latest := m.stats.Turnaround/vtime.Microsecond, sample/vtime.Microsecond
	average := (103*old + 25*latest) / 128 * vtime.Microsecond
	return min(max(average, m.settings.MinTurnaround), m.settings.MaxTurnaround)
}

func (m *Monitor) sample(took vtime.Duration) { m.stats.Turnaround = m.averageWith(took) }

// sampleImpatience takes twice the time that the program has had, if that raises the average.
func (e *end) sampleImpatience() {
	m := e.monitor
	waited := min(m.now().Sub(e.arrived), vtime.MaxDuration/2)
	m.stats.Turnaround = max(m.stats.Turnaround, m.averageWith(2*waited))
}

// TimerFired says that the CM's one timer has. The pool grows first, and then the ends expire in the order of their timers.
func (m *Monitor) TimerFired() {
	m.step.isTimer = true
	if m.poolGrowsAt <= m.now() {
		m.meet(nil, "the end of cm_pool_delay", "a pool that has run low grows by cm_pool_growth, up to cm_pool_max")
		growth := m.poolGrowth()
		m.stats.Pool += growth
		m.stats.PoolFree += growth
		m.stats.PoolGrowths++
		m.poolGrowsAt = vtime.Never
	}
	for m.timers.Next() <= m.now() {
		if at, e := m.timers.Pop(); at == e.due {
			e.expire()
		}
	}
}

func (e *end) expire() {
	m := e.monitor
	if e.State == cm.TimeWait {
		m.meet(e, "the end of TimeWait", "it lasts %v (%s)", e.timeWait.length, e.timeWait.source)
		e.release()
		return
	}
	const count = "the %s has been sent %d times, not counting answers to duplicates, and %v"
	if e.Resends < e.budget.resends {
		event := "a timeout with resends left"
		if e.Resends+1 == e.budget.resends {
			event = "a timeout with one resend left"
		}
		m.meet(e, event, count, e.last.name(), e.Resends+1, e.budget)
		e.Resends++
		m.stats.Resends++
		e.transmit()
		return
	}
	m.meet(e, "a timeout with no resend left", count, e.last.name(), e.Resends+1, e.budget)
	e.giveUp()
}

func (e *end) giveUp() {
	switch e.State {
	case cm.RequestSent:
		e.sendBorrowed(newREJ(e.IDs, ofREP, mad.RejectTimeout))
		e.fail(cm.TimedOut)
	case cm.ReplySent:
		e.sendBorrowed(newREJ(e.IDs, ofREQ, mad.RejectTimeout))
		e.settle(cm.TimedOut)
		e.enterTimeWait()
	case cm.Disconnecting:
		e.closeAndWait(cm.Unanswered)
	default:
		e.fail(cm.TimedOut)
	}
}

// checkDeadline makes sure that the CM will wake by the time that anything is due. So a late timer is found before it is late.
func (m *Monitor) checkDeadline(deadline vtime.Time) {
	for m.timers.Next() < deadline {
		if at, e := m.timers.Pop(); at == e.due {
			e.party.Breachf(RuleOnTime, "%v, %s. %s", e.ruling, describeDeadline(deadline), e.describeTimer())
		}
	}
	if m.poolGrowsAt < deadline {
		m.party.Breachf(RuleOnTime, "%s. The pool has fallen below cm_pool_low, and is to grow at %v", describeDeadline(deadline), m.poolGrowsAt)
	}
}

func describeTime(t vtime.Time) string {
	if t == vtime.Never {
		return "no time"
	}
	return t.String()
}

func describeDeadline(deadline vtime.Time) string {
	if deadline == vtime.Never {
		return "the CM has no timer running"
	}
	return fmt.Sprint("the CM's timer is too late, at ", deadline)
}
