package chart

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	dotRadius vg.Length = 1.1
	swarmHalf vg.Length = 3.5 // to each side of their X, the room for dots that would cover each other
)

var dotShape = shape{8, 0, 1}

// Dot is one of the values that a point stands for. An infinite one is shown as an infinite point is.
type Dot struct{ X, Y float64 }

func (d Dot) point() Point { return Point{X: d.X, Y: d.Y, Low: math.NaN(), High: math.NaN()} }

func (l look) dot(c draw.Canvas, at vg.Point) {
	c.SetColor(color.NRGBA{l.ink.R, l.ink.G, l.ink.B, 0x90})
	c.Fill(dotShape.around(at, dotRadius))
}

// drawDots sets those that would cover each other side by side, so that they can be counted.
func (c curve) drawDots() {
	var spots []vg.Point
	for _, d := range c.Dots {
		if p := d.point(); p.drawn() && !c.hides(p) {
			spots = append(spots, c.point(d.X, d.Y))
		}
	}
	for len(spots) > 0 {
		size := slices.IndexFunc(spots, func(p vg.Point) bool { return p.X != spots[0].X || p.Y-spots[0].Y > 2*dotRadius })
		if size < 0 {
			size = len(spots)
		}
		step := min(2*dotRadius, 2*swarmHalf/vg.Length(max(size-1, 1)))
		for i, at := range spots[:size] {
			// Taking the sides in turn keeps the rising values from looking like a slope.
			column := i / 2
			if i%2 == 1 {
				column = size - 1 - column
			}
			at.X += step * (vg.Length(column) - vg.Length(size-1)/2)
			c.look.dot(c.Canvas, at)
		}
		spots = spots[size:]
	}
}

// infiniteDots returns a point for each X that has an infinite dot, and no infinite point.
func (s Series) infiniteDots() (points []Point) {
	for _, d := range s.Dots {
		same := func(p Point) bool { return p.X == d.X && p.Y == d.Y }
		if p := d.point(); p.infinite() && !slices.ContainsFunc(points, same) && !slices.ContainsFunc(s.Points, same) {
			points = append(points, p)
		}
	}
	return points
}
