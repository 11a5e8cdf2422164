package chart

import (
	"encoding/xml"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	blueFill = "fill:#0072B2"
	blueLine = "fill:none;stroke:#0072B2;stroke-width:1.1"
	blueThin = "fill:none;stroke:#0072B2;stroke-width:0.7"
)

type xy struct{ x, y float64 }

// drawing is an SVG file as a reader sees it, in points from the bottom left.
type drawing struct {
	size  xy
	paths map[string][][]xy // by style
	texts []string
	spots []xy // where each text starts
}

var coordinates = regexp.MustCompile(`[ML]([^,]+),([^MLZ]+)`)

func read(t *testing.T, c *Chart) drawing {
	t.Helper()
	number := func(text string) float64 {
		v, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
			t.Fatalf("the SVG has the number %q", text)
		}
		return v
	}
	d := drawing{paths: map[string][][]xy{}}
	decoder := xml.NewDecoder(strings.NewReader(string(c.SVG())))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return d
		} else if err != nil {
			t.Fatal(err)
		}
		element, _ := token.(xml.StartElement)
		attr := map[string]string{}
		for _, a := range element.Attr {
			attr[a.Name.Local] = a.Value
		}
		switch element.Name.Local {
		case "svg":
			box := strings.Fields(attr["viewBox"])
			d.size = xy{number(box[2]), number(box[3])}
		case "path":
			var path []xy
			for _, m := range coordinates.FindAllStringSubmatch(attr["d"], -1) {
				path = append(path, xy{number(m[1]), number(m[2])})
			}
			d.paths[attr["style"]] = append(d.paths[attr["style"]], path)
		case "text":
			text, _ := decoder.Token()
			d.texts, d.spots = append(d.texts, string(text.(xml.CharData))), append(d.spots, xy{number(attr["x"]), -number(attr["y"])})
		case "tspan":
			text, _ := decoder.Token()
			d.texts, d.spots = append(d.texts, string(text.(xml.CharData))), append(d.spots, d.spots[len(d.spots)-1])
		case "", "g", "title":
		default:
			t.Fatalf("the SVG has a <%s>", element.Name.Local)
		}
	}
}

// grid is where the vertical and the horizontal grid lines are, in rising order.
func (d drawing) grid() (xs, ys []float64) {
	for _, line := range d.paths["fill:none;stroke:#E2E2E2;stroke-width:0.4"] {
		if line[0].x == line[1].x {
			xs = append(xs, line[0].x)
		} else {
			ys = append(ys, line[0].y)
		}
	}
	slices.Sort(xs)
	slices.Sort(ys)
	return xs, ys
}

// level is the height of the grid line beside a label.
func (d drawing) level(t *testing.T, label string) float64 {
	t.Helper()
	_, ys := d.grid()
	for i, text := range d.texts {
		for _, y := range ys {
			if text == label && math.Abs(d.spots[i].y+3-y) < 1 {
				return y
			}
		}
	}
	t.Fatalf("no grid line has the label %q among %q", label, d.texts)
	return 0
}

// markers are the centres of the first series' markers.
func (d drawing) markers() (centres []xy) {
	for _, corners := range d.paths[blueFill] {
		centres = append(centres, xy{(corners[0].x + corners[12].x) / 2, (corners[0].y + corners[12].y) / 2})
	}
	return centres
}

func (d drawing) says(text string) bool { return strings.Contains(strings.Join(d.texts, " "), text) }

func captionSays(c *Chart, text string) bool {
	return strings.Contains(strings.Join(c.Caption(), " "), text)
}

func same(a, b []xy) bool {
	return slices.EqualFunc(a, b, func(p, q xy) bool { return math.Hypot(p.x-q.x, p.y-q.y) < 0.05 })
}

func (d drawing) has(style string, path ...xy) bool {
	return slices.ContainsFunc(d.paths[style], func(p []xy) bool { return same(p, path) })
}

var nan = math.NaN()

// curveOf takes X and Y in turn.
func curveOf(values ...float64) *Chart {
	var points []Point
	for pair := range slices.Chunk(values, 2) {
		points = append(points, Point{X: pair[0], Y: pair[1], Low: nan, High: nan})
	}
	return &Chart{Series: []Series{{Points: points}}}
}
