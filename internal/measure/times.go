package measure

import (
	"math"

	"github.com/ibsim/ibsim/sim/vtime"
)

// Times is how long some things took, of which some may never have happened. Those are
// infinitely late. Its figures are in microseconds, and 0 if it is empty, as the zero value is.
type Times struct {
	Never int

	took sketch
	sum  float64
}

// Add takes the time of something that happened.
func (t *Times) Add(d vtime.Duration) {
	t.took.Add(d)
	t.sum += float64(d)
}

// merge takes all of another's times.
func (t *Times) merge(other *Times) {
	t.AddRepeated(other, 1)
	t.Never += other.Never
}

// AddRepeated takes the times of what happened to another, so many times over.
func (t *Times) AddRepeated(other *Times, repeats int) {
	t.took.merge(&other.took, repeats)
	t.sum += float64(other.sum * float64(repeats))
}

// Happened returns how many times were added.
func (t *Times) Happened() int { return t.took.count }

// Survivors returns the times of what happened, alone. It is for reading, until the next Add.
func (t *Times) Survivors() *Times { return &Times{took: t.took, sum: t.sum} }

// Percentile goes by nearest rank. The 100th is the longest time.
func (t *Times) Percentile(percent int) float64 {
	rank := rankOf(percent, t.took.count+t.Never)
	if t.Never > 0 && rank > t.took.count {
		return math.Inf(1)
	}
	return t.took.atRank(rank).Microseconds()
}

// Mean is infinite if anything never happened.
func (t *Times) Mean() float64 {
	if t.Never > 0 {
		return math.Inf(1)
	}
	return t.sum / float64(max(t.took.count, 1)) / float64(vtime.Microsecond)
}

// Each is sketch.Each for what happened.
func (t *Times) Each(fn func(largest vtime.Duration, count int)) { t.took.Each(fn) }

// Statistic is a figure of some times, by its part of a metric's name.
type Statistic string

// The statistics.
const (
	P50  Statistic = "p50"
	P90  Statistic = "p90"
	P99  Statistic = "p99"
	Max  Statistic = "max"
	Mean Statistic = "mean"
)

func (s Statistic) of(t *Times) float64 {
	if s == Mean {
		return t.Mean()
	}
	return t.Percentile(map[Statistic]int{P50: 50, P90: 90, P99: 99, Max: 100}[s])
}

// ReportTimes sets metrics such as fct_p99_us, of all the times, and fct_delivered_p99_us, of those
// that came. It leaves out a figure of no times at all, as a sweep would take a 0 into its mean.
func ReportTimes(metric func(string, float64), name, survivors string, t *Times, statistics ...Statistic) {
	for _, s := range statistics {
		if t.Happened()+t.Never > 0 {
			metric(name+"_"+string(s)+"_us", s.of(t))
		}
		if t.Happened() > 0 {
			metric(name+"_"+survivors+"_"+string(s)+"_us", s.of(t.Survivors()))
		}
	}
}
