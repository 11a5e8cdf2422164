package scripttest_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	output, err := exec.Command("go", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return strings.TrimSpace(string(output))
}

// Each script is a module of its own, which requires this checkout and has no network.
func TestFromAnotherModule(t *testing.T) {
	checkout, bin := filepath.Dir(goCommand(t, "env", "GOMOD")), t.TempDir()
	goCommand(t, "build", "-buildvcs=false", "-ldflags=-w", "-o", bin, filepath.Join(checkout, "cmd", "ibsim"))
	caches := []string{"GOCACHE=" + goCommand(t, "env", "GOCACHE"), "GOMODCACHE=" + goCommand(t, "env", "GOMODCACHE")}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, caches...)
			env.Vars = append(env.Vars, "GOPROXY=off", "GOFLAGS=-mod=mod -vet=off", "PATH="+bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Vars = append(env.Vars, "GOGC=300") // which speeds the many links
			return makeModule(env.WorkDir, checkout)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"keep": keep},
	})
}

func makeModule(dir, checkout string) error {
	const ibsim = "github.com/ibsim/ibsim"
	sums, err := os.ReadFile(filepath.Join(checkout, "go.sum"))
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o666); err != nil {
		return err
	}
	goMod := fmt.Sprintf("module example.com/user\n\ngo 1.26.0\n\nrequire %s v0.0.0\n\nreplace %[1]s => %q\n", ibsim, checkout)
	return os.WriteFile(filepath.Join(dir, "go.mod"), []byte(goMod), 0o666)
}

// keep is the script command "keep LABEL FILE": it saves the command that stdout has after the label.
func keep(ts *testscript.TestScript, _ bool, args []string) {
	found := regexp.MustCompile(args[0] + `: (.*\n)`).FindStringSubmatch(ts.ReadFile("stdout"))
	if found == nil {
		ts.Fatalf("stdout has no line with %q", args[0])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(found[1]), 0o666))
}
