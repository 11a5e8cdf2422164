// Package campaign is only tests: the hunts in ibsim's own protocols, and the replays of what they have found.
package campaign

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/internal/hunt"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

var (
	percent   = flag.Int("percent", 1, "of the campaign's seeds to play; below 100, exhaustive hunts drop one packet")
	firstSeed = flag.Uint64("first-seed", 1, "of each hunt")
)

const folder = "../../../../../testdata/hunts"

// builder builds each scenario file once, against this checkout.
func builder(t *testing.T) job.Builder {
	dir := t.TempDir()
	var mutex sync.Mutex
	return func(files []string) (*workers.Program, error) {
		mutex.Lock()
		defer mutex.Unlock()
		source := files[0]
		program := &workers.Program{Files: files, Path: filepath.Join(dir, strings.TrimSuffix(filepath.Base(source), ".go"))}
		if _, err := os.Stat(program.Path); err == nil {
			return program, nil
		}
		if _, err := os.ReadFile(source); err != nil { // which also makes it an input of the test cache
			return nil, err
		}
		if output, err := exec.Command("go", "build", "-o", program.Path, source).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%w\n%s", err, output)
		}
		return program, nil
	}
}

func TestCampaign(t *testing.T) {
	build := builder(t)
	reports := make([]hunt.Report, len(plan()))
	t.Run("hunts", func(t *testing.T) {
		for i, e := range plan() {
			t.Run(e.scenario, func(t *testing.T) {
				t.Parallel()
				reports[i] = e.scaled().hunt(t, build)
			})
		}
	})
	runs, reached := 0, map[string]int{}
	for _, report := range reports {
		runs += report.Runs
		for name, count := range report.Transitions {
			reached[name] += count
		}
	}
	missed := slices.DeleteFunc(slices.Sorted(maps.Keys(reached)), func(name string) bool { return reached[name] > 0 })
	t.Logf("%d runs reached %d of %d transitions; never: %q", runs, len(reached)-len(missed), len(reached), missed)
	if whole := !slices.ContainsFunc(reports, func(r hunt.Report) bool { return r.Runs == 0 }); whole && len(missed) > len(reached)/20 {
		t.Error("the faults no longer reach enough of them")
	}
}

func (e entry) scaled() entry {
	if e.seeds = (e.seeds**percent + 99) / 100; *percent < 100 {
		e.drops = min(e.drops, 1)
	}
	return e
}

// hunt keeps one worker for all runs, where ibsim hunt starts one for each run of a file.
func (e entry) hunt(t *testing.T, build job.Builder) hunt.Report {
	name := e.scenario
	if strings.HasSuffix(name, ".go") {
		name = filepath.Join(folder, name)
	}
	j, err := job.OpenWith(name, os.Stderr, build)
	testkit.Must(t, err)
	defer j.Close()
	if e.topology != "" {
		j.SetTopology(e.topology)
	}
	j.Options.Set = append(j.Options.Set, study.Settings(e.params)...)
	j.Options.Seed = *firstSeed
	for _, text := range e.programs {
		program, err := job.ParseHostCommand(text)
		testkit.Must(t, err)
		testkit.NeedPrograms(t, "cc", strings.Fields(program.Command)[0])
		j.Override(job.Overrides{Programs: []job.HostCommand{program}})
	}
	kinds := j.Scenario.Withstands
	if e.faults != "" {
		kinds = strings.Split(e.faults, ",")
	}
	var mutex sync.Mutex
	h := hunt.Hunt{Options: j.Options, Jobs: 1, Seeds: e.seeds, Exhaustive: e.drops, Play: func(o script.Options, probe *observe.ProbeRequest) (hunt.Played, error) {
		mutex.Lock()
		defer mutex.Unlock()
		j.Options, j.Instruments.Probe = o, probe
		result, err := j.Run()
		return hunt.Played{Result: result, Probe: j.Readings.Probe}, err
	}}
	h.Kinds, err = hunt.ParseKinds(kinds)
	testkit.Must(t, err)
	report, err := h.Run(t.Context())
	testkit.Must(t, err)
	if t.Logf("%d runs of %+v", report.Runs, e); report.Failure != nil {
		saved, err := j.Save(t.ArtifactDir(), report.Failure.Options, report.Failure.String())
		t.Errorf("%s\nWith -artifacts, its run file stays as %s", report.Describe(e.scenario), saved)
		testkit.Must(t, err)
	}
	return report
}

// TestFinds replays the saved stories. A fault that misses its mark gives a warning.
func TestFinds(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(folder, "*.yaml"))
	if testkit.Must(t, err); len(files) == 0 {
		t.Fatal("there is no run file")
	}
	build := builder(t)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			j, err := job.OpenWith(file, os.Stderr, build)
			testkit.Must(t, err)
			defer j.Close()
			result, err := j.Run()
			if testkit.Must(t, err); !result.Passed || len(result.Warnings) > 0 {
				t.Error(result)
			}
		})
	}
}

func TestEveryScenarioIsHunted(t *testing.T) {
	for _, s := range scenarios.All() {
		if !slices.ContainsFunc(plan(), func(e entry) bool { return e.scenario == s.Name }) {
			t.Errorf("the plan lacks %s", s.Name)
		}
	}
}
