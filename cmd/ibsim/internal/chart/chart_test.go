package chart

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg"

	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

func TestZeroStandsApartOnALogAxis(t *testing.T) {
	d := read(t, curveOf(0, 1000, 1e-5, 100, 1e-4, 10, 1e-3, math.Sqrt(10), 1e-2, 1))
	xs, _ := d.grid()
	if len(xs) != 5 || !d.says("10 −5 10 −4 10 −3 10 −2 0") {
		t.Fatalf("the grid is at %v, and the labels are %q", xs, d.texts)
	}
	one, ten := d.level(t, "1"), d.level(t, "10")
	want := []xy{{xs[0], d.level(t, "1000")}, {xs[1], d.level(t, "100")}, {xs[2], ten}, {xs[3], (one + ten) / 2}, {xs[4], one}}
	if !same(d.markers(), want) {
		t.Errorf("the markers are at %v, want %v", d.markers(), want)
	}
	if len(d.paths[blueLine]) != 1 || !d.has(blueLine, want[1:]...) {
		t.Errorf("the lines are %v, want one that leaves out 0", d.paths[blueLine])
	}
	for _, line := range d.paths["fill:none;stroke:#000000;stroke-width:0.6"] {
		if min(line[0].x, line[1].x) < xs[0] && max(line[0].x, line[1].x) > xs[1] {
			t.Errorf("the axis runs unbroken: %v", line)
		}
	}
}

func TestGapIsNeitherDrawnNorBridged(t *testing.T) {
	c := curveOf(0, 1, 1, 2, 2, nan, 3, 4, 4, 3)
	c.Series[0].Points[2].Flagged, c.Series[0].Points[3].Flagged, c.Flag, c.Lost = true, true, "some stuck", "all stuck"
	d := read(t, c)
	xs, _ := d.grid()
	want := []xy{{xs[0], d.level(t, "1")}, {xs[1], d.level(t, "2")}, {xs[3], d.level(t, "4")}, {xs[4], d.level(t, "3")}}
	if !same(d.markers(), want) || len(d.paths[blueLine]) != 2 || !d.has(blueLine, want[:2]...) || !d.has(blueLine, want[2:]...) {
		t.Errorf("markers %v and lines %v; want two pairs of %v", d.markers(), d.paths[blueLine], want)
	}
	ring, cross := d.paths[blueThin][0], d.paths[blueThin][1]
	if math.Abs(ring[6].x-xs[3]) > 0.05 || math.Abs((cross[0].x+cross[1].x)/2-xs[2]) > 0.05 || cross[0].y < want[2].y || !d.says("some stuck all stuck") {
		t.Errorf("the flags are %v and %v, explained by %q", ring, cross, d.texts)
	}
}

func TestIntervalsOnALogAxis(t *testing.T) {
	c := &Chart{Series: []Series{{Points: []Point{
		{X: 0, Y: 0, Low: 0, High: 1}, {X: 1, Y: 100, Low: -5, High: 1000}, {X: 2, Y: 10000, Low: 1000, High: 10000},
	}}}}
	d := read(t, c)
	xs, _ := d.grid()
	first, middle, last := xs[0], xs[len(xs)/2], xs[len(xs)-1]
	if !d.has(blueThin, xy{first, d.level(t, "0")}, xy{first, d.level(t, "1")}) || !d.has(blueThin, xy{last, d.level(t, "1000")}, xy{last, d.level(t, "10000")}) {
		t.Errorf("the bars are %v", d.paths[blueThin])
	}
	if !d.has(blueThin, xy{middle, d.level(t, "0") - 7}, xy{middle, d.level(t, "1000")}) || !captionSays(c, "runs off the axis") {
		t.Errorf("no bar runs off the axis in %v, or no note in %q says so", d.paths[blueThin], c.Caption())
	}
}

func TestCrossingBelowTheLeastPositiveValue(t *testing.T) {
	c := curveOf(0, 4, 1e-3, 1, 1e-2, 1, 1e-1, 1)
	c.Crossings = []Crossing{{Label: "half", X: 1e-5, Low: nan, High: 1e-4, Y: 2}}
	d := read(t, c)
	xs, _ := d.grid()
	if y := d.level(t, "2"); !d.says("10 −5 10 −4") || !d.has(blueThin, xy{xs[1], y}, xy{xs[2], y}) || !d.says("half") {
		t.Errorf("no bar from 1e-5 to 1e-4 in %v, with %q", d.paths[blueThin], d.texts)
	}
}

func TestLatencyViews(t *testing.T) {
	const us = vtime.Microsecond
	bins := Distribution{Bins: []script.LatencyBin{{Longest: us, Messages: 900}, {Longest: 100 * us, Messages: 99}, {Longest: 1000 * us, Messages: 1}}}
	d := read(t, LatencyTail(bins))
	xs, _ := d.grid()
	p90, p999 := d.level(t, "p90"), d.level(t, "p99.9")
	if !d.has(blueLine, xy{xs[0], d.level(t, "p0")}, xy{xs[0], p90}, xy{xs[2], p90}, xy{xs[2], p999}, xy{xs[3], p999}, xy{xs[3], p999 - 7}) {
		t.Errorf("the tail is %v over %v", d.paths[blueLine], xs)
	}
	d = read(t, LatencyCDF(bins))
	xs, _ = d.grid()
	at := func(x, share float64) xy { return xy{x, (1-share)*d.level(t, "0") + share*d.level(t, "1.0")} }
	if !d.has(blueLine, at(xs[0], 0), at(xs[0], 0.9), at(xs[2], 0.9), at(xs[2], 0.999), at(xs[3], 0.999), at(xs[3], 1)) {
		t.Errorf("the CDF is %v over %v", d.paths[blueLine], xs)
	}
}

