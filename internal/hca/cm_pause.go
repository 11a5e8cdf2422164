package hca

import (
	"github.com/ibsim/ibsim/internal/check/cmoracle"
	"github.com/ibsim/ibsim/sim/vtime"
)

// pause holds back the MADs that arrive, the timers and all that the CM would send.
func (c *CM) pause(until vtime.Time) {
	c.pausedUntil = max(c.pausedUntil, until)
	c.tell(func(o *cmoracle.Monitor) { o.Paused(until) })
	c.drive()
}

// now is the time of the CM's work. A call that comes during a pause counts from the pause's end,
// when its message leaves, so that the pause uses up none of the wait for the answer.
func (c *CM) now() vtime.Time { return max(c.adapter.subnet.engine.Now(), c.pausedUntil) }

// isPaused holds until what the pause has held back is done, so that nothing overtakes that.
func (c *CM) isPaused() bool { return c.adapter.subnet.engine.Now() < c.pausedUntil || len(c.held) > 0 }

// whenRunning does some work now, or else when the pause ends.
func (c *CM) whenRunning(work func()) {
	if c.isPaused() {
		c.held = append(c.held, work)
	} else {
		work()
	}
}

func (c *CM) setTimer() {
	if c.isPaused() {
		c.timer.Set(c.pausedUntil)
	} else {
		c.timer.Set(c.machine.Deadline())
	}
}

// wake does the work that was held back before the timeouts, since an answer that has waited is in time.
func (c *CM) wake() {
	held := c.held
	c.held = nil
	for _, work := range held {
		work()
	}
	c.machine.HandleTimeout(c.now())
	c.tell((*cmoracle.Monitor).TimerFired)
	c.drive()
}
