package scenarios_test

import (
	"math"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

func TestSkippingAgreesWithPlayingAll(t *testing.T) {
	const job = "bytes=64KiB iterations=800 invariants=all "
	for _, c := range []struct {
		settings, fault string
		fired           string // a metric that shows it
	}{
		{"", "ber=1e-8 cable=H1", "timeouts"},
		{"op=alltoall", "drop=2e-4 ports=H2", "drops"},
		{"transport=rdm op=allgather", "drop=3e-4 burst=2 ports=H2", "drops"},
		{"hardware=hdr", "raw_ber=8.5e-4 ports=H0", "link_retries"},
		{"op=broadcast", "every=5000 ports=H0", "drops"},
		{"", "after_up=10ms for=1ms delay=1 by=5us", "packets_disturbed"},
		{"timeout=14", "after_up=15ms retrain=H3 to=1x", "sm_traps"},
	} {
		run := func(more string) *script.Result {
			return play(t, scenarios.Collective(), withFaults(t, options(t, "star:hosts=4", 3, job+c.settings+more), c.fault))
		}
		all, skipping := run(" skip=false"), run("")
		if all.Metrics[c.fired] == 0 || all.Metrics["iterations_played"] != 800 || skipping.Metrics["iterations_played"] > 150 {
			t.Errorf("%v: %v of %s, %v played", c, all.Metrics[c.fired], c.fired, skipping.Metrics["iterations_played"])
		}
		for _, name := range []string{
			c.fired, "job_time_us", "busbw_gbps", "iteration_max_us", "iterations", "messages_delivered", "data_packets", "packet_hops",
			"goodput_gbps", "latency_p50_us", "queue_worst_wait_us",
		} {
			near(t, c.fault+": "+name, skipping.Metrics[name], all.Metrics[name], 0.01*all.Metrics[name])
		}
		for i, port := range all.Ports {
			near(t, c.fault+": a bad port's data", float64(skipping.Ports[i].PortXmitData), float64(port.PortXmitData), 0.01*float64(port.PortXmitData))
		}
	}
}

func TestALongJobMeetsItsRareFaultsAtTheirRate(t *testing.T) {
	o := withFaults(t, options(t, "star:hosts=2", 1, "bytes=1MiB duration=1h timeout=8"), "ber=1e-12 ports=H0")
	result := play(t, scenarios.Collective(), o)
	got := result.Metrics
	want := got["iterations"] * (1 << 20) * 8 * 1e-12
	near(t, "packets lost", got["drops"], want, 4*math.Sqrt(want)+0.08*want) // headers, flags and ACKs come on top
	near(t, "time", got["job_time_us"], 3600e6, got["iteration_max_us"])
	if got["drops"] < 100 || got["iterations_played"] > got["drops"]+10 {
		t.Errorf("%v iterations were played for %v losses", got["iterations_played"], got["drops"])
	}
}

// A hit must fall on the last packets of an iteration as often as on any other, since only those cost a timeout.
func TestSkippingMeetsTimeoutsAsOftenAsPlayingAll(t *testing.T) {
	const job = "bytes=64KiB servers=H0,H2 algorithm=ring forwarding=adaptive timeout=8 "
	timeoutsPerLoss := func(settings, fault string) (share, losses float64) {
		got := play(t, scenarios.Collective(), withFaults(t, options(t, "leafspine:leaves=2,spines=2,hosts_per_leaf=2", 1, job+settings), fault)).Metrics
		return got["timeouts"] / got["drops"], got["drops"]
	}
	want, _ := timeoutsPerLoss("skip=false iterations=8000", "drop=0.01 ports=leaf0:3 on=data")
	got, losses := timeoutsPerLoss("iterations=1000000", "drop=1e-4 ports=leaf0:3 on=data")
	near(t, "timeouts for each loss", got, want, 3*math.Sqrt(2*want*(1-want)/losses))
}

func TestAShortRunSaysHowLongItMustBe(t *testing.T) {
	warnings := func(settings, fault string) string {
		return strings.Join(play(t, scenarios.Collective(), withFaults(t, options(t, "star:hosts=2", 1, "hardware=ideal bytes=8MiB "+settings), fault)).Warnings, "\n")
	}
	// A link that is busy at 100 Gb/s takes 10 s for 1e12 bits.
	if got := warnings("", "name=bad ber=1e-12 ports=H0"); !strings.Contains(got, "fault bad, which hits this traffic once in 10s") || !strings.Contains(got, "must last 100s") {
		t.Errorf("with no hit: %q", got)
	}
	// H0 loses the last packet of one of its two connections in 2 × 33,000 bits × 2e-8 of the iterations.
	if got := warnings("iterations=10", "ber=2e-8 ports=H0"); !strings.Contains(got, "too short for its rarest losses") {
		t.Errorf("with no timeout: %q", got)
	}
	if got := warnings("duration=100s", "ber=1e-12 ports=H0"); got != "" {
		t.Errorf("with a long run: %q", got)
	}
}
