package lockstep_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/ibsim/ibsim/internal/testing/programs"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

func wantText(t *testing.T, what, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, got)
		}
	}
}

func TestHabitsOfPrograms(t *testing.T) {
	path := programs.Compile(t, "testdata/habits.c")
	play := func(seed uint64, habit string, settings ...string) *script.Result {
		return programs.Play(t, seed, programs.Alone(path, habit), settings...)
	}
	output := func(seed uint64, habit string) string {
		result := play(seed, habit)
		programs.MustPass(t, result)
		return result.Programs[0].Output
	}

	t.Run("luck follows from the seed", func(t *testing.T) {
		one, again, other := strings.Fields(output(1, "luck")), strings.Fields(output(1, "luck")), strings.Fields(output(2, "luck"))
		if len(one) != 4 || !slices.Equal(one, again) || slices.ContainsFunc(one, func(word string) bool { return slices.Contains(other, word) }) {
			t.Errorf("seed 1 gave %v and %v, and seed 2 %v", one, again, other)
		}
	})
	t.Run("timers go by virtual time", func(t *testing.T) { wantText(t, "output", output(1, "timers"), "2.000 3 5.050\n") })
	t.Run("200 polls take 20 ns each, and at most one pause more", func(t *testing.T) {
		if took, _ := strconv.Atoi(strings.TrimSpace(output(1, "polls"))); took < 4000 || took > 8100 {
			t.Errorf("they took %d ns", took)
		}
	})
	t.Run("threads take turns, and are named", func(t *testing.T) {
		result := play(1, "threads")
		programs.MustPass(t, result)
		wantText(t, "output", result.Programs[0].Output, "0 1 2 0 1 2 10.00\n")
		wantText(t, "warnings", fmt.Sprint(result.Warnings), "habits on H0 has threads")
		if again := play(1, "threads"); result.Digest == "" || result.Digest != again.Digest {
			t.Errorf("the digests are %q and %q", result.Digest, again.Digest)
		}
	})
	t.Run("children and signals keep to virtual time", func(t *testing.T) { wantText(t, "output", output(1, "children"), "7 -9 0 500\n") })
	t.Run("a spin is named", func(t *testing.T) {
		result := play(1, "spin")
		wantText(t, "checks", fmt.Sprint(result.Outcome, result.Checks), "stuck", "habits on H0 spins on memory")
		if result.Digest != "" {
			t.Errorf("it has the digest %s", result.Digest)
		}
	})
	t.Run("a program that makes no call is killed", func(t *testing.T) {
		wantText(t, "checks", fmt.Sprint(play(1, "count", "program_patience=100ms").Checks), "habits on H0 exits with 0 false it was killed since it made no call")
	})
	t.Run("computing is no spin", func(t *testing.T) {
		result := play(1, "compute")
		if !result.Passed || !result.Programs[0].Repeatable || len(result.Warnings) > 0 {
			t.Errorf("%v %v", result.Checks, result.Warnings)
		}
	})
	t.Run("a crash is a failed check", func(t *testing.T) {
		result := play(1, "crash")
		wantText(t, "checks", fmt.Sprint(result.Programs[0].Exit, result.Checks), "139", "false it died of signal 11", "about to crash")
	})
	t.Run("each host has its own ports", func(t *testing.T) {
		result := programs.Play(t, 1, func(r *script.Run) (all []*script.Program) {
			for _, pair := range [][2]string{{"H1", "H0"}, {"H3", "H2"}} { // each client comes before its server listens
				all = append(all, r.Host(pair[0]).Start(script.Command{Words: []string{path, "greet"}, Env: []string{"SERVER=" + pair[1]}}))
				all = append(all, programs.Start(r, pair[1], path, "serve"))
			}
			return all
		})
		programs.MustPass(t, result)
		wantText(t, "output", result.Programs[1].Output+result.Programs[3].Output, "10.0.0.2 says hello from H1\n10.0.0.4 says hello from H3\n")
	})
}

