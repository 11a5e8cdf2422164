package hunt

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
)

// lock fails if its first so many digits, of 0 to 3, are all 3. A blind seed opens it once in 4^digits runs.
func lock(digits int) script.Scenario {
	var steps []string
	for n := range digits {
		steps = append(steps, fmt.Sprint("digit ", n+1, " fits"))
	}
	return script.Scenario{Transitions: steps, Withstands: []string{"duplicate"}, Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		from, to := r.Hosts()[0].OpenUD(), r.Hosts()[1].OpenUD()
		from.Send(to.Address(), verbs.Message{})
		to.Wait()
		for _, step := range steps {
			if r.Draws("lock").Int(step, 0, 3) != 3 {
				return
			}
			r.Reach(step)
		}
		r.Check("the lock holds", false, "")
	}}
}

func TestGuidanceOpensALockThatBlindSeedsDoNot(t *testing.T) {
	const digits, runs = 9, 2600 // blind seeds have a chance of 1%
	one, many := run(t, lock(digits), Hunt{Seeds: runs}), run(t, lock(digits), Hunt{Seeds: runs, Jobs: 7})
	if one.Failure == nil {
		t.Fatalf("it holds after %d runs", one.Runs)
	}
	if one.Runs != many.Runs || one.Describe("") != many.Describe("") || !reflect.DeepEqual(one.Pairs, many.Pairs) {
		t.Errorf("one job:\n%s\nseven:\n%s", one.Describe(""), many.Describe(""))
	}
	if blind := run(t, lock(digits), Hunt{Seeds: one.Runs, Blind: true}); blind.Failure != nil {
		t.Errorf("blind seeds opened it in run %d", blind.Runs)
	}
}

func huntWithCorpus(t *testing.T, s script.Scenario, h Hunt, dir string) Report {
	t.Helper()
	h.Play, h.Jobs, h.Kinds = InProcess(s), 2, s.Withstands
	report, err := h.RunWithCorpus(t.Context(), dir, "a/lock")
	testkit.Must(t, err)
	return report
}

func TestACorpusKeepsWhatWasReached(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "corpus")
	first := huntWithCorpus(t, lock(20), Hunt{Seeds: 300}, dir)
	again := huntWithCorpus(t, lock(20), Hunt{Seeds: 1, Options: script.Options{Seed: 9000}}, dir)
	for name, count := range first.Transitions {
		if strings.HasPrefix(name, "digit") && count > 0 && again.Transitions[name] == 0 {
			t.Errorf("the corpus has lost %q", name)
		}
	}
	if first.Transitions["digit 4 fits"] == 0 || again.Runs > 50 {
		t.Errorf("the first hunt reached %v, and the second played %d runs", first.Transitions, again.Runs)
	}
	huntWithCorpus(t, lock(1+20), Hunt{Seeds: 1, Options: script.Options{Set: []script.Setting{{Key: "mtu", Value: "256"}}}}, dir)
	other := lock(20)
	other.Withstands = []string{"corrupt"}
	other.Play = func(r *script.Run) { r.AwaitSubnetUp() }
	huntWithCorpus(t, other, Hunt{Seeds: 1}, dir)
	if kept := huntWithCorpus(t, lock(20), Hunt{Seeds: 1}, dir); kept.Transitions["digit 4 fits"] == 0 {
		t.Error("a hunt with other faults has emptied the corpus")
	}
}

func TestACorpusStartsWithTheLastFailure(t *testing.T) {
	dir := t.TempDir()
	first, again := huntWithCorpus(t, lock(4), Hunt{Seeds: 2000}, dir), huntWithCorpus(t, lock(4), Hunt{Seeds: 2000}, dir)
	if first.Failure == nil || first.Runs == 1 || again.Failure == nil || again.Runs != 1 {
		t.Errorf("it failed in run %d, and then in run %d", first.Runs, again.Runs)
	}
}

func TestABadCorpusNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"{\"ibsim_corpus\":1}\n{\"faults\":[{\"verb\":\"drop\",\"share\":1}]}": "x.corpus.jsonl:2: the fault \"drop\" has no span_ps",
		"seed: 1\n":          "x.corpus.jsonl:1: expected the first line",
		`{"ibsim_corpus":2}`: "needs a later ibsim",
		"{\"ibsim_corpus\":1}\r\n\r\n{\"seed\":1}\r\n<<<<<<< HEAD\r\n": "x.corpus.jsonl:4: ",
	} {
		dir := t.TempDir()
		testkit.Must(t, os.WriteFile(filepath.Join(dir, "x.corpus.jsonl"), []byte(text), 0o666))
		if _, err := readCorpus(dir, "x", Shard{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestNoSMPIsOvertaken(t *testing.T) {
	late := map[bool]int{}
	h := Hunt{Seeds: 100, Jobs: 1, Kinds: []string{"reorder", "replay"}}
	h.Play = func(o script.Options, probe *observe.ProbeRequest) (Played, error) {
		probe = new(*probe)
		probe.Keep = observe.Hits
		result, err := InProcess(datagrams())(o, probe)
		for _, p := range result.Probe.Packets {
			late[p.Body.IsSMP()]++
		}
		return result, err
	}
	if _, err := h.Run(t.Context()); err != nil || late[true] > 0 || late[false] == 0 {
		t.Errorf("%d SMPs and %d other packets came late; error %v", late[true], late[false], err)
	}
}

func TestShardsShareTheSeeds(t *testing.T) {
	const seeds, of = 23, 4
	var places []uint64
	for number := 1; number <= of; number++ {
		for n := range (Shard{number, of}).share(seeds) {
			places = append(places, Shard{number, of}.place(n))
		}
	}
	slices.Sort(places)
	if places = slices.Compact(places); len(places) != seeds || places[seeds-1] != seeds-1 {
		t.Errorf("got %v", places)
	}
}

func TestARequiredTransitionMustBeReached(t *testing.T) {
	got := run(t, lock(20), Hunt{Seeds: 40, Required: []string{"digit 1 fits", "digit 20 fits"}})
	text := got.Describe("lock")
	if got.Passed() || !strings.HasPrefix(text, "FAILED") || !strings.Contains(text, "never reached: digit 20 fits\n\nthe scenario: ") || strings.Contains(text, "reached: digit 1 ") {
		t.Error(text)
	}
	h := Hunt{Play: InProcess(lock(20)), Jobs: 1, Seeds: 1, Required: []string{"digit 1 fit"}}
	if _, err := h.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "digit 1 fits") {
		t.Errorf("a misspelt name gives %v", err)
	}
}

// The second of two large messages must be lost for the run to fail.
func TestAStoryHasTheLeastWorkload(t *testing.T) {
	s := script.Scenario{Withstands: []string{"loss", "adaptive", "congestion"}, Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		from, to := r.Hosts()[0].OpenUD(), r.Hosts()[1].OpenUD()
		sent, came := 0, map[uint64]bool{}
		to.OnCompletion(func(c verbs.Completion) { came[c.ID] = true })
		script.Pick(r, []string{"this", "does", "not", "matter"})
		for d := range r.Steps("message", 30) {
			m := verbs.Message{Len: script.Choose(d, "bytes", 8, 16, 4000)}
			if m.Len == 4000 {
				sent++
				m.ID = uint64(sent)
			}
			from.Send(to.Address(), m)
			r.Sleep(d.Duration("gap", 1000_000))
		}
		r.Sleep(100_000_000)
		r.Check("the second came", sent < 2 || came[2], "")
	}}
	failure := run(t, s, Hunt{Seeds: 500}).Failure
	if failure == nil || len(failure.Setting) != 2 || len(failure.Story) != 1 {
		t.Fatalf("got %v", failure)
	}
	for _, line := range failure.Setting {
		if !strings.HasSuffix(line, ": bytes 4000") {
			t.Errorf("got %q", line)
		}
	}
	if replayed, err := script.Execute(s, failure.Options); err != nil || replayed.Passed || replayed.Metrics["messages_posted"] != 2 {
		t.Errorf("the replay gives %v, error %v", replayed, err)
	}
}
