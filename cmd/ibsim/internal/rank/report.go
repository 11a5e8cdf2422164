package rank

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/report"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/store"
	"github.com/ibsim/ibsim/internal/base/wholefile"
	"github.com/ibsim/ibsim/internal/exposure"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Report ranks what a folder holds, and writes its tables and its page.
func Report(f *store.Folder) (r *results.Ranking, err error) {
	err = store.Exclusively(f.Dir, func() error {
		r, err = read(f)
		if err != nil {
			return err
		}
		page, err := report.RenderRanking(r)
		if err != nil {
			return err
		}
		for name, text := range map[string][]byte{"report.html": page, jsonFile: r.JSON(), csvFile: r.CSV()} {
			if err := wholefile.Replace(filepath.Join(f.Dir, name), 0o666).Fill(text); err != nil {
				return err
			}
		}
		return nil
	})
	return r, err
}

func read(f *store.Folder) (*results.Ranking, error) {
	s, err := readSurvey(f.Dir)
	if err != nil {
		return nil, err
	}
	runs, err := results.WriteCSVs(f)
	if err != nil {
		return nil, err
	}
	request, q := f.Manifest.Request, s.Question
	isAsked := func(seed uint64) bool { return seed >= request.FirstSeed && seed-request.FirstSeed < request.Seeds }
	baseline, err := f.Sample([]string{world.Nowhere}, isAsked)
	if err != nil {
		return nil, err
	}
	r := &results.Ranking{
		Sweep: runs, Each: string(q.Each), Harm: q.String(), IsRandom: q.BER+q.Drop != "", Metric: q.Metric, Baseline: baseline.Estimate(q.Metric),
		Seeds: int(request.Seeds), Hosts: s.Hosts, Fabric: s.Fabric,
	}
	for _, c := range s.Candidates {
		e := results.Entry{What: c.What, Ports: c.Ports, Load: c.Load, Skip: c.Skip, MovesRoutes: c.Role == exposure.Moves, Value: study.Unknown()}
		if q.isLoss() {
			e.CutOff, e.StrandsJob = c.CutOff, c.StrandsJob
		}
		switch c.Skip {
		case results.Played:
			if err := measure(f, &e, c.Target, q.Metric, baseline, isAsked); err != nil {
				return nil, err
			}
		case results.CutsTheJob, results.JobsOwn:
			e.Slowdown = study.Estimate{Value: math.Inf(1), Low: math.Inf(1), High: math.Inf(1), Runs: r.Seeds, Infinite: r.Seeds}
		default:
			r.Skipped = append(r.Skipped, e)
			continue
		}
		switch {
		case e.Slowdown.Runs == 0:
			r.Unmeasured = append(r.Unmeasured, e)
		case q.isLoss() && c.Role == exposure.Own && e.Fails():
			r.Own = append(r.Own, e)
		default:
			r.Entries = append(r.Entries, e)
		}
	}
	slices.SortStableFunc(r.Entries, worstFirst)
	slices.SortStableFunc(r.Own, worstFirst)
	return r, nil
}

// measure fills in what the runs of a target tell.
func measure(f *store.Folder, e *results.Entry, target, metric string, baseline *study.Sample, isAsked func(seed uint64) bool) error {
	values := []string{target}
	runs, err := f.Sample(values, isAsked)
	if err != nil {
		return err
	}
	e.Slowdown, e.Value = runs.Slowdown(baseline, metric), runs.Estimate(metric)
	e.Replay = f.Manifest.Replay(values, f.Manifest.Request.FirstSeed)
	return f.Each(values, func(run *pb.Run) error {
		if !isAsked(run.Seed) || e.Reason != "" || !e.Fails() {
			return nil
		}
		if script.Outcome(run.Outcome) != script.Passed || run.Metrics["messages_failed"] > 0 {
			e.Reason, e.Replay = cmp.Or(run.Reason, "sends failed"), f.Manifest.Replay(values, run.Seed)
		}
		return nil
	})
}

// worstFirst orders failures by how often they come and how many hosts they cut off, and equal slowdowns by the load.
func worstFirst(a, b results.Entry) int {
	return cmp.Or(
		cmp.Compare(b.Slowdown.Value, a.Slowdown.Value), cmp.Compare(b.Slowdown.Infinite, a.Slowdown.Infinite),
		cmp.Compare(b.CutOff, a.CutOff), cmp.Compare(b.Load, a.Load),
	)
}
