// Package scenarios has the built-in scenarios, one story a file.
package scenarios

import (
	"errors"

	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// All returns the built-in scenarios, by name.
func All() []script.Scenario {
	return []script.Scenario{
		AllReduce(), App(), Bringup(), CMStorm(), Collective(), CreditLoop(), FaultyLinks(), Jobs(),
		LinkFlap(), LossyBringup(), PingPong(), Programs(), RNR(), SMFailover(), Traffic(), Victim(),
	}
}

// timeMetric leaves out the time of something that never happened, as a sweep would take a 0 into its mean.
func timeMetric(r *script.Run, name string, took vtime.Duration) {
	if took > 0 {
		r.Metric(name, took.Microseconds())
	}
}

// needSimulatedSM is for a scenario that takes its figures from an SM's events, which a real one does not tell.
func needSimulatedSM(r *script.Run) {
	if len(r.SMs()) == 0 {
		r.Refuse("sm", errors.New("this scenario measures a simulated SM"))
	}
}
