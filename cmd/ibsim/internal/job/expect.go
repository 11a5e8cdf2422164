package job

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/scenarios/script"
)

// digestKey stands in place of a metric's name.
const digestKey = "digest"

// Expectation is a metric from Min to Max, which may be infinite; or a Digest.
type Expectation struct {
	Key      string
	Min, Max float64
	Digest   string
	Origin   string // such as "run.yaml:7"
}

// Wanted words what is expected, the same however it was written.
func (e Expectation) Wanted() string {
	switch {
	case e.Key == digestKey:
		return e.Digest
	case e.Min == e.Max:
		return number(e.Min)
	case math.IsInf(e.Min, -1):
		return "at most " + number(e.Max)
	case math.IsInf(e.Max, 1):
		return "at least " + number(e.Min)
	}
	return "from " + number(e.Min) + " to " + number(e.Max)
}

// number keeps every digit, so that it can be pasted as an exact value.
func number(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

// ApplyExpectations adds a check for each expectation, and fails a run that misses one. An error means bad input.
func ApplyExpectations(all []Expectation, r *script.Result) error {
	if r.Outcome == script.Hung { // it has nothing to judge
		return nil
	}
	var checks []script.Check
	for _, e := range all {
		// A run that did not pass may have stopped before it set a metric of its own.
		if _, known := r.Metrics[e.Key]; !known && e.Key != digestKey && r.Passed {
			return fmt.Errorf("%s: the run has no metric %q; the nearest are %s", e.Origin, e.Key, nearest(e.Key, r))
		}
		got, holds := e.judge(r)
		checks = append(checks, script.Check{Name: "expect " + e.Key, Passed: holds, Detail: "got " + got + ", expected " + e.Wanted()})
	}
	r.Checks = slices.Insert(r.Checks, len(r.Checks)-1, checks...) // the last says whether the run got to its end
	if r.Passed && slices.ContainsFunc(checks, func(c script.Check) bool { return !c.Passed }) {
		r.Passed, r.Outcome = false, script.Failed
	}
	return nil
}

func nearest(name string, r *script.Result) string {
	return phrase.Nearest(name, append(slices.Collect(maps.Keys(r.Metrics)), digestKey))
}

func (e Expectation) judge(r *script.Result) (got string, holds bool) {
	value, known := r.Metrics[e.Key]
	switch {
	case e.Key == digestKey:
		return r.DigestText(), r.Digest == e.Digest
	case !known:
		return "no such metric (the nearest are " + nearest(e.Key, r) + ")", false
	case math.IsInf(value, 1): // it is above any min, and no max or value can hold it
		return "infinite, as what it times never arrived or ended", math.IsInf(e.Max, 1)
	case neverCame(e.Key, r.Metrics):
		return "0, as what it times never happened", e.Min == 0 && e.Max == 0
	}
	return number(value), e.Min <= value && value <= e.Max
}

// neverCame tells the times that are 0 for want of anything to time.
func neverCame(name string, metrics map[string]float64) bool {
	switch name {
	case "traffic_time_us", "goodput_time_us", "first_claim_us", "deadlock_after_us":
		return metrics[name] == 0
	}
	return study.IsUnmeasured(name, metrics)
}
