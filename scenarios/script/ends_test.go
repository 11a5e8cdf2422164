package script_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
)

// watched is two UD endpoints, of which the first has an End.
type watched struct {
	*script.Run
	near, far *script.UD
	end       *script.End
	holds     string
}

// send has a datagram leave, and then waits a millisecond.
func (w *watched) send(data ...byte) {
	for _, b := range data {
		w.near.Send(w.far.Address(), verbs.Message{Data: []byte{b}})
		w.Sleep(ms)
	}
}

// watch returns the failed checks.
func watch(t *testing.T, fault string, play func(*watched)) string {
	t.Helper()
	var o script.Options
	if fault != "" {
		o.Faults = []script.Fault{{Settings: study.Settings(fault)}}
	}
	result, err := script.Execute(script.Scenario{Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		w := &watched{Run: r, near: r.Host("H0").OpenUD(), far: r.Host("H1").OpenUD()}
		w.end = w.near.Watch("client", w.far.Address(), func() string { return w.holds })
		play(w)
	}}, o)
	testkit.Must(t, err)
	if len(result.Warnings) > 0 {
		t.Errorf("with %q: %q", fault, result.Warnings)
	}
	return strings.Join(failedChecks(result), "\n")
}

func TestAnEndIsJustifiedByTheWire(t *testing.T) {
	for fault, want := range map[string]string{
		"after_up=0 ports=H0 on=data nth=2":              "[1]x1 [2]x0 [3]x1 <[9]",
		"after_up=0 ports=H0 on=data nth=2 as=duplicate": "[1]x1 [2]x2 [3]x1 <[9]",
		"after_up=1.5ms for=1ms stall=H1":                "[1]x1 [2]x1 [3]x0 <[9]",
		"after_up=0 stall=H0":                            "[1]x1 [2]x1 [3]x1",
		"after_up=0.5ms link_down=H0":                    "[1]x1 [2]x0 [3]x0",
	} {
		got := watch(t, fault, func(w *watched) {
			w.send(1, 2, 3)
			w.far.Send(w.near.Address(), verbs.Message{Data: []byte{9}})
			w.Sleep(ms)
			w.holds = "three calls"
			w.end.Justify("cause", func(crossings []script.Crossing) error {
				var words []string
				for _, c := range crossings {
					words = append(words, map[bool]string{false: fmt.Sprintf("%vx%d", c.Data, c.Arrivals), true: fmt.Sprintf("<%v", c.Data)}[c.Incoming])
				}
				return errors.New(strings.Join(words, " "))
			})
		})
		if !strings.Contains(got, "H0:1 client: "+want+"\nH0:1 client: three calls; has sent 3 datagrams") {
			t.Errorf("with %q, want %q:\n%s", fault, want, got)
		}
	}
}

