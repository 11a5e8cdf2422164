package report

import (
	_ "embed"
	"slices"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
)

//go:embed sweep_healthy.html
var healthyHTML string

// plottedMetrics are the sweep's Metrics, after the slowdown against the healthy fabric if it has one.
func plottedMetrics(s *results.Sweep) []string {
	if s.JobMetric == "" {
		return s.Metrics
	}
	return slices.Concat([]string{results.FaultSlowdown}, s.Metrics)
}

// HealthyTable compares each point with the healthy fabric.
func (p sweepPage) HealthyTable() table {
	s := p.Sweep
	head := append(axisHeads(s), number("Slowdown"))
	for _, metric := range s.ComparedMetrics {
		head = append(head, number(results.Heading(metric)+", healthy"), number("Change"))
	}
	return tableOf(head, s.Comparisons, func(c results.Comparison) []cell {
		row := append(placeCells(s, c.Place), number(results.FormatSlowdown(c.Slowdown)))
		for _, metric := range s.ComparedMetrics {
			row = append(row, number(results.FormatNumber(c.Healthy[metric].Value)), number(results.FormatChange(c.Differences[metric])))
		}
		return row
	})
}
