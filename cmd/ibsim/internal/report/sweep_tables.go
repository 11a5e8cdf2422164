package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
)

const mostRows = 300

// table is at most mostRows rows, of Total.
type table struct {
	Head  []cell
	Rows  [][]cell
	Total int
}

// cell is text, and under it a caveat.
type cell struct {
	Text, Caveat string
	Number       bool
}

func tableOf[T any](head []cell, items []T, row func(T) []cell) table {
	t := table{Head: head, Total: len(items)}
	for _, item := range items[:min(len(items), mostRows)] {
		t.Rows = append(t.Rows, row(item))
	}
	return t
}

func number(text string) cell { return cell{Text: text, Number: true} }

func axisHeads(s *results.Sweep) (cells []cell) {
	for _, axis := range s.Axes {
		cells = append(cells, cell{Text: axis.Key})
	}
	return cells
}

func placeCells(s *results.Sweep, p results.Place) (cells []cell) {
	for i, axis := range s.Axes {
		cells = append(cells, cell{Text: axis.Values[p[i]]})
	}
	return cells
}

func metricHeads(s *results.Sweep) (cells []cell) {
	for _, metric := range s.Metrics {
		cells = append(cells, number(results.Heading(metric)))
	}
	return cells
}

func (s sample) cell() cell {
	c := number(results.FormatEstimate(s.Estimate))
	if s.partial() {
		c.Caveat = fmt.Sprintf("from %d of %d", s.Runs, s.of)
	}
	if s.IsSplit() {
		c.Caveat = results.Clauses(c.Caveat, "no run near; median "+results.FormatNumber(s.Spread.Median))
	}
	return c
}

func pointTable(s *results.Sweep) table {
	head, varied := axisHeads(s), s.VariedAssumptions()
	for _, what := range varied {
		head = append(head, cell{Text: what.Heading})
	}
	head = slices.Concat(head, []cell{number("Runs")}, metricHeads(s))
	return tableOf(head, s.Points, func(p results.Point) []cell {
		row := placeCells(s, p.Place)
		for _, what := range varied {
			row = append(row, cell{Text: strings.Join(p.Assumed[what.Name], ", ")})
		}
		row = append(row, cell{strconv.Itoa(p.Tally.Runs), results.Clauses(p.Tally.NotPassed(), p.Tally.SendFailures()), true})
		for _, metric := range s.Metrics {
			row = append(row, pointSample(p, metric).cell())
		}
		return row
	})
}

func differenceTable(s *results.Sweep) table {
	head := slices.Concat(axisHeads(s), []cell{number("Seeds")}, metricHeads(s))
	return tableOf(head, pairsOf(s), func(p pair) []cell {
		row := append(placeCells(s, p.Place), number(strconv.Itoa(p.seeds())))
		row[p.axis].Text += " minus " + s.Axes[p.axis].Values[p.Baseline[p.axis]]
		for _, metric := range s.Metrics {
			row = append(row, p.sample(metric).cell())
		}
		return row
	})
}

func thresholdTable(s *results.Sweep) table {
	head := []cell{{Text: "Question"}, {Text: "Curve"}, number("Bound"), {Text: "Along"}, number("Crossed at"), {Text: "Note"}}
	return tableOf(head, s.Thresholds, func(t results.Threshold) []cell {
		at := results.FormatEstimate(t.At)
		if math.IsNaN(t.At.Value) {
			at = "no crossing"
		}
		return []cell{
			{Text: t.Question}, {Text: describePlace(s, t.Place, variedAxes(s, t.Axis))},
			number(strings.TrimSpace(results.FormatNumber(t.Bound) + " " + results.Unit(t.Metric))),
			{Text: results.WithUnit(s.Axes[t.Axis].Key, s.Axes[t.Axis].Unit)}, number(at), {Text: t.Note},
		}
	})
}
