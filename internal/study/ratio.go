package study

import (
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/scenarios/script"
)

// mishap is how far a run fell short of doing its job, from nothing up.
type mishap uint8

const (
	noMishap mishap = iota
	sendsFailed
	notPassed
)

func mishapOf(outcome script.Outcome, metrics map[string]float64) mishap {
	switch {
	case outcome != script.Passed:
		return notPassed
	case metrics["messages_failed"] > 0:
		return sendsFailed
	}
	return noMishap
}

// IsBetterHigh reports whether a metric rises when a job does better. All others are taken for costs, such as times.
func IsBetterHigh(metric string) bool {
	return strings.HasSuffix(metric, "_gbps") || strings.HasSuffix(metric, "_mbps") || metric == "jain_fairness" || metric == "messages_delivered"
}

// Ratio estimates the mean of a metric over the baseline's, seed by seed. It is unknown unless the baseline's is always above 0, and its own never below.
func (s *Sample) Ratio(baseline *Sample, metric string) Estimate {
	var ratios []float64
	for ours, theirs := range s.pairs(baseline) {
		value, base := s.value(metric, ours), baseline.value(metric, theirs)
		if base <= 0 || value < 0 {
			return Unknown()
		}
		ratios = append(ratios, value/base)
	}
	ratios = slices.DeleteFunc(ratios, math.IsNaN)
	return meanOfRuns(ratios, s.OneRun() && baseline.OneRun(), bounds{0, math.Inf(1)})
}

// Slowdown estimates how many times worse than the baseline's a job does by a metric, seed by seed.
// A seed's is infinite if its job fails where the baseline's does not: it does not pass, or some of its sends fail.
func (s *Sample) Slowdown(baseline *Sample, metric string) Estimate {
	var ratios []float64
	for ours, theirs := range s.pairs(baseline) {
		worse, better := s.value(metric, ours), baseline.value(metric, theirs)
		if IsBetterHigh(metric) {
			worse, better = better, worse
		}
		switch {
		case s.mishaps[ours] > baseline.mishaps[theirs]:
			ratios = append(ratios, math.Inf(1))
		case worse == better:
			ratios = append(ratios, 1)
		default:
			ratios = append(ratios, worse/better)
		}
	}
	ratios = slices.DeleteFunc(ratios, math.IsNaN)
	return meanOfRuns(ratios, s.OneRun() && baseline.OneRun(), boundsOf("slowdown", ratios, 0))
}

// pairs yields the places of the runs that have one seed, in a sample and in its baseline.
func (s *Sample) pairs(baseline *Sample) iter.Seq2[int, int] {
	return func(yield func(ours, theirs int) bool) {
		for ours, seed := range s.seeds {
			if theirs, found := slices.BinarySearch(baseline.seeds, seed); found && !yield(ours, theirs) {
				return
			}
		}
	}
}

// value is NaN where a run has none to use.
func (s *Sample) value(metric string, run int) float64 {
	if column := s.columns[metric]; run < len(column) {
		return column[run]
	}
	return math.NaN()
}
