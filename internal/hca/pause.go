package hca

import "github.com/ibsim/ibsim/sim/vtime"

// Pause stops the host's processors until a time. Its adapter goes on.
func (a *Adapter) Pause(until vtime.Time) {
	a.pausedUntil = max(a.pausedUntil, until)
	for _, r := range a.resources {
		r.pause(a.pausedUntil)
	}
}

// PausedUntil returns the end of the host's last pause, or 0.
func (a *Adapter) PausedUntil() vtime.Time { return a.pausedUntil }

// pause keeps the endpoint's core busy, so that posts and completions wait.
func (e *endpoint) pause(until vtime.Time) { e.context.OccupyUntil(e.engine.Now(), until) }
