package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/measure"
)

// A figure travels without its page, so its legend and caption must say all that qualifies it.

func meanOrShare(metric string) string {
	if measure.IsSweepRate(metric) {
		return "Share"
	}
	return "Mean"
}

// whyLeftOut completes "runs that ...".
func whyLeftOut(samples []sample) string {
	var reasons []string
	if slices.ContainsFunc(samples, func(s sample) bool { return s.notPassed }) {
		reasons = append(reasons, "did not pass")
	}
	if slices.ContainsFunc(samples, func(s sample) bool { return s.short }) {
		reasons = append(reasons, "lack this metric")
	}
	return strings.Join(reasons, " or ")
}

// seedCount is such as "17 to 20 seeds", or empty if no sample has any.
func seedCount(samples []sample) string {
	var seeds []int
	for _, s := range samples {
		if s.Runs > 0 {
			seeds = append(seeds, s.Runs)
		}
	}
	if len(seeds) == 0 {
		return ""
	}
	fewest, most := slices.Min(seeds), slices.Max(seeds)
	over := phrase.Count(most, "seed")
	if fewest < most {
		over = fmt.Sprint(fewest, " to ", over)
	}
	return over
}

func seedsNote(statistic string, samples []sample) []string {
	over := seedCount(samples)
	switch {
	case over == "":
		return nil
	case !slices.ContainsFunc(samples, func(s sample) bool { return s.Runs > 0 && !s.OneRun && s.Infinite == 0 }):
		return []string{fmt.Sprintf("%s over %s.", statistic, over)}
	case !slices.ContainsFunc(samples, sample.HasInterval):
		return []string{fmt.Sprintf("%s over %s: too few for an interval.", statistic, over)}
	}
	note := fmt.Sprintf("%s over %s, with 95%% confidence intervals.", statistic, over)
	if slices.ContainsFunc(samples, func(s sample) bool { return s.Runs == 1 && !s.HasInterval() }) {
		note += " A point of one seed has none."
	}
	return []string{note}
}

func oneRunNote(sh sheet, samples []sample) []string {
	var places []string
	for _, at := range samples {
		if at.OneRun {
			places = append(places, sh.namePlace(at.place, sh.axesBut(-1)))
		}
	}
	if len(places) > 0 && len(places) == len(samples) {
		return []string{"At each point all seeds gave one and the same run, so there are no intervals."}
	}
	return listNote("No interval, as all seeds gave one and the same run: ", places)
}

func assumedNote(s *results.Sweep) []string {
	var sentences []string
	for _, what := range s.Assumed.Named() {
		sentences = append(sentences, listNote(what.Heading+": ", s.Assumed[what.Name])...)
	}
	if sentences == nil {
		return nil
	}
	return []string{strings.Join(sentences, " ")}
}

func missingNote(s *results.Sweep) []string {
	if s.Missing == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The sweep is incomplete: it lacks %s.", phrase.Count(s.Missing, "run"))}
}

// listNote names the first few items, and counts the rest.
func listNote(lead string, items []string) []string {
	const most = 3
	if len(items) == 0 {
		return nil
	}
	if len(items) > most {
		items = append(slices.Clone(items[:most]), fmt.Sprintf("and %d more", len(items)-most))
	}
	return []string{lead + strings.TrimSuffix(strings.Join(items, "; "), ".") + "."}
}

func labelled(label, text string) string {
	if label == "" {
		return text
	}
	return label + ": " + text
}
