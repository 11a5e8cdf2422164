package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/hunt"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/internal/worker"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
)

type huntFlags struct {
	hunt.Hunt
	clusterFlags
	overrides job.Overrides
	name      string
	dir       string
	corpusDir string
	budget    time.Duration // of wall time; 0 for no limit
	task      int           // of a job array, from 0; -1 outside one
}

func huntCommand() *cobra.Command {
	var f huntFlags
	cmd := &cobra.Command{
		Use:   "hunt SCENARIO [flags] [--slurm [-- SBATCH_OPTION...]]",
		Short: "Look for faults under which a scenario fails, and shrink them to a short story",
		Example: "  ibsim hunt my.go\n  ibsim hunt ./mine --exhaustive 2\n  ibsim hunt my.go --for 10m --corpus corpus\n" +
			"  ibsim hunt traffic --topo star:hosts=3 --set transport=rc --faults loss,flap --seeds 5000 --out found\n" +
			"  ibsim hunt my.go --for 1h --out night --slurm --tasks 50 -- --partition=short",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.takeArguments(cmd, args); err != nil {
				return err
			}
			return f.hunt()
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	declareOverrides(cmd, &f.overrides)
	declarePrograms(cmd, &f.overrides)
	countVar(cmd, &f.Seeds, "seeds", 1000, 1, "the `number` of runs, each with its own mix of faults")
	flags.Func("for", "hunt for this wall `time`, such as 10m, or until --seeds runs if that is given and comes first", f.parseBudget)
	flags.StringSliceVar(&f.Kinds, "faults", nil, "the `kinds` to mix, or all: "+strings.Join(hunt.Kinds(), " ")+" (default what the scenario withstands)")
	flags.Func("corpus", "the `folder` that keeps the runs which reached something new, for the next hunt to start from", pathFlag(&f.corpusDir))
	countVar(cmd, &f.Exhaustive, "exhaustive", 0, 1, "in place of mixes, try every way to drop up to this `number` of packets")
	flags.Func("on", "the `kinds` of packet to drop then: data, ack, control, mad (default those sent after bring-up)", f.parseClasses)
	flags.StringVar(&f.dir, "out", ".", "the `folder` for the run file that reproduces a failure, and for the reports of shards")
	f.declareCluster(cmd, &f.Jobs, 10)
	flags.IntVar(&f.task, "task", -1, "")
	flags.Lookup("task").Hidden = true
	for _, ofMixes := range []string{"seeds", "for", "faults", "corpus", "slurm", "shard"} {
		cmd.MarkFlagsMutuallyExclusive("exhaustive", ofMixes)
	}
	cmd.MarkFlagsMutuallyExclusive("slurm", "shard")
	return cmd
}

func (f *huntFlags) takeArguments(cmd *cobra.Command, args []string) (err error) {
	f.name, err = f.takeScenario(cmd, args, "hunt in")
	switch isSet := cmd.Flags().Changed; {
	case err != nil:
		return err
	case isSet("faults") && len(f.Kinds) == 0:
		return errors.New("--faults needs kinds of fault, or all")
	case isSet("on") && f.Exhaustive == 0:
		return errors.New("--on needs --exhaustive")
	case !isSet("out") && (isSet("slurm") || isSet("shard")):
		return errors.New("name a folder for the shards' reports with --out")
	case isSet("for") && !isSet("seeds"):
		f.Seeds = countless
	}
	f.Shard, f.array.Tasks = hunt.Shard(f.shard), min(f.array.Tasks, f.Seeds)
	if f.task >= 0 {
		f.Shard, f.Jobs, f.useSlurm = hunt.Shard{Number: f.task + 1, Of: f.array.Tasks}, coresOfTask(), false
	}
	return nil
}

// countless is more runs than any hunt has time for.
const countless = 1 << 40

func (f *huntFlags) parseBudget(text string) (err error) {
	f.budget, err = time.ParseDuration(strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(text), " ", ""), "min", "m"))
	if err != nil || f.budget <= 0 {
		return errors.New("expected a time above 0, such as 30s, 10m or 2h")
	}
	return nil
}

func (f *huntFlags) parseClasses(list string) error {
	for name := range strings.SplitSeq(strings.ToLower(list), ",") {
		name = strings.TrimSpace(name)
		known := len(f.On)
		for class := range observe.Classes {
			if name == class.String() || name == "all" {
				f.On = append(f.On, class)
			}
		}
		if len(f.On) == known {
			return errors.New("expected data, ack, control, mad or all")
		}
	}
	return nil
}

