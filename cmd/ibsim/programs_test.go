package main

import (
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/ibsim/ibsim/internal/testing/testkit"
)

// verbsTools are what the tests of real programs need.
var verbsTools = []string{"cc", "ibv_rc_pingpong"}

func checkPrograms(t *testing.T, bin string) {
	if runtime.GOOS != "linux" {
		t.Skip("real programs run only on Linux")
	}
	testkit.NeedPrograms(t, verbsTools...)
	for _, command := range []string{"run", "hunt"} {
		t.Run("SIGKILL of "+command, func(t *testing.T) { checkKillLeavesNothing(t, filepath.Join(bin, "ibsim"), command) })
	}
	runScripts(t, bin, filepath.Join("testdata", "programs"))
}

func checkKillLeavesNothing(t *testing.T, ibsim, command string) {
	dir, mark := t.TempDir(), "MARK="+rand.Text()
	endless := mark + " ibv_rc_pingpong -n 1000000000"
	cmd := commandIn(dir, ibsim, command, "programs", "--program", "H0: "+endless, "--program", "H1: "+endless+" H0")
	cmd.Env = append(cmd.Environ(), "TMPDIR="+dir)
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	testkit.Await(t, "both programs to start", func() bool { return countProcesses(mark) >= 2 })
	testkit.Must(t, cmd.Process.Kill())
	_ = cmd.Wait() // it was killed
	testkit.Await(t, "both programs to end", func() bool { return countProcesses(mark) == 0 })
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("it left %v, %v", left, err)
	}
}

// countProcesses counts those that have a variable in their environment.
func countProcesses(variable string) (count int) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		environment, _ := os.ReadFile(file) // it may have ended meanwhile
		if bytes.Contains(environment, []byte(variable)) {
			count++
		}
	}
	return count
}
