package chart

import (
	"image/color"
	"math"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font/opentype"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	textSize     vg.Length = 8
	headingSize  vg.Length = 9
	exponentSize vg.Length = 6
	lineHeight   vg.Length = 10
	capHeight    vg.Length = 5.6
	longestText            = 400 // characters
)

var typeface = sync.OnceValue(func() *opentype.Font {
	parsed, err := opentype.Parse(liberationsansregular.TTF)
	if err != nil {
		panic(err)
	}
	return parsed
})

func face(size vg.Length) font.Face {
	return font.Face{Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Face: typeface()}
}

func textWidth(text string, size vg.Length) (width vg.Length) {
	ordinary, small := face(size), face(exponentSize)
	for text != "" {
		var before, exponent string
		before, exponent, text = cutExponent(text)
		width += ordinary.Width(before) + small.Width(exponent)
	}
	return width
}

// legible escapes what the font cannot show, as Go does, so that different names stay different.
func legible(text string) string {
	var out strings.Builder
	for _, r := range shortened([]rune(text), longestText) {
		if glyph, err := typeface().GlyphIndex(nil, r); err == nil && glyph != 0 && unicode.IsPrint(r) || isSuperscript(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// shortened drops the middle, since names tend to differ at their ends.
func shortened(text []rune, most int) string {
	if len(text) <= most {
		return string(text)
	}
	return string(text[:most/2]) + "…" + string(text[len(text)-(most-1)/2:])
}

// wrap makes text legible, and breaks it into no more than so many lines.
func wrap(text string, size, width vg.Length, most int) []string {
	runes := []rune(legible(text))
	for keep := len(runes); ; keep -= 1 + keep/16 {
		if lines := breakLines([]rune(shortened(runes, keep)), size, width); len(lines) <= most || keep <= 1 {
			return lines
		}
	}
}

func breakLines(text []rune, size, width vg.Length) []string {
	var lines []string
	for len(text) > 0 {
		end, lastSpace := 0, 0
		for used := vg.Length(0); end < len(text); end++ {
			if text[end] == ' ' {
				lastSpace = end
			}
			used += textWidth(string(text[end]), size)
			if used > width && end > 0 {
				break
			}
		}
		if end < len(text) && lastSpace > 0 {
			end = lastSpace + 1
		}
		lines = append(lines, strings.TrimSpace(string(text[:end])))
		text = text[end:]
	}
	return lines
}

func widest(lines []string, size vg.Length) (width vg.Length) {
	for _, line := range lines {
		width = max(width, textWidth(line, size))
	}
	return width
}

func heightOf(lines []string) vg.Length { return lineHeight * vg.Length(len(lines)) }

// alignment is the share of a line that lies before its anchor.
type alignment = vg.Length

const (
	flushLeft  alignment = 0
	centred    alignment = 0.5
	flushRight alignment = 1
)

// write draws lines downwards from the first one's baseline.
func write(c draw.Canvas, at vg.Point, size vg.Length, align alignment, lines ...string) {
	c.SetColor(color.Black)
	for _, line := range lines {
		writeLine(c, at, size, align, line)
		at.Y -= lineHeight
	}
}

func writeLine(c draw.Canvas, at vg.Point, size vg.Length, align alignment, line string) {
	if svg, isSVG := c.Canvas.(*svgCanvas); isSVG && line != "" {
		svg.writeLine(at, size, align, line)
		return
	}
	at.X -= align * textWidth(line, size)
	piece := func(text string, size, rise vg.Length) {
		if text != "" {
			c.FillString(face(size), at.Add(vg.Point{Y: rise}), text)
		}
		at.X += textWidth(text, size)
	}
	for line != "" {
		var before, exponent string
		before, exponent, line = cutExponent(line)
		piece(before, size, 0)
		piece(exponent, exponentSize, exponentRise)
	}
}

func writeUpwards(c draw.Canvas, at vg.Point, align alignment, lines ...string) {
	c.Push()
	c.Translate(at)
	c.Rotate(math.Pi / 2)
	write(c, vg.Point{}, textSize, align, lines...)
	c.Pop()
}
