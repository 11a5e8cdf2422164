package scenarios_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Port 2 leads to the next switch of a ring, and each host sends three switches onward.
const onwardPorts = "S0:2 -> S1:2 -> S2:2 -> S3:2 -> S4:2 -> S5:2 -> S6:2 -> S0:2"

func TestMinHopDeadlocksARingAndUpDownDoesNot(t *testing.T) {
	for _, transport := range []string{"rc", "rdm"} {
		for _, c := range []struct {
			settings                  string
			loop, deadlock, delivered float64
		}{
			{"routing=minhop", 7, 7, 0},
			{"routing=minhop bytes=16KiB messages=1", 7, 0, 7}, // three flows fit in a buffer
			{"routing=updn", 0, 0, 28},
		} {
			t.Run(transport+" "+c.settings, func(t *testing.T) {
				result := play(t, scenarios.CreditLoop(), options(t, "", 1, "transport="+transport+" "+c.settings))
				m := result.Metrics
				if m["credit_loop_ports"] != c.loop || m["deadlock_ports"] != c.deadlock || m["messages_delivered"] != c.delivered {
					t.Errorf("want %+v, got\n%v", c, result)
				}
				if named := strings.Contains(result.String(), "deadlock in the cycle "+onwardPorts); named != (c.deadlock > 0) {
					t.Errorf("the cycle is named: %t, in\n%v", named, result)
				}
				// No buffer of 128 KiB fills sooner than in 10.5 us at 100 Gb/s.
				if after := m["deadlock_after_us"]; c.deadlock > 0 && (after < 10.5 || after > 100) || c.deadlock == 0 && after+m["drops"] != 0 {
					t.Errorf("a deadlock after %v us, and %v drops", after, m["drops"])
				}
			})
		}
	}
}

func TestAStuckRunNamesItsDeadlock(t *testing.T) {
	result, err := script.Execute(scenarios.CreditLoop(), options(t, "", 1, "timeout=0 head_of_queue_lifetime=20 leaf_head_of_queue_lifetime=20 limit=1s"))
	if err != nil {
		t.Fatal(err)
	}
	named := func(c script.Check) bool { return !c.Passed && strings.Contains(c.Detail, onwardPorts) }
	if !slices.ContainsFunc(result.Checks, named) || result.Metrics["deadlock_ports"] != 7 || result.Metrics["drops"] != 0 {
		t.Errorf("got\n%v", result)
	}
}

func TestTrafficWarnsOfALoopBeforeItSends(t *testing.T) {
	for settings, want := range map[string]int{"": 1, "routing=updn": 0, "hosts=3": 0} { // three neighbours close no ring
		o := options(t, "torus:dims=7,hosts=1", 1, "routing=minhop messages=1 "+settings)
		var warnings []script.Progress
		o.Progress = func(p script.Progress) {
			if p.Warning != "" {
				warnings = append(warnings, p)
			}
		}
		result := play(t, scenarios.Traffic(), o)
		if len(warnings) != want || len(result.Warnings) != want {
			t.Fatalf("with %q: warned of %v at once, and of %q in the result; want %d", settings, warnings, result.Warnings, want)
		}
		for _, w := range warnings {
			if !strings.HasSuffix(w.Warning, onwardPorts) || vtime.Duration(w.Now).Microseconds() != result.Metrics["subnet_up_us"] {
				t.Errorf("got %+v, in\n%v", w, result)
			}
		}
	}
}
