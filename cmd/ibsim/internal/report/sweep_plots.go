package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/chart"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/internal/measure"
)

// plots are all of a sweep's figures.
type plots struct {
	metrics, latencies, differences []plot
	designer                        *designer
}

func (p plots) list() []plot { return slices.Concat(p.metrics, p.latencies, p.differences) }

func plotsOf(s *results.Sweep) plots {
	d, names := newDesigner(s), fileNames{}
	all := plots{designer: d}
	metrics := plottedMetrics(s)
	firstNames := make([]string, len(metrics)) // claimed first, so that no other plot takes a metric's name
	for i, metric := range metrics {
		firstNames[i] = names.claim(metric)
	}
	for i, metric := range metrics {
		for n, sheet := range d.sheetsAlongX(metricFigure, metric) {
			name := firstNames[i]
			if n > 0 {
				name = names.claim(metric)
			}
			all.metrics = append(all.metrics, plot{metricChart(sheet, metric), name})
		}
	}
	all.latencies = d.latencyPlots(names)
	all.differences = d.differencePlots(names)
	d.checkFigures()
	return all
}

// warnings tell of the settings that fit nothing, and of those that hide data.
func (p plots) warnings() []string {
	lines := p.designer.warnings()
	for _, one := range p.list() {
		for _, sentence := range one.Hidden() {
			lines = append(lines, "figure "+one.Name+": "+sentence)
		}
	}
	return lines
}

func (d *designer) sheetsAlongX(kind figureKind, name string) []sheet {
	whole := d.newSheet(d.styleOf(kind, name))
	return whole.divide(whole.axesBut(d.sweep.X))
}

// tailMetric matches the high percentiles and the maxima, of which a few timeouts raise some by decades.
var tailMetric = regexp.MustCompile(`_(p9\d+|max)(_|$)`)

func metricChart(sh sheet, metric string) *chart.Chart {
	s := sh.sweep
	var samples []sample
	for _, p := range s.Points {
		if sh.shows(p.Place) {
			samples = append(samples, pointSample(p, metric))
		}
	}
	var thresholds []results.Threshold
	for _, t := range s.Thresholds {
		if t.Metric == metric && t.Axis == s.X && sh.showsCurveOf(t.Place) {
			thresholds = append(thresholds, t)
		}
	}
	c := estimateChart(sh, samples, chooseView(sh.style.show, samples, meanOrShare(metric), thresholds != nil))
	c.Title, c.Y.Label, c.Y.Bytes = results.Label(metric), results.Heading(metric), results.Unit(metric) == "bytes"
	if tailMetric.MatchString(metric) {
		c.Y.Scale = chart.LogIfWide
	}
	var doubts []string
	for _, t := range thresholds {
		c.Crossings = append(c.Crossings, chart.Crossing{
			Series: sh.curveOf(t.Place), Panel: sh.panelOf(t.Place), Label: thresholdLabel(t),
			X: t.At.Value, Low: t.At.Low, High: t.At.High, Y: t.Bound,
		})
		if t.Note != "" {
			doubts = append(doubts, labelled(sh.namePlace(t.Place, sh.axesBut(s.X)), t.Note))
		}
	}
	c.Notes = append(c.Notes, listNote("Threshold: ", doubts)...)
	sh.finish(c, metric)
	return c
}

// thresholdLabel is such as "where the mean crosses 200 µs".
func thresholdLabel(t results.Threshold) string {
	_, bound, _ := strings.Cut(t.Question, "=")
	bound = strings.TrimSpace(bound)
	switch {
	case measure.IsSweepRate(t.Metric):
		return "where the share crosses " + bound
	case strings.HasSuffix(bound, "%"):
		return "where the mean crosses " + bound + " of its first value"
	}
	return strings.TrimSpace("where the mean crosses " + bound + " " + results.Unit(t.Metric))
}

// differencePlots has figures for each metric and each axis that points are compared along.
func (d *designer) differencePlots(names fileNames) (all []plot) {
	s := d.sweep
	byAxis := make([][]pair, len(s.Axes))
	for _, p := range pairsOf(s) {
		byAxis[p.axis] = append(byAxis[p.axis], p)
	}
	for axis, pairs := range byAxis {
		for i := 0; i < len(s.Metrics) && pairs != nil; i++ {
			name := s.Metrics[i] + "-difference-" + s.Axes[axis].Key
			for _, sheet := range d.sheetsAlongX(differenceFigure, name) {
				if c := differenceChart(sheet, pairs, s.Metrics[i]); c != nil {
					all = append(all, plot{c, names.claim(name)})
				}
			}
		}
	}
	return all
}

