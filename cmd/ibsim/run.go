package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/report"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/trace"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wholefile"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/scenarios/script"
)

// runFlags is what ibsim run plays each scenario with, and what it writes of each.
type runFlags struct {
	overrides job.Overrides
	json      bool
	report    string
	junit     junitFile
	traces    traceFlags

	outputs []string // the files that the runs so far have written
}

func runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run SCENARIO...",
		Short: "Run built-in scenarios, Go programs, run files or folders of them",
		Example: "  ibsim run traffic --topo fattree:k=8 --set transport=rc --set drop=0.001\n" +
			"  ibsim run faulty-links --seed 7 --json\n" +
			"  ibsim run my.go nightly.yaml --topo cluster.topo\n" +
			"  ibsim run ./mine\n" +
			"  ibsim run programs --program 'H0: ibv_rc_pingpong' --program 'H15: ibv_rc_pingpong H0'\n" +
			"  ibsim run regressions/ --junit junit.xml",
		RunE: func(_ *cobra.Command, names []string) error {
			if len(names) == 0 {
				return errors.New("name a scenario to run; ibsim list shows the built-in ones")
			}
			tuneGC()
			found := job.FindSuite(names)
			if flags.report != "" && len(found.Entries) > 1 {
				return errors.New("--report shows one run: name one scenario")
			}
			if err := flags.traces.check(len(found.Entries), flags.report, flags.junit.path); err != nil {
				return err
			}
			return flags.runAll(found)
		},
	}
	declareOverrides(cmd, &flags.overrides)
	declarePrograms(cmd, &flags.overrides)
	flags.declareOutputs(cmd)
	cmd.Flags().Func("junit", "write a JUnit XML report, for a CI system, to this `file`", pathFlag(&flags.junit.path))
	return cmd
}

// tuneGC keeps the garbage of bring-up from doubling the memory. It costs little, as traffic allocates next to nothing.
func tuneGC() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(30)
		_ = os.Setenv("GOGC", "30") // for the program of a .go file
	}
}

func (f *runFlags) declareOutputs(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.json, "json", false, "print each result as a JSON object")
	cmd.Flags().Func("report", "write a page about the run to this HTML `file`", pathFlag(&f.report))
	f.traces.add(cmd)
}

func (f *runFlags) run(ctx context.Context, name string) (*script.Result, error) {
	j, err := job.Open(name, os.Stderr)
	if err != nil {
		return nil, err
	}
	defer j.Close()
	j.Override(f.overrides)
	return f.play(ctx, name, j)
}

func (f *runFlags) play(ctx context.Context, name string, j *job.Job) (_ *script.Result, err error) {
	f.junit.avoid(j)
	f.outputs, err = j.ClaimOutputs(f.outputs)
	if err != nil {
		return nil, err
	}
	if f.report != "" {
		j.Instruments.RecordActivity = true
		if err := j.CheckOutput(f.report); err != nil {
			return nil, fmt.Errorf("--report %s: %w", f.report, err)
		}
	}

	j.Options.Threads = cmp.Or(j.Options.Threads, runtime.GOMAXPROCS(0))
	start := time.Now()
	meter := results.NewProgressMeter()
	j.Options.Progress = meter.Show
	result, err := trace.Record(ctx, j, f.traces.Plan)
	meter.Close()
	if f.report != "" && (errors.Is(err, workers.ErrDied) || errors.Is(err, trace.ErrInterrupted)) {
		return nil, fmt.Errorf("%w, so %s was not written", err, f.report)
	}
	if err != nil {
		return nil, err
	}
	took := time.Since(start)

	err = printResult(os.Stdout, result, f.json)
	if result.Outcome == script.Hung {
		if f.report != "" {
			printError(fmt.Errorf("the run hung, so %s was not written", f.report))
		}
		return result, err
	}
	played := result.Metrics["packet_hops"] - result.Metrics["packet_hops_skipped"]
	fmt.Fprintf(os.Stderr, "%s took %.2f s of wall time, at %s crossings a second\n", name, took.Seconds(), roundRate(played/took.Seconds()))
	if f.report != "" {
		err = errors.Join(err, writeReport(f.report, result, j))
	}
	return result, err
}

// roundRate keeps the digits that a second run might repeat.
func roundRate(rate float64) string {
	if rate < 1e6 {
		return fmt.Sprintf("%.0f thousand", rate/1e3)
	}
	return fmt.Sprintf("%.1f million", rate/1e6)
}

func writeReport(path string, result *script.Result, j *job.Job) error {
	html, err := report.RenderRun(result, j.Readings.Activity, j.Options.Set)
	if err != nil {
		return fmt.Errorf("--report %s: %w", path, err)
	}
	return wholefile.Write(path, html)
}

// traceFlags is what ibsim run is to record.
type traceFlags struct {
	trace.Plan
	payloadGiven bool
}

func (f *traceFlags) add(cmd *cobra.Command) {
	f.PayloadBytes = observe.DefaultPayloadBytes
	cmd.Flags().Func("trace", "record the run's events in this `file`, for ibsim trace", pathFlag(&f.Trace))
	cmd.Flags().Func("trace-filter", "record only the events that fit `key=value`; ibsim trace --help shows the keys", filterFlag(&f.Filter))
	cmd.Flags().Func("trace-payload", fmt.Sprintf("record so many `bytes` of each real payload (default %d)", f.PayloadBytes), f.parsePayload)
	cmd.Flags().Func("pcap", "capture the packets in this `file`, for Wireshark", pathFlag(&f.Pcap))
	cmd.Flags().StringArrayVar(&f.Ports, "pcap-ports", nil, "capture only what crosses these `ports`, such as H0,leaf1:3")
}

func (f *traceFlags) parsePayload(text string) (err error) {
	f.payloadGiven = true
	f.PayloadBytes, err = strconv.Atoi(text)
	if err != nil || f.PayloadBytes < 0 || f.PayloadBytes > wire.MaxMTU {
		return fmt.Errorf("expected a whole number from 0 to %d", wire.MaxMTU)
	}
	return nil
}

// check refuses flags that cannot apply to so many scenarios, beside the files of other flags.
func (f *traceFlags) check(scenarios int, otherOutputs ...string) error {
	switch {
	case f.Trace == "" && (f.Filter != nil || f.payloadGiven):
		return errors.New("--trace-filter and --trace-payload need --trace")
	case f.Pcap == "" && f.Ports != nil:
		return errors.New("--pcap-ports needs --pcap")
	case f.Trace+f.Pcap != "" && scenarios > 1:
		return errors.New("--trace and --pcap record one run: name one scenario")
	}
	outputs := append([]string{f.Trace, f.Pcap}, otherOutputs...)
	for i, ours := range outputs[:2] {
		for _, other := range outputs[i+1:] {
			if wholefile.Same(ours, other) {
				return fmt.Errorf("%s is named for two outputs", ours)
			}
		}
	}
	return nil
}
