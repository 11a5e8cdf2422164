// Package programs builds and runs real programs for tests.
package programs

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Need skips a test without Linux, rdma-core and some programs. Under CI it fails instead.
func Need(t testing.TB, names ...string) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("real programs run only on Linux")
	}
	testkit.NeedPrograms(t, append(names, "cc", "ibv_devinfo")...)
}

// Compile builds a C file against the real libraries, and returns the program's path.
func Compile(t testing.TB, source string, libraries ...string) string {
	t.Helper()
	Need(t)
	path := filepath.Join(t.TempDir(), strings.TrimSuffix(filepath.Base(source), ".c"))
	words := append([]string{"-std=gnu11", "-D_GNU_SOURCE", "-O1", "-pthread", "-o", path, source}, libraries...)
	if output, err := exec.Command("cc", words...).CombinedOutput(); err != nil {
		t.Fatalf("cc %s: %v\n%s", source, err, output)
	}
	return path
}

// Play runs a scenario on fattree:k=4 once the subnet is up, with some settings as KEY=value. It waits for the programs that start returns.
func Play(t testing.TB, seed uint64, start func(*script.Run) []*script.Program, settings ...string) *script.Result {
	t.Helper()
	options := script.Options{Seed: seed}
	for _, s := range settings {
		key, value, _ := strings.Cut(s, "=")
		options.Set = append(options.Set, script.Setting{Key: key, Value: value})
	}
	result, err := script.Execute(script.Scenario{Topology: "fattree:k=4", Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		for _, p := range start(r) {
			r.Await(p.Task())
		}
	}}, options)
	testkit.Must(t, err)
	return result
}

// Start starts a program on a host.
func Start(r *script.Run, host string, words ...string) *script.Program {
	return r.Host(host).Start(script.Command{Words: words})
}

// Alone is a start for Play: one program on H0.
func Alone(words ...string) func(*script.Run) []*script.Program {
	return func(r *script.Run) []*script.Program { return []*script.Program{Start(r, "H0", words...)} }
}

// Pair is a start for Play: a server on H0, and on H15 a client that has the server's name as its last word.
func Pair(words ...string) func(*script.Run) []*script.Program {
	return func(r *script.Run) []*script.Program {
		return []*script.Program{Start(r, "H0", words...), Start(r, "H15", append(words[:len(words):len(words)], "H0")...)}
	}
}

// MustPass fails the test, with the programs' output, unless the run has passed.
func MustPass(t testing.TB, result *script.Result) {
	t.Helper()
	if !result.Passed {
		t.Fatalf("%v\n%+v", result.Checks, result.Programs)
	}
}
