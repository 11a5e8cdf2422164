package scripttest

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/base/textfile"
	"github.com/ibsim/ibsim/internal/base/wholefile"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Golden fails the test with a diff unless a result is as the file at path has it: the outcome, the
// digest, the failed checks, the log, and those metrics that the file lists. So a release that adds a
// parameter, a check or a metric changes nothing.
//
// Under go test -update it writes a file that is missing or differs. The test may declare that flag too.
func Golden(t testing.TB, path string, r *script.Result) {
	t.Helper()
	if r.Outcome == script.Hung { // it has nothing to compare, or to write
		t.Fatal(failedChecks(r))
	}
	text, err := textfile.Read(path)
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing {
		t.Fatal(err)
	}
	want := trimLines(text)
	listed, unlisted := []string{}, []string{}
	for _, name := range slices.Sorted(maps.Keys(r.Metrics)) {
		if strings.Contains(want, "\nmetric "+name+" ") {
			listed = append(listed, name)
		} else {
			unlisted = append(unlisted, name)
		}
	}
	switch got := render(r, listed); {
	case got == want:
		if len(unlisted) > 0 {
			t.Logf("not compared, as %s lacks them: %s", path, strings.Join(unlisted, ", "))
		}
	case updating():
		whole := render(r, slices.Sorted(maps.Keys(r.Metrics)))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), wholefile.Write(path, []byte(whole))); err != nil {
			t.Fatal(err)
		}
		t.Log("wrote", path)
	case missing:
		t.Errorf("there is no golden file %s\nto write it: %s -update", path, goTestLine(t))
	default:
		t.Errorf("the result differs from its golden file\n--- %s\n+++ this run\n%sto accept it: %s -update", path, diff(want, got), goTestLine(t))
	}
}

// diff lists the lines to remove from want and to add to it, each group under its line number in want.
// It may list more than it must where lines repeat or change places.
func diff(want, got string) string {
	old, fresh := slices.Collect(strings.Lines(want)), slices.Collect(strings.Lines(got))
	toCome := map[string]int{}
	for _, line := range fresh {
		toCome[line]++
	}
	var out strings.Builder
	inGroup := false
	for i, j := 0, 0; i < len(old) || j < len(fresh); {
		same := i < len(old) && j < len(fresh) && old[i] == fresh[j]
		if !same && !inGroup {
			fmt.Fprintf(&out, "@@ line %d @@\n", i+1)
		}
		inGroup = !same
		switch {
		case same:
			toCome[fresh[j]]--
			i, j = i+1, j+1
		case i < len(old) && toCome[old[i]] == 0:
			out.WriteString("-" + old[i])
			i++
		default:
			out.WriteString("+" + fresh[j])
			toCome[fresh[j]]--
			j++
		}
	}
	return out.String()
}

func render(r *script.Result, metrics []string) string {
	lines := []string{"scenario " + r.Scenario, fmt.Sprint("seed ", r.Seed), "outcome " + string(r.Outcome), "digest " + r.DigestText()}
	for _, c := range r.Checks {
		if !c.Passed {
			lines = append(lines, "failed "+c.Name) // its detail may have paths of this machine
		}
	}
	for _, name := range metrics {
		lines = append(lines, "metric "+name+" "+strconv.FormatFloat(r.Metrics[name], 'f', -1, 64))
	}
	for _, entry := range r.Log {
		lines = append(lines, "log "+strings.ReplaceAll(entry, "\n", "\nlog "))
	}
	return trimLines(strings.ToValidUTF8(strings.Join(lines, "\n"), "\ufffd"))
}

// trimLines undoes what checkouts and editors do to the ends of lines, and of the file.
func trimLines(text string) string {
	var out strings.Builder
	for line := range strings.Lines(strings.TrimSpace(text)) {
		out.WriteString(strings.TrimRight(line, " \t\r\n") + "\n")
	}
	return out.String()
}

const (
	updateFlag  = "update"
	declareFlag = "scripttest.declare-update"
)

// A flag that is declared twice panics, and a test's own -update is declared after this package starts.
// So ours waits until the command line is parsed: an argument put in front declares it if nobody has.
func init() {
	if !testing.Testing() {
		return
	}
	flag.BoolFunc(declareFlag, "for scripttest's own use; -update rewrites golden files", func(string) error {
		if flag.Lookup(updateFlag) == nil {
			flag.Bool(updateFlag, false, "rewrite golden files")
		}
		return nil
	})
	if slices.ContainsFunc(os.Args, regexp.MustCompile(`^--?`+updateFlag+`(=|$)`).MatchString) {
		os.Args = slices.Insert(os.Args, 1, "-"+declareFlag)
	}
}

func updating() bool { return flagValue(updateFlag) == "true" }