func (f *huntFlags) hunt() error {
	build := workers.Build
	if f.useSlurm || f.Shard.Of > 0 { // a node may lack Go
		build = func(files []string) (*workers.Program, error) { return workers.BuildUnlessKept(files, f.binDir()) }
	}
	j, err := job.OpenWith(f.name, os.Stderr, build)
	if err != nil {
		return err
	}
	j.Close() // the pool has workers of its own
	j.Override(f.overrides)
	if err := f.complete(j); err != nil {
		return err
	}
	ctx, stop := untilInterrupted()
	defer stop()
	if f.useSlurm {
		return f.huntOnSlurm(ctx, j)
	}
	start := time.Now()
	report, err := f.play(ctx, j)
	switch {
	case ctx.Err() != nil:
		f.reportInterrupt(j, report)
		return interrupted
	case err != nil && !errors.Is(err, hunt.ErrHung):
		return err
	}
	found, err := f.conclude(j, report, err)
	if err != nil {
		return err
	}
	if f.Shard.Of > 0 {
		return f.endShard(j, found)
	}
	err = found.print(f.dir)
	fmt.Fprintf(os.Stderr, "%s took %.2f s of wall time\n", f.name, time.Since(start).Seconds())
	return err
}

func (f *huntFlags) play(ctx context.Context, j *job.Job) (hunt.Report, error) {
	pool := &workers.Pool{Name: j.Scenario.Name, Program: j.Program}
	defer pool.Close()
	f.Play = player(ctx, pool, worker.Flatten(f.Options.Topology))
	if f.budget > 0 {
		timed, release := context.WithTimeout(context.Background(), f.budget)
		defer release()
		f.TimeIsUp = timed.Done()
	}
	closeBar := f.showProgress()
	defer closeBar()
	return f.RunWithCorpus(ctx, f.corpusDir, j.Scenario.Name)
}

func (f *huntFlags) showProgress() (closeBar func()) {
	bar, start, done := results.NewProgressCounter(min(f.Seeds, 1000)), time.Now(), 0
	f.Progress = func(runs, of int) {
		done = runs
		if f.budget > 0 { // as many as there is time for, at this pace
			of = min(of, max(done, int(float64(done)*float64(f.budget)/float64(time.Since(start)))))
		}
		bar.Show(done, of, "")
	}
	f.Shrinking = func(faults int) { bar.ShowOtherWork(done, "shrinking a failure with "+phrase.Count(faults, "fault")) }
	return bar.Close
}

func (f *huntFlags) reportInterrupt(j *job.Job, report hunt.Report) {
	printError(fmt.Errorf("interrupted after %d runs", report.Runs))
	save := func(run *script.Options, comment, message string) {
		if run == nil {
			return
		}
		if path, err := j.Save(f.dir, *run, comment); err == nil {
			fmt.Fprintln(os.Stderr, message, path)
		}
	}
	save(report.Shortest, "A failure that a hunt was still shrinking.", "It was shrinking a failure, which is saved as")
	save(report.Unfinished, "The run that a hunt was waiting for.", "In case it hung, the run that it was waiting for is saved as")
}

func (f *huntFlags) complete(j *job.Job) (err error) {
	f.array.Parallel, f.Required = f.Jobs, j.Scenario.Required
	f.Jobs = cmp.Or(f.Jobs, runtime.GOMAXPROCS(0))
	if f.Kinds == nil {
		f.Kinds = j.Scenario.Withstands
	}
	f.Kinds, err = hunt.ParseKinds(f.Kinds)
	if err != nil {
		return err
	}
	if outputs, _ := j.ClaimOutputs(nil); len(outputs) > 0 {
		return fmt.Errorf("every run of a hunt would write %s; replay a run to get it", outputs[0])
	}
	f.Options, err = j.Inputs()
	if err != nil {
		return err
	}
	return os.MkdirAll(f.dir, 0o777)
}

func player(ctx context.Context, pool *workers.Pool, fabric *worker.Fabric) hunt.Player {
	return func(o script.Options, probe *observe.ProbeRequest) (hunt.Played, error) {
		o.Topology = nil
		result, readings, err := pool.Do(ctx, workers.Job{Options: o, Instruments: world.Instruments{Probe: probe}, Fabric: fabric})
		if hang := hunt.HangOf(result); hang != nil {
			return hunt.Played{}, hang
		}
		if _, refused := errors.AsType[workers.Refusal](err); err == nil || refused {
			return hunt.Played{Result: result, Probe: readings.Probe}, err
		}
		if workers.Crashed(err) {
			return hunt.Played{Result: &script.Result{Outcome: script.Crashed, Checks: []script.Check{{Name: "the run got to its end", Detail: err.Error()}}}}, nil
		}
		return hunt.Played{}, fmt.Errorf("%w: %w", hunt.ErrCannotPlay, err)
	}
}
