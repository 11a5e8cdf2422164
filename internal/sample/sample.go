// Package sample gathers the runs of one point of a sweep, and decides which of them an estimate may use.
package sample

import (
	"math"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/rates"
	"github.com/ibsim/ibsim/internal/stats"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Sample is runs in the order of their seeds. The zero value is empty.
type Sample struct {
	runs    int
	seeds   []uint64             // of those that passed; the metrics of the others tell of a part of a run
	columns map[string][]float64 // beside seeds, but perhaps shorter; NaN where a run has no value
}

// Add takes the next run.
func (s *Sample) Add(seed uint64, outcome script.Outcome, metrics map[string]float64) {
	if s.runs++; outcome != script.Passed {
		return
	}
	if s.columns == nil {
		s.columns = map[string][]float64{}
	}
	for name, value := range metrics {
		if StandsForNothing(name, metrics) {
			continue
		}
		column := s.columns[name]
		for len(column) < len(s.seeds) {
			column = append(column, math.NaN())
		}
		s.columns[name] = append(column, value)
	}
	s.seeds = append(s.seeds, seed)
}

// StandsForNothing tells the times that a result gives as 0 because they never came.
func StandsForNothing(name string, metrics map[string]float64) bool {
	if metrics[name] != 0 {
		return false
	}
	return name == "subnet_up_us" || strings.HasPrefix(name, "latency_") && metrics["messages_delivered"] == 0
}

// Runs returns how many there are, passed or not.
func (s *Sample) Runs() int { return s.runs }

// Estimate returns one of the Rates, or the mean of a metric.
func (s *Sample) Estimate(metric string) stats.Estimate {
	posted := s.columns["messages_posted"]
	switch metric {
	case rates.RunFailure:
		return stats.Share(s.runs-len(s.seeds), s.runs)
	case rates.MessageFailure:
		return stats.Rate(s.columns["messages_failed"], posted)
	case rates.MessageLoss:
		lost := slices.Clone(posted)
		for i, delivered := range s.columns["messages_delivered"] {
			if lost[i] -= delivered; lost[i] < 0 { // a protocol has delivered some twice, which hides the lost ones
				return stats.Unknown()
			}
		}
		return stats.Rate(lost, posted)
	}
	return stats.Mean(s.known(metric))
}

func (s *Sample) known(metric string) []float64 {
	return slices.DeleteFunc(slices.Clone(s.columns[metric]), math.IsNaN)
}

// Lopsided is stats.Lopsided for a metric. It passes over a spread too small to be seen in a figure.
func (s *Sample) Lopsided(metric string) bool {
	e := s.Estimate(metric)
	return e.High-e.Low > 0.01*math.Abs(e.Value) && stats.Lopsided(s.known(metric))
}

// Less estimates the mean of a metric less a multiple of the baseline's, from the seeds for which both have it.
func (s *Sample) Less(multiple float64, baseline *Sample, metric string) stats.Estimate {
	var differences []float64
	theirs := baseline.columns[metric]
	for i, value := range s.columns[metric] {
		if j, found := slices.BinarySearch(baseline.seeds[:len(theirs)], s.seeds[i]); found {
			differences = append(differences, value-multiple*theirs[j])
		}
	}
	return stats.Mean(slices.DeleteFunc(differences, math.IsNaN))
}
