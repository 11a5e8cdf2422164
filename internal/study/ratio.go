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
		value, base := run{s, ours}.value(metric), run{baseline, theirs}.value(metric)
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
	ratios := slices.DeleteFunc(s.slowdowns(baseline, metric), math.IsNaN)
	return meanOfRuns(ratios, s.OneRun() && baseline.OneRun(), boundsOf(FaultSlowdown, ratios, 0))
}

// FaultSlowdown is the metric that AddSlowdown makes. No run has it.
const FaultSlowdown = "fault_slowdown"

// AddSlowdown gives each run its Slowdown as a metric, so that a search can go by it.
func (s *Sample) AddSlowdown(healthy *Sample, metric string) {
	if s.Runs() > 0 {
		s.columns[FaultSlowdown] = s.slowdowns(healthy, metric)
	}
}

// slowdowns has one for each run: NaN if the baseline lacks its seed.
func (s *Sample) slowdowns(baseline *Sample, metric string) []float64 {
	ratios := slices.Repeat([]float64{math.NaN()}, s.Runs())
	for ours, theirs := range s.pairs(baseline) {
		if s.mishaps[ours] > baseline.mishaps[theirs] {
			ratios[ours] = math.Inf(1)
		} else {
			ratios[ours] = slowdown(metric, run{s, ours}, run{baseline, theirs})
		}
	}
	return ratios
}

// run is one of a sample's.
type run struct {
	sample *Sample
	place  int
}

// value is NaN where the run has none to use.
func (r run) value(metric string) float64 {
	if column := r.sample.columns[metric]; r.place < len(column) {
		return column[r.place]
	}
	return math.NaN()
}

func slowdown(metric string, faulty, baseline run) float64 {
	if prefix, isJobTime := strings.CutSuffix(metric, "job_time_us"); isJobTime {
		if worst, found := slowdownOfIterations(prefix, faulty, baseline); found {
			return worst
		}
	}
	worse, better := faulty.value(metric), baseline.value(metric)
	if IsBetterHigh(metric) {
		worse, better = better, worse
	}
	if worse == better {
		return 1
	}
	return worse / better
}

// slowdownOfIterations returns the greatest of any job whose metrics start with a prefix. A job's whole time would not do:
// a set duration fixes it, and of several jobs it is that of the last to end.
func slowdownOfIterations(prefix string, faulty, baseline run) (worst float64, found bool) {
	for metric := range baseline.sample.columns {
		if job, isOfJob := strings.CutSuffix(metric, "iteration_time_us"); isOfJob && strings.HasPrefix(job, prefix) {
			worst, found = max(worst, slowdown(metric, faulty, baseline)), true
		}
	}
	return worst, found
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
