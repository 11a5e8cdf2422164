package study

import (
	"math"
	"slices"
)

// MostValues is how many of its runs' values a Spread keeps.
const MostValues = 50

// Spread is the values behind a mean.
type Spread struct {
	// Values rise. Of more than MostValues, they are at evenly spaced ranks from the least to the greatest.
	Values []float64
	// Median is by nearest rank. The mean of two middle values could lie between groups too.
	Median float64
	// Split says that the runs fall into groups with the mean in the gap between, so that it describes none of them.
	Split bool
}

func spreadOf(values []float64, mean float64) *Spread {
	sorted := slices.Sorted(slices.Values(values))
	last := len(sorted) - 1
	s := &Spread{Values: sorted, Median: sorted[last/2], Split: isSplit(sorted, mean)}
	if len(sorted) > MostValues {
		s.Values = make([]float64, MostValues)
		for i := range s.Values {
			s.Values[i] = sorted[i*last/(MostValues-1)]
		}
	}
	return s
}

// isSplit reports whether the mean lies in a gap between the values that is both large and no work of chance.
func isSplit(sorted []float64, mean float64) bool {
	const (
		largeGap = 0.25 // of the mean
		chance   = 0.01
	)
	next, found := slices.BinarySearch(sorted, mean)
	if found || next == 0 || next == len(sorted) {
		return false
	}
	least, below, above, most := sorted[0], sorted[next-1], sorted[next], sorted[len(sorted)-1]
	if above-below < largeGap*math.Abs(mean) || above-below == 1 && areWhole(sorted) { // nothing can lie between two neighbouring counts
		return false
	}
	share := (above - below) / (most - least)
	if least > 0 { // runs with one, two and three timeouts are far apart in steps, but near each other in ratio
		share = max(share, math.Log(above/below)/math.Log(most/least))
	}
	// This bounds the chance that evenly scattered values leave so wide a gap anywhere.
	gaps := float64(len(sorted) - 1)
	return gaps*math.Pow(1-share, gaps-1) < chance
}
