package chart

import (
	"fmt"
	"math"
	"slices"
)

// content is what of a chart gets drawn, and the scales that fit it.
type content struct {
	Chart
	names, panels []string
	x, y          scale
}

func contentOf(c *Chart) content {
	n := content{Chart: *c}
	n.Series, n.Notes = nil, slices.Clone(c.Notes)
	for _, s := range c.Series {
		names, panels := including(n.names, s.Name), including(n.panels, s.Panel)
		if len(names) <= MaxCurves && len(panels) <= MaxPanels {
			n.names = names
			n.panels = panels
			n.Series = append(n.Series, s)
		}
	}
	if len(n.Series) < len(c.Series) {
		n.Notes = append(n.Notes, fmt.Sprintf("Only %d of %d curves are drawn.", len(n.Series), len(c.Series)))
	}
	if len(n.panels) == 0 {
		n.panels = []string{""}
	}
	n.Crossings = slices.DeleteFunc(slices.Clone(c.Crossings), func(x Crossing) bool {
		return !known(x.Y) || !slices.Contains(n.names, x.Series) || !slices.Contains(n.panels, x.Panel)
	})
	if len(n.X.Categories) > 0 {
		n.X.Limits = Limits{}
	}
	n.fitScales()
	n.Notes = append(n.Notes, n.hiddenNotes()...)
	return n
}

func including(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

func (n *content) fitScales() {
	var xs, ys, xEnds, yEnds, highs []float64
	leastPoint := math.Inf(1)
	for _, s := range n.Series {
		for _, p := range s.Points {
			xs = append(xs, p.X)
			if n.X.Limits.hides(p.X) && s.Kind == Estimates {
				continue
			}
			if p.drawn() {
				ys = append(ys, p.Y)
			}
			if p.drawn() && p.Y > 0 {
				leastPoint = min(leastPoint, p.Y)
			}
			if s.Kind == Estimates && p.hasInterval() {
				yEnds = append(yEnds, p.Low, p.High)
				highs = append(highs, p.High)
			}
		}
		for _, d := range s.Dots {
			xs = append(xs, d.X)
			if !n.X.Limits.hides(d.X) {
				ys = append(ys, d.Y)
			}
		}
	}
	for _, x := range n.Crossings {
		xEnds = append(xEnds, x.X, x.Low, x.High)
		ys = append(ys, x.Y)
		leastPoint = min(leastPoint, x.Y)
	}
	// Dots far below all points read well near 0, and are no reason to flatten the points by a logarithmic axis.
	suitsLog := func(sorted []float64) bool {
		first, _ := slices.BinarySearch(sorted, leastPoint)
		return crowdsZero(sorted[first:])
	}
	if n.anySeries(func(s Series) bool { return s.Kind == Steps }) {
		// A step that covers the last sliver of a run may be tiny, and says little.
		suitsLog = func([]float64) bool { return false }
		yEnds = append(yEnds, 0)
	}
	if n.Y.shares {
		yEnds = append(yEnds, 1)
	}
	if n.Y.ZeroLine {
		yEnds = append(yEnds, 0)
	}
	n.x, n.y = newScale(n.X, xs, xEnds, spacedByRatio), newScale(n.Y, ys, yEnds, suitsLog)
	for _, x := range n.Crossings {
		n.x.reach(x.X)
	}
	for _, high := range highs { // that of a 0 may lie far below all other values
		n.y.reach(high)
	}
	if n.Y.tail {
		n.y.low, n.y.high = min(n.y.low, 0.001), 1
	}
	n.x.limit(n.X.Limits)
	n.y.limit(n.Y.Limits)
}

func (n *content) anySeries(is func(Series) bool) bool { return slices.ContainsFunc(n.Series, is) }

func (n *content) anyEstimate(is func(Point) bool) bool {
	shown := func(p Point) bool { return is(p) && !n.hides(p) }
	return n.anySeries(func(s Series) bool {
		return s.Kind == Estimates && slices.ContainsFunc(slices.Concat(s.Points, s.infiniteDots()), shown)
	})
}

func (n *content) anyDots() bool { return n.anySeries(func(s Series) bool { return len(s.Dots) > 0 }) }

func (n *content) lookOf(name string) look { return lookOf(slices.Index(n.names, name)) }
