package sweep

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/internal/study"
)

// A search chooses further runs of a sweep from the results so far: more seeds, and points near a threshold.
// Its choices follow from those results alone, so an interrupted search resumes on the same path.

// sampler is the sweep that a search steers. A point's values are in the order of the experiment's keys.
type sampler interface {
	// ensure has the first so many seeds of some points played, unless they have been.
	ensure(points [][]string, seeds int) error
	// sample returns the first so many seeds of a point.
	sample(point []string, seeds int) (*study.Sample, error)
}

// Goal is a number for a metric, such as goodput_gbps=50%.
type Goal struct {
	Text, Metric string
	Amount       float64
	Relative     bool // Amount is a multiple of the metric
}

// ParseGoals reads a list such as "goodput_gbps=50%,latency_p99_us=200".
// A percentage is relative, but for the rates, which are percentages themselves.
func ParseGoals(list string) (goals []Goal, err error) {
	for text := range strings.SplitSeq(list, ",") {
		metric, amount, _ := strings.Cut(text, "=")
		digits, percent := strings.CutSuffix(strings.TrimSpace(amount), "%")
		g := Goal{Text: strings.TrimSpace(text), Metric: study.Key(metric)}
		g.Amount, err = strconv.ParseFloat(strings.TrimSpace(digits), 64)
		if err != nil || g.Metric == "" || math.IsNaN(g.Amount) || math.IsInf(g.Amount, 0) {
			return nil, fmt.Errorf("%q is not a metric with a number or a percentage, as in goodput_gbps=50%%", text)
		}
		if percent {
			g.Amount, g.Relative = g.Amount/100, !measure.IsSweepRate(g.Metric)
		}
		goals = append(goals, g)
	}
	return goals, nil
}

// reachPrecision adds half as many seeds again to each point, round by round, until half the width of its intervals
// is within the goals. It returns the points that most seeds do not bring that far, and the seeds of the last round.
func reachPrecision(runs sampler, points [][]string, seeds, most int, goals []Goal) (loose [][]string, reached int, err error) {
	for {
		loose = nil
		for _, p := range points {
			s, err := runs.sample(p, seeds)
			if err != nil {
				return nil, 0, err
			}
			if !isPrecise(s, goals) {
				loose = append(loose, p)
			}
		}
		if len(loose) == 0 || seeds >= most {
			return loose, seeds, nil
		}
		points, seeds = loose, min(most, seeds+(seeds+1)/2)
		if err := runs.ensure(points, seeds); err != nil {
			return nil, 0, err
		}
	}
}

func isPrecise(s *study.Sample, goals []Goal) bool {
	for _, g := range goals {
		e, allowed := s.Estimate(g.Metric), g.Amount
		if g.Relative {
			allowed *= math.Abs(e.Value)
		}
		if e.Infinite > 0 {
			continue // no more seeds can change that
		}
		if !e.HasInterval() || e.Margin() > allowed {
			return false
		}
	}
	return true
}
