package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/scenarios/script"
)

func (f *runFlags) declareInputs(cmd *cobra.Command) {
	cmd.Flags().Func("topo", "the `fabric`: a topology file, or a generator such as fattree:k=8", f.parseTopology)
	addIBNLPathFlag(cmd, &f.ibnlPath)
	cmd.Flags().Func("seed", "the `number` that fixes all random draws; of many seeds, the first (default 1)", f.parseSeed)
	cmd.Flags().Func("set", "set a parameter, as `key=value`; ibsim list shows the keys", f.parseSetting)
}

func (f *runFlags) layOver(j *job.Job) {
	if f.topology != "" {
		j.SetTopology(f.topology)
	}
	j.OverrideIBNLPath(f.ibnlPath)
	if f.seed != nil {
		j.Options.Seed = *f.seed
	}
	j.Options.Set = append(j.Options.Set, f.set...)
}

func (f *runFlags) parseTopology(text string) error {
	if f.topology = text; text == "" {
		return errors.New("expected a file or a generator")
	}
	return nil
}

func (f *runFlags) parseSeed(text string) error {
	seed, err := job.ParseSeed(text)
	f.seed = &seed
	return err
}

func (f *runFlags) parseSetting(text string) error {
	key, value, found := strings.Cut(text, "=")
	if !found {
		return errors.New("expected key=value")
	}
	f.set = append(f.set, script.Setting{Key: key, Value: value})
	return nil
}
