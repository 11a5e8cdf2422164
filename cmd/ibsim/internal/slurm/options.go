package slurm

import (
	"cmp"
	"fmt"
	"os"
	"strings"
)

// reserved lists the sbatch options that would break the scheme.
var reserved = []struct{ long, short, why string }{
	{"array", "a", "ibsim numbers the tasks"},
	{"wrap", "", "ibsim writes the batch script"},
	{"wait", "W", "ibsim follows the jobs itself"},
	{"job-name", "J", "ibsim finds its jobs by their name; label them with --comment"},
	{"uid", "", "ibsim looks for its jobs among yours"},
	{"output", "o", "ibsim reads the tasks' logs"},
	{"error", "e", "ibsim reads the tasks' logs"},
	{"chdir", "D", "tasks run in the present directory"},
	{"quiet", "Q", "ibsim reads the job's id from sbatch"},
	{"clusters", "M", "name one cluster, as in --clusters=NAME"},
	{"test-only", "", "it submits nothing"},
	{"help", "h", "it submits nothing"},
	{"usage", "u", "it submits nothing"},
	{"version", "V", "it submits nothing"},
}

// switches are the other short options that take no value, so that more may follow in the same word.
const switches = "HOsv"

// readOptions checks the user's options, and takes out the choice of a
// cluster, which squeue, scancel and scontrol must share with sbatch.
func readOptions(words []string) (options []string, cluster string, err error) {
	cluster = cmp.Or(os.Getenv("SBATCH_CLUSTERS"), os.Getenv("SLURM_CLUSTERS"))
	for _, word := range words {
		if name, ok := strings.CutPrefix(word, "--clusters="); ok {
			cluster = name
		} else if err := checkOption(word); err != nil {
			return nil, "", err
		} else {
			options = append(options, word)
		}
	}
	if strings.Contains(cluster, ",") || strings.EqualFold(cluster, "all") {
		return nil, "", fmt.Errorf("--clusters, SBATCH_CLUSTERS or SLURM_CLUSTERS must name one cluster, not %q", cluster)
	}
	return options, cluster, nil
}

func checkOption(word string) error {
	name, _, _ := strings.Cut(word, "=")
	if !strings.HasPrefix(name, "-") || strings.Trim(name, "-") == "" {
		return fmt.Errorf("%q is no sbatch option: write each with its value as one word, such as --partition=short", word)
	}
	for _, option := range reserved {
		abbreviates := strings.HasPrefix(name, "--") && strings.HasPrefix(option.long, name[2:])
		isShort := option.short != "" && strings.HasPrefix(strings.TrimLeft(name[1:], switches), option.short)
		if abbreviates || isShort {
			return fmt.Errorf("cannot pass %q to sbatch (--%s): %s", word, option.long, option.why)
		}
	}
	return nil
}
