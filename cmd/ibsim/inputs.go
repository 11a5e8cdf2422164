package main

import (
	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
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
