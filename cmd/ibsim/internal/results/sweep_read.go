// Package results tells users how far their runs have come and what they found: the summary of a sweep's folder,
// its tables for files and for the terminal, and JUnit reports.
package results

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/store"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

const (
	maxFailedRuns    = 100
	maxDistributions = 200 // the most points whose latency distributions are kept for plots
)

// reader goes through a folder one point at a time, so that its memory does not grow with the runs.
type reader struct {
	folder   *store.Folder
	sweep    *Sweep
	stored   []int    // for each axis, its place among a run's values
	metrics  []string // all that any run has
	compared int      // the axis whose differences the report shows
	warnings warnings
	tables
}

// WriteCSVs makes the CSV files of a folder, and returns what a report needs.
func WriteCSVs(f *store.Folder) (*Sweep, error) {
	r := &reader{folder: f, sweep: describe(f.Manifest), metrics: f.Metrics()}
	places := r.findPlaces()
	r.sweep.severalJobs = len(r.ofEachJob(iterationTime)) > 0
	r.sweep.Metrics = r.candidates()
	r.chooseCompared()
	r.open()
	defer r.discard()
	for _, place := range places {
		if err := r.readPoint(place, len(places) <= maxDistributions); err != nil {
			return nil, err
		}
	}
	r.dropIdleRates()
	r.placeThresholds()
	r.writeThresholds()
	ofHealthy, err := r.healthyWarnings()
	if err != nil {
		return nil, err
	}
	r.sweep.Warnings = slices.Concat(olderModel(f.Manifest), f.Manifest.Request.Warnings, ofHealthy, r.warnings.lines(r.sweep.Tally.Runs))
	if err := r.countMissing(); err != nil {
		return nil, err
	}
	return r.sweep, r.commit()
}

// findPlaces fills in the axes, with the values that any run has.
func (r *reader) findPlaces() []Place {
	m, points := r.folder.Manifest, faultyPoints(r.folder)
	places := make([]Place, len(points))
	for i, asked := range m.Request.Axes {
		at, rank := slices.Index(m.Experiment.Keys, asked.Key), map[string]int{}
		for _, values := range points {
			rank[values[at]] = 0
		}
		a := Axis{Key: asked.Key, Values: slices.SortedFunc(maps.Keys(rank), study.Compare)}
		for n, value := range a.Values {
			rank[value] = n
		}
		for p, values := range points {
			places[p] = append(places[p], rank[values[at]])
		}
		a.Numbers, a.Unit = study.Numbers(a.Values)
		if a.Key == m.Request.X {
			r.sweep.X = i
		}
		r.sweep.Axes = append(r.sweep.Axes, a)
		r.stored = append(r.stored, at)
	}
	r.compared = slices.IndexFunc(r.sweep.Axes, func(a Axis) bool { return a.Key != m.Request.X && len(a.Values) > 1 })
	if r.compared < 0 {
		r.compared = r.sweep.X
	}
	slices.SortFunc(places, slices.Compare)
	return places
}

// values returns those of a place, as a run has them.
func (r *reader) values(place Place) []string {
	values := make([]string, len(place))
	for axis, n := range place {
		values[r.stored[axis]] = r.sweep.Axes[axis].Values[n]
	}
	return values
}

func (r *reader) readPoint(place Place, keepLatencies bool) error {
	var (
		s         study.Sample
		latencies = latencyPool{}
		p         = Point{Place: place, Assumed: Assumed{}, Estimates: map[string]study.Estimate{}}
		conflicts = r.folder.Conflicts
	)
	err := r.folder.Each(r.values(place), func(run *pb.Run) error {
		outcome, replay := script.Outcome(run.Outcome), r.folder.Manifest.Replay(run.Values, run.Seed)
		s.Add(run.Seed, outcome, run.Digest, run.Metrics)
		s.AddCeilings(run.Ceilings)
		p.Tally.add(outcome, run.Metrics)
		r.sweep.Tally.add(outcome, run.Metrics)
		r.warnings.add(run.Warnings)
		p.Assumed.add(run)
		r.sweep.Assumed.add(run)
		if outcome == script.Passed || slices.Contains(run.LatencyLongestPs, int64(script.NeverArrived)) {
			latencies.add(run)
			p.Pooled++
		}
		if outcome != script.Passed && len(r.sweep.FailedRuns) < maxFailedRuns {
			r.sweep.FailedRuns = append(r.sweep.FailedRuns, FailedRun{Place: place, Seed: run.Seed, Outcome: outcome, Reason: run.Reason, Replay: replay})
		}
		r.writeRun(place, run, replay)
		return nil
	})
	if err != nil {
		return err
	}
	r.warnings.conflicts += r.folder.Conflicts - conflicts
	for _, metric := range r.sweep.Metrics {
		p.Estimates[metric] = s.Estimate(metric)
		if s.IsSkewed(metric) {
			r.warnings.skewed = append(r.warnings.skewed, strings.Join(append([]string{metric}, r.sweep.settings(place)...), " "))
		}
	}
	bins := latencies.bins()
	if keepLatencies {
		p.Latencies = bins
	}
	if err := r.compareWithHealthy(&p, &s); err != nil {
		return err
	}
	r.sweep.Points = append(r.sweep.Points, p)
	r.writePoint(p, &s, bins)
	return r.compare(place, &s)
}

