//go:build linux

package slurm

import (
	"slices"
	"testing"
)

func TestOptionsThatBreakTheSchemeAreRefusedByName(t *testing.T) {
	for word, want := range map[string]string{
		"--array=1-3": "(--array)", "--arr=1": "(--array)", "-a1": "(--array)", "--wrap=true": "(--wrap)",
		"--wait": "(--wait)", "-vW": "(--wait)", "--test-only": "(--test-only)", "-Jmine": "(--job-name)",
		"--output=x": "(--output)", "-ex": "(--error)", "--chdir=/": "(--chdir)", "-Q": "(--quiet)", "--help": "(--help)",
		"-Mwest": "--clusters=NAME", "--clusters=east,west": "one cluster", "--clusters=all": "one cluster",
		"short": "as one word", "--": "as one word", "": "as one word",
	} {
		f := newFixture(t, 1, "")
		f.Options = []string{word}
		wantWords(t, f.run(t.Context()), want)
	}
}

func TestOptionsThatOnlyLookAlikePass(t *testing.T) {
	t.Setenv("SBATCH_CLUSTERS", "west")
	words := []string{"--wait-all-nodes=1", "--cluster-constraint=x", "--comment=--wait", "-pall", "-Aother", "-v", "-t5", "--exclusive"}
	if options, cluster, err := readOptions(words); err != nil || cluster != "west" || !slices.Equal(options, words) {
		t.Errorf("got %q for cluster %q, error %v", options, cluster, err)
	}
}
