package hunt

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

func run(t *testing.T, s script.Scenario, h Hunt) Report {
	t.Helper()
	h.Play = InProcess(s)
	if h.Jobs = max(h.Jobs, 1); h.Kinds == nil {
		h.Kinds, _ = ParseKinds(s.Withstands)
	}
	report, err := h.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// datagrams sends six, and fails if all of those listed are missing in the end.
func datagrams(fatal ...uint64) script.Scenario {
	return script.Scenario{Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		from, to, arrived := r.Hosts()[0].OpenUD(), r.Hosts()[1].OpenUD(), map[uint64]bool{}
		to.OnCompletion(func(c verbs.Completion) { arrived[c.ID] = true })
		for id := range uint64(6) {
			from.Send(to.Address(), verbs.Message{ID: id + 1, Len: 1024})
		}
		r.Sleep(10 * vtime.Microsecond)
		some := len(fatal) == 0
		for _, id := range fatal {
			some = some || arrived[id]
		}
		r.Check("one came", some, "")
	}}
}

func TestExhaustiveTriesEverySubset(t *testing.T) {
	for k, subsets := range map[int]int{1: 1 + 6, 2: 1 + 6 + 15, 3: 1 + 6 + 15 + 20, 9: 64} {
		if got := run(t, datagrams(), Hunt{Exhaustive: k}); got.Runs != subsets || got.Failure != nil {
			t.Errorf("up to %d of 6: %d runs, want %d; failure %v", k, got.Runs, subsets, got.Failure)
		}
	}
	if got := run(t, datagrams(2, 3, 6), Hunt{Exhaustive: 2}); got.Failure != nil {
		t.Errorf("two drops did what takes three:\n%v", got.Failure)
	}
}

func TestAHangEndsTheHuntButLosesNoFailure(t *testing.T) {
	h := Hunt{Seeds: 2000, Kinds: []string{"loss"}}
	failingSeed := run(t, datagrams(2), h).Failure.Options.Seed
	// A hunt plays ahead and drops what it did not need, so a run hangs for what it is, not for its turn.
	for failsFirst, hangs := range map[bool]func(script.Options, *script.Result) bool{
		false: func(_ script.Options, result *script.Result) bool { return !result.Passed },
		true:  func(o script.Options, _ *script.Result) bool { return o.Seed == failingSeed && len(o.Faults) == 0 }, // the shrink's first try
	} {
		h.Play = func(o script.Options, probe *observe.ProbeRequest) (Played, error) {
			result, err := InProcess(datagrams(2))(o, probe)
			if err == nil && hangs(o, result.Result) {
				return Played{}, ErrHung
			}
			return result, err
		}
		for _, h.Jobs = range []int{1, 7} {
			report, err := h.Run(t.Context())
			if !errors.Is(err, ErrHung) || report.Unfinished == nil || report.Unfinished.Seed != failingSeed || (report.Failure != nil) != failsFirst {
				t.Fatalf("failing first %t, %d jobs: error %v, report %+v", failsFirst, h.Jobs, err, report)
			}
			if failsFirst && !strings.Contains(report.Failure.Result.String(), "one came") {
				t.Errorf("the failure is %v", report.Failure)
			}
		}
	}
}

func TestStoryIsTheLeastThatFails(t *testing.T) {
	for name, h := range map[string]Hunt{"exhaustive": {Exhaustive: 4}, "mixes": {Seeds: 2000, Kinds: []string{"loss"}}} {
		failure := run(t, datagrams(2, 3, 6), h).Failure
		if failure == nil || len(failure.Story) != 3 {
			t.Fatalf("%s: got %v", name, failure)
		}
		if replayed, err := script.Execute(datagrams(2, 3, 6), failure.Options); err != nil || replayed.Passed || replayed.Metrics["drops"] != 3 {
			t.Errorf("%s: the replay gives %v, error %v", name, replayed, err)
		}
		for i, nth := range []string{"2nd", "3rd", "6th"} {
			if name == "exhaustive" && !strings.Contains(failure.Story[i], "drop the "+nth+" data packet from H0:1") {
				t.Errorf("got %q, want the %s", failure.Story[i], nth)
			}
		}
	}
}

func TestAnInterruptLosesNoFailure(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	h := Hunt{Play: InProcess(datagrams(2)), Jobs: 1, Seeds: 2000, Kinds: []string{"loss"}, Shrinking: func(int) { interrupt() }}
	report, err := h.Run(ctx)
	if !errors.Is(err, context.Canceled) || report.Shortest == nil {
		t.Fatalf("error %v, report %+v", err, report)
	}
	if replayed, err := script.Execute(datagrams(2), *report.Shortest); err != nil || replayed.Passed {
		t.Errorf("the replay gives %v, error %v", replayed, err)
	}
}

