package scripttest

import (
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

// play is one call of Run.
type play struct {
	scenario string
	options  script.Options
	result   *script.Result // nil after bad input
}

// latestPlay maps each test under way to its play, so that one with many runs gets one replay line.
var latestPlay sync.Map

func replayOnFailure(t testing.TB, p play) {
	t.Helper()
	if _, seen := latestPlay.Swap(t, p); seen {
		return
	}
	t.Cleanup(func() {
		t.Helper()
		latest, _ := latestPlay.LoadAndDelete(t)
		if !t.Failed() {
			return
		}
		if line, works := latest.(play).ibsimLine(); works {
			t.Log("its last run alone:", line)
		}
		t.Log("replay:", goTestLine(t))
	})
}

// goTestLine returns the command that runs just this test, from any folder of its module.
func goTestLine(t testing.TB) string {
	words, pkg := []string{"go", "test"}, "."
	if build, known := debug.ReadBuildInfo(); known {
		if path := strings.TrimSuffix(build.Path, ".test"); path != "" && path != "command-line-arguments" {
			pkg = path
		}
		for _, s := range build.Settings {
			if s.Key == "-tags" || s.Key == "-race" {
				words = append(words, s.Key+"="+s.Value)
			}
		}
	}
	words = append(words, pkg, "-run", runPattern(t.Name()))
	if testing.Short() {
		words = append(words, "-short")
	}
	flag.Visit(func(f *flag.Flag) { // the test's own flags may steer it
		if !strings.HasPrefix(f.Name, "test.") && f.Name != updateFlag && f.Name != declareFlag {
			words = append(words, "-"+f.Name+"="+f.Value.String())
		}
	})
	return phrase.ShellCommand(words...)
}

var seedSubtest = regexp.MustCompile(`^(seed=\d+)(#\d+)?$`)

func runPattern(testName string) string {
	levels := strings.Split(testName, "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
		// A second subtest of one name ends in #01, and naming a seed may change which is the second.
		if m := seedSubtest.FindStringSubmatch(name); m != nil {
			levels[i] = "^" + m[1] + `\b`
		}
	}
	return strings.Join(levels, "/")
}

// ibsimLine returns an ibsim run command if that gives the same result. Only a trial can tell,
// as a test may change any part of a built-in scenario or of a generated fabric.
func (p play) ibsimLine() (line string, works bool) {
	all := scenarios.All()
	i := slices.IndexFunc(all, func(s script.Scenario) bool { return s.Name == p.scenario })
	if i < 0 || p.result == nil || p.result.Outcome == script.Hung || len(p.options.Faults) > 0 {
		return "", false
	}
	trial := script.Options{Seed: p.options.Seed}
	words := []string{"ibsim", "run", p.scenario, "--seed", fmt.Sprint(trial.Seed)}
	if name := p.result.Topo.Name; name != all[i].Topology {
		var err error
		trial.Topology, err = topo.Generate(name)
		if err != nil {
			return "", false
		}
		words = append(words, "--topo", name)
	}
	for _, s := range p.options.Set {
		if namesFile(all[i], s) {
			s.Value, _ = filepath.Abs(s.Path()) // the trial finds out if that failed
		}
		trial.Set = append(trial.Set, s)
		words = append(words, "--set", s.Key+"="+s.Value)
	}
	again, err := script.Execute(all[i], trial)
	return phrase.ShellCommand(words...), err == nil && again.Digest == p.result.Digest &&
		slices.Equal(again.Checks, p.result.Checks) && maps.Equal(again.Metrics, p.result.Metrics)
}

func namesFile(scenario script.Scenario, s script.Setting) bool {
	kinds := map[string]script.ParamKind{}
	for _, p := range world.CommonParams() {
		kinds[p.Name] = script.ParamKind(p.Kind)
	}
	for _, p := range scenario.Params {
		kinds[p.Name] = p.Kind
	}
	kind := kinds[spelling.Key(s.Key)]
	return s.Path() != "" && (kind == script.InputFileKind || kind == script.OutputFileKind) || len(lookup.Files(s.Value)) > 0
}
