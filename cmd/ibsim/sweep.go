package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/rank"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/store"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/sweep"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/scenarios/script"
)

func sweepCommand() *cobra.Command {
	var flags sweepFlags
	cmd := &cobra.Command{
		Use:   "sweep SCENARIO --out DIR [flags] [--slurm [-- SBATCH_OPTION...]]",
		Short: "Run a scenario over axes and seeds, and plot it with error bars",
		Long: "Run a scenario over axes and seeds, and plot it with error bars.\n\n" +
			"The same command resumes an interrupted sweep, or extends it with new values or seeds.",
		Example: "  ibsim sweep traffic --vary transport=rc,rdm --vary drop=0,log:1e-5:1e-2:4 --seeds 20 --out out\n" +
			"  ibsim sweep traffic --vary drop=0,0.1 --threshold goodput_gbps=50% --out half\n" +
			"  ibsim sweep study.yaml --out study --slurm -- --partition=short --time=30",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.takeArguments(cmd, args); err != nil {
				return err
			}
			if flags.Dir == "" {
				return errors.New("name a folder for the results with --out")
			}
			return flags.sweep(cmd)
		},
	}
	flags.declare(cmd)
	return cmd
}

func (f *sweepFlags) sweep(cmd *cobra.Command) error {
	j, err := f.Open()
	if err != nil {
		return err
	}
	defer j.Close()
	if err := f.complete(cmd, j); err != nil {
		return err
	}
	ctx, stop := untilInterrupted()
	defer stop()
	start := time.Now()
	found, err := f.Run(ctx, j)
	return f.conclude(ctx, err, printFindings(found, f.Dir, start))
}

// conclude returns how the command is to end, after the error of its runs and the status of its findings.
func (f *sweepFlags) conclude(ctx context.Context, err, status error) error {
	switch {
	case ctx.Err() != nil:
		if err != nil && err != ctx.Err() && err != context.Cause(ctx) { //nolint:errorlint // a wrapped one has more to say
			printError(err)
		}
		printError(errors.New("interrupted; the finished runs are kept, and the same command goes on from there"))
		return interrupted
	case errors.Is(err, workers.ErrKilled):
		printError(err)
		return failed
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		return fmt.Errorf("%w; the stored runs are kept: make room, and run the same command again", err)
	case err == nil && f.Shard.Of > 0:
		fmt.Fprintln(os.Stderr, "when all shards are done:", phrase.ShellCommand("ibsim", "merge", f.Dir))
	}
	return cmp.Or(err, status)
}

func printFindings(found *results.Sweep, dir string, start time.Time) error {
	if found == nil {
		return nil
	}
	if _, err := fmt.Print(results.SweepText(found)); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "took %.2f s of wall time; see %s\n", time.Since(start).Seconds(), filepath.Join(dir, "report.html"))
	if found.Tally.Passed < found.Tally.Runs || found.Missing > 0 {
		return failed
	}
	return nil
}

func mergeCommand() *cobra.Command {
	var figures sweep.Figures
	cmd := &cobra.Command{
		Use:   "merge DIR [OTHER_DIR...]",
		Short: "Write the tables and plots of a sweep's folder, from all its shards",
		Long: "Write the tables and plots of a sweep's folder, from all its shards. It plays no run.\n\n" +
			"The runs of other folders with the same experiment are copied into DIR first.\n" +
			"For the shards of a hunt, it prints their verdict.",
		Example: "  ibsim merge out\n  ibsim merge out from-node2/out from-node3/out\n" +
			"  ibsim merge out --plot width=85mm --plot goodput_gbps.y_range=0:100 --label transport=rc=Go-back-N",
		RunE: func(_ *cobra.Command, dirs []string) error {
			if len(dirs) == 0 {
				return errors.New("name the folder of a sweep, or of a hunt's shards")
			}
			switch reports, err := shardReportsIn(dirs); {
			case len(reports) == 0:
				return merge(dirs[0], dirs[1:], figures)
			case err != nil:
				return err
			default:
				return mergeHunt(reports)
			}
		},
	}
	declareFigureFlags(cmd, &figures)
	return cmd
}