func TestAStoryDoesNotListPacketsByTheDozen(t *testing.T) {
	const sent, fatal = 100, 20
	s := script.Scenario{Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		from, to, arrived := r.Hosts()[0].OpenUD(), r.Hosts()[1].OpenUD(), 0
		to.OnCompletion(func(verbs.Completion) { arrived++ })
		for range sent {
			from.Send(to.Address(), verbs.Message{Len: 1024})
		}
		r.Sleep(vtime.Millisecond)
		r.Check("enough came", sent-arrived < fatal, "")
	}}
	failure := run(t, s, Hunt{Seeds: 2000, Kinds: []string{"loss"}}).Failure
	if failure == nil || len(failure.Story) > 3 || failure.Result.Metrics["drops"] < fatal {
		t.Errorf("got %v", failure)
	}
}

func TestCoresChangeNothing(t *testing.T) {
	one, many := run(t, datagrams(1, 5), Hunt{Seeds: 500}), run(t, datagrams(1, 5), Hunt{Seeds: 500, Jobs: 7})
	if one.Failure == nil || one.Runs != many.Runs || !reflect.DeepEqual(one.Failure.Options, many.Failure.Options) || !reflect.DeepEqual(one.Transitions, many.Transitions) {
		t.Errorf("one job: run %d, %v\nseven: run %d, %v", one.Runs, one.Failure, many.Runs, many.Failure)
	}
}

func TestGoingRoundInCirclesIsStuck(t *testing.T) {
	s := script.Scenario{Withstands: []string{"loss"}, Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		from, to, came := r.Hosts()[0].OpenUD(), r.Hosts()[1].OpenUD(), r.NewTask("the datagram", nil)
		to.OnCompletion(func(c verbs.Completion) {
			if c.Op == verbs.Recv {
				came.Finish()
			}
		})
		from.Send(to.Address(), verbs.Message{})
		r.Every(vtime.Microsecond, func() { to.Send(from.Address(), verbs.Message{}) })
		from.OnCompletion(func(verbs.Completion) {})
		r.Await(came)
	}}
	failure := run(t, s, Hunt{Seeds: 100}).Failure
	if failure == nil || failure.Result.Outcome != script.Stuck || !strings.Contains(failure.String(), "waits for the datagram") {
		t.Fatalf("got %v", failure)
	}
	if seconds := failure.Result.Metrics["virtual_time_us"] / 1e6; seconds > 100 {
		t.Errorf("the replay spins for %v s", seconds)
	}
}

// polling sends over RC, and looks every 400 ns: a lost packet costs it 670,000 events, where the calm run has a few.
func polling(check func(*script.Run) bool) script.Scenario {
	return script.Scenario{Defaults: map[string]string{"hardware": "auto", "limit": "5ms"}, Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		from := r.Hosts()[0].OpenRC()
		qp, _ := from.Connect(r.Hosts()[1].OpenRC())
		qp.Send(verbs.Message{Len: 1})
		for done := false; !done; _, done = from.Poll() {
			r.Sleep(400 * vtime.Nanosecond)
		}
		r.Check("in time", check(r), "")
	}}
}

func TestSlowRunsAreSeenThrough(t *testing.T) {
	// The data or its ACK is lost, and then one or the other again: 1 + 2 + 4 runs.
	if got := run(t, polling(func(*script.Run) bool { return true }), Hunt{Exhaustive: 2}); got.Failure != nil || got.Runs != 7 {
		t.Errorf("%d runs, and the failure %v", got.Runs, got.Failure)
	}
	late := polling(func(r *script.Run) bool { return r.Now() < vtime.Time(5*vtime.Millisecond) })
	for name, h := range map[string]Hunt{"exhaustive": {Exhaustive: 1}, "mixes": {Seeds: 100, Kinds: []string{"loss"}}} {
		if failure := run(t, late, h).Failure; failure == nil || failure.GaveUp || symptomOf(failure.Result).check != "in time" {
			t.Errorf("%s: got %v", name, failure)
		}
	}
}

// The client asks again after 100 us, and the server takes any request but the last for new.
// Only a request that is held back past the end of the scenario shows that.
func TestAHuntFindsALateDuplicateFromAnySeed(t *testing.T) {
	const calls = 2
	rpc := script.Scenario{Topology: "star:hosts=2", Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		server, client := r.Hosts()[0].OpenUD(), r.Hosts()[1].OpenUD()
		var last, applied uint64
		server.OnCompletion(func(c verbs.Completion) {
			if c.Op != verbs.Recv {
				return
			}
			if c.ID != last {
				last, applied = c.ID, applied+1
				r.Check("no call is applied twice", applied <= calls, "")
			}
			server.Send(c.Peer, verbs.Message{ID: c.ID, Len: 4})
		})
		for call := uint64(1); call <= calls; call++ {
			answered := r.NewTask("an answer", nil)
			client.OnCompletion(func(c verbs.Completion) {
				if c.Op == verbs.Recv && c.ID == call {
					answered.Finish()
				}
			})
			ask := func() { client.Send(server.Address(), verbs.Message{ID: call, Len: 4}) }
			again := r.Every(100*vtime.Microsecond, ask)
			ask()
			r.Await(answered)
			again.Stop()
		}
	}}
	for first := uint64(1); first < 3000; first += 1000 {
		got := run(t, rpc, Hunt{Seeds: 1000, Options: script.Options{Seed: first}})
		if got.Failure == nil || !strings.Contains(got.Failure.String(), "no call is applied twice") {
			t.Errorf("from seed %d: %v", first, got.Failure)
		}
	}
}
