package chart

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg"
)

func TestLimitsCutALineOnItsWay(t *testing.T) {
	c := curveOf(0, 0, 1, 1, 2, 5)
	top := 3.0
	c.Y.Limits.High = &top
	d := read(t, c)
	at := d.markers()
	if len(at) != 2 || !captionSays(c, "hide 1 point.") {
		t.Fatalf("the markers are %v, and the caption is %q", at, c.Caption())
	}
	if leaves := (xy{at[1].x + (at[1].x-at[0].x)/2, d.level(t, "3")}); !d.has(blueLine, at[0], at[1], leaves) {
		t.Errorf("the line is %v, and should leave at %v", d.paths[blueLine], leaves)
	}
}

func TestLogAxisNeverHidesANegativeValue(t *testing.T) {
	c := curveOf(0, -1, 1, 1000)
	c.Y.Scale = Log
	if len(read(t, c).markers()) != 2 || !captionSays(c, "y axis is linear") {
		t.Errorf("the caption is %q", c.Caption())
	}
}

func TestSizeIsAsAsked(t *testing.T) {
	c := curveOf(0, 1, 1, 2)
	c.Heading, c.Y.Label, c.Width, c.Height = "A title", "A label that is long enough to need two lines", 3*vg.Inch, 2*vg.Inch
	if d := read(t, c); d.size.x != 216 || math.Abs(d.size.y-144) > 0.01 || !d.says("A title") {
		t.Errorf("the figure measures %v, and says %q", d.size, d.texts)
	}
}

func TestExponentsNeedNoGlyphsOfTheirOwn(t *testing.T) {
	c := curveOf(0, 1)
	c.Series[0].Name = "3.2×10" + Superscript(-1234567890) + " µs"
	if d := read(t, c); !d.says("3.2×10 −1234567890  µs") {
		t.Errorf("the SVG reads %q", d.texts)
	}
	if text := string(poppler(t, c, "pdftotext", "-", "-")); !strings.Contains(text, "3.2×10−1234567890 µs") {
		t.Errorf("the PDF reads %s", text)
	}
}

func TestAnySizesGetBinaryTicks(t *testing.T) {
	c := curveOf(1000, 1, 30000, 2, 1500000, 3)
	c.X.Bytes = true
	if d := read(t, c); !d.says("1 KiB") || !d.says("1 MiB") {
		t.Errorf("the ticks are %q", d.texts)
	}
}
