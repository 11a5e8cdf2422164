package results

import (
	"fmt"
	"strings"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Sweep is the findings of a sweep's folder.
type Sweep struct {
	Scenario string
	Command  string        // the latest that ran, for a shell
	Origin   []*pb.Setting // the release, the fabric, and the hashes of what went in
	Set      []*pb.Setting // the parameters that were given and not varied, and the faults
	Defaults []*pb.Setting // all other parameters

	Axes []Axis
	X    int // the axis to plot along, or -1 with none. The others tell the curves apart
	// Metrics are those to show, the most telling first.
	Metrics []string
	// Points are sorted by their values. They need not fill the grid, nor have the same number of seeds.
	Points      []Point
	Differences []Difference
	Thresholds  []Threshold
	// Plot and Labels are how the user wants the figures drawn, each as after its flag.
	Plot, Labels []string

	// Comparisons has the points that were also played on the healthy fabric, and shows ComparedMetrics.
	Comparisons     []Comparison
	ComparedMetrics []string
	JobMetric       string // that their slowdowns go by; empty if the job has none

	hasDuration, severalJobs bool

	Tally      Tally
	Assumed    Assumed
	Missing    int         // runs that were asked for, and are not in the folder
	FailedRuns []FailedRun // the first of the runs that did not pass
	Warnings   []string
}

// Legend explains the words that FormatEstimate puts in place of an interval, as far as the points have them.
func (s *Sweep) Legend() (lines []string) {
	var anyInfinite, anyOneRun, anySplit bool
	for _, p := range s.Points {
		for _, metric := range s.Metrics {
			e := p.Estimates[metric]
			anyInfinite, anyOneRun = anyInfinite || e.Infinite > 0, anyOneRun || e.OneRun
			anySplit = anySplit || e.IsSplit()
		}
	}
	if anyInfinite {
		lines = append(lines, "infinite: in so many runs, passed or not, the figure falls on something that never arrived or never ended.")
	}
	if anyOneRun {
		lines = append(lines, "one run: all seeds gave one and the same run, so there is no spread to make an interval from.")
	}
	if anySplit {
		lines = append(lines, "median: the seeds fall into groups, as when some meet a timeout, and the mean is a value that no run had.")
	}
	return lines
}

// settings returns a place as key=value for each axis.
func (s *Sweep) settings(place Place) (words []string) {
	for axis, n := range place {
		words = append(words, s.Axes[axis].Key+"="+s.Axes[axis].Values[n])
	}
	return words
}

// Axis is a parameter, or "topo", with its values in order.
type Axis struct {
	Key    string
	Values []string
	// Numbers has each value as a number of Unit, or is nil if they are words.
	Numbers []float64
	Unit    string // "µs" for durations, "x" for widths; else empty
}

// Place has a value of each axis, as an index into its Values.
type Place []int

// Point is the runs of all seeds at one place.
type Point struct {
	Place   Place
	Tally   Tally
	Assumed Assumed
	// Estimates has each of the sweep's Metrics. Only the rates and infinite values count runs that did not pass.
	Estimates map[string]study.Estimate
	// Latencies are of all messages of the Pooled runs, from the least up. A sweep of many points has none.
	Latencies []script.LatencyBin
	// Pooled counts the runs that passed, and those that had a message which never arrived.
	Pooled int
}

// Difference is a point less its Baseline, seed by seed. They differ on one axis, where the baseline has the first value.
type Difference struct {
	Place, Baseline Place
	Estimates       map[string]study.Estimate
}

// Threshold is where a metric crosses a bound, along one curve.
type Threshold struct {
	Question string // as it was asked, such as "goodput_gbps=50%"
	Metric   string
	Bound    float64 // in the metric's unit
	Axis     int
	Place    Place // of the curve's first point
	// At is in the axis's Unit. Its Value is NaN without a crossing, and its Low or High if the axis ends too soon to tell.
	At   study.Estimate
	Note string // why anything is NaN, or in doubt
}

// FailedRun is a run that did not pass.
type FailedRun struct {
	Place   Place
	Seed    uint64
	Outcome script.Outcome
	Reason  string
	Replay  string // a command, for a shell
}

// Tally counts runs by how they ended, and the sends of them all.
type Tally struct {
	Runs, Passed, Failed, Stuck, Crashed, Hung int
	Sends, FailedSends                         int
}

// add counts one run.
func (t *Tally) add(outcome script.Outcome, metrics map[string]float64) {
	t.Runs++
	t.Sends += int(metrics["messages_posted"])
	t.FailedSends += int(metrics["messages_failed"])
	switch outcome {
	case script.Passed:
		t.Passed++
	case script.Stuck:
		t.Stuck++
	case script.Crashed:
		t.Crashed++
	case script.Hung:
		t.Hung++
	default:
		t.Failed++
	}
}

// outcomes is such as "7 passed, 2 failed, 1 stuck".
func (t Tally) outcomes() string {
	return strings.TrimSuffix(fmt.Sprint(t.Passed, " passed, ", t.NotPassed()), ", ")
}

// SendFailures is such as "12 of 400 sends failed", or empty if none did.
func (t Tally) SendFailures() string {
	if t.FailedSends == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d sends failed", t.FailedSends, t.Sends)
}

// NotPassed is such as "2 failed, 1 stuck", or empty.
func (t Tally) NotPassed() string {
	var parts []string
	for i, n := range []int{t.Failed, t.Stuck, t.Crashed, t.Hung} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", []script.Outcome{script.Failed, script.Stuck, script.Crashed, script.Hung}[i]))
		}
	}
	return strings.Join(parts, ", ")
}

// Reasons returns why a run did not pass, the chief reason first.
func Reasons(r *script.Result) (all []string) {
	checks := r.Checks
	if r.Outcome != script.Passed && r.Outcome != script.Failed && len(checks) > 0 {
		last := len(checks) - 1 // this check says why the run did not get to its end
		all = []string{checks[last].Detail}
		checks = checks[:last]
	}
	for _, c := range checks {
		if !c.Passed {
			all = append(all, strings.TrimSuffix(c.Name+": "+c.Detail, ": "))
		}
	}
	return all
}
