package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/store"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/internal/worker"
	"github.com/ibsim/ibsim/scenarios/script"
)

// runner has all that the runs of an experiment need. It reads no file of the user's, so none can change under a sweep,
// but for the Executables, which it watches.
type runner struct {
	Manifest *pb.Manifest
	Program  *workers.Program          // nil for a built-in scenario
	Options  script.Options            // without the fabric and the varied parameters
	Fabrics  map[string]*worker.Fabric // by name
	Expect   []job.Expectation
	// Executables are the files of the real programs that the settings name.
	Executables []*executable
	// RefusalFails says that the input is known to be good, so that a run which the scenario refuses has failed.
	RefusalFails bool
}

// runID is a run to play. Its values are in the order of the experiment's keys.
type runID struct {
	Values []string
	Seed   uint64
}

func (r *runner) job(id runID) workers.Job {
	o := r.Options
	o.Seed = id.Seed
	for _, s := range r.Manifest.Settings(id.Values) {
		if s.Key == study.Topo {
			o.TopologyName = s.Value
		} else {
			o.Set = append(slices.Clip(o.Set), script.Setting{Key: s.Key, Value: s.Value})
		}
	}
	return workers.Job{Options: o, Fabric: r.Fabrics[o.TopologyName]}
}

func record(id runID, result *script.Result) *pb.Run {
	const mostWarnings = 10
	run := &pb.Run{
		Values: id.Values, Seed: id.Seed, Outcome: string(result.Outcome), Digest: result.Digest,
		Hardware: result.Hardware, Routing: result.Routing, Forwarding: result.Forwarding, Congestion: result.Congestion,
		Metrics: result.Metrics, Ceilings: result.Ceilings,
	}
	if reasons := results.Reasons(result); len(reasons) > 0 {
		run.Reason = shorten(reasons[0])
	}
	for _, bin := range result.Latencies {
		run.LatencyLongestPs = append(run.LatencyLongestPs, int64(bin.Longest))
		run.LatencyMessages = append(run.LatencyMessages, int64(bin.Messages))
	}
	for _, warning := range result.Warnings[:min(len(result.Warnings), mostWarnings)] {
		run.Warnings = append(run.Warnings, shorten(warning))
	}
	return run
}

// shorten keeps the first line; a replay shows the rest.
func shorten(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return strings.ToValidUTF8(line[:min(len(line), 500)], "\ufffd")
}

// playAll plays the runs on so many workers, and hands each result to keep, one at a time.
//
// A run whose worker is killed twice, as for want of memory, has no result. The others go on, and the error tells of it.
func (r *runner) playAll(ctx context.Context, ids []runID, jobs int, keep func(*pb.Run) error) error {
	var mutex sync.Mutex
	var killed error
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(jobs)
	pool := &workers.Pool{Name: r.Manifest.Experiment.Scenario, Program: r.Program}
	defer pool.Close()
	// A core does more with a run of its own than with a part of another's.
	threads := cmp.Or(r.Options.Threads, max(jobs/max(len(ids), 1), 1))
	for _, id := range ids {
		if running.Err() != nil {
			break
		}
		group.Go(func() error {
			run, err := r.playOne(running, pool, id, threads)
			mutex.Lock()
			defer mutex.Unlock()
			switch {
			case errors.Is(err, workers.ErrKilled):
				killed = fmt.Errorf("%w; did memory run out? The run was: %s", err, r.Manifest.Replay(id.Values, id.Seed))
				return nil
			case err != nil:
				return err
			}
			if err := r.checkExecutables(); err != nil {
				return err
			}
			run.Build = thisBuild().Mark()
			return keep(run)
		})
	}
	err := group.Wait()
	return cmp.Or(ctx.Err(), err, killed)
}

func (r *runner) playOne(ctx context.Context, pool *workers.Pool, id runID, threads int) (*pb.Run, error) {
	next := r.job(id)
	next.Options.Threads = threads
	result, _, err := pool.Do(ctx, next)
	isHealthy := r.Manifest.IsHealthy(id.Values) // what is expected, is expected of the runs with faults
	if err == nil && !isHealthy {
		err = job.ApplyExpectations(r.Expect, result)
		if err != nil {
			err = workers.Refusal{Cause: err}
		}
	}
	_, refused := errors.AsType[workers.Refusal](err)
	_, hung := errors.AsType[workers.Hang](err)
	first := runID{id.Values, r.Manifest.Request.FirstSeed}
	switch {
	case err == nil || hung:
		return record(id, result), nil
	case workers.Crashed(err):
		return &pb.Run{Values: id.Values, Seed: id.Seed, Outcome: string(script.Crashed), Reason: shorten(err.Error())}, nil
	case !refused:
		return nil, err
	case r.RefusalFails || isHealthy:
		return refusedRun(id, err), nil
	case id.Seed == first.Seed:
		return nil, fmt.Errorf("%w\nThe run was: %s", err, r.Manifest.Replay(id.Values, id.Seed))
	}
	// If the first seed takes the same input, it is not the input that is bad.
	if _, err := r.playOne(ctx, pool, first, threads); err != nil {
		return nil, err
	}
	return refusedRun(id, err), nil
}

func refusedRun(id runID, refusal error) *pb.Run {
	return &pb.Run{Values: id.Values, Seed: id.Seed, Outcome: string(script.Failed), Reason: shorten(refusal.Error())}
}

// reproduces plays a stored run of each point again, and says how it differs.
func (r *runner) reproduces(ctx context.Context, stored *store.Index, workers int) error {
	var ids []runID
	before := map[string]*pb.Run{}
	for _, values := range stored.Points() {
		var last *pb.Run
		if err := stored.Each(values, func(run *pb.Run) error { last = run; return nil }); err != nil {
			return err
		}
		id := runID{values, last.Seed}
		if job := r.job(id); job.Fabric == nil && slices.Contains(r.Manifest.Experiment.Keys, study.Topo) {
			return fmt.Errorf("it can be checked against this one only if the command names %s too", job.Options.TopologyName)
		}
		ids = append(ids, id)
		before[r.Manifest.Replay(values, last.Seed)] = last
	}
	return r.playAll(ctx, ids, workers, func(run *pb.Run) error {
		replay := r.Manifest.Replay(run.Values, run.Seed)
		old := before[replay]
		maps.DeleteFunc(run.Metrics, func(name string, _ float64) bool { _, known := old.Metrics[name]; return !known })
		if run.Digest != old.Digest || run.Outcome != old.Outcome || !maps.Equal(run.Metrics, old.Metrics) {
			return fmt.Errorf("this one gets another result for %s", replay)
		}
		return nil
	})
}
