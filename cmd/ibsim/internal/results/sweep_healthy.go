package results

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/store"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/scenarios/script"
)

// FaultSlowdown is among a point's Estimates if the point has a Comparison.
const FaultSlowdown = study.FaultSlowdown

// The times of a job. Those of one among several have its name and a dot before them.
const (
	jobTime       = "job_time_us"
	iterationTime = "iteration_time_us"
)

// paceMetric returns the time that tells how fast a job goes. A set duration fixes its whole time.
func paceMetric(m *pb.Manifest) string {
	if m.HasDuration() {
		return iterationTime
	}
	return jobTime
}

// Comparison is a point against the same job on the healthy fabric, seed by seed.
type Comparison struct {
	Place    Place
	Slowdown study.Estimate // by the sweep's JobMetric
	// These have each of the sweep's ComparedMetrics.
	Healthy, Differences map[string]study.Estimate
}

// JobMetric returns the metric that best tells how fast the job of some runs went, or "" if it has none.
func JobMetric(m *pb.Manifest, isAboveZero func(metric string) bool) string {
	for _, metric := range []string{paceMetric(m), jobTime, "allreduce_time_us", "half_rtt_us"} {
		if isAboveZero(metric) {
			return metric
		}
	}
	switch underLoad := isAboveZero("offered_gbps"); { // goodput is then what is offered, until the fabric saturates
	case underLoad && isAboveZero("fct_mean_us"):
		return "fct_mean_us"
	case underLoad:
		return "latency_p99_us"
	case isAboveZero("goodput_gbps"):
		return "goodput_gbps"
	}
	return ""
}

// FormatSlowdown is FormatEstimate, but says so where the job fails, and shows no margin below 0.1%.
func FormatSlowdown(e study.Estimate) string {
	switch e.Infinite {
	case 0:
		if least := 1e-3 * e.Value; e.Margin() > 0 && e.Margin() < least { // further digits would only hide the first
			e.Low, e.High, e.Cut = e.Value-least, e.Value+least, false
		}
		return FormatEstimate(e)
	case e.Runs:
		return "the job fails"
	}
	return fmt.Sprintf("the job fails in %d of %d seeds", e.Infinite, e.Runs)
}

// FormatChange is FormatEstimate with a plus sign.
func FormatChange(e study.Estimate) string {
	if e.Value > 0 && !math.IsInf(e.Value, 0) {
		return "+" + FormatEstimate(e)
	}
	return FormatEstimate(e)
}

// faultyPoints leaves out the runs on the healthy fabric.
func faultyPoints(f *store.Folder) [][]string {
	return slices.DeleteFunc(f.Points(), f.Manifest.IsHealthy)
}

// chooseCompared picks the metrics that tables compare with the healthy fabric, if the folder has such runs.
func (r *reader) chooseCompared() {
	const most = 4
	s := r.sweep
	if !slices.ContainsFunc(r.folder.Points(), r.folder.Manifest.IsHealthy) {
		return
	}
	s.JobMetric = JobMetric(r.folder.Manifest, r.folder.AnyAboveZero)
	first := []string{s.JobMetric}
	if s.severalJobs {
		first = r.ofEachJob(paceMetric(r.folder.Manifest))
	}
	for _, metric := range append(first, s.Metrics...) {
		if slices.Contains(r.metrics, metric) && !measure.IsSweepRate(metric) && !slices.Contains(s.ComparedMetrics, metric) && len(s.ComparedMetrics) < most {
			s.ComparedMetrics = append(s.ComparedMetrics, metric)
		}
	}
}

func healthyColumns() []string {
	return []string{"metric", "healthy", "faulty", "difference", "difference_low", "difference_high", "ratio", "ratio_low", "ratio_high", "pairs", "healthy_replay"}
}

