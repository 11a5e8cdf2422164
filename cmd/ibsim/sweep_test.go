package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/testing/realtools"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/scenarios/script"
)

// smallSweep is one sweep, to be run in many ways.
type smallSweep struct {
	program string
	want    []byte // its runs.csv
}

func (s smallSweep) command(dir string, more ...string) *exec.Cmd {
	words := strings.Fields("sweep traffic --vary transport=rc,rdm --vary drop=0,0.1 --set messages=4 --seeds 25 --metrics drops --out")
	return exec.Command(s.program, slices.Concat(words, []string{dir}, more)...)
}

func succeed(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func (s smallSweep) compare(t *testing.T, dir string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(dir, "runs.csv")); err != nil || !bytes.Equal(got, s.want) {
		t.Errorf("runs.csv differs from that of --jobs 1: %d bytes against %d, error %v", len(got), len(s.want), err)
	}
}

func storedBytes(dir string) (total int64) {
	files, _ := os.ReadDir(filepath.Join(dir, "runs"))
	for _, f := range files {
		if info, err := f.Info(); err == nil {
			total += info.Size()
		}
	}
	return total
}

func checkSweeps(t *testing.T, program string) {
	s, dir := smallSweep{program: program}, t.TempDir()
	succeed(t, s.command(dir, "--jobs", "1"))
	var err error
	s.want, err = os.ReadFile(filepath.Join(dir, "runs.csv"))
	testkit.Must(t, err)
	if !bytes.Contains(s.want, []byte(",Inf,")) {
		t.Error("no run lost a message, so no infinite metric is stored")
	}
	t.Run("two jobs", func(t *testing.T) {
		dir := t.TempDir()
		succeed(t, s.command(dir, "--jobs", "2"))
		s.compare(t, dir)
	})
	t.Run("killed", func(t *testing.T) { s.checkKilled(t, storedBytes(dir)) })
	t.Run("full disk", s.checkFullDisk)
	t.Run("shards", s.checkShards)
	t.Run("replay", s.checkReplay)
	t.Run("slurm", s.checkSlurm)
}

func (s smallSweep) checkKilled(t *testing.T, whole int64) {
	dir, random, resumed := t.TempDir(), rand.New(rand.NewPCG(1, 2)), 0
	for range 8 {
		var output bytes.Buffer
		cmd, enough := s.command(dir, "--jobs", "2"), min(whole, storedBytes(dir)+random.Int64N(whole/6))
		cmd.Stderr = &output
		testkit.Must(t, cmd.Start())
		testkit.Await(t, "more runs", func() bool { return storedBytes(dir) >= enough })
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if text := output.String(); text != "" && !strings.Contains(text, " 0 stored") && !strings.Contains(text, " 0 to play") {
			resumed++
		}
	}
	if succeed(t, s.command(dir)); resumed == 0 {
		t.Error("no kill came in the middle of the sweep")
	}
	s.compare(t, dir)
}

// A limit on the size of files tears a record as a full disk does.
func (s smallSweep) checkFullDisk(t *testing.T) {
	dir := t.TempDir()
	output, err := exec.Command("sh", "-c", "ulimit -f 40; exec "+phrase.ShellCommand(s.command(dir).Args...)).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "file too large; the stored runs are kept") {
		t.Fatalf("error %v\n%s", err, output)
	}
	if output := succeed(t, s.command(dir)); strings.Contains(output, " 0 stored") {
		t.Errorf("the runs were lost:\n%s", output)
	}
	s.compare(t, dir)
}

func (s smallSweep) checkShards(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	beside := s.command(dir, "--shard", "0/3")
	testkit.Must(t, beside.Start())
	succeed(t, s.command(dir, "--shard", "1/3"))
	testkit.Must(t, beside.Wait())
	if output, err := exec.Command(s.program, "merge", dir).Output(); err == nil || !strings.Contains(string(output), "INCOMPLETE: 33 runs missing") {
		t.Errorf("without a shard: error %v\n%s", err, output)
	}
	succeed(t, s.command(elsewhere, "--shard", "2/3"))
	succeed(t, exec.Command(s.program, "merge", dir, elsewhere))
	s.compare(t, dir)
}

func (s smallSweep) checkReplay(t *testing.T) {
	rows, err := csv.NewReader(bytes.NewReader(s.want)).ReadAll()
	testkit.Must(t, err)
	for i := 1; i < len(rows); i += 13 {
		cell := func(column string) string { return rows[i][slices.Index(rows[0], column)] }
		cmd := exec.Command("sh", "-c", cell("replay")+" --json")
		cmd.Env = append(os.Environ(), "PATH="+filepath.Dir(s.program))
		var result script.Result
		output, err := cmd.Output()
		testkit.Must(t, errors.Join(err, json.Unmarshal(output, &result)))
		for name, want := range result.Metrics {
			if got, _ := strconv.ParseFloat(cell(name), 64); got != want || cell("digest") != result.Digest {
				t.Errorf("%s gives %s=%v and the digest %s, but its row is %v", cell("replay"), name, want, result.Digest, rows[i])
			}
		}
	}
}

func (s smallSweep) checkSlurm(t *testing.T) {
	cluster := realtools.StartSlurm(t, realtools.SlurmConfig{MaxArraySize: 3})
	cluster.Setenv(t)
	dir := filepath.Join(t.TempDir(), `it's a "path" $HOME %j`)
	queued := func() string { return strings.TrimSpace(cluster.Run(t, "squeue", "--noheader", "--format=%k")) }
	hold := func() *exec.Cmd {
		cmd := s.command(dir, "--slurm", "--tasks", "2", "--", "--hold", "--comment=the user's")
		testkit.Must(t, cmd.Start())
		testkit.Await(t, "a job with the user's option", func() bool { return queued() == "the user's" })
		return cmd
	}
	cmd := hold()
	testkit.Must(t, cmd.Process.Signal(os.Interrupt))
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != int(interrupted) || queued() != "" {
		t.Errorf("after Ctrl-C: %v, with %q in the queue", cmd.ProcessState, queued())
	}
	cmd = hold()
	_, _ = cmd.Process.Kill(), cmd.Wait() // the next command must clear its job away

	output := succeed(t, s.command(dir, "--slurm", "--tasks", "5"))
	if logs, _ := os.ReadDir(filepath.Join(dir, "runs")); len(logs) != 1+5 || queued() != "" {
		t.Errorf("%d files of runs, and %q in the queue\n%s", len(logs), queued(), output)
	}
	s.compare(t, dir)

	// The tasks of a Go scenario run the worker that the folder keeps.
	output = succeed(t, exec.Command(s.program, "sweep", "../../testdata/scenarios/lossy-port.go", "--seeds", "2", "--slurm", "--tasks", "1", "--out", t.TempDir()))
	if !strings.Contains(output, "2 runs, 2 passed") {
		t.Error(output)
	}

	output = succeed(t, exec.Command(s.program, "hunt", "../../testdata/scenarios/calls.go", "--seeds", "201", "--slurm", "--tasks", "2", "--out", dir+" hunt"))
	if !strings.Contains(output, "PASSED calls: 201 runs") || queued() != "" {
		t.Error(output)
	}
}
