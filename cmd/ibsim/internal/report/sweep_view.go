package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/chart"
	"github.com/ibsim/ibsim/internal/study"
)

// view is how a figure shows the runs of its points. All have the same, so that no curve mixes means and medians.
type view struct {
	statistic string // such as "Mean"
	dots      bool
	medians   bool
}

// chooseView shows the seeds if any mean lies between groups of them. A threshold is of the means, so those then stay.
func chooseView(wish statistic, samples []sample, statistic string, hasThreshold bool) view {
	v := view{statistic: statistic}
	switch wish {
	case asSuits:
		v.dots = slices.ContainsFunc(samples, sample.IsSplit)
	case seedsAndMedian:
		v.dots = slices.ContainsFunc(samples, func(s sample) bool { return s.Spread != nil })
	case meanAndInterval:
	}
	v.medians = v.dots && !hasThreshold
	return v
}

func (v view) dotKey() string {
	if v.medians {
		return "one seed (large markers: medians)"
	}
	return "one seed (large markers: means)"
}

func (v view) add(series *chart.Series, x float64, s sample) {
	point := chart.Point{X: x, Y: s.Value, Low: s.Low, High: s.High, Flagged: s.partial() || s.bothInfinite()}
	if v.dots && s.Spread != nil {
		for _, y := range s.Spread.Values {
			series.Dots = append(series.Dots, chart.Dot{X: x, Y: y})
		}
		if v.medians {
			point.Y, point.Low, point.High = s.Spread.Median, math.NaN(), math.NaN()
		}
	}
	series.Points = append(series.Points, point)
}

func (v view) notes(sh sheet, samples []sample) (notes []string) {
	if over := seedCount(samples); v.medians {
		notes = append(notes, "Each dot is one seed, and each large marker the median of "+over+".")
	} else {
		notes = append(seedsNote(v.statistic, samples), oneRunNote(sh, samples)...)
		if slices.ContainsFunc(samples, func(s sample) bool { return s.Cut }) {
			notes = append(notes, "An interval ends where it meets a physical bound, such as 0.")
		}
		if v.dots {
			notes = append(notes, "Each dot is one seed.")
		}
	}
	if v.dots && slices.ContainsFunc(samples, func(s sample) bool { return s.Runs > study.MostValues }) {
		notes = append(notes, fmt.Sprintf("Of more than %d seeds, that many are drawn, at even steps from the least to the greatest.", study.MostValues))
	}
	var split []string
	for _, s := range samples {
		if s.IsSplit() {
			split = append(split, cmp.Or(sh.namePlace(s.place, sh.axesBut(-1)), "the one point"))
		}
	}
	return append(notes, listNote("The seeds fall into groups, and their mean is a value that no run had, at ", split)...)
}
