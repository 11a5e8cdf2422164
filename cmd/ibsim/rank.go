package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/rank"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/report"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/store"
	"github.com/ibsim/ibsim/internal/base/wholefile"
	"github.com/ibsim/ibsim/internal/study"
)

const defaultTop = 20

type rankFlags struct {
	sweepFlags
	question rank.Question
	outputs  rankOutputs
}

// rankOutputs is what is shown of a ranking, besides the files of its folder.
type rankOutputs struct {
	top       int
	json      bool
	report    string
	temporary bool // the folder will not outlast the command
}

func rankCommand() *cobra.Command {
	flags := rankFlags{question: rank.Question{Each: rank.Cable}}
	cmd := &cobra.Command{
		Use:   "rank SCENARIO --each cable|switch [flags] [--slurm [-- SBATCH_OPTION...]]",
		Short: "Order cables or switches by the harm that a fault on each does to a job",
		Long: "Order cables or switches by the harm that a fault on each does to a job.\n\n" +
			"By default each is lost in turn, and the job starts once the SM has routed round it. Those that the job\n" +
			"does not depend on are skipped. With --out it is a sweep: the same command resumes it.",
		Example: "  ibsim rank allreduce --each cable\n" +
			"  ibsim rank job.yaml --each switch --out switches\n" +
			"  ibsim rank job.yaml --each cable --ber 1e-9 --out ber --slurm -- --time=30",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.takeArguments(cmd, args); err != nil {
				return err
			}
			return flags.rank()
		},
	}
	flags.declare(cmd)
	return cmd
}

func (f *rankFlags) declare(cmd *cobra.Command) {
	flags, q := cmd.Flags(), &f.question
	flags.SortFlags = false
	flags.Func("each", "the `kind` of thing to rank: cable or switch (default cable)", func(text string) (err error) {
		q.Each, err = rank.ParseEach(text)
		return err
	})
	flags.Func("degrade", "in place of losing each, run it at this `rate`: a width, a speed or both, as in 1x, EDR or 1xEDR", textFlag(&q.Degrade))
	flags.Func("ber", "in place of losing each, give it this bit error `rate`", textFlag(&q.BER))
	flags.Func("drop", "in place of losing each, have it drop this `share` of the packets", textFlag(&q.Drop))
	cmd.MarkFlagsMutuallyExclusive("degrade", "ber", "drop")
	flags.Func("during", "strike at this `time` into the job, such as 100us, in place of before it", textFlag(&q.During))
	flags.Func("metric", "the `name` of the metric to go by (default the job's time, or else its goodput)", textFlag(&q.Metric))
	flags.Func("only", "rank only these `names`, such as 'spine0:*'; or used, for those that the job's packets cross", textFlag(&q.Only))
	flags.BoolVar(&q.All, "all", false, "skip none: play even those that are known to be harmless or fatal")
	declareOverrides(cmd, &f.Overrides)
	countVar(cmd, &f.Seeds, "seeds", 3, 1, "the `number` of seeds for each")
	countVar(cmd, &f.outputs.top, "top", defaultTop, 1, "the `number` of rows to print")
	flags.BoolVar(&f.outputs.json, "json", false, "print the whole ranking as a JSON object")
	flags.Func("report", "write a page, with the fabric coloured by the answer, to this HTML `file`", pathFlag(&f.outputs.report))
	flags.StringVar(&f.Dir, "out", "", "the `folder` that keeps the runs, the tables and that page")
	f.declareMachines(cmd)
}

func textFlag(to *string) func(string) error {
	return func(text string) error {
		*to = strings.TrimSpace(text)
		if *to == "" {
			return errors.New("expected a value")
		}
		return nil
	}
}

func (f *rankFlags) rank() (err error) {
	f.question.Metric = study.Key(f.question.Metric)
	isPart := f.Shard.Of > 0 || f.Prepare
	f.outputs.temporary = f.Dir == ""
	switch {
	case f.outputs.temporary && (isPart || f.useSlurm):
		return errors.New("--slurm, --shard and --prepare need a folder: name one with --out")
	case f.outputs.temporary:
		f.Dir, err = os.MkdirTemp("", "ibsim-rank-")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(f.Dir) }() // what is left lies among the temporary files
	}
	j, err := f.Open()
	if err != nil {
		return err
	}
	defer j.Close()
	if err := f.checkReport(j); err != nil {
		return err
	}
	ctx, stop := untilInterrupted()
	defer stop()
	start := time.Now()
	err = rank.Play(ctx, f.Plan, j, f.question)
	if ctx.Err() != nil && f.outputs.temporary {
		printError(errors.New("interrupted; with --out, the finished runs would be kept"))
		return interrupted
	}
	if err != nil || isPart {
		return f.conclude(ctx, err, nil)
	}
	folder, err := store.Open(f.Dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return printRanking(folder, f.outputs, start)
}

// checkReport refuses a page that could not be written, before any run.
func (f *rankFlags) checkReport(j *job.Job) error {
	if f.outputs.report == "" {
		return nil
	}
	overridden := *j
	overridden.Override(f.Overrides)
	if err := overridden.CheckOutput(f.outputs.report); err != nil {
		return fmt.Errorf("--report %s: %w", f.outputs.report, err)
	}
	return nil
}

// printRanking fails only if the ranking is incomplete. A job that a fault makes fail is an answer.
func printRanking(folder *store.Folder, o rankOutputs, start time.Time) error {
	ranking, err := rank.Report(folder)
	if err != nil {
		return err
	}
	text := []byte(ranking.Text(o.top))
	if o.json {
		text = ranking.JSON()
	}
	if _, err := os.Stdout.Write(text); err != nil {
		return err
	}
	if o.report != "" {
		page, err := report.RenderRanking(ranking)
		if err != nil {
			return err
		}
		if err := wholefile.Write(o.report, page); err != nil {
			return err
		}
	}
	took := fmt.Sprintf("took %.2f s of wall time", time.Since(start).Seconds())
	if !o.temporary {
		took += "; see " + filepath.Join(folder.Dir, "report.html")
	}
	fmt.Fprintln(os.Stderr, took)
	if ranking.Sweep.Missing > 0 || len(ranking.Unmeasured) > 0 {
		return failed
	}
	return nil
}