func merge(dir string, others []string, figures sweep.Figures) error {
	start := time.Now()
	folder, err := store.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	for _, name := range others {
		other, err := store.Open(name)
		if err != nil {
			return err
		}
		err = folder.Absorb(other)
		other.Close()
		if err != nil {
			return err
		}
	}
	if len(folder.Points()) == 0 {
		return fmt.Errorf("%s has no runs yet", dir)
	}
	if rank.IsIn(dir) {
		if !figures.IsEmpty() {
			return fmt.Errorf("%s holds a ranking, which has no plots for --plot or --label to change", dir)
		}
		return printRanking(folder, rankOutputs{top: defaultTop}, start)
	}
	found, err := sweep.Redraw(folder, figures)
	if err != nil {
		return err
	}
	return printFindings(found, dir, start)
}

type sweepFlags struct {
	sweep.Plan
	clusterFlags
}

func goalsVar(cmd *cobra.Command, to *[]sweep.Goal, name, help string) {
	cmd.Flags().Func(name, help, func(text string) error {
		goals, err := sweep.ParseGoals(text)
		*to = append(*to, goals...)
		return err
	})
}

func (f *sweepFlags) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.Dir, "out", "", "the `folder` for the runs, tables and plots")
	flags.Func("vary", "an axis, as `key=a,b,c`: a parameter, fault.NAME.KEY or topo; a value may be lin:FROM:TO:COUNT, log:FROM:TO:COUNT or pow2:FROM:TO", f.parseAxis)
	declareOverrides(cmd, &f.Overrides)
	declarePrograms(cmd, &f.Overrides)
	countVar(cmd, &f.Seeds, "seeds", 10, 1, "the `number` of seeds, which all points share")
	goalsVar(cmd, &f.Precision, "precision", "add seeds until a metric's interval is this tight, as `metric=1%` or metric=0.5")
	countVar(cmd, &f.MaxSeeds, "max-seeds", 1000, 1, "the `number` of seeds at which that stops")
	goalsVar(cmd, &f.Threshold, "threshold", "find where along x a metric crosses a bound, as `metric=50%` of its first value, or metric=200")
	flags.Func("metrics", "the `names` of the metrics to plot and print; the CSV files have all", f.parseMetrics)
	flags.StringVar(&f.X, "x", "", "the `key` to plot along (default the longest axis of numbers)")
	declareFigureFlags(cmd, &f.Figures)
	flags.BoolVar(&f.Healthy, "healthy", true, "compare each point that has timed faults with the healthy fabric; --healthy=false saves those runs")
	f.declareMachines(cmd)
}

// declareMachines declares the flags that say where the runs are played.
func (f *sweepFlags) declareMachines(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.declareCluster(cmd, &f.Jobs, 100)
	flags.BoolVar(&f.Prepare, "prepare", false, "make the folder, with the program of a .go scenario, but play no run")
	cmd.MarkFlagsMutuallyExclusive("slurm", "shard", "prepare")
}

func (f *sweepFlags) parseAxis(text string) error {
	key, list, found := strings.Cut(text, "=")
	if !found {
		return errors.New("expected key=a,b,c")
	}
	values, err := study.Split(key, list)
	f.Vary = append(f.Vary, script.Axis{Key: key, Values: values})
	return err
}

func (f *sweepFlags) parseMetrics(text string) error {
	for name := range strings.SplitSeq(text, ",") {
		f.Metrics = append(f.Metrics, study.Key(name))
	}
	return nil
}

func (f *sweepFlags) takeArguments(cmd *cobra.Command, args []string) (err error) {
	f.Name, err = f.takeScenario(cmd, args, cmd.Name())
	f.Shard = f.shard
	if f.useSlurm {
		f.Slurm, f.array.Parallel = &f.array, f.Jobs
	}
	f.Jobs = cmp.Or(f.Jobs, runtime.GOMAXPROCS(0))
	return err
}

// complete takes from a run file what no flag has given.
func (f *sweepFlags) complete(cmd *cobra.Command, j *job.Job) error {
	for _, s := range j.Sweep {
		if flag := cmd.Flags().Lookup(strings.ReplaceAll(study.Key(s.Key), "_", "-")); !flag.Changed {
			if err := flag.Value.Set(s.Value); err != nil {
				return job.Refuse(s, err)
			}
		}
	}
	if cmd.Flags().Changed("max-seeds") && len(f.Precision) == 0 {
		return errors.New("--max-seeds needs --precision")
	}
	return underlayFigures(&f.Figures, j.Figures)
}
