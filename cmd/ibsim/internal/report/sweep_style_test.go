package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/chart"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/scenarios/script"
)

func legendOf(p plot) (names []string) {
	for _, s := range p.Series {
		names = append(names, labelled(s.Panel, s.Name))
	}
	return names
}

func TestLegendsReadWell(t *testing.T) {
	for axis, want := range map[string]string{
		"drop 0 1e-05 0.000316228 0.00125 0.1": "drop rate 0|drop rate 10⁻⁵|drop rate 3.2×10⁻⁴|drop rate 1.25×10⁻³|drop rate 10⁻¹",
		"drop 0.000316228 0.000316401":         "drop rate 3.162×10⁻⁴|drop rate 3.164×10⁻⁴",
		"load 0.125 0.333333 1":                "offered load 0.125|offered load 0.333|offered load 1",
		"bytes 100 1536 12953 1048576":         "size 100 B|size 1.5 KiB|size 12.6 KiB|size 1 MiB",
		"mtu 4096 4097":                        "MTU 4 KiB|MTU 4.001 KiB",
		"link_delay 50ns 3.16228us 268ms":      "link delay 50 ns|link delay 3.16 µs|link delay 268 ms",
		"messages 12345 1048576 2000000":       "messages 12345|messages 1048576|messages 2×10⁶",
		"fault.bad.ber 0 1e-14":                "bit error rate 0|bit error rate 10⁻¹⁴",
		"fault.bad.cable a.b/U1:3 none":        "cable: a.b/U1:3|cable: none",
		"topo site/a.topo site/b.topo":         "a.topo|b.topo",
		"topo old/a.topo new/a.topo":           "old/a.topo|new/a.topo",
	} {
		fields := strings.Fields(axis)
		a := words(fields[0], fields[1:]...)
		a.Numbers, a.Unit = study.Numbers(a.Values)
		if got := strings.Join(legendOf(plotNamed(t, grid(a, counting("x", 2)), "goodput_gbps")), "|"); got != want {
			t.Errorf("%s reads %s, want %s", axis, got, want)
		}
	}
}

func TestLabels(t *testing.T) {
	s := grid(words("topo", "fattree:k=4", "fattree:k=8", "star"), numbers("bytes", 4096, 8192), counting("x", 2))
	s.Labels = []string{"topo=fattree:k=4=Tree, k=4", "topo=fattree:k=8=Big", "topo=star=Big", "bytes=8KiB=long", "bytes=Message", "x=Step"}
	p := plotNamed(t, s, "goodput_gbps")
	want := "Tree, k=4, Message 4 KiB|Tree, k=4, long|Big (fattree:k=8), Message 4 KiB|Big (fattree:k=8), long|Big (star), Message 4 KiB|Big (star), long"
	if got := strings.Join(legendOf(p), "|"); got != want || p.X.Label != "Step" {
		t.Errorf("the legend is %s, and the axis %s", got, p.X.Label)
	}
}

func TestSettingsReachTheirFigures(t *testing.T) {
	s := typical()
	s.Plot = []string{
		"latency_p99_us.y_range=:10ms", "y_range=1:2", "x_label=Loss", "width=85mm", "title=Old", "title=",
		"latency.x_scale=linear", "latency-tail.only.drop=1e-3", "latency-cdf.curves=all",
	}
	goodput, p99 := plotNamed(t, s, "goodput_gbps"), plotNamed(t, s, "latency_p99_us")
	if *goodput.Y.Limits.High != 2 || p99.Y.Limits.Low != nil || *p99.Y.Limits.High != 10000 || goodput.Heading != "" {
		t.Errorf("the Y axes are %+v and %+v, and the title is %q", goodput.Y, p99.Y, goodput.Heading)
	}
	if svg := string(goodput.SVG()); !strings.Contains(svg, `width="240.94pt"`) || !strings.Contains(svg, ">Loss<") {
		t.Errorf("the figure starts %.300s", svg)
	}
	difference, cdf, tail := plotNamed(t, s, "goodput_gbps-difference-transport"), plotNamed(t, s, "latency-cdf"), plotNamed(t, s, "latency-tail")
	if difference.X.Label != "Loss" || difference.Y.Limits.High != nil || tail.X.Label == "Loss" || tail.X.Scale != chart.Linear {
		t.Errorf("the difference has %+v and %+v, and the tail %+v", difference.X, difference.Y, tail.X)
	}
	if !slices.Equal(legendOf(tail), []string{"RC", "RDM"}) || !strings.Contains(tail.caption(), "only the points with drop rate 10⁻³") {
		t.Errorf("the tail has %q: %s", legendOf(tail), tail.caption())
	}
	if got := legendOf(cdf); len(got) != 10 || got[9] != "RDM, drop rate 10⁻²" {
		t.Errorf("the CDF has %q", got)
	}
	if want := "figure latency_p99_us: The ranges of the axes hide 2 points."; !slices.Contains(plotsOf(s).warnings(), want) {
		t.Errorf("the warnings are %q", plotsOf(s).warnings())
	}
}