// compareWithHealthy also gives the point its FaultSlowdown.
func (r *reader) compareWithHealthy(p *Point, s *study.Sample) error {
	m := r.folder.Manifest
	values := m.Healthy(r.values(p.Place))
	healthy, err := r.folder.Sample(values, s.HasSeed)
	if err != nil || healthy.Runs() == 0 {
		return err
	}
	c := Comparison{Place: p.Place, Slowdown: study.Unknown(), Healthy: map[string]study.Estimate{}, Differences: map[string]study.Estimate{}}
	write := func(metric string, healthy, faulty, difference, ratio study.Estimate) {
		numbers := csvNumbers(healthy.Value, faulty.Value, difference.Value, difference.Low, difference.High, ratio.Value, ratio.Low, ratio.High, float64(max(difference.Runs, ratio.Runs)))
		r.healthy.add(slices.Concat(r.row(p.Place, metric), numbers, []string{m.Replay(values, m.Request.FirstSeed)}))
	}
	if r.sweep.JobMetric != "" {
		c.Slowdown = s.Slowdown(healthy, r.sweep.JobMetric)
		p.Estimates[FaultSlowdown] = c.Slowdown
		write(FaultSlowdown, study.Unknown(), study.Unknown(), study.Unknown(), c.Slowdown)
	}
	for _, metric := range r.metrics {
		before, difference := healthy.Estimate(metric), s.Less(1, healthy, metric)
		write(metric, before, s.Estimate(metric), difference, s.Ratio(healthy, metric))
		if slices.Contains(r.sweep.ComparedMetrics, metric) {
			c.Healthy[metric], c.Differences[metric] = before, difference
		}
	}
	r.sweep.Comparisons = append(r.sweep.Comparisons, c)
	return nil
}

// healthyWarnings tells of runs that fail even without faults, as those leave seeds out of the comparison.
func (r *reader) healthyWarnings() (lines []string, err error) {
	m, failed, first := r.folder.Manifest, 0, ""
	points := slices.DeleteFunc(r.folder.Points(), func(values []string) bool { return !m.IsHealthy(values) })
	slices.SortFunc(points, slices.Compare)
	for _, values := range points {
		err := r.folder.Each(values, func(run *pb.Run) error {
			if script.Outcome(run.Outcome) == script.Passed {
				return nil
			}
			if failed == 0 {
				first = run.Reason + ". To see it: " + m.Replay(values, run.Seed)
			}
			failed++
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if failed == 0 {
		return nil, nil
	}
	return []string{fmt.Sprintf("%s on the healthy fabric did not pass, so the comparison lacks those seeds; %s", phrase.Count(failed, "run"), first)}, nil
}

// SlowdownNote says what a slowdown by a metric is. It is empty for no metric.
func (s *Sweep) SlowdownNote(metric string) string {
	switch {
	case metric == "":
		return ""
	case s.severalJobs && metric == jobTime:
		return "The slowdown is that of the job which is slowed most: the time of its iteration with the fault, divided by that without it."
	case s.hasDuration && strings.HasSuffix(metric, jobTime):
		return "The slowdown is the time of an iteration with the fault, divided by that without it."
	case study.IsBetterHigh(metric):
		return "The slowdown is " + metric + " without the fault, divided by that with it."
	}
	return "The slowdown is " + metric + " with the fault, divided by that without it."
}

// comparisonText is the table of Comparisons for a terminal.
func comparisonText(s *Sweep) string {
	const mostRows = 100
	if len(s.Comparisons) == 0 {
		return ""
	}
	var out strings.Builder
	out.WriteString("\nAgainst the healthy fabric, seed by seed:\n\n")
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	var header []string
	for _, a := range s.Axes {
		header = append(header, a.Key)
	}
	header = append(header, "slowdown")
	for _, metric := range s.ComparedMetrics {
		header = append(header, "healthy "+metric, "change")
	}
	_, _ = fmt.Fprintln(w, strings.Join(header, "\t")) // a Builder takes everything
	for _, c := range s.Comparisons[:min(len(s.Comparisons), mostRows)] {
		var row []string
		for axis, n := range c.Place {
			row = append(row, s.Axes[axis].Values[n])
		}
		row = append(row, FormatSlowdown(c.Slowdown))
		for _, metric := range s.ComparedMetrics {
			row = append(row, FormatNumber(c.Healthy[metric].Value), FormatChange(c.Differences[metric]))
		}
		_, _ = fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush()
	fmt.Fprintf(&out, "\n%s\n", strings.TrimSpace(s.SlowdownNote(s.JobMetric)+" healthy.csv has all points and metrics."))
	return out.String()
}
