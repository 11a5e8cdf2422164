package chart

import (
	"bytes"
	"image"
	"image/color"
	"math"
	"time"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"codeberg.org/go-pdf/fpdf"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// PDF is the chart with its font embedded. Equal charts give equal bytes.
func (c *Chart) PDF() ([]byte, error) {
	l := layOut(c)
	doc := fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: fpdf.SizeType{Wd: l.width.Points(), Ht: l.height.Points()}})
	doc.SetTitle(legible(c.Title), true)
	doc.SetCatalogSort(true)
	doc.SetCreationDate(time.Unix(0, 0).UTC())
	doc.SetModificationDate(time.Unix(0, 0).UTC())
	doc.AddUTF8FontFromBytes("LiberationSans", "", bytes.Clone(liberationsansregular.TTF)) // fpdf writes to it
	doc.SetFont("LiberationSans", "", textSize.Points())
	doc.AddPage()
	l.draw(pdfCanvas{doc, l.height})
	var out bytes.Buffer
	err := doc.Output(&out)
	return out.Bytes(), err
}

// pdfCanvas stands in for gonum's, which garbles all but ASCII, and panics if it cannot write a temporary file.
// It draws what charts need: straight lines and text.
type pdfCanvas struct {
	doc    *fpdf.Fpdf
	height vg.Length
}

// flip turns a point into fpdf's, whose Y runs downwards.
func (c pdfCanvas) flip(p vg.Point) (x, y float64) { return p.X.Points(), (c.height - p.Y).Points() }

func (c pdfCanvas) SetLineWidth(width vg.Length) { c.doc.SetLineWidth(width.Points()) }

func (c pdfCanvas) SetLineDash(pattern []vg.Length, offset vg.Length) {
	points := make([]float64, len(pattern))
	for i, length := range pattern {
		points[i] = length.Points()
	}
	c.doc.SetDashPattern(points, offset.Points())
}

func (c pdfCanvas) SetColor(ink color.Color) {
	n := color.NRGBAModel.Convert(ink).(color.NRGBA)
	c.doc.SetDrawColor(int(n.R), int(n.G), int(n.B))
	c.doc.SetFillColor(int(n.R), int(n.G), int(n.B))
	c.doc.SetTextColor(int(n.R), int(n.G), int(n.B))
	c.doc.SetAlpha(float64(n.A)/math.MaxUint8, "Normal")
}

func (c pdfCanvas) Rotate(radians float64) {
	c.doc.TransformRotate(radians*180/math.Pi, 0, c.height.Points())
}

func (c pdfCanvas) Translate(by vg.Point) { c.doc.TransformTranslate(by.X.Points(), -by.Y.Points()) }
func (c pdfCanvas) Scale(x, y float64)    { c.doc.TransformScale(100*x, 100*y, 0, c.height.Points()) }
func (c pdfCanvas) Push()                 { c.doc.TransformBegin() }
func (c pdfCanvas) Pop()                  { c.doc.TransformEnd() }
func (c pdfCanvas) Stroke(path vg.Path)   { c.paint(path, "D") }
func (c pdfCanvas) Fill(path vg.Path)     { c.paint(path, "F") }

func (c pdfCanvas) paint(path vg.Path, style string) {
	for _, step := range path {
		switch step.Type {
		case vg.MoveComp:
			c.doc.MoveTo(c.flip(step.Pos))
		case vg.LineComp:
			c.doc.LineTo(c.flip(step.Pos))
		case vg.CloseComp:
			c.doc.ClosePath()
		default:
			c.doc.SetErrorf("a chart's PDF takes no curved path")
		}
	}
	c.doc.DrawPath(style)
}

func (c pdfCanvas) FillString(f font.Face, at vg.Point, text string) {
	c.doc.SetFontSize(f.Font.Size.Points())
	x, y := c.flip(at)
	c.doc.Text(x, y, text)
}

func (c pdfCanvas) DrawImage(vg.Rectangle, image.Image) {
	c.doc.SetErrorf("a chart's PDF takes no image")
}
