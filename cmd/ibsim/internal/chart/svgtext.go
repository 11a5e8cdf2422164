package chart

import (
	"fmt"
	"regexp"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// svgCanvas leaves it to the viewer to align each line and to place its exponents, so that both hold in a font of other widths.
type svgCanvas struct {
	*vgsvg.Canvas
	alignments []alignment // of the lines so far
}

func (c *svgCanvas) writeLine(anchor vg.Point, size vg.Length, align alignment, line string) {
	c.alignments = append(c.alignments, align)
	c.FillString(face(size), anchor, line)
}

var exponentAndRest = regexp.MustCompile(`[` + superscripts + `]+[^<` + superscripts + `]*`)

// finishText adds to the canvas's output what gonum has no way to write.
func (c *svgCanvas) finishText(svg string) string {
	anchors := map[alignment]string{centred: `text-anchor="middle" `, flushRight: `text-anchor="end" `}
	pieces := strings.SplitAfter(svg, "<text ")
	for i, align := range c.alignments {
		pieces[i] += anchors[align]
		pieces[i+1] = exponentAndRest.ReplaceAllStringFunc(pieces[i+1], raiseExponent)
	}
	return strings.Join(pieces, "")
}

func raiseExponent(text string) string {
	_, exponent, rest := cutExponent(text)
	raised := fmt.Sprintf(`<tspan font-size="%gpx" dy="%d">%s</tspan>`, exponentSize, -exponentRise, exponent)
	if rest == "" {
		return raised
	}
	return fmt.Sprintf(`%s<tspan dy="%d">%s</tspan>`, raised, exponentRise, rest)
}