// differenceChart is nil if the sheet shows no pair that has the metric.
func differenceChart(sh sheet, pairs []pair, metric string) *chart.Chart {
	var samples []sample
	for _, p := range pairs {
		if sh.shows(p.Place) {
			samples = append(samples, p.sample(metric))
		}
	}
	if !slices.ContainsFunc(samples, func(s sample) bool { return s.Runs > 0 }) {
		return nil
	}
	c := estimateChart(sh, samples, chooseView(sh.style.show, samples, "Mean of the paired differences", false))
	c.Title = results.Label(metric) + " minus that of " + sh.namePlace(pairs[0].Baseline, []int{pairs[0].axis})
	c.Y = chart.Axis{Label: results.WithUnit(c.Title, results.Unit(metric)), Scale: chart.Linear, ZeroLine: true}
	sh.finish(c, metric)
	return c
}

// estimateChart plots samples along the sweep's X axis.
func estimateChart(sh sheet, samples []sample, v view) *chart.Chart {
	why := whyLeftOut(samples)
	c := &chart.Chart{X: sh.xAxis(), Flag: "leaves out runs that " + why, Lost: "no value, as runs " + why, Dot: v.dotKey()}
	c.Infinite = "infinite: something never arrived or ended"
	if slices.ContainsFunc(samples, sample.bothInfinite) {
		c.Lost = strings.TrimSuffix("no value, as both are infinite or runs "+why, " or runs ")
	}
	c.Notes = slices.Concat(v.notes(sh, samples), assumedNote(sh.sweep), missingNote(sh.sweep), sh.notes)

	// A curve may skip values that others have, as a threshold search adds points to one curve only.
	panels := map[string]map[string][]sample{}
	for _, s := range samples {
		panel, curve := sh.panelOf(s.place), sh.curveOf(s.place)
		if panels[panel] == nil {
			panels[panel] = map[string][]sample{}
		}
		panels[panel][curve] = append(panels[panel][curve], s)
	}
	for _, panel := range sh.panels {
		if panels[panel] == nil {
			continue
		}
		for _, curve := range sh.curves { // empty ones too, so that a curve looks the same in all figures
			along := panels[panel][curve]
			slices.SortStableFunc(along, func(a, b sample) int { return cmp.Compare(sh.xOf(a.place), sh.xOf(b.place)) })
			series := chart.Series{Name: curve, Panel: panel}
			for _, s := range along {
				v.add(&series, sh.xOf(s.place), s)
			}
			c.Series = append(c.Series, series)
		}
	}
	return c
}

// finish opens the caption of a metric's chart with what it shows, and applies the user's style.
func (s sheet) finish(c *chart.Chart, metric string) {
	lead, xUnit := c.Title, ""
	if x := s.sweep.X; x >= 0 {
		lead, xUnit = lead+", by "+s.names[x].name(), s.sweep.Axes[x].Unit
	}
	c.Notes = slices.Insert(c.Notes, 0, lead+".")
	s.style.applyTo(c, xUnit, results.Unit(metric))
}

func (s sheet) xAxis() chart.Axis {
	x := s.sweep.X
	if x < 0 {
		return chart.Axis{Categories: []string{s.sweep.Scenario}}
	}
	axis, names := s.sweep.Axes[x], s.names[x]
	switch {
	case axis.Numbers == nil:
		var categories []string
		for _, n := range s.kept[x] {
			categories = append(categories, names.value(n))
		}
		return chart.Axis{Label: names.heading(), Categories: categories}
	case names.isSize:
		return chart.Axis{Label: results.WithUnit(names.heading(), "bytes"), Bytes: true}
	case axis.Unit == "x":
		return chart.Axis{Label: results.WithUnit(names.heading(), "lanes")}
	}
	return chart.Axis{Label: results.WithUnit(names.heading(), axis.Unit)}
}

func (s sheet) xOf(p results.Place) float64 {
	x := s.sweep.X
	switch {
	case x < 0:
		return 0
	case s.sweep.Axes[x].Numbers == nil:
		rank, _ := slices.BinarySearch(s.kept[x], p[x])
		return float64(rank)
	}
	return s.sweep.Axes[x].Numbers[p[x]]
}
