package study

import (
	"math"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Sample is runs in the order of their seeds. The zero value is empty.
type Sample struct {
	seeds   []uint64
	mishaps []mishap // beside seeds
	passed  int
	columns map[string][]float64 // beside seeds, but perhaps shorter; NaN where a run has no value to use
	digest  string               // that all runs have; empty if they differ

	ceilings map[string]float64 // the highest that any run has stated

	// These count the messages of each run that has metrics, passed or not.
	posted, failed, undelivered []float64
}

// Add takes the next run. The metrics of one that did not pass tell of a part of a run, and are left out.
// Its infinite ones count all the same, and so do its messages: without them, a point would look better for its losses.
func (s *Sample) Add(seed uint64, outcome script.Outcome, digest string, metrics map[string]float64) {
	if s.columns == nil {
		s.columns, s.digest = map[string][]float64{}, digest
	}
	if digest != s.digest {
		s.digest = ""
	}
	if outcome == script.Passed {
		s.passed++
	}
	if posted, known := metrics["messages_posted"]; known {
		s.posted = append(s.posted, posted)
		s.failed = append(s.failed, metrics["messages_failed"])
		s.undelivered = append(s.undelivered, posted-metrics["messages_delivered"])
	}
	for name, value := range metrics {
		if IsUnmeasured(name, metrics) || outcome != script.Passed && !math.IsInf(value, 0) {
			continue
		}
		column := s.columns[name]
		for len(column) < len(s.seeds) {
			column = append(column, math.NaN())
		}
		s.columns[name] = append(column, value)
	}
	s.seeds = append(s.seeds, seed)
	s.mishaps = append(s.mishaps, mishapOf(outcome, metrics))
}

// HasSeed reports whether one of the runs has that seed.
func (s *Sample) HasSeed(seed uint64) bool {
	_, found := slices.BinarySearch(s.seeds, seed)
	return found
}

// AddCeilings takes the most that some of a run's metrics could have been.
func (s *Sample) AddCeilings(ceilings map[string]float64) {
	if s.ceilings == nil {
		s.ceilings = map[string]float64{}
	}
	for metric, ceiling := range ceilings {
		s.ceilings[metric] = max(s.ceilings[metric], ceiling)
	}
}

// IsUnmeasured tells the times that a result gives as 0 because they never came.
func IsUnmeasured(name string, metrics map[string]float64) bool {
	if metrics[name] != 0 {
		return false
	}
	return name == "subnet_up_us" || strings.HasPrefix(name, "latency_") && metrics["messages_delivered"] == 0
}

// Runs returns how many there are, passed or not.
func (s *Sample) Runs() int { return len(s.seeds) }

// OneRun reports whether several seeds all gave one and the same run.
func (s *Sample) OneRun() bool { return len(s.seeds) > 1 && s.digest != "" }

// Estimate returns one of the rates of a sweep, or the mean of a metric.
func (s *Sample) Estimate(metric string) Estimate {
	switch metric {
	case measure.RunFailure:
		return Share(s.Runs()-s.passed, s.Runs())
	case measure.MessageFailure:
		return s.messageRate(s.failed)
	case measure.MessageLoss:
		if slices.ContainsFunc(s.undelivered, func(n float64) bool { return n < 0 }) {
			return Unknown() // a protocol has delivered some twice, which hides the lost ones
		}
		return s.messageRate(s.undelivered)
	}
	return meanOfRuns(s.known(metric), s.OneRun(), s.bounds(metric))
}

func (s *Sample) bounds(metric string) bounds {
	return boundsOf(metric, s.known(metric), s.ceilings[metric])
}

// messageRate estimates a share of the posted messages. Hits that are the same with every seed are not by chance,
// so they get no interval. A rate of 0 keeps its upper bound, as each seed was one more chance of a hit.
func (s *Sample) messageRate(hits []float64) Estimate {
	e := estimateRate(hits, s.posted)
	if s.OneRun() && e.Value > 0 {
		e.Low, e.High, e.OneRun = e.Value, e.Value, true
	}
	return e
}

// meanOfRuns allows for a scenario's own metric, which may vary in ways that no digest sees.
func meanOfRuns(values []float64, oneRun bool, within bounds) Estimate {
	e := estimateMean(values)
	e.OneRun = oneRun && e.Infinite == 0 && e.Low == e.High
	if len(values) == 0 {
		return e
	}
	e.Spread = spreadOf(values, e.Value)
	return within.cut(e)
}

func (s *Sample) known(metric string) []float64 {
	return slices.DeleteFunc(slices.Clone(s.columns[metric]), math.IsNaN)
}

// IsSkewed is isSkewed for a metric. It passes over a spread too small to be seen in a figure.
func (s *Sample) IsSkewed(metric string) bool {
	e := s.Estimate(metric)
	return 2*e.Margin() > 0.01*math.Abs(e.Value) && isSkewed(s.known(metric))
}

// Less estimates the mean of a metric less a multiple of the baseline's, from the seeds for which both have it.
// If either mean is infinite, so is the difference; if both are, it is NaN.
func (s *Sample) Less(multiple float64, baseline *Sample, metric string) Estimate {
	a, b := s.Estimate(metric), baseline.Estimate(metric)
	if a.Runs > 0 && b.Runs > 0 && a.Infinite+b.Infinite > 0 {
		e := a
		if a.Infinite == 0 {
			e = b
		}
		e.Value = a.Value - multiple*b.Value
		e.Low, e.High, e.Spread = e.Value, e.Value, nil
		return e
	}
	var differences []float64
	theirs := baseline.columns[metric]
	for i, value := range s.columns[metric] {
		if j, found := slices.BinarySearch(baseline.seeds[:len(theirs)], s.seeds[i]); found {
			differences = append(differences, value-multiple*theirs[j])
		}
	}
	within := s.bounds(metric).less(multiple, baseline.bounds(metric))
	return meanOfRuns(slices.DeleteFunc(differences, math.IsNaN), s.OneRun() && baseline.OneRun(), within)
}
