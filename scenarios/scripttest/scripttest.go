// Package scripttest plays scenarios under go test, in any module.
//
//	func TestLossyPort(t *testing.T) {
//		scripttest.Seeds(t, 20, func(t *testing.T, seed uint64) {
//			t.Parallel()
//			got := scripttest.Run(t, lossyPort, script.Options{Seed: seed})
//			if got.Metrics["drops"] == 0 {
//				t.Error("the fault never fired")
//			}
//		})
//	}
package scripttest

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/scenarios/script"
)

// Run plays a scenario once, and ends the test unless the run passes. If the test fails, now or
// later, its output ends with a command that replays it. For a run that is meant to fail, use script.Execute.
func Run(t testing.TB, s script.Scenario, o script.Options) *script.Result {
	t.Helper()
	result, err := script.Execute(s, o)
	replayOnFailure(t, play{s.Name, o, result})
	if err != nil {
		t.Fatalf("bad input: %v", err)
	}
	for _, warning := range result.Warnings {
		t.Log("warning:", warning)
	}
	if result.Outcome == script.Hung {
		t.Fatalf("%s\nIts options were:\n%s", failedChecks(result), literal(o))
	}
	if !result.Passed {
		t.Fatal(failedChecks(result))
	}
	return result
}

func failedChecks(r *script.Result) string {
	text := strings.TrimSpace(fmt.Sprintf("%s %s (seed %d, digest %s)", r.Scenario, r.Outcome, r.Seed, r.DigestText()))
	for _, c := range r.Checks {
		if !c.Passed {
			text += strings.TrimSuffix("\nFAIL  "+c.Name+": "+strings.ReplaceAll(c.Detail, "\n", "\n      "), ": ")
		}
	}
	return text
}

// Seeds calls test for the seeds from 1 to count, in subtests named seed=N. It also calls it for
// any other seed that go test names, as in -run TestLossyPort/seed=977.
func Seeds(t *testing.T, count int, test func(t *testing.T, seed uint64)) {
	t.Helper()
	if count < 1 {
		t.Fatalf("Seeds needs at least one seed, not %d", count)
	}
	var seeds []uint64
	for n := range uint64(count) {
		seeds = append(seeds, 1+n)
	}
	for _, named := range namedSeed.FindAllStringSubmatch(flagValue("test.run"), -1) {
		seed, err := strconv.ParseUint(named[1], 10, 64)
		if err != nil {
			t.Fatalf("-run names %s, which does not fit in 64 bits", named[0])
		}
		if !slices.Contains(seeds, seed) {
			seeds = append(seeds, seed)
		}
	}
	for _, seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { test(t, seed) })
	}
}

var namedSeed = regexp.MustCompile(`\bseed=(\d+)`)

// flagValue returns "" for a flag that nobody has declared.
func flagValue(name string) string {
	if f := flag.Lookup(name); f != nil {
		return f.Value.String()
	}
	return ""
}
