package pb

import (
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/world"
)

// A run on the healthy fabric has one value more than the experiment has keys, and an empty one for each key of a fault.
// So it serves all points that differ only in their faults.
const healthyMark = "healthy"

// withoutFaults is the parameter that is false in such a run.
const withoutFaults = "timed_faults"

// Healthy returns the values of the runs that a point is compared with.
func (m *Manifest) Healthy(point []string) []string {
	values := slices.Clone(point)
	for i, key := range m.Experiment.Keys {
		if world.IsFaultKey(key) {
			values[i] = ""
		}
	}
	return append(values, healthyMark)
}

// IsHealthy reports whether some values are of the kind that Healthy returns.
func (m *Manifest) IsHealthy(values []string) bool { return len(values) > len(m.Experiment.Keys) }

// HasFaults reports whether all points have timed faults, and so can be compared with the healthy fabric.
func (m *Manifest) HasFaults() bool {
	e := m.Experiment
	return len(e.Faults) > 0 && !m.LeavesFaultsOut() && !slices.Contains(e.Keys, withoutFaults)
}

// LeavesFaultsOut reports whether a setting turns the timed faults off in all runs.
func (m *Manifest) LeavesFaultsOut() bool {
	return slices.ContainsFunc(m.Experiment.Set, func(s *Setting) bool { return s.Key == withoutFaults && s.Value == "false" })
}

// HasDuration reports whether the runs last for a set time, or one of their jobs does.
func (m *Manifest) HasDuration() bool {
	isDuration := func(key string) bool { return key == "duration" || strings.HasSuffix(key, ".duration") }
	isSet := slices.ContainsFunc(m.Experiment.Set, func(s *Setting) bool { return isDuration(s.Key) && s.Value != "0s" })
	return isSet || slices.ContainsFunc(m.Experiment.Keys, isDuration)
}

// Settings returns what the values of a run stand for. One of them may be the fabric.
func (m *Manifest) Settings(values []string) (all []*Setting) {
	for i, key := range m.Experiment.Keys {
		value := values[i]
		if m.IsHealthy(values) && value == "" { // the fault must be whole, although it is left out
			value = m.Request.Axes[slices.IndexFunc(m.Request.Axes, func(a *Axis) bool { return a.Key == key })].Values[0]
		}
		all = append(all, &Setting{Key: key, Value: value})
	}
	if m.IsHealthy(values) {
		all = append(all, &Setting{Key: withoutFaults, Value: "false"})
	}
	return all
}
