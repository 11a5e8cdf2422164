package chart

import (
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
)

const (
	inset    vg.Length = 7  // between an axis's end and its range, so that markers clear the frame
	zeroSlot vg.Length = 22 // between 0 and the range of a broken axis
	tiniest            = 1e-300
)

// scale maps values to lengths along one axis.
type scale struct {
	low, high  float64
	log        bool
	broken     bool // it is logarithmic, with a place for 0
	categories []string
	values     []float64 // the distinct ones of the data, sorted
	tail       bool
	bytes      bool
	from, to   vg.Length

	limits              Limits
	fixedLow, fixedHigh bool // the limits have set that end
}

// distinct sorts the known values, and drops repeats.
func distinct(values []float64) []float64 {
	values = slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return !known(v) })
	slices.Sort(values)
	return slices.Compact(values)
}

func positive(sorted []float64) []float64 {
	first, _ := slices.BinarySearch(sorted, tiniest)
	return sorted[first:]
}

// spansDecades tells whether a linear axis would flatten the small values.
func spansDecades(sorted []float64) bool {
	above := positive(sorted)
	return len(above) > 1 && above[len(above)-1] >= 50*above[0]
}

func spansADecade(sorted []float64) bool {
	above := positive(sorted)
	return len(above) > 1 && above[len(above)-1] >= 10*above[0]
}

// crowdsZero tells whether it would flatten many, or some beyond reading. A steady rise from near 0 does neither.
func crowdsZero(sorted []float64) bool {
	above := positive(sorted)
	if !spansDecades(above) {
		return false
	}
	most := above[len(above)-1]
	return most >= 20*above[len(above)/4] || most >= 1000*above[0]
}

// spacedByRatio tells whether a logarithmic axis would spread the values more evenly.
func spacedByRatio(sorted []float64) bool {
	above := positive(sorted)
	if len(above) < 3 || above[len(above)-1] < 8*above[0] {
		return spansDecades(sorted)
	}
	least, most := above[0], above[len(above)-1]
	var widest, widestLog float64
	for i, v := range above[1:] {
		widest = max(widest, (v-above[i])/(most-least))
		widestLog = max(widestLog, math.Log(v/above[i])/math.Log(most/least))
	}
	return widestLog < widest
}

// newScale fits an axis to values, and to the ends of their intervals.
func newScale(axis Axis, values, ends []float64, suitsLog func([]float64) bool) scale {
	values, ends = axis.Limits.shown(values), axis.Limits.shown(ends)
	if axis.Scale == LogIfWide {
		axis.Scale, suitsLog = Auto, spansADecade
	}
	s := scale{values: distinct(values), categories: axis.Categories, tail: axis.tail, bytes: axis.Bytes}
	above := positive(s.values)
	wantsLog := axis.Scale == Log || axis.Scale == Auto && (suitsLog(s.values) || s.bytes && s.doubles())
	if low := axis.Limits.Low; axis.Scale == Auto && low != nil && *low <= 0 && !slices.Contains(s.values, 0) {
		wantsLog = false // no logarithmic axis could start there
	}
	switch {
	case len(s.categories) > 0:
		s.low, s.high = -0.5, float64(len(s.categories))-0.5
	case wantsLog && len(above) > 0 && s.values[0] >= 0:
		s.log, s.broken = true, len(above) < len(s.values) && !s.tail
		s.low, s.high = above[0], above[len(above)-1]
		for _, end := range positive(distinct(ends)) {
			if end >= above[0]/10 { // one that all but reaches 0 would squeeze the data
				s.low, s.high = min(s.low, end), max(s.high, end)
			}
		}
		if s.high < 2*s.low {
			s.low, s.high = s.low/2, s.high*2
		}
	default:
		s.low, s.high = linearRange(distinct(slices.Concat(values, ends)))
	}
	return s
}

// linearRange starts from 0 unless that would waste most of the axis.
func linearRange(sorted []float64) (low, high float64) {
	if len(sorted) == 0 {
		return 0, 1
	}
	low, high = sorted[0], sorted[len(sorted)-1]
	size := max(-low, high)
	switch {
	case size < tiniest:
		return 0, 1
	case high-low < 1e-9*size: // zooming in would show rounding as an effect
		return min(0, 1.25*low), max(0, 1.25*high)
	case high-low > size/2:
		return min(0, low), max(0, high)
	}
	return low, high
}

// reach lowers a logarithmic axis to a value that must not be cut off.
func (s *scale) reach(v float64) {
	if s.log && v >= tiniest {
		s.low = min(s.low, v)
	}
}

// along places the scale on the page.
func (s scale) along(from, to vg.Length) scale {
	s.from, s.to = from, to
	return s
}

func (s scale) atZero(v float64) bool { return s.broken && v >= 0 && v < tiniest }

// joins reports whether a line may run between two values. On a logarithmic axis it has no way to 0.
func (s scale) joins(a, b float64) bool {
	return len(s.categories) == 0 && (!s.log || a < tiniest == (b < tiniest))
}

// breakAt is the middle of the break.
func (s scale) breakAt() vg.Length { return s.from + inset + zeroSlot/2 }

// insetOf leaves a fixed end no more room than rounding needs.
func insetOf(fixed bool) vg.Length {
	if fixed {
		return 1e-6
	}
	return inset
}

// place is where v lies, which may be off the axis.
func (s scale) place(v float64) vg.Length {
	start, end := s.from+insetOf(s.fixedLow), s.to-insetOf(s.fixedHigh)
	switch {
	case s.atZero(v):
		return start
	case !s.log:
		return start + (end-start)*vg.Length((v-s.low)/(s.high-s.low))
	case v < tiniest:
		return vg.Length(math.Inf(-1))
	case s.broken:
		start += zeroSlot
	}
	return start + (end-start)*vg.Length((math.Log(v)-math.Log(s.low))/(math.Log(s.high)-math.Log(s.low)))
}

// clamp is where v is drawn, and whether it really lies further out.
func (s scale) clamp(v float64) (at vg.Length, beyond bool) {
	floor := s.from
	if s.broken && v >= tiniest {
		floor = s.breakAt() + breakGap
	}
	exact := s.place(v)
	at = min(max(exact, floor), s.to)
	return at, at != exact
}

func (s scale) at(v float64) vg.Length {
	at, _ := s.clamp(v)
	return at
}
