package script

import (
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Compute keeps the endpoint's core busy for some time, which holds up its later posts and its completions. It returns at once.
func (e *RC) Compute(d vtime.Duration) { e.device().Compute(checkWork(d)) }

// Compute is as for RC.
func (e *RDM) Compute(d vtime.Duration) { e.device().Compute(checkWork(d)) }

// Compute is as for RC.
func (e *UD) Compute(d vtime.Duration) { e.device().Compute(checkWork(d)) }

func checkWork(d vtime.Duration) vtime.Duration {
	if d < 0 || d > vtime.Hour {
		world.Stopf("cannot compute for %v: it must be from 0 to 1h", d)
	}
	return d
}
