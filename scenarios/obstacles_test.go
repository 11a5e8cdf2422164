package scenarios_test

import (
	"strings"
	"testing"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic"
	"github.com/ibsim/ibsim/sim/vtime"
)

// failsWith returns the result of a run that must fail, and say some things.
func failsWith(t *testing.T, s script.Scenario, o script.Options, parts ...string) *script.Result {
	t.Helper()
	result, err := script.Execute(s, o)
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range parts {
		if result.Passed || !strings.Contains(result.String(), part) {
			t.Errorf("want a failure with %q, got\n%v", part, result)
		}
	}
	return result
}

func TestAStuckRunSaysThatNoSMRuns(t *testing.T) {
	failsWith(t, scenarios.Bringup(), options(t, "star", 1, "sm=none"), "no SM runs (sm=none")
	failsWith(t, scenarios.Bringup(), options(t, "star", 1, "sm_start=2s limit=1s"), "no SM runs yet (sm_start=2s)")
	killed := script.Scenario{Play: func(r *script.Run) {
		r.SM("H0").Kill()
		r.AwaitSubnetUp()
	}}
	failsWith(t, killed, options(t, "star", 1, ""), "no SM runs, so", "these SMs are not running: H0")
}

func TestAStuckRunNamesTheSilentLinkThatKeepsTheSubnetDown(t *testing.T) {
	for port, want := range map[string]string{"H0:1": "H0:1 to S0:1 (all ", "H1:1": "H1:1 to S0:2 (all ", "S0:2": "S0:2 to H1:1 (all "} {
		silent := script.Scenario{Play: func(r *script.Run) {
			setProfile(r, port, errprofile.Drop{Rate: 1})
			r.AwaitSubnetUp()
		}}
		failsWith(t, silent, options(t, "star", 1, "limit=30s"), "no SM can look beyond them: "+want)
	}
}

// From a host on a ring of n switches, the farthest host is n/2 + 2 hops away. A directed route has at most 63.
func TestAFabricTooDeepForDirectedRoutesIsNamedAtOnce(t *testing.T) {
	play(t, scenarios.Bringup(), options(t, "torus:dims=123", 1, ""))
	play(t, scenarios.Bringup(), options(t, "torus:dims=124", 1, "sm=S0"))
	result := failsWith(t, scenarios.Bringup(), options(t, "torus:dims=124", 1, ""), "too deep for the SM on H0", "at most 63 hops", "discover H62\n")
	if result.Metrics["sm_heavy_sweeps"] != 1 || result.Metrics["sm_light_sweeps"] != 0 {
		t.Errorf("it went on sweeping:\n%v", result)
	}
}

func TestACutThatMakesAFabricTooDeepIsNamed(t *testing.T) {
	cut := script.Scenario{Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		r.Port("S0", 3).LinkDown()
		r.Sleep(15 * vtime.Second)
	}}
	result := play(t, cut, options(t, "torus:dims=64", 1, ""))
	if !strings.Contains(strings.Join(result.Warnings, "\n"), "at most 63 hops, so it cannot discover H62, S63, H63") {
		t.Errorf("got\n%v", result)
	}
}

func TestADuplicateGUIDFailsTheRunAndBothPlacesAreNamed(t *testing.T) {
	for _, c := range []struct{ twin, of, want string }{
		{"H5", "H1", "duplicate node GUID 0x0000000000100002, of H1 (at leaf0:2) and H5 (at leaf1:2)"},
		{"spine1", "spine0", "duplicate node GUID 0x0000000000200004, of spine0 and spine1"},
		{"", "H1", "duplicate port GUID 0x0000000000100003, of H1 (at leaf0:2) and H5 (at leaf1:2)"},
	} {
		o := options(t, "leafspine", 1, "limit=30s")
		o.Topology.DuplicateGUIDs = true
		if of := o.Topology.ByID(c.of); c.twin != "" {
			o.Topology.ByID(c.twin).SetGUID(of.GUID)
		} else {
			o.Topology.ByID("H5").Ports[1].GUID = of.Ports[1].GUID
		}
		result := failsWith(t, scenarios.Bringup(), o, "FAIL  GUIDs are unique", c.want)
		if count := strings.Count(result.String(), c.want); count != 1 {
			t.Errorf("it is named %d times:\n%v", count, result)
		}
	}
}

func setProfile(r *script.Run, ports string, profile errprofile.Profile) {
	selected, err := r.SelectPorts(ports)
	if err != nil {
		r.Stopf("%w", err)
	}
	for _, p := range selected {
		p.SetErrProfile(profile)
	}
}

// lossyAfterUp has some ports lose packets, while each host sends a datagram across the fabric some ten times a second.
func lossyAfterUp(profile errprofile.Profile, ports string) script.Scenario {
	return script.Scenario{Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		setProfile(r, ports, profile)
		traffic.Start(r, traffic.Spec{Transport: traffic.UD, Pattern: traffic.Shift, Messages: 300, Bytes: 4096, Load: 0.0000033}).Check()
	}}
}

func TestABlackHoleIsNamed(t *testing.T) {
	// The SM's own requests cross the first of these links, and not the second.
	for port, want := range map[string]string{"leaf0:3": "leaf0:3 to agg0:1 (all ", "leaf7:4": "leaf7:4 to agg7:2 (all "} {
		result := play(t, lossyAfterUp(errprofile.Drop{Rate: 1}, port), options(t, "fattree:k=4", 1, ""))
		if text := result.String(); !strings.Contains(text, "black hole") || !strings.Contains(text, want) {
			t.Errorf("got\n%v", result)
		}
	}
}

func TestRandomLossIsNoBlackHole(t *testing.T) {
	for seed := range uint64(5) {
		for _, profile := range []errprofile.Drop{{Rate: 0.8}, {Rate: 0.05, Burst: 8}} {
			result := play(t, lossyAfterUp(errprofile.Only(errprofile.Data, profile), "all"), options(t, "fattree:k=4", seed, ""))
			if result.Metrics["drops"] == 0 || strings.Contains(result.String(), "black hole") {
				t.Errorf("got\n%v", result)
			}
		}
	}
}
