package scenarios_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

var allOps = []string{"allreduce", "allgather", "reducescatter", "alltoall", "broadcast"}

func collective(t testing.TB, fabric, settings string) map[string]float64 {
	t.Helper()
	return play(t, scenarios.Collective(), options(t, fabric, 1, settings)).Metrics
}

// payloadTime is that of some bytes over RC on an EDR link, in microseconds.
func payloadTime(bytes float64) float64 { return onWire(bytes / 4096 * (4096 + 26)) }

func TestCollectivesTakeTheTimeOfTheirFormulas(t *testing.T) {
	const size = 16 << 20
	for fabric, shape := range map[string]struct{ servers, rails float64 }{"star:hosts=4": {4, 1}, "rail:servers=4,rails=2": {4, 2}} {
		n := shape.servers * shape.rails
		others := (n - 1) / n
		// The first slice of a broadcast, of 32 KiB or 1/32 for each hop, must cross all but one of the links before the last can work.
		fill := (shape.servers - 2) * payloadTime(2*max(32<<10, size/(2*shape.rails)/32/(n-1)))
		for op, want := range map[string]struct{ time, busFactor float64 }{
			"allreduce":     {payloadTime(2 * others * size / shape.rails), 2 * others},
			"allgather":     {payloadTime(others * size / shape.rails), others},
			"reducescatter": {payloadTime(others * size / shape.rails), others},
			"alltoall":      {payloadTime((n - shape.rails) / n * size), others},
			"broadcast":     {payloadTime(size/shape.rails) + fill, 1},
		} {
			got := collective(t, fabric, fmt.Sprintf("hardware=ideal op=%s bytes=%d", op, size))
			what := fabric + " " + op
			near(t, what+" time", got["job_time_us"], want.time, 0.015*want.time)
			near(t, what+" algbw", got["algbw_gbps"], size*8e-3/got["job_time_us"], 1e-6)
			near(t, what+" busbw", got["busbw_gbps"], got["algbw_gbps"]*want.busFactor, 1e-6)
		}
	}
}

func TestSmallAllReducesTakeTheirHops(t *testing.T) {
	const hop = 2*10 + 0.1 // two cables and a switch
	for algorithm, hops := range map[string]float64{"ring": 2 * 15, "tree": 2 * 4} {
		got := collective(t, "star:hosts=16", "hardware=ideal link_delay=10us bytes=64 algorithm="+algorithm)
		near(t, algorithm, got["job_time_us"], hops*hop, 0.005*hops*hop)
	}
}

func TestTwoTreesKeepEveryLinkBusy(t *testing.T) {
	const size = 16 << 20
	got := collective(t, "star:hosts=8", fmt.Sprint("hardware=ideal algorithm=tree bytes=", size))
	// One tree alone would have its inner nodes send the vector three times. It takes a while to fill and drain them.
	near(t, "vectors sent", got["job_time_us"]/payloadTime(size), 2.15, 0.15)
}

func TestAServersOwnTrafficStaysOffTheFabric(t *testing.T) {
	const size, gbps = 32 << 20, 500
	got := collective(t, "rail:servers=2,rails=4", fmt.Sprintf("hardware=ideal servers=1 server_gbps=%d bytes=%d", gbps, size))
	want := 2 * 3.0 / 4 * size * 8e-3 / gbps
	near(t, "time", got["job_time_us"], want, 0.01*want)
	near(t, "packets", got["data_packets"], 0, 0)
}

func TestCollectivesGiveTheRightResultUnderLoss(t *testing.T) {
	var resent float64
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] + " " }
		op := allOps[seed%5]
		settings := fmt.Sprintf("op=%s bytes=%d iterations=2 drop=0.01 timeout=10 ", op, 100+random.IntN(1<<random.IntN(19))) +
			pick("transport=rc", "transport=rdm") + pick("", "hardware=ideal") + pick("", "placement=spread", "placement=random") +
			pick("", "ranks_per_server=1", "ranks_per_server=4") + pick("servers=2", "servers=3", "servers=all", "servers=all hosts=11")
		if op == "allreduce" {
			settings += pick("algorithm=ring", "algorithm=tree")
		}
		run := func(more string) *script.Result {
			return play(t, scenarios.Collective(), options(t, "rail:servers=5,rails=3", seed, settings+more))
		}
		checked := run("payload=true")
		resent += checked.Metrics["retransmits"]
		if checked.Digest != run("").Digest {
			t.Errorf("%s: real bytes changed the run", settings)
		}
	}
	if resent == 0 {
		t.Error("nothing was resent")
	}
}

