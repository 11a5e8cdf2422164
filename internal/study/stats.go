package study

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const tail = 0.025 // outside an interval, on each side

// Estimate is a value with its interval. What too few runs cannot tell is NaN.
type Estimate struct {
	Value, Low, High float64
	Runs             int
	// Infinite counts the runs whose value is infinite. One is enough to make a mean infinite, and the ends of its interval too.
	Infinite int
	// OneRun says that all seeds gave one and the same run, so that an interval of no width tells nothing of chance.
	OneRun bool
	// Cut says that the interval ends at a bound which the mean cannot pass.
	Cut bool
	// Spread is nil for all but the mean of some runs.
	Spread *Spread
}

// Unknown is the estimate from no runs.
func Unknown() Estimate {
	return Estimate{Value: math.NaN(), Low: math.NaN(), High: math.NaN(), Runs: 0}
}

// HasInterval reports whether Low and High are known.
func (e Estimate) HasInterval() bool { return !math.IsNaN(e.Low) }

// Margin is half the interval. Of one that is cut it is the longer side, as a bound adds no precision on the other.
func (e Estimate) Margin() float64 {
	if e.Cut {
		return max(e.Value-e.Low, e.High-e.Value)
	}
	return (e.High - e.Low) / 2
}

// IsSplit reports whether the value is a mean that lies between groups of runs.
func (e Estimate) IsSplit() bool { return e.Spread != nil && e.Spread.Split }

func studentT(runs int) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: float64(runs - 1)}.Quantile(1 - tail)
}

// estimateMean estimates a mean, with Student's t interval.
func estimateMean(values []float64) Estimate {
	infinite := slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return !math.IsInf(v, 0) })
	switch {
	case len(values) == 0:
		return Unknown()
	case len(infinite) > 0:
		mean := floats.Sum(infinite)
		return Estimate{Value: mean, Low: mean, High: mean, Runs: len(values), Infinite: len(infinite)}
	case len(values) == 1:
		return Estimate{Value: values[0], Low: math.NaN(), High: math.NaN(), Runs: 1}
	case slices.Min(values) == slices.Max(values): // a sum would round
		return Estimate{Value: values[0], Low: values[0], High: values[0], Runs: len(values)}
	}
	mean, deviation := stat.MeanStdDev(values, nil)
	half := studentT(len(values)) * stat.StdErr(deviation, float64(len(values)))
	return Estimate{Value: mean, Low: mean - half, High: mean + half, Runs: len(values)}
}

// Share estimates the chance that a run is a hit, with the interval of Clopper and Pearson.
func Share(hits, runs int) Estimate {
	if runs == 0 {
		return Unknown()
	}
	share := float64(hits) / float64(runs)
	low, high := clopperPearson(share, float64(runs))
	return Estimate{Value: share, Low: low, High: high, Runs: runs}
}

func clopperPearson(share, trials float64) (low, high float64) {
	hits, misses := share*trials, (1-share)*trials
	low, high = 0, 1
	if hits > 0 {
		low = distuv.Beta{Alpha: hits, Beta: misses + 1}.Quantile(tail)
	}
	if misses > 0 {
		high = distuv.Beta{Alpha: hits + 1, Beta: misses}.Quantile(1 - tail)
	}
	return low, high
}

// estimateRate estimates the share of hits among trials, of which each run has many.
//
// The trials of one run need not be independent: a broken connection fails all its messages. So,
// as Korn and Graubard do, it counts them for as many independent ones as would spread the runs as much.
func estimateRate(hits, trials []float64) Estimate {
	total, runs := floats.Sum(trials), len(trials)
	if total == 0 {
		return Unknown()
	}
	rate := floats.Sum(hits) / total
	if runs == 1 {
		return Estimate{Value: rate, Low: math.NaN(), High: math.NaN(), Runs: 1}
	}
	residuals := floats.AddScaledTo(make([]float64, runs), hits, -rate, trials)
	variance := floats.Dot(residuals, residuals) / (total * total) * float64(runs) / float64(runs-1)
	worth := total
	if variance > 0 {
		fewRuns := distuv.UnitNormal.Quantile(1-tail) / studentT(runs)
		worth = min(total, rate*(1-rate)/variance*fewRuns*fewRuns)
	}
	low, high := clopperPearson(rate, worth)
	return Estimate{Value: rate, Low: low, High: high, Runs: runs}
}

// isSkewed reports whether a few of the values lie so far to one side that estimateMean's interval may be
// too narrow. Cochran's rule asks for 25 times the squared skewness of them.
func isSkewed(values []float64) bool {
	if len(values) < 3 || slices.Min(values) == slices.Max(values) {
		return false
	}
	skew := stat.Skew(values, nil)
	return math.Abs(skew) > 2 && float64(len(values)) < 25*skew*skew // a smaller one comes by chance
}
