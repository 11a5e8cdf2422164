package observe_test

import (
	"fmt"
	"math"
	"reflect"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic"
	"github.com/ibsim/ibsim/sim/vtime"
)

// A full UD packet has LRH, BTH, DETH, ICRC and VCRC. 4x EDR carries 100 bits a nanosecond.
const (
	udBytes       = 4096 + 8 + 12 + 8 + 4 + 2
	udNanoseconds = udBytes * 8 / 100.0
	udGbps        = 100.0 * 4096 / udBytes
)

// played is a result with its activity.
type played struct {
	*script.Result
	world.Readings
}

func play(t *testing.T, s script.Scenario, fabric, settings string, record bool) played {
	t.Helper()
	o := script.Options{Seed: 1}
	var err error
	if fabric != "" {
		if o.Topology, err = topo.Generate(fabric); err != nil {
			t.Fatal(err)
		}
	}
	o.Set = study.Settings(settings)
	result, readings, err := script.ExecuteWith(s, o, world.Instruments{RecordActivity: record})
	if err != nil {
		t.Fatal(err)
	}
	return played{result, readings}
}

func loads(r *observe.Activity) map[string]float64 {
	byName := map[string]float64{}
	for _, p := range r.Ports {
		byName[fmt.Sprintf("%s:%d", r.Nodes[p.Node].ID, p.Num)] = p.Load
	}
	return byName
}

func totals(r *observe.Activity) (sent, arrived float64) {
	for _, i := range r.Timeline {
		sent, arrived = sent+i.Sent, arrived+i.Arrived
	}
	return sent, arrived
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*want) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestOneFlowRunsAtLineRate(t *testing.T) {
	// The few packets give intervals shorter than a packet; the many, some doublings more.
	for _, packets := range []float64{10, 20_000} {
		r := play(t, scenarios.Traffic(), "star:hosts=2", fmt.Sprint("hardware=ideal transport=ud pattern=pair messages=", packets), true).Activity
		const pathNanoseconds = 50 + 100 + 50
		busy := packets * udNanoseconds
		near(t, "the span", float64(r.Until.Sub(r.From)), 1000*(busy+pathNanoseconds), 1e-9)
		for port, share := range map[string]float64{"H0:1": 1, "S0:2": 1, "H1:1": 0, "S0:1": 0} {
			near(t, "the load of "+port, loads(r)[port], share*busy/(busy+pathNanoseconds), 1e-9)
		}
		if len(r.Timeline) < 200 || len(r.Timeline) > 400 || r.Opening != nil {
			t.Fatalf("%d intervals, and %d of an opening", len(r.Timeline), len(r.Opening))
		}
		for _, i := range r.Timeline {
			if i.Until <= r.Until.Add(-pathNanoseconds*vtime.Nanosecond) {
				near(t, "the rate sent", i.Gbps(i.Sent), udGbps, 1e-9)
			}
			if i.From >= r.From.Add(pathNanoseconds*vtime.Nanosecond) {
				near(t, "the rate of arrival", i.Gbps(i.Arrived), udGbps, 1e-9)
			}
		}
		sent, arrived := totals(r)
		near(t, "the bytes sent", sent, packets*4096, 1e-9)
		near(t, "the bytes arrived", arrived, packets*4096, 1e-9)
	}
}

func TestOpeningShowsWhatALongSilenceSqueezes(t *testing.T) {
	s := script.Scenario{Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		for _, messages := range []int{1000, 1} {
			traffic.Start(r, traffic.Spec{Transport: traffic.UD, Pattern: "pair", Messages: messages, Bytes: 4096}).Check()
			r.Sleep(10 * vtime.Minute)
		}
	}}
	r := play(t, s, "star:hosts=2", "hardware=ideal", true).Activity
	near(t, "the bytes of the first long interval", r.Timeline[0].Arrived, 1000*4096, 1e-9)
	if len(r.Opening) != 400 {
		t.Fatalf("the opening has %d intervals", len(r.Opening))
	}
	for _, i := range r.Opening[1:300] {
		near(t, "the rate of arrival", i.Gbps(i.Arrived), udGbps, 1e-9)
	}
}

