package hunt

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/draw"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/sim/vtime"
)

// tellWorkload gives a line to each step of a shrunk workload, and to each other part that has a draw which is not plain.
func tellWorkload(pins draw.Pins, record draw.Record) (lines []string) {
	const mostLines = 30
	if !pins.Plain {
		return nil
	}
	isStep := record.StepParts()
	var parts []string
	clauses := map[string][]string{}
	for _, drawn := range record.Draws {
		part, name := drawn.Part()
		isTelling := drawn.Rank > 0 || isStep[part] && !slices.Contains([]string{"", "0", "0s", "false"}, drawn.Text)
		if (isTelling || isStep[part]) && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
		if isTelling {
			clauses[part] = append(clauses[part], strings.TrimSpace(name+" "+drawn.Text))
		}
	}
	for _, part := range parts[:min(len(parts), mostLines)] {
		lines = append(lines, strings.TrimSuffix(part+": "+strings.Join(clauses[part], ", "), ": "))
	}
	for _, list := range slices.Sorted(maps.Keys(record.Steps)) {
		steps := record.Steps[list]
		areTold := slices.ContainsFunc(steps, func(n int) bool { return slices.Contains(parts, draw.StepName(list, n)) })
		if len(isStep) == 0 || len(steps) > 0 && !areTold {
			lines = append(lines, fmt.Sprintf("%s: %s left", list, phrase.Count(len(steps), "step")))
		}
	}
	if len(parts) > mostLines {
		lines = append(lines, fmt.Sprintf("and %d more", len(parts)-mostLines))
	}
	return lines
}

// chartFilters narrows a trace to the ends that a failure is about, and to the time of their last events.
func chartFilters(report *observe.ProbeReport) (filters []string) {
	focus := report.Focus
	if len(focus.Nodes) == 0 {
		if report.FirstPost > 0 {
			return []string{"kind=traffic"}
		}
		return nil
	}
	nodes := strings.Join(slices.Compact(focus.Nodes), ",")
	filters = []string{"kind=traffic", "from=" + nodes, "to=" + nodes}
	if len(focus.Nodes) == 1 {
		filters = []string{"kind=traffic", "node=" + nodes}
	}
	if focus.IsCM {
		filters[0] = "kind=gmp"
	} else if len(focus.QPNs) == len(focus.Nodes) {
		var numbers []string
		for _, qpn := range slices.Compact(focus.QPNs) {
			numbers = append(numbers, fmt.Sprint(uint32(qpn)))
		}
		filters = append(filters, "qp="+strings.Join(numbers, ","))
	}
	filters = append(filters, "since="+vtime.Duration(focus.Since).String())
	if focus.Until < report.End {
		filters = append(filters, "until="+vtime.Duration(focus.Until).String())
	}
	return filters
}
