package sm

import (
	"fmt"

	"github.com/ibsim/ibsim/sim/vtime"
)

// Event is something that an SM decided or found.
type Event struct {
	At   vtime.Time
	Kind EventKind
	Text string // what and why, for people
}

// EventKind sorts events, for programs.
type EventKind string

// The kinds of event.
const (
	Started EventKind = "start"
	Killed  EventKind = "kill"
	Routed  EventKind = "routing" // an engine fell back, or tables changed
)

// logf reports an event at the time of the input at hand.
func (m *Manager) logf(kind EventKind, format string, args ...any) {
	if m.config.Log != nil {
		m.config.Log(Event{m.now, kind, fmt.Sprintf(format, args...)})
	}
}