func TestAShellScriptRunsInVirtualTime(t *testing.T) {
	programs.Need(t, "timeout", "sed")
	result := programs.Play(t, 1, programs.Alone("sh", "-c",
		`a=$(date +%s); timeout 50 sleep 900; echo $?; sleep 1000 & wait; (sleep 7; echo x) | sed s/x/y/; echo $(($(date +%s) - a))`))
	programs.MustPass(t, result)
	wantText(t, "output", result.Programs[0].Output, "124\ny\n1057\n")
}

func TestRunsSideBySideGiveOneDigest(t *testing.T) {
	programs.Need(t)
	results := make([]*script.Result, 6)
	var runs sync.WaitGroup
	for i := range results {
		runs.Go(func() { results[i] = programs.Play(t, 1, programs.Pair("ibv_rc_pingpong", "-n", "50")) })
	}
	runs.Wait()
	for _, result := range results {
		programs.MustPass(t, result)
		if first := results[0]; result.Digest == "" || result.Digest != first.Digest || result.Programs[0].Output != first.Programs[0].Output {
			t.Errorf("%q %+v\nis not\n%q %+v", result.Digest, result.Programs, first.Digest, first.Programs)
		}
	}
}

func TestEightProgramsWorkTogether(t *testing.T) {
	programs.Need(t)
	result := programs.Play(t, 1, func(r *script.Run) (all []*script.Program) {
		for i := range 4 {
			server, client := fmt.Sprint("H", i), fmt.Sprint("H", 15-i)
			all = append(all, programs.Start(r, server, "ibv_rc_pingpong", "-n", "50"), programs.Start(r, client, "ibv_rc_pingpong", "-n", "50", server))
		}
		return all
	})
	programs.MustPass(t, result)
	if got := result.Metrics["messages_delivered"]; got != 8*50 {
		t.Errorf("%v messages were delivered", got)
	}
}

// running returns the processes that have a word among their arguments.
func running(word string) (found []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if words, _ := os.ReadFile(file); slices.Contains(strings.Split(string(words), "\x00"), word) {
			found = append(found, file)
		}
	}
	return found
}

func TestAHostsDeathKillsItsProgramsAndLeavesNothing(t *testing.T) {
	programs.Need(t, "setsid")
	mark := fmt.Sprintf("3000.%d", os.Getpid())
	var before []string
	result := programs.Play(t, 1, func(r *script.Run) []*script.Program {
		p := programs.Start(r, "H3", "sh", "-c", "setsid sleep $0 & sleep $0", mark)
		programs.Start(r, "H4", "sleep", mark) // the run ends before it does
		r.Sleep(vtime.Second)
		before = running(mark)
		r.Host("H3").Node().Kill()
		return []*script.Program{p}
	})
	programs.MustPass(t, result)
	wantText(t, "log", fmt.Sprint(result.Log), "sh on H3 was killed with its host")
	if len(before) < 3 || result.Programs[0].Exit != 137 || result.Programs[1].Exit != -1 {
		t.Errorf("%v were running, and then %+v", before, result.Programs)
	}
	testkit.Await(t, "no process to be left", func() bool { return running(mark) == nil })
}

func TestOutputIsBounded(t *testing.T) {
	programs.Need(t, "seq")
	output := programs.Play(t, 1, programs.Alone("seq", "1000000")).Programs[0].Output
	if len(output) > 1<<20 || !strings.HasPrefix(output, "1\n2\n") || !strings.HasSuffix(output, "\n1000000\n") || !strings.Contains(output, "bytes are left out") {
		t.Errorf("it has %d bytes, from %.20q", len(output), output)
	}
}

// BenchmarkRoundTrip has the wall time of a small message's round trip between two real programs.
func BenchmarkRoundTrip(b *testing.B) {
	programs.Need(b)
	programs.MustPass(b, programs.Play(b, 1, programs.Pair("ibv_rc_pingpong", "-s", "8", "-n", strconv.Itoa(b.N))))
}
