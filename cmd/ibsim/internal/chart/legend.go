package chart

import (
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	keyWidth  vg.Length = 22
	keyGap    vg.Length = 4
	entryGap  vg.Length = 10
	legendPad vg.Length = 2
)

// entry explains a key, which is drawn around a given point.
type entry struct {
	text string
	key  func(draw.Canvas, vg.Point)
}

func (n *content) curveEntries() (entries []entry) {
	for _, name := range n.names {
		if name == "" || !n.anySeries(func(s Series) bool { return s.Name == name && len(s.Points) > 0 }) {
			continue
		}
		l := n.lookOf(name)
		marked := n.anySeries(func(s Series) bool { return s.Name == name && s.Kind == Estimates })
		entries = append(entries, entry{name, func(c draw.Canvas, at vg.Point) {
			if len(n.X.Categories) == 0 {
				c.StrokeLine2(l.line(), at.X-keyWidth/2, at.Y, at.X+keyWidth/2, at.Y)
			}
			if marked {
				l.marker(c, at)
			}
		}})
	}
	return entries
}

// signEntries explain the signs other than curves that the chart uses.
func (n *content) signEntries() (entries []entry) {
	if n.anyDots() {
		entries = append(entries, entry{n.Dot, neutral.dot})
	}
	if n.anyEstimate(func(p Point) bool { return p.Flagged && p.drawn() }) {
		entries = append(entries, entry{n.Flag, neutral.ring})
	}
	if n.anyEstimate(Point.lost) {
		entries = append(entries, entry{n.Lost, neutral.cross})
	}
	if n.anyEstimate(Point.infinite) {
		entries = append(entries, entry{n.Infinite, func(c draw.Canvas, at vg.Point) { neutral.arrow(c, at, upwards) }})
	}
	for _, x := range n.Crossings {
		if !slices.ContainsFunc(entries, func(e entry) bool { return e.text == x.Label }) && len(entries) < MaxCurves {
			entries = append(entries, entry{x.Label, crossingKey})
		}
	}
	return entries
}

// legend is entries in columns, in a strip of their own above the panels.
type legend struct {
	entries []entry
	lines   [][]string
	offsets []vg.Point // from the top left corner
	height  vg.Length
}

func newLegend(entries []entry, width vg.Length) legend {
	l := legend{entries: entries}
	var column, rowHeight vg.Length
	for _, e := range entries {
		lines := wrap(e.text, textSize, width-keyWidth-keyGap, 3)
		l.lines = append(l.lines, lines)
		column = max(column, keyWidth+keyGap+widest(lines, textSize)+entryGap)
	}
	columns := max(1, int((width+entryGap)/max(column, 1)))
	for i, lines := range l.lines {
		if i%columns == 0 {
			l.height, rowHeight = l.height+rowHeight, 0
		}
		l.offsets = append(l.offsets, vg.Point{X: column * vg.Length(i%columns), Y: -l.height})
		rowHeight = max(rowHeight, max(heightOf(lines), lineHeight)+legendPad)
	}
	l.height += rowHeight
	return l
}

func (l legend) draw(c draw.Canvas, topLeft vg.Point) {
	for i, e := range l.entries {
		at := topLeft.Add(l.offsets[i]).Add(vg.Point{X: keyWidth / 2, Y: -lineHeight / 2})
		e.key(c, at)
		write(c, at.Add(vg.Point{X: keyWidth/2 + keyGap, Y: -capHeight / 2}), textSize, flushLeft, l.lines[i]...)
	}
}
