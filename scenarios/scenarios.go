// Package scenarios has the built-in scenarios, one story a file.
package scenarios

import "github.com/ibsim/ibsim/scenarios/script"

// All returns the built-in scenarios, by name.
func All() []script.Scenario {
	return []script.Scenario{AllReduce(), Bringup(), CMStorm(), CreditLoop(), FaultyLinks(), LinkFlap(), LossyBringup(), RNR(), SMFailover(), Traffic()}
}
