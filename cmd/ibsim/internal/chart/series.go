package chart

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const mostMarkers = 25 // along a curve, or they would hide it

// lost tells whether a point is flagged, and has no value to circle.
func (p Point) lost() bool { return p.Flagged && known(p.X) && !known(p.Y) && !p.infinite() }

func (p Point) infinite() bool { return known(p.X) && math.IsInf(p.Y, 0) }

// curve is a series on its panel.
type curve struct {
	panel
	Series
	look  look
	shift vg.Length // from a category's middle, so that series stand side by side
	rank  vg.Length // among the panel's series, counted from the middle one
}

func (l *layout) drawData(p panel, name string) {
	var curves []curve
	for _, s := range l.Series {
		if s.Panel == name && len(s.Points) > 0 {
			curves = append(curves, curve{panel: p, Series: s, look: l.lookOf(s.Name)})
		}
	}
	for i := range curves {
		c := &curves[i]
		c.rank = vg.Length(i) - vg.Length(len(curves)-1)/2
		if len(p.x.categories) > 0 {
			c.shift = c.rank * min(12, 0.8*(p.x.place(1)-p.x.place(0))/vg.Length(len(curves)))
		}
	}
	// In layers, so that no band tints another curve's markers.
	for _, layer := range []func(curve){curve.drawBand, curve.drawDots, curve.drawLine, curve.drawPoints} {
		for _, c := range curves {
			layer(c)
		}
	}
	for _, x := range l.Crossings {
		if x.Panel == name {
			p.drawCrossing(x, l.lookOf(x.Series))
		}
	}
}

func (c curve) point(x, y float64) vg.Point { return vg.Point{X: c.x.at(x) + c.shift, Y: c.y.at(y)} }

// toward is point for a line, which may leave the panel.
func (c curve) toward(x, y float64) vg.Point {
	return vg.Point{X: c.x.toward(x) + c.shift, Y: c.y.toward(y)}
}

// stretches are the runs of points that may be joined: no gap and no break of an axis lies within one.
func (c curve) stretches(usable func(Point) bool) (all [][]Point) {
	var last *Point
	for _, p := range c.Points {
		if !usable(p) {
			last = nil
			continue
		}
		if last == nil || !c.x.joins(last.X, p.X) || !c.y.joins(last.Y, p.Y) {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], p)
		last = &p
	}
	return all
}

func (c curve) drawBand() {
	if c.Kind != Estimates {
		return
	}
	for _, stretch := range c.stretches(Point.hasInterval) {
		if len(stretch) < 2 {
			continue
		}
		var outline []vg.Point
		for _, p := range stretch {
			outline = append(outline, c.toward(p.X, p.High))
		}
		for _, p := range slices.Backward(stretch) {
			outline = append(outline, c.toward(p.X, p.Low))
		}
		c.fillWithin(c.look.tint(), outline)
	}
}

func (c curve) drawLine() {
	if c.Kind == Steps {
		c.drawSteps()
		return
	}
	for _, stretch := range c.stretches(Point.drawn) {
		var line []vg.Point
		for _, p := range stretch {
			line = append(line, c.toward(p.X, p.Y))
		}
		if len(line) > 1 {
			c.strokeWithin(c.look.line(), line)
		}
	}
}

func (c curve) drawSteps() {
	var line []vg.Point
	finish := func() {
		line = slices.Compact(line)
		if len(line) == 1 && c.frame().Contains(line[0]) {
			c.look.marker(c.Canvas, line[0])
		} else if len(line) > 1 {
			c.strokeWithin(c.look.line(), line)
		}
		line = nil
	}
	for i, p := range c.Points {
		if len(line) > 0 && c.x.atZero(c.Points[i-1].X) != c.x.atZero(p.X) {
			finish()
		}
		if i > 0 && c.Points[i-1].drawn() && known(p.X) {
			line = append(line, c.toward(p.X, c.Points[i-1].Y))
		}
		if p.drawn() {
			line = append(line, c.toward(p.X, p.Y))
		} else {
			finish()
		}
	}
	finish()
}

func (c curve) drawPoints() {
	if c.Kind != Estimates {
		return
	}
	every := 1 + (len(c.Points)-1)/mostMarkers
	for _, stretch := range c.stretches(Point.drawn) {
		for i, p := range stretch {
			if (i%every == 0 || p.Flagged) && !c.hides(p) {
				c.drawEstimate(p)
			}
		}
	}
	for _, p := range slices.Concat(c.Points, c.infiniteDots()) {
		above := vg.Point{X: c.x.at(p.X) + cmp.Or(c.shift, c.rank*markerRadius), Y: c.y.to + crossStrip/2}
		switch {
		case c.hides(p):
		case p.lost():
			c.look.cross(c.Canvas, above)
		case p.infinite() && p.Y > 0:
			c.look.arrow(c.Canvas, above, upwards)
		case p.infinite():
			c.look.arrow(c.Canvas, vg.Point{X: above.X, Y: c.y.from + crossStrip/2}, downwards)
		}
	}
}

func (c curve) drawEstimate(p Point) {
	at := c.point(p.X, p.Y)
	if p.hasInterval() && p.Low < p.High {
		low, high := c.point(p.X, p.Low), c.point(p.X, p.High)
		c.StrokeLines(c.look.thin(), []vg.Point{low, high})
		c.look.barEnd(c.Canvas, low, downwards, !c.y.holds(p.Low))
		c.look.barEnd(c.Canvas, high, upwards, !c.y.holds(p.High))
	}
	c.look.marker(c.Canvas, at)
	if p.Flagged {
		c.look.ring(c.Canvas, at)
	}
}

const crossingReach vg.Length = 4

// drawCrossing rules the level, and drops a line from the crossing to the X axis.
func (p panel) drawCrossing(x Crossing, l look) {
	if p.y.limits.hides(x.Y) {
		return
	}
	level := p.y.at(x.Y)
	p.StrokeLine2(l.dotted(), p.x.from, level, p.x.to, level)
	if !known(x.X) || len(p.x.categories) > 0 || p.x.limits.hides(x.X) {
		return
	}
	at := vg.Point{X: p.x.at(x.X), Y: level}
	p.StrokeLine2(l.dotted(), at.X, p.y.from, at.X, level)
	p.StrokeLine2(l.thin(), at.X, level-crossingReach, at.X, level+crossingReach)
	if !known(x.Low) && !known(x.High) {
		return
	}
	end := func(v float64, edge vg.Length, direction vg.Point) {
		tip, goesOn := vg.Point{X: edge, Y: level}, true
		if known(v) {
			tip.X, goesOn = p.x.clamp(v)
		}
		p.StrokeLines(l.thin(), []vg.Point{at, tip})
		l.barEnd(p.Canvas, tip, direction, goesOn)
	}
	end(x.Low, p.x.from, leftwards)
	end(x.High, p.x.to, rightwards)
}

func crossingKey(c draw.Canvas, at vg.Point) {
	const reach = keyWidth / 4
	c.StrokeLine2(neutral.dotted(), at.X-keyWidth/2, at.Y, at.X+keyWidth/2, at.Y)
	c.StrokeLine2(neutral.thin(), at.X-reach, at.Y, at.X+reach, at.Y)
	c.StrokeLine2(neutral.thin(), at.X, at.Y-crossingReach, at.X, at.Y+crossingReach)
	neutral.barEnd(c, at.Add(leftwards.Scale(reach)), leftwards, false)
	neutral.barEnd(c, at.Add(rightwards.Scale(reach)), rightwards, false)
}
