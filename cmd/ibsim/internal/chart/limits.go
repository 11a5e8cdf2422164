package chart

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/ibsim/ibsim/internal/base/phrase"
)

// Limits fix the ends of an axis. An end that is nil is fitted to the data.
type Limits struct{ Low, High *float64 }

func (l Limits) isSet() bool { return l.Low != nil || l.High != nil }

func (l Limits) hides(v float64) bool {
	return l.Low != nil && v < *l.Low || l.High != nil && v > *l.High
}

// shown returns the values within the limits.
func (l Limits) shown(values []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(values), l.hides)
}

// limit moves the ends of a fitted scale to its axis's limits. A logarithmic one reaches 0 only by its break.
func (s *scale) limit(l Limits) {
	s.limits = l
	s.fixedLow = l.Low != nil && (!s.log || *l.Low >= tiniest)
	s.fixedHigh = l.High != nil && (!s.log || *l.High >= tiniest)
	if s.fixedLow {
		s.low = *l.Low
	}
	if s.fixedHigh {
		s.high = *l.High
	}
	switch {
	case s.low < s.high:
	case s.fixedLow:
		s.high = s.low + cmp.Or(math.Abs(s.low), 1)
	default:
		s.low = s.high - cmp.Or(math.Abs(s.high), 1)/2
	}
}

// hides reports whether a point lies beyond the limits of an axis.
func (n *content) hides(p Point) bool {
	return n.X.Limits.hides(p.X) || known(p.Y) && n.Y.Limits.hides(p.Y)
}

// hiddenNotes say what the limits hide, and which wish for a logarithmic axis could not be met.
func (n *content) hiddenNotes() (notes []string) {
	var points, dots, curves int
	for _, s := range n.Series {
		if s.Kind == Steps {
			if slices.ContainsFunc(s.Points, func(p Point) bool { return n.hides(p) && (p.Y != 0 || n.X.Limits.hides(p.X)) }) {
				curves++
			}
			continue
		}
		points += count(s.Points, n.hides)
		dots += count(s.Dots, func(d Dot) bool { return n.hides(d.point()) })
	}
	var hidden []string
	for i, number := range []int{points, dots} {
		if number > 0 {
			hidden = append(hidden, phrase.Count(number, []string{"point", "dot"}[i]))
		}
	}
	if curves > 0 {
		hidden = append(hidden, "a part of "+phrase.Count(curves, "curve"))
	}
	if thresholds := count(n.Crossings, func(x Crossing) bool { return n.hides(Point{X: x.X, Y: x.Y}) }); thresholds > 0 {
		hidden = append(hidden, phrase.Count(thresholds, "threshold"))
	}
	if hidden != nil {
		notes = append(notes, "The ranges of the axes hide "+strings.Join(hidden, " and ")+".")
	}
	for i, s := range []scale{n.x, n.y} {
		if []Axis{n.X, n.Y}[i].Scale == Log && !s.log && len(s.values) > 0 && len(s.categories) == 0 {
			notes = append(notes, fmt.Sprintf("The %c axis is linear, since a logarithmic one would hide values of 0 or less.", "xy"[i]))
		}
	}
	return notes
}

// Hidden says in sentences where the chart does not show all its data, or not as its axes ask.
func (c *Chart) Hidden() []string {
	n := contentOf(c)
	return n.hiddenNotes()
}

func count[T any](items []T, is func(T) bool) (n int) {
	for _, item := range items {
		if is(item) {
			n++
		}
	}
	return n
}

func (p panel) isLimited() bool { return p.x.limits.isSet() || p.y.limits.isSet() }

func (p panel) hides(point Point) bool {
	return p.x.limits.hides(point.X) || known(point.Y) && p.y.limits.hides(point.Y)
}

// toward is where a line to v heads. That is off the axis only if a limit hides v, so that the line keeps its slope.
func (s scale) toward(v float64) vg.Length {
	const far = 1e7
	if !s.limits.hides(v) {
		return s.at(v)
	}
	return min(max(s.place(v), -far), far)
}

// frame is a canvas of the data area alone, for clipping.
func (p panel) frame() *draw.Canvas {
	area := vg.Rectangle{Min: vg.Point{X: p.x.from, Y: p.y.from}, Max: vg.Point{X: p.x.to, Y: p.y.to}}
	return &draw.Canvas{Canvas: p.Canvas.Canvas, Rectangle: area}
}

func (p panel) strokeWithin(style draw.LineStyle, line []vg.Point) {
	if p.isLimited() {
		p.StrokeLines(style, p.frame().ClipLinesXY(line)...)
	} else {
		p.StrokeLines(style, line)
	}
}

func (p panel) fillWithin(ink color.Color, outline []vg.Point) {
	if p.isLimited() {
		outline = p.frame().ClipPolygonXY(outline)
	}
	p.FillPolygon(ink, outline)
}