func TestScalesSuitTheData(t *testing.T) {
	for _, c := range []struct {
		values     []float64
		logX, logY bool
	}{
		{[]float64{0, 1e-5, 1e-4, 1e-3}, true, true},
		{[]float64{1, 2, 4, 8, 16}, true, false},
		{[]float64{1, 20, 40, 60, 80, 100}, false, false},
		{[]float64{-1, 1, 100, 10000}, false, false},
		{[]float64{5, 5}, false, false},
	} {
		if x, y := newScale(Axis{}, c.values, nil, spacedByRatio), newScale(Axis{}, c.values, nil, crowdsZero); x.log != c.logX || y.log != c.logY {
			t.Errorf("%v: X is logarithmic: %v, and Y: %v", c.values, x.log, y.log)
		}
	}
}

func TestAnyRangeCanBeReadOff(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		low := math.Pow(10, 20*random.Float64()-10)
		high := low * (1 + math.Pow(10, 9*random.Float64()-4))
		c := curveOf(low, low, high, high)
		c.X.Scale = Scale(random.IntN(3))
		c.Y.Scale = c.X.Scale
		l := layOut(c)
		for _, ticks := range [][]tick{l.xTicks, l.yTicks} {
			for _, k := range labelled(ticks) {
				var shown float64
				text, exponent, _ := cutExponent(k.label)
				if exponent != "" {
					text = cmp.Or(strings.TrimSuffix(strings.TrimSuffix(text, "10"), "×"), "1") + "e" + exponent
				}
				if _, err := fmt.Sscan(strings.ReplaceAll(text, "−", "-"), &shown); err != nil || math.Abs(shown-k.value) > 1e-9*k.value {
					t.Fatalf("%v has the label %q", k.value, text)
				}
			}
			if len(labelled(ticks)) < 2 {
				t.Fatalf("%v to %v on scale %d has the labels %v", low, high, c.X.Scale, ticks)
			}
		}
	}
}

func TestAwkwardDataStaysOnThePage(t *testing.T) {
	odd := []float64{nan, math.Inf(1), math.Inf(-1), 0, 0, 1, 1, 1 + 1e-15, 1 + 1e-8, -3, 5e-324, 1e-299, 1e299, -1e299, math.MaxFloat64, 1e-5, 4096}
	random := rand.New(rand.NewPCG(2, 2))
	pick := func() float64 { return odd[random.IntN(len(odd))] }
	limits := func() Limits {
		low, high := float64(random.IntN(3)-1), []float64{1.5, 4096}[random.IntN(2)]
		return []Limits{{}, {Low: &low}, {High: &high}, {High: &low}, {&low, &high}}[random.IntN(5)]
	}
	for round := range 1500 {
		c := &Chart{X: Axis{Scale: Scale(random.IntN(3))}, Y: Axis{Scale: Scale(random.IntN(3))}}
		if round%3 == 0 {
			c.X.Limits, c.Y.Limits = limits(), limits()
			c.Width, c.Height = vg.Length(random.IntN(400)), vg.Length(random.IntN(400))
		}
		if round%7 == 0 {
			c.X.Categories = make([]string, 1+random.IntN(300))
		}
		for i := range random.IntN(4) {
			s := Series{Name: fmt.Sprint(i), Panel: fmt.Sprint(i * (round % 2)), Kind: Kind(random.IntN(2))}
			for range random.IntN(4) {
				s.Points = append(s.Points, Point{pick(), pick(), pick(), pick(), random.IntN(4) == 0})
				s.Dots = append(s.Dots, Dot{pick(), pick()})
			}
			c.Series, c.Crossings = append(c.Series, s), append(c.Crossings, Crossing{s.Name, s.Panel, "", pick(), pick(), pick(), pick()})
		}
		d := read(t, c)
		for _, paths := range d.paths {
			for _, p := range slices.Concat(paths...) {
				if p.x < 0 || p.y < 0 || p.x > d.size.x+0.01 || p.y > d.size.y+0.01 {
					t.Fatalf("%v is off a page of %v in %+v", p, d.size, c)
				}
			}
		}
	}
}

func TestManyLongNamesLeaveTheDataClear(t *testing.T) {
	c := &Chart{}
	for i := range 40 {
		c.Series = append(c.Series, Series{Name: fmt.Sprint(strings.Repeat("W", 5000), "#", i), Points: curveOf(0, 1, 1, 2).Series[0].Points})
	}
	d := read(t, c)
	_, ys := d.grid()
	for i, text := range d.texts {
		if strings.Contains(text, "W") && (d.spots[i].y < ys[len(ys)-1]+7 || d.spots[i].x+7.55*float64(strings.Count(text, "W")) > d.size.x) {
			t.Errorf("%q is at %v, over the data or off the page", text, d.spots[i])
		}
	}
	if !d.says("#11") || !captionSays(c, "Only 12 of 40 curves") {
		t.Errorf("the texts are %q", d.texts)
	}
}
