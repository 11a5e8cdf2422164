package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/counters"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/base/wholefile"
	"github.com/ibsim/ibsim/sim/vtime"
)

type countersFlags struct {
	overrides job.Overrides
	period    vtime.Duration
	out       string
	scenario  string
	json      bool
}

func countersCommand() *cobra.Command {
	var flags countersFlags
	cmd := &cobra.Command{
		Use:   "counters --topo FABRIC [BEFORE] AFTER",
		Short: "Turn a real cluster's port counters into faults",
		Long: `Read the output of ibqueryerrors or perfquery, and list the faults that explain it and the
counts that give none. With --out, write a run file that plays a scenario with those faults.

Give two snapshots, the earlier first, or one that was taken some time after the counters were
cleared. The best snapshot has the errors, the traffic and the state of every port:

  { ibqueryerrors; ibqueryerrors --counters --report-port; } >before.txt`,
		Example: "  ibsim counters --topo cluster.topo before.txt after.txt --period 10m\n" +
			"  ibsim counters --topo cluster.topo errors.txt --period 24h --out faults.yaml --set bytes=256MiB\n" +
			"  ibsim run faults.yaml",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := flags.check(cmd, paths); err != nil {
				return err
			}
			return flags.run(paths)
		},
	}
	declareOverrides(cmd, &flags.overrides)
	_ = cmd.Flags().MarkHidden("threads") // a run file has no such key
	cmd.Flags().Func("period", "the `time` between the snapshots, or since the counters were cleared, such as 10m or 3d", flags.parsePeriod)
	cmd.Flags().Func("out", "write a run file with the faults to this YAML `file`", pathFlag(&flags.out))
	cmd.Flags().StringVar(&flags.scenario, "scenario", "collective", "the `scenario` of that run file, or a run file to add the faults to")
	cmd.Flags().BoolVar(&flags.json, "json", false, "print the list as a JSON object")
	return cmd
}

func (f *countersFlags) parsePeriod(text string) (err error) {
	f.period, err = vtime.ParseDuration(text)
	if err == nil && f.period == 0 {
		return errors.New("expected a time above 0")
	}
	return err
}

func (f *countersFlags) check(cmd *cobra.Command, paths []string) error {
	switch extension := strings.ToLower(filepath.Ext(f.out)); {
	case f.overrides.Topology == "":
		return errors.New("name the cluster's dump with --topo; see ibsim counters --help")
	case len(paths) != 1 && len(paths) != 2:
		return errors.New("name one snapshot, or two with the earlier first; a snapshot's file may hold the output of many commands")
	case cmd.Flags().Changed("threads"):
		return errors.New("--threads goes with ibsim run")
	case f.out == "" && slices.ContainsFunc([]string{"scenario", "set", "seed"}, cmd.Flags().Changed):
		return errors.New("--scenario, --set and --seed go with --out")
	case f.out != "" && extension != ".yaml" && extension != ".yml":
		return fmt.Errorf("--out %s: the run file is YAML, so its name must end in .yaml", f.out)
	case slices.ContainsFunc(paths, func(path string) bool { return wholefile.Same(path, f.out) }):
		return fmt.Errorf("--out %s: that would overwrite a snapshot", f.out)
	}
	return nil
}

func (f *countersFlags) run(paths []string) error {
	fabric, err := job.LoadTopology(f.overrides.Topology, os.Stderr, f.overrides.IBNLPath...)
	if err != nil {
		return err
	}
	var before, after *counters.Snapshot
	for _, path := range paths {
		before = after
		after, err = counters.Read(path)
		if err != nil {
			return err
		}
	}
	report, err := counters.Derive(fabric, before, after, f.period)
	if err != nil {
		return err
	}
	if f.out == "" {
		return printReport(report, f.json)
	}
	if err := f.writeRunFile(report, paths); err != nil {
		return err
	}
	err = printReport(report, f.json)
	fmt.Fprintln(os.Stderr, "To run the scenario with these faults:", phrase.ShellCommand("ibsim", "run", f.out))
	return err
}

func (f *countersFlags) writeRunFile(report *counters.Report, snapshots []string) error {
	j, err := job.Open(f.scenario, os.Stderr)
	if err != nil {
		return err
	}
	defer j.Close()
	j.Override(f.overrides)
	if _, err := j.Tidy(j.Options.Set...); err != nil {
		return err
	}
	if err := j.CheckOutput(f.out); err != nil {
		return fmt.Errorf("--out %s: %w", f.out, err)
	}
	if len(j.Expect)+len(j.Axes)+len(j.Sweep) > 0 {
		fmt.Fprintf(os.Stderr, "warning: %s takes no expect and no sweep from %s\n", f.out, f.scenario)
	}
	j.Options.Faults = append(j.Options.Faults, report.RunFaults()...)
	comment := "The faults that ibsim counters derived from " + strings.Join(snapshots, " and ") + "\n"
	if len(report.Faults) > 0 {
		comment += report.FaultTable()
	}
	text, err := j.RunFile(filepath.Dir(f.out), j.Options, comment)
	if err != nil {
		return err
	}
	return wholefile.Write(f.out, text)
}