func TestIncastSharesOnePort(t *testing.T) {
	load := loads(play(t, scenarios.Traffic(), "star:hosts=5", "hardware=ideal transport=ud pattern=incast messages=1000", true).Activity)
	near(t, "the load towards the receiver", load["S0:1"], 1, 1e-3)
	near(t, "the load of one sender in four", load["H3:1"], 0.25, 1e-3)
}

func TestLostPacketsLoadOnlyTheLinkThatLosesThem(t *testing.T) {
	result := play(t, scenarios.Traffic(), "star:hosts=2", "hardware=ideal transport=ud pattern=pair messages=10000 drop=0.25 drop_ports=H0:1", true)
	sent, arrived := totals(result.Activity)
	near(t, "the load before the loss", loads(result.Activity)["H0:1"], 1, 1e-3)
	near(t, "the load after it", loads(result.Activity)["S0:2"], 0.75, 0.02)
	near(t, "the bytes sent", sent, 10000*4096, 1e-9)
	near(t, "the bytes arrived", arrived, (10000-result.Metrics["drops"])*4096, 1e-9)
}

func TestResendsCountAsSentAndACKsDoNot(t *testing.T) {
	for _, transport := range []string{"rc", "rdm"} {
		result := play(t, scenarios.Traffic(), "fattree:k=4", "bytes=1024 drop=0.01 transport="+transport, true)
		if result.Metrics["retransmits"] == 0 {
			t.Fatal("nothing was resent")
		}
		sent, _ := totals(result.Activity)
		near(t, "the bytes sent by "+transport, sent, 1024*(16*15*10+result.Metrics["retransmits"]), 1e-9)
	}
}

func TestLoadFollowsARetrainedLink(t *testing.T) {
	s := script.Scenario{Play: func(r *script.Run) {
		r.Port("H0", 1).Retrain(wire.Rate{Width: 1, Speed: wire.EDR})
		r.AwaitSubnetUp()
		r.AwaitHealth()
		traffic.Start(r, traffic.Spec{Transport: traffic.UD, Pattern: "pair", Messages: 1000, Bytes: 4096}).Check()
	}}
	load := loads(play(t, s, "star:hosts=2", "hardware=ideal sm=H1", true).Activity)
	near(t, "the load of the 1x link", load["H0:1"], 1, 1e-3)
	near(t, "the load of the 4x link", load["S0:2"], 0.25, 1e-3)
}

func TestWithoutTrafficTheLoadIsThatOfMADs(t *testing.T) {
	result := play(t, scenarios.Bringup(), "star:hosts=2", "", true)
	if result.Activity.HasTraffic || result.Activity.Timeline != nil {
		t.Error("MADs count as traffic")
	}
	const madMicroseconds = (256 + 34) * 8 / 100e3
	var busy float64
	for _, load := range loads(result.Activity) {
		busy += load * result.Metrics["virtual_time_us"]
	}
	near(t, "the time on all wires", busy, result.Metrics["packet_hops"]*madMicroseconds, 1e-9)
}

func TestRecordingChangesNothingAndAgreesWithTheMetrics(t *testing.T) {
	settings := map[string]string{
		"traffic": "transport=rc drop=0.01 corrupt=0.01 duplicate=0.01 reorder=0.01", "allreduce": "drop=0.01 bytes=64KiB",
		"app": "graph=../../testdata/scenarios/halo.goal", "collective": "bytes=64KiB iterations=100", "jobs": "job.a.servers=4 job.a.bytes=64KiB",
		"cm-storm": "connects=200", "faulty-links": "duration=2s", "link-flap": "flaps=1", "rnr": "messages=20",
		"programs": "program.a.host=H0 program.a.command=ibv_devinfo",
	}
	for _, s := range scenarios.All() {
		t.Run(s.Name, func(t *testing.T) {
			if s.Name == "programs" {
				testkit.NeedPrograms(t, "cc", "ibv_devinfo")
			}
			result := play(t, s, "", settings[s.Name], true)
			r := result.Activity
			if result.Activity = nil; !reflect.DeepEqual(result, play(t, s, "", settings[s.Name], false)) {
				t.Error("the result differs when it is recorded")
			}
			var lost uint64
			for _, p := range r.Ports {
				if lost += p.Drops(); p.Load > 1 {
					t.Errorf("a load of %v", p.Load)
				}
			}
			near(t, "the sum of all ports' losses", float64(lost), result.Metrics["drops"], 0)
		})
	}
}
