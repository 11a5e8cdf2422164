package chart

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	margin     vg.Length = 4
	labelGap   vg.Length = 4
	crossStrip vg.Length = 8 // above a panel, for points with no value
)

// layout gives each part of a chart its own room. Text never shrinks a panel's height: the figure grows.
type layout struct {
	content
	width, height  vg.Length
	columns        int
	frame          vg.Point  // the size of a panel's data area
	left, right    vg.Length // beside each frame
	above, below   vg.Length
	xTicks, yTicks []tick
	categories     categoryLabels
	xLabel, yLabel []string
	headings       [][]string
	curves, signs  legend
	heading        []string
}

func layOut(c *Chart) *layout {
	const leastFrame = 36
	n := contentOf(c)
	frameHeight := vg.Length(135)
	if len(n.panels) > 4 || len(n.panels) == 3 {
		frameHeight = 105
	}
	l := layOutAround(n, frameHeight)
	if n.Height == 0 {
		return l
	}
	// The text around a frame depends a little on its height, so it takes some rounds to fit.
	for range 4 {
		l = layOutAround(n, max(leastFrame, l.frame.Y+(n.Height-l.height)/vg.Length(l.rows())))
	}
	if l.height-n.Height > 0.01 && l.frame.Y == leastFrame {
		l.Notes = append(l.Notes, "The figure is taller than was asked for, to fit its text.")
	}
	return l
}

func layOutAround(n content, frameHeight vg.Length) *layout {
	l := &layout{content: n, width: n.figureWidth(), frame: vg.Point{Y: frameHeight}}
	l.Notes = slices.Clone(n.Notes)
	l.columns = min(len(l.panels), 2)
	if len(l.panels) > 4 || len(l.panels) == 3 {
		l.columns = 3
	}
	l.columns = min(l.columns, max(1, int(l.width/LeastWidth)))
	l.heading = wrap(l.Heading, headingSize, l.width-2*margin, 3)
	l.layOutAxes()
	for _, panel := range l.panels {
		heading := wrap(panel, textSize, l.frame.X, 3)
		l.headings = append(l.headings, heading)
		l.above = max(l.above, heightOf(heading))
	}
	l.above += labelGap
	if l.anyEstimate(Point.lost) || l.anyEstimate(Point.infinite) {
		l.above += crossStrip
	}
	l.curves, l.signs = newLegend(l.curveEntries(), l.width-l.left-2*margin), newLegend(l.signEntries(), l.width-l.left-2*margin)
	if l.anyEstimate(func(p Point) bool { return p.hasInterval() && (!l.y.holds(p.Low) || !l.y.holds(p.High)) }) {
		l.Notes = append(l.Notes, "An arrow marks an interval that runs off the axis.")
	}
	l.height = 2*margin + l.headingHeight() + l.curves.height + l.signs.height + vg.Length(l.rows())*l.rowHeight()
	return l
}

func (l *layout) rows() int { return (len(l.panels) + l.columns - 1) / l.columns }

func (l *layout) headingHeight() vg.Length {
	if len(l.heading) == 0 {
		return 0
	}
	return heightOf(l.heading) + labelGap
}

// TwoColumns tells whether the chart is wider than a column.
func (c *Chart) TwoColumns() bool {
	n := contentOf(c)
	return n.figureWidth() > ColumnWidth
}

func (n *content) figureWidth() vg.Length {
	switch {
	case n.Width > 0:
		return max(n.Width, LeastWidth)
	case n.Wide || len(n.panels) > 1 || len(n.X.Categories)*len(n.names) > 24:
		return PageWidth
	}
	return ColumnWidth
}

func (l *layout) layOutAxes() {
	l.y = l.y.along(0, l.frame.Y)
	if len(l.y.values) > 0 || l.Y.Limits.isSet() {
		l.yTicks = l.y.ticks(func(tick) vg.Length { return 1.6 * lineHeight })
	}
	for _, t := range l.yTicks {
		l.left = max(l.left, t.width())
	}
	l.yLabel = wrap(l.Y.Label, textSize, l.frame.Y+lineHeight, 3)
	l.left += heightOf(l.yLabel) + 2*labelGap + tickLength

	// The last label may reach past the frame, by more than is known before the ticks are.
	cell := (l.width - 2*margin) / vg.Length(l.columns)
	for l.right = labelGap; ; l.right += labelGap {
		l.frame.X = cell - l.left - l.right
		l.x = l.x.along(0, l.frame.X)
		if len(l.X.Categories) > 0 {
			l.categories = newCategoryLabels(l.x)
			break
		}
		l.xTicks = l.x.ticks(func(t tick) vg.Length { return t.width() + 8 })
		if !slices.ContainsFunc(l.xTicks, func(t tick) bool { return l.x.at(t.value)+t.width()/2 > l.frame.X+l.right }) {
			break
		}
	}
	l.xLabel = wrap(l.X.Label, textSize, l.frame.X, 2)
	l.below = tickLength + labelGap + max(lineHeight, l.categories.height) + heightOf(l.xLabel) + labelGap
}

func (l *layout) rowHeight() vg.Length { return l.above + l.frame.Y + l.below }

// panel is the i-th, placed on the canvas.
func (l *layout) panel(c draw.Canvas, i int) panel {
	left := margin + l.left + vg.Length(i%l.columns)*(l.left+l.frame.X+l.right)
	top := l.height - margin - l.headingHeight() - l.curves.height - l.signs.height - vg.Length(i/l.columns)*l.rowHeight() - l.above
	return panel{c, l.x.along(left, left+l.frame.X), l.y.along(top-l.frame.Y, top)}
}

func (l *layout) draw(canvas vg.Canvas) {
	c := draw.NewCanvas(canvas, l.width, l.height)
	c.SetColor(color.White)
	c.Fill(c.Path())
	write(c, vg.Point{X: l.width / 2, Y: l.height - margin - textSize}, headingSize, centred, l.heading...)
	legendTop := l.height - margin - l.headingHeight()
	l.curves.draw(c, vg.Point{X: margin + l.left, Y: legendTop})
	l.signs.draw(c, vg.Point{X: margin + l.left, Y: legendTop - l.curves.height})
	for i, name := range l.panels {
		p := l.panel(c, i)
		l.drawAxes(p)
		write(c, vg.Point{X: (p.x.from + p.x.to) / 2, Y: p.y.to + l.above - lineHeight + 1}, textSize, centred, l.headings[i]...)
		l.drawData(p, name)
	}
}
