package chart

import (
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const crossingReach vg.Length = 4

// drawCrossing rules the level, and drops a line from the crossing to the X axis.
func (p panel) drawCrossing(x Crossing, l look) {
	level := p.y.at(x.Y)
	p.StrokeLine2(l.dotted(), p.x.from, level, p.x.to, level)
	if !known(x.X) || len(p.x.categories) > 0 {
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
