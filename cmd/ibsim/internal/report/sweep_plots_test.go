package report

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/chart"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/internal/study"
)

func plotNamed(t *testing.T, s *results.Sweep, name string) plot {
	t.Helper()
	for _, p := range plotsOf(s).list() {
		if p.Name == name {
			return p
		}
	}
	t.Fatalf("no plot is named %s", name)
	return plot{}
}

func flagged(p plot) (xs []float64) {
	for _, s := range p.Series {
		for _, point := range s.Points {
			if point.Flagged {
				xs = append(xs, point.X)
			}
		}
	}
	return xs
}

func TestPlotsCarryTheData(t *testing.T) {
	s := typical()
	goodput := plotNamed(t, s, "goodput_gbps")
	if rdm := goodput.Series[1]; rdm.Name != "RDM" || rdm.Points[3] != (chart.Point{X: 1e-3, Y: 8000, Low: 7200, High: 8800}) {
		t.Errorf("the second curve is %+v", rdm)
	}
	want := chart.Crossing{Series: "RDM", Label: "where the mean crosses 50% of its first value", X: 0.0018, Low: 0.0014, High: 0.0023, Y: 6000}
	if !slices.Equal(goodput.Crossings, []chart.Crossing{want}) || len(plotNamed(t, s, "retransmits").Crossings) > 0 {
		t.Errorf("the crossings are %+v, and belong to goodput alone", goodput.Crossings)
	}
	difference := plotNamed(t, s, "goodput_gbps-difference-transport")
	if difference.Y.Label != "Goodput minus that of RC (Gb/s)" || difference.Series[1].Points[3].Y != 7996 {
		t.Errorf("the difference is %q: %+v", difference.Y.Label, difference.Series)
	}
}

func TestFiguresSayWhatTheyLeaveOut(t *testing.T) {
	s := typical()
	s.Missing = 4
	s.Points[6].Estimates["latency_p99_us"] = around(5, 19)
	delete(s.Points[7].Estimates, "retransmits")
	for name, want := range map[string]struct {
		flagged []float64
		text    string
	}{
		"goodput_gbps":                      {[]float64{1e-2}, ">leaves out runs that did not pass<"},
		"latency_p99_us":                    {[]float64{1e-2, 1e-5}, "did not pass or lack this"},
		"retransmits":                       {[]float64{1e-2, 1e-4}, "no value, as runs"},
		"run_failure_rate":                  {nil, "Share over 20 seeds"},
		"goodput_gbps-difference-transport": {[]float64{1e-2}, "over 17 to 20 seeds"},
		"latency-tail":                      {nil, "RC, drop rate 10⁻²: 3 of 20"},
	} {
		p := plotNamed(t, s, name)
		if svg := string(p.SVG()); !slices.Equal(flagged(p), want.flagged) || !strings.Contains(svg+p.caption(), want.text) ||
			!strings.Contains(p.caption(), "lacks 4 runs") || strings.Contains(svg, "lacks") {
			t.Errorf("%s flags %v with %q and %q; want %+v", name, flagged(p), p.Flag, p.Notes, want)
		}
	}
}

func TestRaggedUnsortedAxis(t *testing.T) {
	s := grid(words("transport", "rc", "rdm"), numbers("drop", 0.3, 0.1, 0.2))
	s.Points = slices.Delete(s.Points, 2, 3)
	s.Points[0].Estimates["goodput_gbps"] = study.Unknown()
	series := plotNamed(t, s, "goodput_gbps").Series
	rc, rdm := series[0].Points, series[1].Points
	if len(rc) != 2 || rc[0].X != 0.1 || rc[0].Y != 2 || !math.IsNaN(rc[1].Y) || rdm[0].Y != 3 || rdm[1].Y != 4 || rdm[2].Y != 2 {
		t.Errorf("the curves are %+v", series)
	}
}

func TestEveryPointIsDrawnOnceWhateverTheAxes(t *testing.T) {
	for name, c := range map[string]struct {
		sweep                 *results.Sweep
		figures, curvesAPanel int
	}{
		"none":      {grid(), 1, 1},
		"words":     {grid(words("topo", "a", "b")), 1, 1},
		"three":     {grid(counting("a", 2), counting("b", 3), counting("x", 4)), 1, 6},
		"panels":    {grid(counting("a", 10), counting("b", 3), counting("x", 4)), 1, 3},
		"four":      {grid(counting("a", 2), counting("b", 4), counting("c", 5), counting("x", 2)), 2, 2},
		"long list": {grid(counting("a", 30), counting("x", 2)), 3, 10},
	} {
		all, points := plotsOf(c.sweep).metrics, 0
		for _, p := range all {
			curves := map[string]int{}
			for _, s := range p.Series {
				points += len(s.Points)
				curves[s.Panel]++
			}
			if curves[p.Series[0].Panel] != c.curvesAPanel || strings.Contains(p.caption(), "Only ") {
				t.Errorf("%s: %s has the panels %v, or drops curves", name, p.Name, curves)
			}
		}
		if len(all) != c.figures || points != len(c.sweep.Points) {
			t.Errorf("%s: %d figures have %d of %d points", name, len(all), points, len(c.sweep.Points))
		}
	}
}
