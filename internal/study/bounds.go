package study

import (
	"math"
	"regexp"
	"slices"
)

// bounds is the range in which a metric's true mean must lie. An end that is not known is infinite.
//
// An interval that is cut to it holds the true mean exactly as often as before.
type bounds struct{ least, most float64 }

var (
	amountName   = regexp.MustCompile(`_(ps|ns|us|ms|seconds|gbps|mbps|bytes)$`)
	shareName    = regexp.MustCompile(`_share$|(^|\.)(jain_fairness|saturated)$`)
	slowdownName = regexp.MustCompile(`(^|\.|^fault_)slowdown(_|$)`)
)

// slack is by how much a run may pass a bound, for the error of its own measurement. That of a slowdown is about 1%.
const slack = 0.02

// boundsOf goes by a metric's name and its values. A run that lies well beyond a bound shows that it is none.
// Ceiling is the most that the runs' links allow, or 0 if that is not known.
func boundsOf(metric string, values []float64, ceiling float64) bounds {
	b := bounds{math.Inf(-1), math.Inf(1)}
	if len(values) == 0 {
		return b
	}
	lowest, highest := slices.Min(values), slices.Max(values)
	isShare, isSlowdown := shareName.MatchString(metric), slowdownName.MatchString(metric)
	switch {
	case isSlowdown && lowest >= 1-slack:
		b.least = min(1, lowest)
	case lowest >= 0 && (isShare || isSlowdown || amountName.MatchString(metric) || areWhole(values)):
		b.least = 0
	}
	if isShare {
		ceiling = 1
	}
	if ceiling > 0 && highest <= ceiling*(1+slack) {
		b.most = max(ceiling, highest)
	}
	return b
}

func areWhole(values []float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return v != math.Trunc(v) })
}

// less returns the bounds of a value less a multiple of another.
func (b bounds) less(multiple float64, other bounds) bounds {
	if multiple == 0 {
		return b
	}
	one, two := multiple*other.least, multiple*other.most
	return bounds{b.least - max(one, two), b.most - min(one, two)}
}

// cut keeps an estimate's interval within the bounds.
func (b bounds) cut(e Estimate) Estimate {
	if e.Low < b.least {
		e.Low, e.Cut = b.least, true
	}
	if e.High > b.most {
		e.High, e.Cut = b.most, true
	}
	return e
}
