package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/testing/testkit"
)

// plantedBugs are edits of the tutorial's protocol. None shows without a fault.
var plantedBugs = map[string][2]string{
	"no ACK for a duplicate":        {"\tif number == r.expected {", "\tif number.before(r.expected) {\n\t\treturn\n\t}\n\tif number == r.expected {"},
	"wrong comparison at the wrap":  {"return int8(a-b) < 0", "return a < b && b-a < 128 || a == 255 && b == 0"},
	"timer not armed again":         {"\ts.arm() // the resends may be lost too\n", ""},
	"timer stopped by any ACK":      {"\ts.fill()\n\ts.arm()\n", "\ts.fill()\n\ts.timer.Stop()\n"},
	"stale ACK accepted":            {"if !s.base.before(next) {", "if s.base == next {"},
	"gap accepted":                  {"if number == r.expected {", "if !number.before(r.expected) {"},
	"duplicate delivered":           {"if number == r.expected {", "if !r.expected.before(number) {"},
	"ACK not taken as cumulative":   {"acked := int(next - s.base)", "acked := 1"},
	"ACK names the packet received": {"[]byte{byte(r.expected)}", "[]byte{byte(number + 1)}"},
	"oldest packet not resent":      {"s.inFlight, s.timeout = 0,", "s.inFlight, s.timeout = 1,"},
}

func checkPlantedBugs(t *testing.T, program string) {
	correct, err := os.ReadFile(filepath.Join("..", "..", "testdata", "tutorial", "window.go"))
	testkit.Must(t, err)
	// ibsim runs the source in a folder of its own, and returns what it printed.
	ibsim := func(t *testing.T, dir string, status int, args ...string) string {
		t.Helper()
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off")
		output, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != status {
			t.Fatalf("%v: %v, want %d\n%s", args, cmd.ProcessState, status, output)
		}
		return string(output)
	}
	dir := t.TempDir()
	write := func(source string) {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, "window.go"), []byte(source), 0o644))
	}
	var found []string
	for name, edit := range plantedBugs {
		t.Run(name, func(t *testing.T) {
			if strings.Count(string(correct), edit[0]) != 1 {
				t.Fatal("the edit does not fit the tutorial")
			}
			write(strings.Replace(string(correct), edit[0], edit[1], 1))
			story := ibsim(t, dir, 1, "hunt", "window.go", "--out", "found")
			t.Log(story)
			beforeEnding, _, _ := strings.Cut(story, "FAIL  ")
			if faults := len(regexp.MustCompile(`(?m)^ +[\d.]+ us  `).FindAllString(beforeEnding, -1)); faults < 1 || faults > 3 {
				t.Errorf("the story has %d faults", faults)
			}
			saved := regexp.MustCompile(`ibsim run (\S+)`).FindStringSubmatch(story)[1]
			ending := regexp.MustCompile(`FAIL  .*`).FindString(story)
			if replayed := ibsim(t, dir, 1, "run", saved); !strings.Contains(replayed, ending) {
				t.Errorf("the run file ends in another way:\n%s", replayed)
			}
			found = append(found, saved)
		})
	}
	write(string(correct))
	ibsim(t, dir, 0, append([]string{"run"}, found...)...) // they are regression tests now
	if output := ibsim(t, dir, 0, "hunt", "window.go"); !strings.Contains(output, "the scenario: 2 of 2 transitions reached") {
		t.Error(output)
	}
}