func TestDistributionsCompareSeriesInOnePanel(t *testing.T) {
	if got := legendOf(plotNamed(t, typical(), "latency-cdf")); !slices.Equal(got[:2], []string{"drop rate 0: RC", "drop rate 0: RDM"}) {
		t.Errorf("the curves are %q", got)
	}
}

func TestOnlyTailsTurnLogarithmicWithinADecadeOrTwo(t *testing.T) {
	s := grid(counting("x", 2))
	s.Metrics = []string{"latency_p99_us", "latency_p50_us"}
	for _, metric := range s.Metrics {
		s.Points[0].Estimates[metric], s.Points[1].Estimates[metric] = around(1, 20), around(30, 20)
		if isLog := !strings.Contains(string(plotNamed(t, s, metric).SVG()), ">0<"); isLog != (metric == "latency_p99_us") {
			t.Errorf("%s has a logarithmic axis: %v", metric, isLog)
		}
	}
}

func TestBadWishesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"width": "KEY=VALUE", "colour=red": "unknown key", "width=3": "such as 3.3in", "width=1mm": "from 2in", "y_scale=ln": "linear, log or auto",
		"x_range=5:1": "low end", "x_range=5": "LOW:HIGH", "x_range=1:NaN": "not a number",
	} {
		if err := CheckPlot(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", text, err)
		}
	}
	s := typical()
	s.Plot, s.Labels = []string{"goodput.title=A", "curves=mtu", "only.drop=0.5"}, []string{"transport=ud=UD"}
	for text, want := range map[string]string{
		"goodput.title=A": "goodput_gbps", "curves=mtu": "not varied", "only.drop=0.5": "no value 0.5", "transport=ud=UD": "it has rc, rdm",
	} {
		if err := CheckWishes(s, []string{text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestSeedsStandInForAMeanThatNoRunHad(t *testing.T) {
	const metric = "latency_p99_us"
	sweepOf := func(slowest float64) *results.Sweep {
		s := grid(numbers("drop", 0, 0.001))
		s.Metrics = []string{metric}
		for i, values := range [][]float64{{90, 91, 92, 93, 94}, {90, 92, 94, 96, slowest}} {
			var runs study.Sample
			for seed, v := range values {
				runs.Add(uint64(seed), script.Passed, "", map[string]float64{metric: v})
			}
			s.Points[i].Estimates[metric] = runs.Estimate(metric)
		}
		return s
	}
	p := plotNamed(t, sweepOf(268000), metric)
	if s := p.Series[0]; len(s.Dots) != 10 || s.Dots[9].Y != 268000 || s.Points[1].Y != 94 || !strings.Contains(p.caption(), "no run had, at drop rate 10⁻³.") {
		t.Errorf("with a timeout: %+v: %s", s, p.caption())
	}
	if s := plotNamed(t, sweepOf(108), metric).Series[0]; s.Dots != nil || s.Points[1].Y != 96 {
		t.Errorf("without one: %+v", s)
	}
	asked := sweepOf(268000)
	asked.Plot = []string{"show=mean"}
	p = plotNamed(t, asked, metric)
	if s := p.Series[0]; s.Dots != nil || s.Points[1].Y < 50000 || s.Points[1].Low != 0 || !strings.Contains(p.caption(), "no run had") {
		t.Errorf("with the mean asked for: %+v: %s", s, p.caption())
	}
}
