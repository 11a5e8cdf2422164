package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/scenarios"
)

// quickBuilds are the settings for the many workers that the tests build. With those of the release, they use the packages
// that were compiled for it. Leaving out the debugging data spares a quarter of each link.
var quickBuilds = []string{"GOFLAGS=-trimpath -ldflags=-w", "CGO_ENABLED=0"}

func useQuickBuilds(t *testing.T) {
	for _, setting := range quickBuilds {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

func TestInstalledBinary(t *testing.T) {
	installed := install(t)
	useQuickBuilds(t)
	bin := installed.unpacked
	program := filepath.Join(bin, "ibsim")
	t.Run("release", installed.check)
	t.Run("limits", func(t *testing.T) { checkLimits(t, program) })
	t.Run("manual", func(t *testing.T) { checkManual(t, bin) })
	t.Run("sweeps", func(t *testing.T) { checkSweeps(t, program) })

	// Some of the rest mostly wait, and some only compute, so they go side by side.
	parallel := func(name string, check func(*testing.T, string), path string) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t, path)
		})
	}
	parallel("planted bugs", checkPlantedBugs, program)
	parallel("serving", checkServing, program)
	parallel("interrupts", checkInterrupts, program)
	parallel("programs", checkPrograms, bin)
	parallel("scripts", func(t *testing.T, bin string) { runScripts(t, bin, "testdata") }, bin)
	parallel("spellings", checkSpellings, program)
	parallel("nothing lost", checkNothingLost, program)
	parallel("console", checkConsole, program)
	parallel("tools", checkTools, program)
	for _, s := range scenarios.All() {
		parallel("determinism of "+s.Name, func(t *testing.T, bin string) { checkDeterminism(t, bin, s.Name) }, bin)
	}
}

func runScripts(t *testing.T, bin, dir string) {
	examples, err := filepath.Abs(filepath.Join("..", "..", "testdata", "scenarios"))
	testkit.Must(t, err)
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	testkit.Must(t, err)
	cache, err := os.UserCacheDir() // the other tests' own, so that the library is compiled once
	testkit.Must(t, err)
	home := t.TempDir()
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "BIN="+bin, "PATH="+bin+string(os.PathListSeparator)+env.Getenv("PATH"), "EXAMPLES="+examples,
				"HOME="+home, "XDG_CACHE_HOME="+cache, "GOCACHE="+strings.TrimSpace(string(goCache)), "GOPROXY=off")
			env.Vars = append(env.Vars, quickBuilds...)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "publish": publish},
	})
}

// exits is the script command "exits STATUS PROGRAM ARG...".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// publish is the script command "publish MODULE VERSION FOLDER". It adds a module to the file proxy $WORK/proxy.
func publish(ts *testscript.TestScript, _ bool, args []string) {
	version := module.Version{Path: args[0], Version: args[1]}
	stem := filepath.Join(ts.Getenv("WORK"), "proxy", version.Path, "@v", version.Version)
	var archive bytes.Buffer
	ts.Check(zip.CreateFromDir(&archive, version, ts.MkAbs(args[2])))
	ts.Check(os.MkdirAll(filepath.Dir(stem), 0o777))
	ts.Check(os.WriteFile(stem+".zip", archive.Bytes(), 0o666))
	ts.Check(os.WriteFile(stem+".mod", []byte(ts.ReadFile(filepath.Join(args[2], "go.mod"))), 0o666))
}

func checkDeterminism(t *testing.T, bin, scenario string) {
	how, listed := map[string]struct {
		flags  string
		random bool
	}{
		"allreduce":     {"--set drop=0.01 --set bytes=64KiB --set payload=true", true},
		"app":           {"--set graph=../../testdata/scenarios/halo.goal --set placement=random --set drop=0.01", true},
		"collective":    {"--set bytes=256KiB --set drop=0.01", true},
		"jobs":          {"--set job.a.servers=4 --set job.a.bytes=64KiB --set drop=0.01", true},
		"bringup":       {"--topo fattree:k=6", true},
		"cm-storm":      {"--set connects=2000", true},
		"credit-loop":   {"", true},
		"faulty-links":  {"--set duration=20s", true},
		"link-flap":     {"--set flaps=1", true},
		"lossy-bringup": {"", true},
		"pingpong":      {"--set drop=0.01", true},
		"programs":      {"--set drop=0.01 --set drop_on=data --program 'H0: ibv_rc_pingpong -n 50' --program 'H15: ibv_rc_pingpong -n 50 H0'", true},
		"sm-failover":   {"--set revive_after=5s", true},
		"rnr":           {"--set messages=20", true},
		"victim":        {"--set congestion=dcqcn --set warmup=100us --set measure=200us", true},
		"traffic":       {"--set drop=0.01 --set drop_ports=50% --set pattern=uniform --set load=0.5 --set messages=50 --set recv_buffers=1 --set recv_gap=20us", true},
	}[scenario]
	if !listed {
		t.Fatal("add the scenario to this test")
	}
	if scenario == "programs" {
		testkit.NeedPrograms(t, verbsTools...)
	}
	run := func(procs, flags string) string {
		args, err := spelling.Words("run " + scenario + " --set hardware=auto " + how.flags + " " + flags)
		testkit.Must(t, err)
		cmd := exec.Command(filepath.Join(bin, "ibsim"), args...)
		cmd.Env = append(os.Environ(), "GOMAXPROCS="+procs)
		stdout, err := cmd.Output()
		testkit.Must(t, err)
		return string(stdout)
	}
	for _, format := range []string{"", "--json"} {
		if one := run("1", format); one != run("2", format) || one != run("8", format+" --seed 1") {
			t.Errorf("GOMAXPROCS changed the output of %q", format)
		}
	}
	reseeded := strings.Replace(run("1", "--seed 2"), "seed 2", "seed 1", 1)
	if differs := reseeded != run("1", ""); differs != how.random {
		t.Errorf("another seed gives another run: %t, want %t", differs, how.random)
	}
}
