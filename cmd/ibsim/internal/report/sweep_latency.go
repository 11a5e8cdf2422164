package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/chart"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
)

// latencyPlots have a curve for each point. If those are many, each value of the X axis has a panel.
func (d *designer) latencyPlots(names fileNames) (all []plot) {
	if !slices.ContainsFunc(d.sweep.Points, func(p results.Point) bool { return len(p.Latencies) > 0 }) {
		return nil
	}
	for _, view := range []struct {
		name, lead string
		draw       func(...chart.Distribution) *chart.Chart
	}{
		{"latency-cdf", "The share of messages that took no longer than each time.", chart.LatencyCDF},
		{"latency-tail", "The tail of latency, as a complementary CDF: p99 marks the time that 1% of messages exceeded.", chart.LatencyTail},
	} {
		whole := d.newSheet(d.styleOf(latencyFigure, bothLatencyFigures, view.name))
		for _, sh := range whole.divide(whole.axesBut(-1)) {
			distributions, notes := latenciesOn(sh)
			c := view.draw(distributions...)
			c.Notes = slices.Concat([]string{view.lead}, notes, c.Notes)
			sh.style.applyTo(c, timeUnitOfAxes, "")
			all = append(all, plot{c, names.claim(view.name)})
		}
	}
	return all
}

func latenciesOn(sh sheet) (distributions []chart.Distribution, notes []string) {
	s := sh.sweep
	var partial, empty []string
	for _, p := range s.Points {
		if !sh.shows(p.Place) {
			continue
		}
		distributions = append(distributions, chart.Distribution{Name: sh.curveOf(p.Place), Panel: sh.panelOf(p.Place), Bins: p.Latencies})
		place := sh.namePlace(p.Place, sh.axesBut(-1))
		if notPassed := p.Tally.Runs - p.Pooled; notPassed > 0 {
			partial = append(partial, labelled(place, fmt.Sprintf("%d of %d", notPassed, p.Tally.Runs)))
		}
		if len(p.Latencies) == 0 {
			empty = append(empty, place)
		}
	}
	slices.SortStableFunc(distributions, func(a, b chart.Distribution) int {
		return cmp.Or(slices.Index(sh.panels, a.Panel)-slices.Index(sh.panels, b.Panel), slices.Index(sh.curves, a.Name)-slices.Index(sh.curves, b.Name))
	})
	pooled := "Delivered messages only, pooled over the runs that passed."
	if slices.ContainsFunc(distributions, func(d chart.Distribution) bool { return d.NeverArrived() > 0 }) {
		pooled = "Pooled over the runs that passed, and those in which a message never arrived."
	}
	return distributions, slices.Concat(
		[]string{pooled},
		listNote("Runs left out, as they did not pass: ", partial), listNote("No messages to show: ", empty), assumedNote(s), missingNote(s), sh.notes,
	)
}
