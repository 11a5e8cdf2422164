package scenarios_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim"
)

func withFaults(t testing.TB, o script.Options, faults ...string) script.Options {
	for _, fault := range faults {
		o.Faults = append(o.Faults, script.Fault{Origin: fault, Settings: options(t, "", 0, fault).Set})
	}
	return o
}

func randomOutage(random *sim.Stream) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	link := pick("leaf0:3", "leaf0:4", "leaf1:3", "leaf2:4", "H0", "H1", "H4", "switches", "20%")
	return fmt.Sprintf("after_up=%dus %s %s", random.IntN(3)*random.IntN(30), pick("", "for=1us", "for=20us", "for=50ms", "for=3s"), pick(
		"link_down="+link, "flap="+link+" down=5us period=300ms", "retrain="+link+" to="+pick("1x", "SDR"),
		"kill="+pick("spine0", "leaf1", "H0", "H1", "H2,H3"), "kill="+pick("H1", "H4"), "kill_sm=H0", "drop=2%",
	))
}

func TestTrafficKeepsItsPromisesThroughAnyOutages(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(150) {
		random := sim.NewStream(seed, "test")
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		settings := strings.Join([]string{
			"payload=true link_training=" + pick("0", "10us", "100ms"), "pattern=" + pick("alltoall", "uniform window=2", "incast", "shift load=0.2"),
			pick("transport=ud messages=60", "transport=rc messages=20 bytes="+pick("64", "10000"),
				"transport=rdm messages=60 bytes=100 "+pick("", "lmc=1", "rdm_poll=10us"), "transport=rdm messages=4 bytes="+pick("20000", "70000", "70000 rdm_min_read=8KiB")),
			pick("", "", "recv_buffers=16 recv_gap=1us"),
		}, " ")
		var faults []string
		for range 1 + random.IntN(5) {
			faults = append(faults, randomOutage(random))
		}
		result, err := script.Execute(scenarios.Traffic(), withFaults(t, options(t, "leafspine:leaves=3,spines=2,hosts_per_leaf=2", seed, settings), faults...))
		if err != nil || !result.Passed {
			t.Fatalf("seed %d, %s, %q: %v\n%v", seed, settings, faults, err, result)
		}
		for _, outcome := range []string{"own host died", "retries exceeded", "peer un", "when it died"} {
			seen[outcome] = seen[outcome] || strings.Contains(result.String(), outcome)
		}
	}
	for outcome, met := range seen {
		if !met {
			t.Errorf("no run's checks said %q", outcome)
		}
	}
}

func TestGoodputOverARetrainedLink(t *testing.T) {
	for to, gbps := range map[string]float64{"1x": 25, "QDR": 32, "2xfdr": 2 * 14.0625 * 64 / 66} {
		o := withFaults(t, options(t, "star", 1, "transport=ud pattern=pair messages=5000"), "retrain=H1 to="+to)
		result := play(t, scenarios.Traffic(), o)
		if got, want := result.Metrics["goodput_gbps"], gbps*4096/4130; math.Abs(got/want-1) > 1e-3 || len(result.Ports) > 0 {
			t.Errorf("%s: %.3f Gb/s, want %.3f; ports with errors: %v", to, got, want, result.Ports)
		}
	}
}
