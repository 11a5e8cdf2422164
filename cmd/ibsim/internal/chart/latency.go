package chart

import (
	"slices"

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

// LatencyCDF shows the share of messages that took no longer than each time.
func LatencyCDF(distributions ...Distribution) *Chart {
	c := latencyChart(distributions, func(within, total float64) float64 { return within / total })
	c.Title, c.Y = "Latency distribution", Axis{Label: "Cumulative share of messages", Scale: Linear}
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
	c := &Chart{X: Axis{Label: "Latency (µs)", Scale: Linear}}
	var times []float64
	for _, d := range distributions {
		within, total := 0.0, d.messages()
		s := Series{Name: d.Name, Panel: d.Panel, Kind: Steps}
		for _, bin := range d.Bins {
			if bin.Messages == 0 {
				continue
			}
			took := bin.Longest.Microseconds()
			if within == 0 {
				s.Points = append(s.Points, Point{X: took, Y: share(0, total)})
			}
			within += float64(bin.Messages)
			s.Points, times = append(s.Points, Point{X: took, Y: share(within, total)}), append(times, took)
		}
		c.Series = append(c.Series, s)
	}
	if spansDecades(distinct(times)) {
		c.X.Scale = Log
	}
	return c
}
