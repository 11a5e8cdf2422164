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
	overrides job.Overrides
	dir       string
}

func huntCommand() *cobra.Command {
	var f huntFlags
	cmd := &cobra.Command{
		Use:   "hunt SCENARIO",
		Short: "Look for faults under which a scenario fails, and shrink them to a short story",
		Example: "  ibsim hunt my.go\n  ibsim hunt ./mine --exhaustive 2\n" +
			"  ibsim hunt traffic --topo star:hosts=3 --set transport=rc --faults loss,flap --seeds 5000 --out found",
		RunE: func(cmd *cobra.Command, args []string) error {
			names := workers.GroupFiles(args)
			switch {
			case len(names) != 1:
				return fmt.Errorf("name one scenario to hunt in, not %d; ibsim list shows the built-in ones", len(names))
			case cmd.Flags().Changed("faults") && len(f.Kinds) == 0:
				return errors.New("--faults needs kinds of fault, or all")
			case cmd.Flags().Changed("on") && f.Exhaustive == 0:
				return errors.New("--on needs --exhaustive")
			}
			return f.hunt(names[0])
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	declareOverrides(cmd, &f.overrides)
	declarePrograms(cmd, &f.overrides)
	countVar(cmd, &f.Seeds, "seeds", 1000, 1, "the `number` of seeds, each with its own mix of faults")
	flags.StringSliceVar(&f.Kinds, "faults", nil, "the `kinds` to mix, or all: "+strings.Join(hunt.Kinds(), " ")+" (default what the scenario withstands)")
	countVar(cmd, &f.Exhaustive, "exhaustive", 0, 1, "in place of mixes, try every way to drop up to this `number` of packets")
	flags.Func("on", "the `kinds` of packet to drop then: data, ack, control, mad (default those sent after bring-up)", f.parseClasses)
	countVar(cmd, &f.Jobs, "jobs", 0, 1, "the `number` of runs at once (default all cores)")
	flags.StringVar(&f.dir, "out", ".", "the `folder` for the run file that reproduces a failure")
	cmd.MarkFlagsMutuallyExclusive("exhaustive", "seeds")
	cmd.MarkFlagsMutuallyExclusive("exhaustive", "faults")
	return cmd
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

func (f *huntFlags) hunt(name string) error {
	j, err := job.Open(name, os.Stderr)
	if err != nil {
		return err
	}
	j.Close() // the pool has workers of its own
	j.Override(f.overrides)
	if err := f.complete(j); err != nil {
		return err
	}
	pool := &workers.Pool{Name: j.Scenario.Name, Program: j.Program}
	defer pool.Close()
	ctx, stop := untilInterrupted()
	defer stop()
	f.Play = player(ctx, pool, worker.Flatten(f.Options.Topology))
	start, bar := time.Now(), results.NewProgressCounter(f.Seeds)
	f.showProgress(bar)
	report, err := f.Run(ctx)
	bar.Close()
	switch {
	case ctx.Err() != nil:
		f.reportInterrupt(j, report)
		return interrupted
	case errors.Is(err, hunt.ErrHung):
		return f.reportHang(j, report, pool.Patience)
	case err != nil:
		return err
	}
	err = f.conclude(j, report)
	fmt.Fprintf(os.Stderr, "%s took %.2f s of wall time\n", name, time.Since(start).Seconds())
	return err
}

func (f *huntFlags) showProgress(bar *results.ProgressCounter) {
	done := 0
	f.Progress = func(runs, of int) {
		done = runs
		bar.Show(done, of, "")
	}
	f.Shrinking = func(faults int) { bar.ShowOtherWork(done, "shrinking a failure with "+phrase.Count(faults, "fault")) }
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
	f.Jobs = cmp.Or(f.Jobs, runtime.GOMAXPROCS(0))
	if f.Kinds == nil {
		f.Kinds = j.Scenario.Withstands
	}
	f.Kinds, err = hunt.ParseKinds(f.Kinds)
	if err != nil {
		return err
	}
	if err := j.CheckSeeds(f.Seeds); err != nil {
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
		start := time.Now()
		result, readings, err := pool.Do(ctx, workers.Job{Options: o, Instruments: world.Instruments{Probe: probe}, Fabric: fabric})
		if pool.Patience == 0 { // the first run has no faults, and is played alone
			pool.Patience = 30*time.Second + (20 * time.Since(start)).Truncate(time.Second)
		}
		if errors.Is(err, workers.ErrSilent) {
			return hunt.Played{}, hunt.ErrHung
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

func (f *huntFlags) reportHang(j *job.Job, report hunt.Report, patience time.Duration) error {
	if report.Failure == nil {
		fmt.Printf("FAILED %s\n", j.Scenario.Name)
	} else if err := f.conclude(j, report); !errors.Is(err, failed) {
		return err
	}
	story := fmt.Sprintf("Seed %d hung: the run reported no progress for %v, so its Go code seems to loop or block for ever.", report.Unfinished.Seed, patience)
	path, err := j.Save(f.dir, *report.Unfinished, story)
	if err != nil {
		return err
	}
	_, err = fmt.Printf("\n%s\n\nTo see it again, and by Ctrl-\\ where it stands:\n  %s\n", story, phrase.ShellCommand("ibsim", "run", path))
	return cmp.Or[error](err, failed)
}

func (f *huntFlags) conclude(j *job.Job, report hunt.Report) error {
	if _, err := fmt.Print(f.Describe(j.Scenario.Name, report)); err != nil || report.Failure == nil {
		return err
	}
	path, err := j.Save(f.dir, report.Failure.Options, report.Failure.String())
	if err != nil {
		return err
	}
	if _, err := fmt.Printf("\nTo see it again, and every packet of it:\n  %s\n", phrase.ShellCommand("ibsim", "run", path, "--trace", strings.TrimSuffix(path, ".yaml")+".pb")); err != nil {
		return err
	}
	return failed
}
