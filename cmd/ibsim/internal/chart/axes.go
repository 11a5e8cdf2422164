package chart

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	tickLength vg.Length = 3
	breakGap   vg.Length = 1.6 // to each side of a break's middle
)

var (
	axisLine = draw.LineStyle{Color: color.Black, Width: 0.6}
	gridLine = draw.LineStyle{Color: color.Gray{0xE2}, Width: 0.4}
)

// panel is a data area on a canvas.
type panel struct {
	draw.Canvas
	x, y scale
}

func (l *layout) drawAxes(p panel) {
	for _, t := range l.xTicks {
		at := vg.Point{X: p.x.at(t.value), Y: p.y.from}
		p.tick(t, at, downwards, p.y.to-p.y.from)
		write(p.Canvas, at.Add(vg.Point{Y: -tickLength - lineHeight + 1}), textSize, centred, t.label)
	}
	for _, t := range l.yTicks {
		at := vg.Point{X: p.x.from, Y: p.y.at(t.value)}
		p.tick(t, at, leftwards, p.x.to-p.x.from)
		write(p.Canvas, at.Add(vg.Point{X: -tickLength - 2, Y: -capHeight / 2}), textSize, flushRight, t.label)
	}
	l.categories.draw(p)
	spine(p.Canvas, p.x, func(along, across vg.Length) vg.Point { return vg.Point{X: along, Y: p.y.from + across} })
	spine(p.Canvas, p.y, func(along, across vg.Length) vg.Point { return vg.Point{X: p.x.from + across, Y: along} })

	middle := vg.Point{X: (p.x.from + p.x.to) / 2, Y: (p.y.from + p.y.to) / 2}
	write(p.Canvas, vg.Point{X: middle.X, Y: p.y.from - l.below + heightOf(l.xLabel) - labelGap}, textSize, centred, l.xLabel...)
	writeUpwards(p.Canvas, vg.Point{X: p.x.from - l.left + textSize, Y: middle.Y}, centred, l.yLabel...)
	switch {
	case len(p.y.values) == 0 && p.isLimited():
		write(p.Canvas, middle, textSize, centred, "no data in this range")
	case len(p.y.values) == 0 && l.anyEstimate(Point.infinite):
		write(p.Canvas, middle, textSize, centred, "no finite value")
	case len(p.y.values) == 0:
		write(p.Canvas, middle, textSize, centred, "no data")
	case l.Y.ZeroLine && !p.y.log && p.y.holds(0):
		p.StrokeLine2(axisLine, p.x.from, p.y.at(0), p.x.to, p.y.at(0))
	}
}

// tick draws the mark, and for a labelled one a grid line of the given length.
func (p panel) tick(t tick, at, outwards vg.Point, across vg.Length) {
	length := tickLength / 2
	if t.label != "" {
		length = tickLength
		p.StrokeLines(gridLine, []vg.Point{at, at.Sub(outwards.Scale(across))})
	}
	p.StrokeLines(axisLine, []vg.Point{at, at.Add(outwards.Scale(length))})
}

// spine draws an axis's line, cut by two slashes where it breaks.
func spine(c draw.Canvas, s scale, point func(along, across vg.Length) vg.Point) {
	if !s.broken {
		c.StrokeLines(axisLine, []vg.Point{point(s.from, 0), point(s.to, 0)})
		return
	}
	for _, piece := range [][2]vg.Length{{s.from, s.breakAt() - breakGap}, {s.to, s.breakAt() + breakGap}} {
		end, cut := piece[0], piece[1]
		c.StrokeLines(axisLine, []vg.Point{point(end, 0), point(cut, 0)}, []vg.Point{point(cut-1.5, -3.5), point(cut+1.5, 3.5)})
	}
}

// categoryLabels lie level if they fit, and else stand upright. Of too many, only some are written.
type categoryLabels struct {
	lines   [][]string
	upright bool
	every   int
	height  vg.Length
}

func newCategoryLabels(x scale) categoryLabels {
	const longest = 110
	slot := x.place(1) - x.place(0)
	l := categoryLabels{every: int(math.Ceil(float64(lineHeight / slot)))}
	for i := 0; i < len(x.categories); i += l.every {
		l.upright = l.upright || textWidth(legible(x.categories[i]), textSize) > slot-labelGap && slot < 50
	}
	for i := 0; i < len(x.categories); i += l.every {
		lines := wrap(x.categories[i], textSize, slot-labelGap, 4)
		height := heightOf(lines)
		if l.upright {
			lines = wrap(x.categories[i], textSize, longest, max(1, int(slot/lineHeight)-1))
			height = widest(lines, textSize)
		}
		l.lines = append(l.lines, lines)
		l.height = max(l.height, height)
	}
	return l
}

func (l categoryLabels) draw(p panel) {
	for i, lines := range l.lines {
		at := vg.Point{X: p.x.at(float64(i * l.every)), Y: p.y.from - tickLength}
		p.StrokeLine2(axisLine, at.X, p.y.from, at.X, at.Y)
		if l.upright {
			writeUpwards(p.Canvas, at.Add(vg.Point{X: (capHeight + lineHeight - heightOf(lines)) / 2, Y: -2}), flushRight, lines...)
		} else {
			write(p.Canvas, at.Add(vg.Point{Y: 1 - lineHeight}), textSize, centred, lines...)
		}
	}
}
