package scenarios_test

import (
	"testing"

	"github.com/ibsim/ibsim/fabric/netfile"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

func TestAnExportedTreeRoutesAsTheGeneratedOne(t *testing.T) {
	for _, spec := range []string{"fattree:k=6", "leafspine:spines=3,links=2", "ibdm-demo"} {
		generated, _, err := netfile.Load(spec)
		if err != nil {
			t.Fatal(err)
		}
		text, _ := netfile.Format(generated)
		exported, _, err := netfile.Parse("tree.net", text)
		if err != nil {
			t.Fatal(err)
		}
		want := dumpOf(t, options(t, spec, 1, "routing=ftree"))
		sameDump(t, dumpOf(t, script.Options{Topology: generated}), want)
		sameDump(t, dumpOf(t, script.Options{Topology: exported}), want)
	}
}

func TestAResultNamesTheEngineThatRan(t *testing.T) {
	for _, c := range []struct{ fabric, settings, want string }{
		{"leafspine", "", "ftree"},
		{"leafspine", "routing=minhop", "minhop"},
		{"leafspine", "updn_roots=spine0", "updn"},
		{"torus:dims=3x3", "sm=3", "minhop"},
		{"torus", "", "updn"},
	} {
		result := play(t, scenarios.Bringup(), options(t, c.fabric, 1, c.settings))
		if result.Routing != c.want || result.Params["routing"].Text != c.want {
			t.Errorf("%v: the result names %q, and its parameter %q", c, result.Routing, result.Params["routing"].Text)
		}
	}
	idle := script.Scenario{Play: func(r *script.Run) { r.Sleep(vtime.Second) }}
	for _, settings := range []string{"sm=none", "sm_start=2s routing=updn"} {
		if result := play(t, idle, options(t, "leafspine", 1, settings)); result.Routing != "" {
			t.Errorf("%s: the result names %q, but no SM has routed", settings, result.Routing)
		}
	}
}

// On a whole 3x3 torus no shortest path makes two hops in one dimension. Cut cables force some to.
func TestAutoTurnsToUpDownWhenAFaultGivesMinHopALoop(t *testing.T) {
	cut := script.Scenario{Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		r.Port("S0-0", 2).LinkDown()
		r.Port("S1-1", 4).LinkDown()
		r.Sleep(30 * vtime.Second)
		report := r.CheckRoutes(r.Hosts())
		r.Check("routes arrive", report.Broken == 0, "%v", report.FirstBroken)
		r.Metric("loop", float64(len(report.CreditLoop)))
	}}
	if result := play(t, cut, options(t, "torus:dims=3x3", 1, "routing=minhop")); result.Metrics["loop"] == 0 {
		t.Fatal("the fault gives minhop no loop")
	}
	result := play(t, cut, options(t, "torus:dims=3x3", 1, ""))
	if result.Metrics["loop"] != 0 || result.Routing != "minhop, updn" || result.Params["routing"].Text != "auto" {
		t.Errorf("got\n%v", result)
	}
}

func TestTrafficOnATorusLosesNothingByDefault(t *testing.T) {
	if metrics := send(t, "torus:dims=8x8", "messages=2"); metrics["messages_delivered"] != 64*63*2 || metrics["drops"] != 0 {
		t.Errorf("got %v", metrics)
	}
}
