package results

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/measure"
)

// SweepText is the findings for a terminal.
func SweepText(s *Sweep) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s, %s\n", s.Scenario, phrase.Count(s.Tally.Runs, "run"), Clauses(s.Tally.outcomes(), s.Tally.SendFailures()))
	for _, what := range assumptions {
		if values := s.Assumed[what.Name]; len(values) == 1 {
			fmt.Fprintf(&out, "%s: %s\n", what.Name, values[0])
		}
	}
	if s.Missing > 0 {
		fmt.Fprintf(&out, "INCOMPLETE: %s missing\n", phrase.Count(s.Missing, "run"))
	}
	if len(s.Points) > 0 {
		out.WriteString("\n" + pointTable(s) + "\nMeans across the seeds that passed, with 95% confidence intervals.\n")
	}
	for _, line := range s.Legend() {
		out.WriteString(line + "\n")
	}
	out.WriteString(comparisonText(s))
	for _, t := range s.Thresholds {
		out.WriteString("\n" + thresholdLine(s, t))
	}
	for _, t := range s.FailedRuns[:min(len(s.FailedRuns), 3)] {
		fmt.Fprintf(&out, "\n%s: %s\n  %s\n", t.Outcome, t.Reason, t.Replay)
	}
	if len(s.Warnings) > 0 {
		out.WriteString("\nwarning: " + strings.Join(s.Warnings, "\nwarning: ") + "\n")
	}
	return out.String()
}

func pointTable(s *Sweep) string {
	const mostRows = 100
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	line := func(cells []string) { _, _ = fmt.Fprintln(w, strings.Join(cells, "\t")) }
	var header []string
	for _, a := range s.Axes {
		header = append(header, a.Key)
	}
	varied := s.VariedAssumptions()
	for _, what := range varied {
		header = append(header, what.column)
	}
	line(slices.Concat(header, []string{"runs"}, s.Metrics))
	for _, p := range s.Points[:min(len(s.Points), mostRows)] {
		var row []string
		for axis, n := range p.Place {
			row = append(row, s.Axes[axis].Values[n])
		}
		for _, what := range varied {
			row = append(row, strings.Join(p.Assumed[what.Name], ", "))
		}
		row = append(row, runsCell(p.Tally))
		for _, metric := range s.Metrics {
			e := p.Estimates[metric]
			row = append(row, FormatEstimate(e))
			if 0 < e.Runs && e.Runs < p.Tally.Passed && e.Infinite == 0 && !measure.IsSweepRate(metric) {
				row[len(row)-1] += fmt.Sprintf(" (n=%d)", e.Runs)
			}
			if e.IsSplit() {
				row[len(row)-1] += " (median " + FormatNumber(e.Spread.Median) + ")"
			}
		}
		line(row)
	}
	_ = w.Flush() // a Builder takes everything
	if len(s.Points) > mostRows {
		fmt.Fprintf(&out, "and %d more points, which summary.csv has\n", len(s.Points)-mostRows)
	}
	return out.String()
}

func runsCell(t Tally) string {
	remark := t.SendFailures()
	if t.Passed < t.Runs {
		remark = Clauses(t.outcomes(), remark)
	}
	if remark == "" {
		return fmt.Sprint(t.Runs)
	}
	return fmt.Sprintf("%d (%s)", t.Runs, remark)
}

func thresholdLine(s *Sweep, t Threshold) string {
	curve := slices.Delete(s.settings(t.Place), t.Axis, t.Axis+1)
	line := strings.Join(append([]string{t.Question}, curve...), ", ")
	if math.IsNaN(t.At.Value) {
		line += ": no crossing of " + FormatNumber(t.Bound)
	} else {
		a := s.Axes[t.Axis]
		line += fmt.Sprintf(": crosses %s at %s=%s%s, 95%% interval %s to %s",
			FormatNumber(t.Bound), a.Key, FormatNumber(t.At.Value), a.Unit, FormatNumber(t.At.Low), FormatNumber(t.At.High))
	}
	return strings.TrimSuffix(fmt.Sprintf("%s (%d seeds); %s", line, t.At.Runs, t.Note), "; ") + "\n"
}
