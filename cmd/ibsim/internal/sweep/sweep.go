package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/report"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/slurm"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/store"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/internal/study"
)

// sweep is a Plan under way.
type sweep struct {
	*Plan
	ctx    context.Context
	runner *runner
	folder *store.Folder
	shard  *store.Shard
	rounds int
}

// binDir is where a sweep's folder keeps its programs.
func binDir(dir string) string { return filepath.Join(dir, "bin") }

// Open opens the plan's job. A Go scenario needs no toolchain if the folder has its program.
func (p *Plan) Open() (*job.Job, error) {
	return job.OpenWith(p.Name, os.Stderr, func(files []string) (*workers.Program, error) {
		return workers.BuildUnlessKept(files, binDir(p.Dir))
	})
}

// Run plays what the folder lacks, and writes its reports. Those come with an error too, if there are runs to
// report; a shard, and a sweep that is only prepared, have none.
func (p *Plan) Run(ctx context.Context, j *job.Job) (*results.Sweep, error) {
	r, x, err := p.setUp(ctx, j)
	err = cmp.Or(ctx.Err(), err)
	if err != nil {
		return nil, err
	}
	points, err := r.Manifest.Points()
	if err != nil {
		return nil, err
	}
	if len(p.Precision) > 0 && p.MaxSeeds > study.MaxRuns/len(points) {
		return nil, fmt.Errorf("%d points with up to %d seeds: %w", len(points), p.MaxSeeds, study.ErrTooLarge)
	}
	s := &sweep{Plan: p, ctx: ctx, runner: r}
	if err := s.checkGoals(); err != nil {
		return nil, err
	}
	if err := s.join(); err != nil {
		return nil, err
	}
	defer s.folder.Close()
	err = s.begin(points)
	if p.Prepare || p.Shard.Of > 0 {
		return nil, errors.Join(err, s.shard.Close())
	}
	if err == nil {
		err = s.search(points, x)
	}
	return s.finish(err)
}

// join opens the folder and the shard. reports are files that will be written there, besides a sweep's own.
func (s *sweep) join(reports ...string) (err error) {
	s.folder, s.shard, err = store.Writer{
		Manifest: s.runner.Manifest, Shard: s.Shard.name(), Reports: slices.Concat(results.CSVFiles(), []string{"report.html"}, reports),
		Reproduces: func(stored *store.Index) error { return s.runner.reproduces(s.ctx, stored, max(s.Jobs, 1)) },
	}.Join(s.Dir)
	return err
}

// begin plays the points that were asked for.
func (s *sweep) begin(points [][]string) (err error) {
	if s.runner.Program != nil {
		err = s.runner.Program.Keep(binDir(s.Dir))
	}
	if err == nil && s.Shard.Of <= 1 {
		err = slurm.CancelLeftovers(s.ctx, slurmDir(s.Dir), note)
	}
	if err == nil {
		err = cmp.Or(s.folder.Refresh(), s.ensure(points, s.Seeds))
	}
	return err
}

func note(text string) { fmt.Fprintln(os.Stderr, text) }

func (s *sweep) finish(cause error) (found *results.Sweep, err error) {
	err = s.folder.Refresh()
	if err == nil && len(s.folder.Points()) > 0 {
		found, err = Report(s.folder, s.runner.Manifest)
	}
	return found, cmp.Or(cause, err, s.shard.Close())
}

// Report writes a folder's tables, plots and page. asked, if not nil, has the request to report on.
func Report(f *store.Folder, asked *pb.Manifest) (found *results.Sweep, err error) {
	err = store.Exclusively(f.Dir, func() (err error) {
		if err := f.CheckBuilds(); err != nil {
			return err
		}
		if asked != nil {
			err := f.Amend(func(m *pb.Manifest) error {
				m.Request, m.Thresholds = asked.Request, asked.Thresholds
				return nil
			})
			if err != nil {
				return err
			}
		}
		found, err = results.WriteCSVs(f)
		if err != nil {
			return err
		}
		return report.WriteSweep(f.Dir, found)
	})
	return found, err
}

// ensure implements sampler.
func (s *sweep) ensure(points [][]string, seeds int) error {
	ids, asked, err := s.missing(points, seeds, 0)
	if err != nil {
		return err
	}
	if s.rounds == 0 || len(ids) > 0 {
		note(fmt.Sprintf("%s at %s: %d stored, %d to play", phrase.Count(asked, "run"), phrase.Count(len(points), "point"), asked-len(ids), len(ids)))
	}
	healthy, asked, err := s.missing(s.healthyPoints(points), seeds, len(points)*seeds)
	if err != nil {
		return err
	}
	if len(healthy) > 0 {
		note(fmt.Sprintf("and %s on the healthy fabric: %d stored, %d to play", phrase.Count(asked, "run"), asked-len(healthy), len(healthy)))
	}
	ids = append(healthy, ids...)
	s.rounds++
	if len(ids) == 0 || s.Prepare {
		return nil
	}
	return cmp.Or(s.play(ids), s.folder.Refresh())
}

