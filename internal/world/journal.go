package world

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/internal/param"
)

const (
	maxLogLines = 10_000
	maxWarnings = 100
)

// Check is one thing that had to hold.
type Check struct {
	Name   string
	Passed bool
	Detail string
}

// Journal keeps what a run says of itself: its checks, log, warnings, own metrics and transitions.
type Journal struct {
	world    *World
	checks   []Check
	log      []string
	unlogged int // lines that the log had no room for
	warnings []string
	metrics  map[string]float64
	ceilings map[string]float64
	reached  map[string]int // the scenario's own transitions
	declared []string       // their names
}

func newJournal(w *World) *Journal {
	return &Journal{world: w, metrics: map[string]float64{}, ceilings: map[string]float64{}, reached: map[string]int{}}
}

// Check records whether something held. Checks of one name count as one, which shows the first failure.
func (j *Journal) Check(name string, holds bool, detail string, args ...any) {
	if !holds {
		j.world.probe.noteFailure()
	}
	i := j.indexOf(name)
	if i < 0 {
		j.checks = append(j.checks, Check{name, holds, fmt.Sprintf(detail, args...)})
	} else if !holds && j.checks[i].Passed {
		j.checks[i] = Check{name, holds, fmt.Sprintf(detail, args...)}
	}
}

func (j *Journal) indexOf(check string) int {
	return slices.IndexFunc(j.checks, func(c Check) bool { return c.Name == check })
}

// Checks adds whether the run got to its end, unless a broken invariant has said where it ended.
func (j *Journal) Checks() []Check {
	e := &j.world.Ending
	if e.breached && e.Failure == "" {
		return j.checks
	}
	return append(j.checks, Check{"the run got to its end", e.Failure == "", e.Failure})
}

// Logf adds a line, with the virtual time, to the log.
func (j *Journal) Logf(format string, args ...any) {
	j.world.tracer.Logf(format, args...)
	if len(j.log) == maxLogLines {
		j.unlogged++
		return
	}
	j.log = append(j.log, observe.NameInstant(j.world.Now())+"  "+fmt.Sprintf(format, args...))
}

// Log returns the lines of Logf.
func (j *Journal) Log() []string { return j.log }

// Warnf adds a warning, once however often it is given.
func (j *Journal) Warnf(format string, args ...any) {
	switch warning := fmt.Sprintf(format, args...); {
	case len(j.warnings) > maxWarnings || slices.Contains(j.warnings, warning):
	case len(j.warnings) == maxWarnings:
		j.warnings = append(j.warnings, fmt.Sprintf("the scenario's warnings after the first %d were left out", maxWarnings))
	default:
		j.warnings = append(j.warnings, warning)
	}
}

// Metric sets a figure that is not among the standard ones.
func (j *Journal) Metric(name string, value float64) {
	if _, known := j.metrics[name]; !known {
		_, standard := j.world.standardMetrics(measure.Figures{Latency: new(measure.Times)})[name]
		if standard || measure.IsSweepRate(name) || !param.IsDottedName(name) {
			Stopf("the metric name %q must be of lower-case letters, digits and _, and not a standard one", name)
		}
	}
	lastPart := name[strings.LastIndex(name, ".")+1:]
	never := math.IsInf(value, 1) && (strings.HasSuffix(name, "_us") || strings.HasPrefix(lastPart, "slowdown"))
	if math.IsNaN(value) || math.IsInf(value, 0) && !never {
		Stopf("metric %q is %v, which is not a number", name, value)
	}
	j.metrics[name] = value
}

// Ceiling states the most that a metric could be.
func (j *Journal) Ceiling(metric string, most float64) {
	if !(most > 0) {
		Stopf("the ceiling of metric %q is %v, but must be above 0", metric, most)
	}
	j.ceilings[metric] = most
}

func (j *Journal) declareTransitions(names []string) {
	j.declared = names
	for _, name := range names {
		if _, twice := j.reached[name]; twice || name == "" {
			Stopf("the scenario's Transitions must have distinct names, and none empty: see %q", name)
		}
		j.reached[name] = 0
	}
}

// Reach counts one of the scenario's transitions.
func (j *Journal) Reach(name string) {
	if _, declared := j.reached[name]; !declared {
		nearest := phrase.Nearest(name, slices.Sorted(maps.Keys(j.reached)))
		Stopf("%q is not among the scenario's Transitions; the nearest are: %s", name, cmp.Or(nearest, "none"))
	}
	j.reached[name]++
	j.world.probe.noteTransition(name)
}

// Transitions counts those of the protocols that the run used, and the scenario's own.
func (j *Journal) Transitions() map[string]int {
	all := map[string]int{}
	for _, used := range []map[string]bool{j.world.used, j.world.Real.used} {
		for protocol := range used {
			maps.Copy(all, j.world.Subnet.Transitions().Named(protocol))
		}
	}
	maps.Copy(all, j.reached)
	return all
}
