package spelling_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/base/spelling"
)

func TestWordsSplitAsTheShellDoes(t *testing.T) {
	for _, line := range []string{
		`a b`, "  a \t b  ", `a '' "" b`, `'a b'"c d"e\ f`, `"a\"b\\c\d\$e"`, `'a\' b`, `\'a \"b`, "'a\nb'",
		"a \\\n  b", "a\\\nb", "\"a\\\nb\"", `'|' \> "&&"`, `-x=010,@file é`, "a\u00a0b",
	} {
		printed, err := exec.Command("sh", "-c", `printf '%s\0' `+line).Output()
		if err != nil {
			t.Fatal(err)
		}
		want := strings.Split(strings.TrimSuffix(string(printed), "\x00"), "\x00")
		if got, err := spelling.Words(line); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v; sh gets %q", line, got, err, want)
		}
	}
}

func TestWordsExpandNothing(t *testing.T) {
	want := []string{"$HOME", "*", "~", "verbs;ofi_rxm", "#1"}
	if got, err := spelling.Words(strings.Join(want, " ")); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBadCommands(t *testing.T) {
	for line, want := range map[string]string{
		`a 'b`: "a quote ' is never closed", `a "b\"`: `a quote " is never closed`, `a \`: "ends in a backslash",
		`a | b`: "so | cannot work", `a &`: "so & cannot work", `a 2>&1`: "so 2>&1 cannot work", `a >/dev/null`: "so >/dev/null cannot work",
		``: "names no program", `A=1`: "names no program", `'' a`: "names no program",
	} {
		if _, _, err := spelling.Command(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", line, err, want)
		}
	}
}

func TestVariablesStandOnlyBeforeTheProgram(t *testing.T) {
	env, words, err := spelling.Command(`A=1 b_2='x y' ./c=d E=2`)
	if err != nil || !slices.Equal(env, []string{"A=1", "b_2=x y"}) || !slices.Equal(words, []string{"./c=d", "E=2"}) {
		t.Errorf("got %q and %q, %v", env, words, err)
	}
}

func FuzzWordsUndoShellCommand(f *testing.F) {
	f.Add("", "it's")
	f.Add("a\n\\\n b", "|")
	f.Add("\xff\"", " ,@x ")
	f.Fuzz(func(t *testing.T, a, b string) {
		if got, err := spelling.Words(phrase.ShellCommand(a, b)); err != nil || !slices.Equal(got, []string{a, b}) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
