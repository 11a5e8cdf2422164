package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"strings"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/internal/base/phrase"
)

const (
	figureBudget   = 6 << 20 // bytes of SVG in a page; further figures are only linked
	mostFailedRuns = 50
	mostValues     = 12 // of an axis, in the heading
)

//go:embed sweep.html
var sweepHTML string

// sweepPage is what the template shows.
type sweepPage struct {
	*results.Sweep
	MetricFigures, LatencyFigures, DifferenceFigures []figure
	PointTable, DifferenceTable, ThresholdTable      table
	FirstFailedRuns                                  []results.FailedRun
	NotPassed, NotPassedPoints                       int // runs that did not pass, and points that have some
}

// figure is a plot on the page, which has no SVG once the page is full.
type figure struct {
	Caption, Path string
	SVG           template.HTML
	Wide          bool
}

func renderSweep(s *results.Sweep, all plots) ([]byte, error) {
	room := figureBudget
	inline := func(plots []plot) (figures []figure) {
		for _, p := range plots {
			f := figure{Caption: p.caption(), Path: plotFolder + "/" + p.Name}
			if room > 0 {
				f.SVG, f.Wide = p.Inline(), p.TwoColumns()
				room -= len(f.SVG)
				if room < 0 {
					f.SVG = ""
				}
			}
			figures = append(figures, f)
		}
		return figures
	}
	v := sweepPage{
		Sweep:         s,
		MetricFigures: inline(all.metrics), LatencyFigures: inline(all.latencies), DifferenceFigures: inline(all.differences),
		PointTable: pointTable(s), DifferenceTable: differenceTable(s), ThresholdTable: thresholdTable(s),
		FirstFailedRuns: s.FailedRuns[:min(len(s.FailedRuns), mostFailedRuns)], NotPassed: s.Tally.Runs - s.Tally.Passed,
	}
	for _, p := range s.Points {
		if p.Tally.Passed < p.Tally.Runs {
			v.NotPassedPoints++
		}
	}
	var out bytes.Buffer
	err := newPage(sweepHTML+healthyHTML, template.FuncMap{
		"count": phrase.Count, "notPassed": results.Tally.NotPassed, "values": someValues,
		"place": func(p results.Place) string { return describePlace(s, p, variedAxes(s, -1)) },
	}).Execute(&out, v)
	return out.Bytes(), err
}

func someValues(values []string) string {
	if len(values) <= mostValues {
		return strings.Join(values, ", ")
	}
	return fmt.Sprintf("%s, … %s (%d values)", strings.Join(values[:mostValues/2], ", "), values[len(values)-1], len(values))
}
