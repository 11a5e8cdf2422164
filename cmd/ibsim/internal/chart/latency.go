package chart

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Distribution is the latencies of some messages, from the least up. Name and Panel are as in a Series.
type Distribution struct {
	Name, Panel string
	Bins        []script.LatencyBin
}

func (d Distribution) messages() (total float64) {
	for _, bin := range d.Bins {
		total += float64(bin.Messages)
	}
	return total
}

// NeverArrived counts the messages that are infinitely late.
func (d Distribution) NeverArrived() int {
	if last := len(d.Bins) - 1; last >= 0 && d.Bins[last].Longest == script.NeverArrived {
		return d.Bins[last].Messages
	}
	return 0
}

// LatencyCDF shows the share of messages that took no longer than each time.
func LatencyCDF(distributions ...Distribution) *Chart {
	c := latencyChart(distributions, func(within, total float64) float64 { return within / total })
	c.Title, c.Y = "Latency distribution", Axis{Label: "Cumulative share", Scale: Linear, shares: true}
	return c
}

// LatencyTail shows the same with as much room from p99 to p99.9 as from p90 to p99.
func LatencyTail(distributions ...Distribution) *Chart {
	c := latencyChart(distributions, func(within, total float64) float64 { return (total - within) / total })
	c.Title, c.Y = "Latency tail", Axis{Label: "Percentile of messages", Scale: Log, tail: true}
	if slices.ContainsFunc(distributions, func(d Distribution) bool { return d.messages() > 0 && d.messages() < 1000 }) {
		c.Notes = append(c.Notes, "With fewer than 1000 messages, a curve's p99.9 is only its maximum.")
	}
	return c
}

func latencyChart(distributions []Distribution, share func(within, total float64) float64) *Chart {
	c := &Chart{X: Axis{Label: "Latency (µs)", Scale: LogIfWide}, Notes: neverArrivedNote(distributions)}
	var times []float64
	for _, d := range distributions {
		within, total := 0.0, d.messages()
		s := Series{Name: d.Name, Panel: d.Panel, Kind: Steps}
		for _, bin := range d.Bins {
			if bin.Messages == 0 || bin.Longest == script.NeverArrived {
				continue
			}
			took := bin.Longest.Microseconds()
			if within == 0 {
				s.Points = append(s.Points, Point{X: took, Y: share(0, total)})
			}
			within += float64(bin.Messages)
			s.Points = append(s.Points, Point{X: took, Y: share(within, total)})
			times = append(times, took)
		}
		c.Series = append(c.Series, s)
	}
	for i, d := range distributions {
		if s := &c.Series[i]; d.NeverArrived() > 0 && len(s.Points) > 0 { // the curve stays level for ever
			s.Points = append(s.Points, Point{X: slices.Max(times), Y: math.NaN()})
		}
	}
	return c
}

// neverArrivedNote names the curves that end short, the worst first, as one with no delivery at all is not drawn.
func neverArrivedNote(distributions []Distribution) []string {
	const most = 4
	share := func(d Distribution) float64 { return float64(d.NeverArrived()) / d.messages() }
	short := slices.DeleteFunc(slices.Clone(distributions), func(d Distribution) bool { return d.NeverArrived() == 0 })
	if len(short) == 0 {
		return nil
	}
	slices.SortStableFunc(short, func(a, b Distribution) int { return cmp.Compare(share(b), share(a)) })
	var items []string
	for _, d := range short[:min(len(short), most)] {
		item := results.FormatNumber(100*share(d)) + "%"
		if name := strings.Trim(d.Panel+", "+d.Name, ", "); name != "" {
			item += " at " + name
		}
		items = append(items, item)
	}
	if len(short) > most {
		items = append(items, "some in "+phrase.Count(len(short)-most, "more curve"))
	}
	return []string{"A curve ends short by the messages that never arrived: " + strings.Join(items, "; ") + "."}
}
