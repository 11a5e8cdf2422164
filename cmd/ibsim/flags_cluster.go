package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/slurm"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/sweep"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
)

// clusterFlags is how sweeps and hunts are spread over machines.
type clusterFlags struct {
	useSlurm bool
	array    slurm.Array
	shard    sweep.Shard
}

func (f *clusterFlags) declareCluster(cmd *cobra.Command, jobs *int, tasks int) {
	flags := cmd.Flags()
	countVar(cmd, jobs, "jobs", 0, 1, "the `number` of runs, or of Slurm's tasks, at once (default all cores; under Slurm, no limit)")
	flags.BoolVar(&f.useSlurm, "slurm", false, "run as job arrays; options after -- go to sbatch")
	countVar(cmd, &f.array.Tasks, "tasks", tasks, 1, "the `number` of Slurm's tasks to deal the runs out to")
	countVar(cmd, &f.array.Resubmits, "resubmits", 3, 0, "the `number` of times that a lost task is submitted again")
	flags.Func("shard", "play only part `i/n`, for any other scheduler; then use ibsim merge", f.parseShard)
}

// parseShard takes 0/n for n/n, since some schedulers count from 0 and some from 1.
func (f *clusterFlags) parseShard(text string) error {
	i, n, _ := strings.Cut(text, "/")
	number, errNumber := strconv.Atoi(i)
	of, errOf := strconv.Atoi(n)
	if errNumber != nil || errOf != nil || of < 1 || number < 0 || number > of {
		return errors.New("expected i/n, with i from 1 to n, or from 0 to n-1")
	}
	f.shard = sweep.Shard{Number: cmp.Or(number, of), Of: of}
	return nil
}

// takeScenario returns the one scenario among the arguments, and keeps the options for sbatch that follow it.
func (f *clusterFlags) takeScenario(cmd *cobra.Command, args []string, purpose string) (name string, err error) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args, f.array.Options = args[:dash], args[dash:]
	}
	args = workers.GroupFiles(args)
	switch {
	case len(args) != 1:
		return "", fmt.Errorf("name one scenario to %s, not %d; ibsim list shows the built-in ones", purpose, len(args))
	case !f.useSlurm && (len(f.array.Options) > 0 || cmd.Flags().Changed("tasks") || cmd.Flags().Changed("resubmits")):
		return "", errors.New("--tasks, --resubmits and options after -- need --slurm")
	}
	return args[0], nil
}

// coresOfTask returns those that Slurm has given this task.
func coresOfTask() int {
	cores, _ := strconv.Atoi(os.Getenv("SLURM_CPUS_PER_TASK"))
	return max(cores, 1)
}