// missing returns those of this shard's runs that the folder lacks, and how many the shard has. dealt runs were dealt out before these.
func (s *sweep) missing(points [][]string, seeds, dealt int) (ids []runID, asked int, err error) {
	for n := range seeds { // seed by seed, so that an unfinished sweep has every point
		for i, values := range points {
			if err := s.ctx.Err(); err != nil {
				return nil, 0, err
			}
			if !s.Shard.has(dealt + i*seeds + n) {
				continue
			}
			asked++
			if seed := s.runner.Manifest.Request.FirstSeed + uint64(n); !s.folder.Has(values, seed) {
				ids = append(ids, runID{Values: values, Seed: seed})
			}
		}
	}
	return ids, asked, nil
}

// healthyPoints returns what some points are compared with, each once.
func (s *sweep) healthyPoints(points [][]string) (healthy [][]string) {
	if !s.comparesWithHealthy() {
		return nil
	}
	for _, values := range points {
		healthy = append(healthy, s.runner.Manifest.Healthy(values))
	}
	slices.SortFunc(healthy, slices.Compare)
	return slices.CompactFunc(healthy, slices.Equal)
}

func (s *sweep) play(ids []runID) error {
	bar := results.NewProgressCounter(len(ids))
	defer bar.Close()
	if s.Slurm != nil {
		return s.playOnSlurm(ids, bar)
	}
	done := 0
	return s.runner.playAll(s.ctx, ids, s.Jobs, func(run *pb.Run) error {
		done++
		bar.Show(done, len(ids), "")
		return s.shard.Append(run)
	})
}

// sample implements sampler.
func (s *sweep) sample(point []string, seeds int) (*study.Sample, error) {
	m := s.runner.Manifest
	first := m.Request.FirstSeed
	isAsked := func(seed uint64) bool { return seed >= first && seed-first < uint64(seeds) }
	runs, err := s.folder.Sample(point, isAsked)
	if err != nil || !s.comparesWithHealthy() {
		return runs, err
	}
	healthy, err := s.folder.Sample(m.Healthy(point), isAsked)
	if err != nil {
		return nil, err
	}
	runs.AddSlowdown(healthy, results.JobMetric(m, s.folder.AnyAboveZero))
	return runs, nil
}

func (s *sweep) comparesWithHealthy() bool { return s.Healthy && s.runner.Manifest.HasFaults() }

// checkGoals refuses, before any run, a metric that cannot tell what is asked of it.
func (s *sweep) checkGoals() error {
	m := s.runner.Manifest
	for _, g := range s.Threshold {
		if g.Metric == "job_time_us" && m.HasDuration() && !slices.Contains(m.Experiment.Keys, "duration") {
			return fmt.Errorf("--threshold %s: duration sets the job's time, however slow it is; go by iteration_time_us or %s", g.Text, study.FaultSlowdown)
		}
	}
	isSlowdown := func(g Goal) bool { return g.Metric == study.FaultSlowdown }
	if !s.comparesWithHealthy() && slices.ContainsFunc(slices.Concat(s.Precision, s.Threshold), isSlowdown) {
		return fmt.Errorf("%s needs a timed fault, and the runs on the healthy fabric", study.FaultSlowdown)
	}
	return nil
}

// checkMetrics can be done only after some runs, as a scenario declares no metrics.
func (s *sweep) checkMetrics(names ...string) error {
	known := append(s.folder.Metrics(), measure.SweepRates()...)
	if s.comparesWithHealthy() {
		known = append(known, study.FaultSlowdown)
	}
	for _, g := range slices.Concat(s.Precision, s.Threshold) {
		names = append(names, g.Metric)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("no run has a metric %s; the nearest are %s. The runs are kept", name, phrase.Nearest(name, known))
		}
	}
	return nil
}

func (s *sweep) search(points [][]string, x study.Axis) error {
	if err := s.checkMetrics(); err != nil {
		return err
	}
	m, seeds := s.runner.Manifest, s.Seeds
	if len(s.Precision) > 0 {
		loose, reached, err := reachPrecision(s, points, seeds, s.MaxSeeds, s.Precision)
		if err != nil {
			return err
		}
		seeds = reached
		if len(loose) > 0 {
			m.Request.Warnings = append(m.Request.Warnings, fmt.Sprintf("%d of %d points fall short of the precision with %d seeds, the most allowed", len(loose), len(points), s.MaxSeeds))
		}
	}
	for _, goal := range s.Threshold {
		if err := s.ensure(points, seeds); err != nil { // so that the points stay paired
			return err
		}
		crossings, err := findCrossings(s, points, seeds, searchAxis{Axis: x, Keys: m.Experiment.Keys, Index: slices.Index(m.Experiment.Keys, x.Key)}, goal)
		if err != nil {
			return err
		}
		m.Thresholds = append(m.Thresholds, crossings...)
	}
	return s.checkMetrics(s.Metrics...)
}