// These vectors are longer than a connection's buffer, so credits must come back.
func TestLongCollectivesGiveTheRightResult(t *testing.T) {
	for _, op := range append(allOps, "allreduce algorithm=tree") {
		collective(t, "star:hosts=2", "bytes=17MiB payload=true op="+op)
	}
}

// The table of all_reduce_perf on two servers of 8 HDR links has 174.75 GB/s at 512 MiB.
func TestTwoServersComeNearTheMeasuredAllReduce(t *testing.T) {
	got := collective(t, "selene-compute-2021-hdr.topo", "servers=luna-[0001-0002] bytes=512MiB forwarding=static")
	near(t, "busbw in GB/s", got["busbw_gbps"]/8, 174.75, 0.15*174.75)
}

func TestAllReduceFindsTheRailsOfItsHosts(t *testing.T) {
	got := play(t, scenarios.AllReduce(), options(t, "rail:servers=4,rails=4,servers_per_leaf=2,oversubscription=2", 1, "bytes=8MiB")).Metrics
	if bus := got["busbw_gbps"]; bus < 0.85*4*100 || bus > 4*100 {
		t.Errorf("%v Gb/s over four EDR rails", bus)
	}
}

func TestAServerWithFewerAdaptersHoldsBackTheRings(t *testing.T) {
	result := play(t, scenarios.Collective(), options(t, "rail:servers=3,rails=2", 1, "hardware=ideal hosts=5 servers=all bytes=4MiB"))
	near(t, "busbw", result.Metrics["busbw_gbps"], 99, 2)
	if !strings.Contains(strings.Join(result.Warnings, "\n"), "uses only 1 of the 2 rails") {
		t.Errorf("warnings: %q", result.Warnings)
	}
	usual := play(t, scenarios.Collective(), options(t, "rail:servers=3,rails=2", 1, "hosts=5 bytes=4KiB"))
	near(t, "ranks by default", usual.Metrics["ranks"], 4, 0)
}

func TestFewRanksFillTheirLinks(t *testing.T) {
	for _, c := range []struct {
		fabric, settings string
		gbps             float64
	}{
		{"rail:servers=2,rails=1,speed=HDR", "", 200},
		{"rail:servers=2,rails=1,speed=XDR", "op=alltoall", 800},
		{"rail:servers=2,rails=4,speed=HDR", "op=alltoall ranks_per_server=1 hardware=ideal", 800},
		{"rail:servers=2,rails=1,speed=HDR", "servers=1 ranks_per_server=8", 1920},
	} {
		near(t, fmt.Sprint(c), collective(t, c.fabric, c.settings+" bytes=256MiB")["busbw_gbps"]/c.gbps, 0.94, 0.06)
	}
}

func TestAJobFailsWithItsServer(t *testing.T) {
	result, err := script.Execute(scenarios.Collective(), withFaults(t, options(t, "", 1, "servers=node-0002"), "after_up=20us kill=node-0002"))
	if err != nil || result.Passed || !strings.Contains(result.Checks[0].Detail, "has died") {
		t.Errorf("%v\n%v", err, result)
	}
}

func TestBadCollectivesAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		"servers=1 ranks_per_server=1": "two ranks or more",
		"op=allgather bytes=8":         "needs 128 or more",
		"op=broadcast algorithm=tree":  "only an all-reduce",
		"placement=list":               "an entry for each rank",
		"duration=200h":                "raise limit",
		"servers=nobody":               "servers=nobody",
	} {
		_, err := script.Execute(scenarios.Collective(), options(t, "", 1, settings))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}
