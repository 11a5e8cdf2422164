package scripttest

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/hunt"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Hunt plays so many runs of a scenario, from the seed of the options on, each under its own mix of the faults that
// it withstands, as ibsim hunt does. A failure is shrunk and told as a story; the same test finds it again.
// Runs go side by side in this process, so the scenario must keep nothing in globals.
func Hunt(t testing.TB, s script.Scenario, o script.Options, seeds int) {
	t.Helper()
	HuntWithCorpus(t, s, o, seeds, "")
}

// HuntWithCorpus is Hunt, but starts from the runs that a folder keeps, and leaves there those that reach something new.
func HuntWithCorpus(t testing.TB, s script.Scenario, o script.Options, seeds int, dir string) {
	t.Helper()
	kinds, err := hunt.ParseKinds(s.Withstands)
	if err != nil || seeds < 1 {
		t.Fatalf("cannot hunt with %d seeds: %v", seeds, cmp.Or(err, errors.New("too few")))
	}
	h := hunt.Hunt{
		Play:    hunt.InProcess(s),
		Options: o, Seeds: seeds, Kinds: kinds, Required: s.Required, Jobs: runtime.GOMAXPROCS(0),
	}
	report, err := h.RunWithCorpus(t.Context(), dir, s.Name)
	story := report.Describe(s.Name)
	switch {
	case errors.Is(err, hunt.ErrHung) && report.Failure == nil:
		t.Fatalf("Seed %d %v\nTo see it again, give Run these options:\n%s", report.Unfinished.Seed, err, literal(*report.Unfinished))
	case err != nil && !errors.Is(err, hunt.ErrHung):
		t.Fatal(err)
	case report.Failure != nil:
		t.Fatalf("%s\nTo keep it as a test, give Run these options:\n%s", story, literal(report.Failure.Options))
	case !report.Passed():
		t.Fatal(story)
	}
	t.Log(story)
}

// literal is the Go source of some options, less their fabric.
func literal(o script.Options) string {
	settings := func(all []script.Setting) string {
		var each []string
		for _, s := range all {
			each = append(each, fmt.Sprintf("{Key: %q, Value: %q}", s.Key, s.Value))
		}
		return "[]script.Setting{" + strings.Join(each, ", ") + "}"
	}
	text := fmt.Sprintf("script.Options{Seed: %d, Set: %s, Faults: []script.Fault{\n", o.Seed, settings(o.Set))
	for _, f := range o.Faults {
		text += "\t{Settings: " + settings(f.Settings) + "},\n"
	}
	return text + "}}"
}
