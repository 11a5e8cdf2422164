package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/serve"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/scenarios/script"
)

func replayCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:     "replay RECORDING",
		Short:   "Play a served run again, at full speed and without the tools",
		Example: "  ibsim replay served.pb --pcap opensm.pcap",
		RunE: func(_ *cobra.Command, paths []string) error {
			if len(paths) != 1 {
				return errors.New("name one file that ibsim serve --record has made")
			}
			if err := flags.traces.check(1, flags.report, ""); err != nil {
				return err
			}
			return flags.playRecording(paths[0])
		},
	}
	flags.declareOutputs(cmd)
	return cmd
}

func (f *runFlags) playRecording(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	recorded, err := serve.NewReplay(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	j, err := job.OpenEmbedded(path, recorded.RunFile, os.Stderr)
	if err != nil {
		return err
	}
	defer j.Close()
	if recorded.Release == pb.FirstRelease {
		for _, s := range pb.FirstModel() {
			j.Options.Set = append(j.Options.Set, script.Setting{Key: s.Key, Value: s.Value})
		}
	}
	j.Instruments.Outside = &recorded.Request
	j.DuplicateGUIDs = true // if the fabric has any, it was served with -I
	ctx, stop := untilInterrupted()
	defer stop()
	result, err := f.play(ctx, path, j)
	if ctx.Err() != nil {
		printError(cmp.Or(err, errors.New("interrupted")))
		return interrupted
	} else if err != nil {
		return err
	}
	recorded.Finish()
	switch {
	case recorded.Cut != nil:
		fmt.Fprintf(os.Stderr, "warning: %s is cut off (%v), and was replayed up to there\n", path, recorded.Cut)
	case result.Digest == "":
		fmt.Fprintln(os.Stderr, "warning: the run has no digest, so nothing tells whether it went as the served one did")
	case recorded.Digest != result.Digest && recorded.Release != workers.Release:
		printError(fmt.Errorf("%s was recorded by ibsim %s, with the digest %s. This is %s: it has played the same inputs, but under its own model", path, recorded.Release, recorded.Digest, workers.Release))
		return failed
	case recorded.Digest != result.Digest:
		printError(fmt.Errorf("the served run had the digest %s: the topology, the scenario or ibsim has changed since", recorded.Digest))
		return failed
	}
	return statusOf(result)
}