// compare pairs a point with those that have the first value of one of its axes.
func (r *reader) compare(place Place, s *study.Sample) error {
	for axis, n := range place {
		if n == 0 {
			continue
		}
		d := Difference{Place: place, Baseline: slices.Clone(place), Estimates: map[string]study.Estimate{}}
		d.Baseline[axis] = 0
		baseline, err := r.folder.Sample(r.values(d.Baseline), func(uint64) bool { return true })
		if err != nil {
			return err
		}
		for _, metric := range r.metrics {
			e := s.Less(1, baseline, metric)
			if axis == r.compared && baseline.Runs() > 0 && slices.Contains(r.sweep.Metrics, metric) {
				d.Estimates[metric] = e
			}
			if e.Runs > 0 {
				r.writeDifference(place, axis, metric, e)
			}
		}
		if len(d.Estimates) > 0 {
			r.sweep.Differences = append(r.sweep.Differences, d)
		}
	}
	return nil
}

func (r *reader) countMissing() error {
	request := r.folder.Manifest.Request
	points, err := r.folder.Manifest.Points()
	for _, values := range points {
		for n := range request.Seeds {
			if !r.folder.Has(values, request.FirstSeed+n) {
				r.sweep.Missing++
			}
		}
	}
	return err
}

func (r *reader) placeThresholds() {
	for _, t := range r.folder.Manifest.Thresholds {
		var place Place
		for _, a := range r.sweep.Axes {
			place = append(place, slices.Index(a.Values, t.Curve[a.Key]))
		}
		if !slices.Contains(place, -1) { // else somebody has taken its runs away
			r.sweep.Thresholds = append(r.sweep.Thresholds, Threshold{
				Question: t.Question, Metric: t.Metric, Bound: t.Bound, Axis: r.sweep.X, Place: place, Note: t.Note,
				At: study.Estimate{Value: t.Value, Low: t.Low, High: t.High, Runs: int(t.Seeds)},
			})
		}
	}
}

// latencyPool is the latencies of many runs, by the range that they lie in.
type latencyPool map[vtime.Duration]script.LatencyBin

func (p latencyPool) add(run *pb.Run) {
	for i := range min(len(run.LatencyLongestPs), len(run.LatencyMessages)) {
		longest := vtime.Duration(run.LatencyLongestPs[i])
		key := longest
		if longest != script.NeverArrived {
			key = measure.Range(longest)
		}
		bin := p[key]
		p[key] = script.LatencyBin{Longest: max(bin.Longest, longest), Messages: bin.Messages + int(run.LatencyMessages[i])}
	}
}

func (p latencyPool) bins() []script.LatencyBin {
	return slices.SortedFunc(maps.Values(p), func(a, b script.LatencyBin) int { return cmp.Compare(a.Longest, b.Longest) })
}

// permille returns a latency in microseconds, by nearest rank.
func permille(bins []script.LatencyBin, thousandths int) float64 {
	total := 0
	for _, bin := range bins {
		total += bin.Messages
	}
	rank := (total*thousandths + 999) / 1000
	for _, bin := range bins {
		rank -= bin.Messages
		if rank <= 0 {
			return microseconds(bin)
		}
	}
	return math.NaN()
}

func microseconds(bin script.LatencyBin) float64 {
	if bin.Longest == script.NeverArrived {
		return math.Inf(1)
	}
	return bin.Longest.Microseconds()
}
