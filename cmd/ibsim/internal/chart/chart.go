// Package chart draws figures for papers, as SVG, PNG and PDF.
//
// It draws on gonum/plot's canvases but lays out its own axes: gonum's cannot break, and its root
// package parses twelve fonts whenever a program starts.
package chart

import (
	"math"

	"gonum.org/v1/plot/vg"
)

// The most that a chart draws. It says in a note what it leaves out.
const (
	MaxCurves = 12 // names in the legend
	MaxPanels = 12
)

// Chart is a figure. It is one column of a paper wide (3.5 in), or two if it is Wide or has several panels.
// All its text is plain, and may come from anyone.
type Chart struct {
	Title     string // for screen readers and a PDF's properties. It is not drawn, as papers have captions
	Heading   string // is drawn above all else
	X, Y      Axis
	Series    []Series
	Crossings []Crossing
	// Flag and Lost tell the legend what a Flagged point means: with a Y, and without one.
	Flag, Lost string
	// Infinite tells it what a point with an infinite Y means.
	Infinite string
	// Dot tells it what a dot is.
	Dot string
	// Notes are sentences for the Caption. They are not drawn.
	Notes []string
	Wide  bool
	// Width and Height, unless 0, are those of the whole figure. It grows taller if its text leaves no room for the data.
	Width, Height vg.Length
}

// The widths of a paper's column and page, and the least that a figure may be given.
const (
	ColumnWidth = 3.5 * vg.Inch
	PageWidth   = 2 * ColumnWidth
	LeastWidth  = 2 * vg.Inch
)

// Caption is the Notes, and what the reader must know of how the chart was drawn.
func (c *Chart) Caption() []string { return layOut(c).Notes }

// Scale is how an axis spaces its values.
type Scale int

// A Log axis sets 0 apart by a break. It turns Linear if a value is negative, or none is positive.
const (
	Auto Scale = iota
	Linear
	Log
	// LogIfWide is Log whenever the values span a factor of ten, as suits a tail. Auto asks for more.
	LogIfWide
)

// Axis is the horizontal or the vertical one, which all panels share.
type Axis struct {
	Label string // with the unit
	Scale Scale
	// Limits hide what lies beyond them, and the Caption says so. Categories have none.
	Limits Limits
	// Categories name the X values 0, 1, 2 and so on. Points are then not joined.
	Categories []string
	// ZeroLine keeps 0 in sight on a linear Y axis, and rules a line there.
	ZeroLine bool
	// Bytes writes sizes as 1, 1 KiB and 1 MiB.
	Bytes bool

	shares bool // it runs up to 1, whatever the data
	tail   bool // it has shares of a distribution, which fall off the axis at 0
}

// Kind is how a series is drawn.
type Kind int

const (
	// Estimates are markers joined by lines, with a band from Low to High.
	Estimates Kind = iota
	// Steps hold each Y until the next X, and ignore Low and High. A last Y of NaN only ends the step before it.
	// Their Y axis starts at 0, unless it is told to be Log.
	Steps
)

// Series is a curve. Series of one Name look the same in all panels, and share an entry in the legend.
// One with no Points only reserves a look, so that related charts can agree.
type Series struct {
	Name   string
	Panel  string // the heading of its panel, if there are several
	Kind   Kind
	Points []Point // by rising X
	Dots   []Dot   // by rising X, and then Y
}

// Point is a value with its interval. A Y of NaN is a gap in the curve; a Low or High of NaN, in the band.
// An infinite Y is a gap too, with an arrow that points off the panel.
type Point struct {
	X, Y, Low, High float64
	// Flagged points are circled, or if they have no Y, shown by a cross above the panel.
	Flagged bool
}

// Crossing is where a series reaches Y: at X, or between Low and High.
// With an X of NaN, only the level is drawn. A Low or High of NaN lies beyond the axis.
type Crossing struct {
	Series, Panel   string
	Label           string // for the legend
	X, Low, High, Y float64
}

// known is false for NaN, and for what is so large that a range would overflow.
func known(v float64) bool { return math.Abs(v) < 1e300 }

func (p Point) drawn() bool { return known(p.X) && known(p.Y) }

func (p Point) hasInterval() bool { return p.drawn() && known(p.Low) && known(p.High) }
