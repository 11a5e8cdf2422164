package rdm

import (
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Restart flushes all sends, and forgets all peers.
func (e *Endpoint) Restart(now vtime.Time) {
	for _, p := range e.met {
		for p.sends.Len() > 0 {
			e.completeOldest(now, p, verbs.Flushed)
		}
	}
	*e = *New(e.config, e.context, e.random)
}
