package chart

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"html"
	"html/template"
	"image/png"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

const dpi = 300

// SVG is the chart as a file. Its text stays text, in Liberation Sans or a font of the same widths.
func (c *Chart) SVG() []byte {
	l := layOut(c)
	return []byte(`<?xml version="1.0" encoding="UTF-8"?>` + "\n" + l.svg(fmt.Sprintf(`width="%.5gpt" height="%.5gpt"`, l.width, l.height)))
}

// Inline is the chart as an element of a page. It is larger than in print, and shrinks to fit.
func (c *Chart) Inline() template.HTML {
	const pixelsPerPoint = 2
	l := layOut(c)
	return template.HTML(l.svg(fmt.Sprintf(`width="%.0f" style="max-width:100%%;height:auto"`, pixelsPerPoint*l.width)))
}

func (l *layout) svg(size string) string {
	canvas := &svgCanvas{Canvas: vgsvg.New(l.width, l.height)}
	l.draw(canvas)
	var out strings.Builder
	_, _ = canvas.WriteTo(&out) // a Builder takes all
	// gonum's root has no title, and its text names one font with no fallback.
	_, body, _ := strings.Cut(out.String(), "<g ")
	body = strings.ReplaceAll(body, `style="font-family:Liberation Sans;font-variant:normal;font-weight:normal;font-style:normal;`, `style="`)
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" %s viewBox="0 0 %.5g %.5g" role="img" font-family="Liberation Sans,Arial,Helvetica,sans-serif">`+"\n<title>%s</title>\n<g %s",
		size, l.width, l.height, html.EscapeString(legible(l.Title)), canvas.finishText(body))
}

// PNG is the chart at 300 dots an inch.
func (c *Chart) PNG() ([]byte, error) {
	l := layOut(c)
	canvas := vgimg.NewWith(vgimg.UseWH(l.width, l.height), vgimg.UseDPI(dpi))
	l.draw(canvas)
	var out bytes.Buffer
	if err := png.Encode(&out, canvas.Image()); err != nil {
		return nil, err
	}
	const endOfHeader = 33
	return slices.Insert(out.Bytes(), endOfHeader, resolutionChunk()...), nil
}

// resolutionChunk gives a PNG its size in print, which image/png leaves out.
func resolutionChunk() []byte {
	const perMetre, metres = dpi * 10000 / 254, 1
	chunk := []byte("\x00\x00\x00\x09pHYs")
	chunk = binary.BigEndian.AppendUint32(chunk, perMetre)
	chunk = append(binary.BigEndian.AppendUint32(chunk, perMetre), metres)
	return binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
}