func TestABoundRunsOnlyWhileTheFabricDoesNoHarm(t *testing.T) {
	for _, c := range []struct {
		fault string
		bound script.Bound
		want  string
	}{
		{"", script.Bound{Time: 6 * ms, Packets: 5}, ""},
		{"", script.Bound{Time: 4 * ms}, "not within 4ms"},
		{"", script.Bound{Packets: 4}, "not within 4 datagrams"},
		{"after_up=0 ports=H0 on=data nth=3", script.Bound{Time: 4 * ms, Packets: 3}, ""},
		{"after_up=0 ports=H0 on=data nth=2", script.Bound{Time: 3 * ms}, "not within 3ms"},
		{"after_up=0 ports=H0 on=data nth=1", script.Bound{Packets: 3}, "not within 3 datagrams"},
		{"after_up=0 ports=H0 on=data nth=1 as=delay by=3.5ms", script.Bound{Time: 2 * ms, Packets: 2}, ""},
		{"after_up=0.5ms restart=H0", script.Bound{Time: 2 * ms, Packets: 2}, ""},
		{"after_up=0.5ms for=3ms pause=H1", script.Bound{Time: 2 * ms, Packets: 2}, ""},
	} {
		got := watch(t, c.fault, func(w *watched) {
			met := w.end.Expect("it recovers", c.bound)
			w.send(1, 2, 3, 4, 5)
			met()
			w.send(6, 7, 8)
		})
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestAClosedEndLeavesNothing(t *testing.T) {
	for want, play := range map[string]func(*watched){
		"": func(w *watched) {
			w.near.Send(w.far.Address(), verbs.Message{})
			w.end.Close()
			w.far.Send(w.near.Address(), verbs.Message{})
			w.Sleep(ms)
			w.send(1)
		},
		"sends 01 unasked": func(w *watched) {
			w.end.Close()
			w.send(1)
		},
		"holds a timer": func(w *watched) {
			w.end.Close()
			w.holds = "a timer"
		},
	} {
		if got := watch(t, "", play); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("want %q, got %s", want, got)
		}
	}
}

func TestAnEndMayAnswerWhatCameBeforeItClosed(t *testing.T) {
	got := watch(t, "after_up=0 ports=H1 on=data nth=1 as=duplicate", func(w *watched) {
		answers := 0
		w.near.OnCompletion(func(c verbs.Completion) {
			if c.Op == verbs.Recv {
				if answers++; answers == 1 {
					w.end.Close()
				}
				w.near.Send(c.Peer, verbs.Message{ID: uint64(answers)})
			}
		})
		w.far.Send(w.near.Address(), verbs.Message{})
		w.Sleep(ms)
		w.Check("both copies came", answers == 2, "")
	})
	if got != "" {
		t.Error(got)
	}
}

func TestASecondWatchEndsWhatTheFirstExpects(t *testing.T) {
	got := watch(t, "", func(w *watched) {
		w.end.Expect("the old connection recovers", script.Bound{Time: ms})
		w.near.Watch("client", w.far.Address(), func() string { return "" })
		w.send(1, 2)
	})
	if got != "" {
		t.Error(got)
	}
}

func TestAnEndKnowsItsPeerByAnyOfItsLIDs(t *testing.T) {
	playOn(t, "star:hosts=2", "lmc=1", func(r *script.Run) {
		r.AwaitSubnetUp()
		near, far := r.Host("H0").OpenUD(), r.Host("H1").OpenUD()
		second := far.Address()
		second.LID++
		end := near.Watch("client", second, func() string { return "" })
		near.Send(second, verbs.Message{})
		far.Send(far.Wait().Peer, verbs.Message{})
		r.Sleep(ms)
		end.Justify("", func(all []script.Crossing) error {
			r.Check("it has seen both", len(all) == 2 && all[0].Arrivals == 1 && all[1].Incoming, "%+v", all)
			return nil
		})
	})
}

func TestAStuckRunTellsOfBothEnds(t *testing.T) {
	got := watch(t, "after_up=0 ports=H0 on=data nth=2", func(w *watched) {
		w.far.Watch("server", w.near.Address(), func() string { return "expects 2" })
		w.holds = "no timer"
		w.send(1, 2)
		w.Await(w.NewTask("the answer", nil))
	})
	for _, want := range []string{"H0:1 client: no timer; has sent 2", "H1:1 server: expects 2; has sent 0 datagrams and got 1", "loses 02 at H0:1"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in %s", want, got)
		}
	}
}

func TestARestartedHostKeepsItsLink(t *testing.T) {
	got := watch(t, "after_up=0.5ms restart=H1", func(w *watched) {
		var killed []string
		w.OnKill(func(n script.Node) { killed = append(killed, n.String()) })
		old := w.far.Address()
		w.send(1)
		w.Check("it is up", w.Host("H1").State() == wire.Active && fmt.Sprint(killed) == "[H1]", "%v", killed)
		w.far = w.Host("H1").OpenUD()
		w.send(2)
		c, came := w.far.Poll()
		w.Check("it has a new queue pair", came && c.Data[0] == 2 && w.far.Address().LID == old.LID && w.far.Address().QPN != old.QPN, "%+v", c)
	})
	if got != "" {
		t.Error(got)
	}
}

func TestIsolateTakesASwitchWithItsHosts(t *testing.T) {
	o := script.Options{Faults: []script.Fault{{Settings: study.Settings("after_up=1ms isolate=leaf1")}}}
	result, err := script.Execute(script.Scenario{Topology: "leafspine:leaves=2,spines=2,hosts_per_leaf=2", Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		r.Sleep(2 * ms)
		islands := r.Islands()
		r.Check("two islands, of 2 hosts and 3 switches and of 2 and 1", len(islands) == 2 && len(islands[0])*len(islands[1]) == 5*3, "%v", islands)
	}}, o)
	if err != nil || !result.Passed {
		t.Error(result, err)
	}
}
