package scenarios_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

func TestFaultyLinksNamesTheFourBadPorts(t *testing.T) {
	rates := map[string]float64{"H-3/U1:1": 0.05, "H-23/U1:1": 0.02, "SL2-2/U1:4": 0.01, "SL1-4/U1:1": 0.05}
	for _, fabric := range []string{"ibdm-demo", "ibdm-faulty-links-128.topo"} {
		t.Run(fabric, func(t *testing.T) {
			found := map[string]float64{}
			for _, p := range play(t, scenarios.FaultyLinks(), options(t, fabric, 1, "")).Ports {
				if p.PortXmitDiscards > 0 {
					found[fmt.Sprintf("%s:%d", p.Node, p.Port)] = float64(p.PortXmitDiscards) / float64(p.PortXmitDiscards+p.PortXmitPkts)
				}
			}
			if !slices.Equal(slices.Sorted(maps.Keys(found)), slices.Sorted(maps.Keys(rates))) {
				t.Fatalf("discards on %v", found)
			}
			for port, rate := range rates {
				near(t, "loss on "+port, found[port], rate, 0.012)
			}
		})
	}
}

func TestRNRShowsQueueBackoffAndResend(t *testing.T) {
	result := play(t, scenarios.RNR(), options(t, "", 1, "rdm_first_backoff=50us rdm_max_backoff=300us"))
	rest := strings.Join(result.Log, "\n")
	for _, step := range []string{
		"retransmit flag true, 1 queued at the endpoint, 1 for the peer", "retransmit flag false, 0 queued at the endpoint, 0 for the peer",
		"message 1 queued", "message 1 resent", "back off for 50us", "back off for 100us", "back off for 200us", "back off for 300us", "message 3 delivered",
	} {
		var found bool
		_, rest, found = strings.Cut(rest, step)
		if !found {
			t.Fatalf("%q is missing or out of turn in:\n%v", step, result)
		}
	}
}

func TestBringupCountsLIDs(t *testing.T) {
	for fabric, lids := range map[string]float64{"star:hosts=5": 5 + 1, "fattree:k=8": 128 + 80, "leafspine": 16 + 6, "ibdm-demo": 128 + 17} {
		near(t, "LIDs on "+fabric, play(t, scenarios.Bringup(), options(t, fabric, 1, "")).Metrics["lids_assigned"], lids, 0)
	}
}

// All 542 hosts make a benchmark: see BenchmarkTraffic.
func TestSlowReceiversOnARealCluster(t *testing.T) {
	const load = "drop=0.001 recv_buffers=4 recv_gap=5us "
	for settings, messages := range map[string]float64{"hosts=16 messages=200": 16 * 15 * 200, "pattern=incast messages=1": 541} {
		got := send(t, "dgx-2025-ndr.topo", load+settings)
		if got["messages_delivered"] != messages || min(got["drops"], got["retransmits"], got["rnr_naks"]) == 0 {
			t.Errorf("%s: %v", settings, got)
		}
	}
}

func TestRealBytesTakeTheSameTime(t *testing.T) {
	for _, transport := range []string{"rc", "rdm", "ud bytes=1000", "rc rendezvous=8KiB"} {
		digest := func(payload string) string {
			return play(t, scenarios.Traffic(), options(t, "star:hosts=4", 1, "drop=0.02 bytes=10000 transport="+transport+payload)).Digest
		}
		if lazy, carried := digest(""), digest(" payload=true"); lazy != carried {
			t.Errorf("%s: digests %s and %s", transport, lazy, carried)
		}
	}
}

var trafficSeeds = flag.Uint64("traffic-seeds", 100, "runs of traffic under random settings")

func TestTrafficKeepsItsInvariantsUnderRandomSettings(t *testing.T) {
	totals := map[string]float64{}
	for seed := range *trafficSeeds {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] + " " }
		settings := pick("transport=ud bytes=200", "transport=rc bytes=9001", "transport=rc bytes=0", "bytes=9001", "bytes=1",
			"transport=rc bytes=9001 rendezvous=8KiB", "transport=rc bytes=5000 rendezvous=8KiB") +
			pick("pattern=alltoall", "pattern=shift", "pattern=incast", "pattern=pair", "pattern=uniform") +
			pick("", "drop=0.01", "drop=0.1", "drop=0.4", "drop=0.05 burst=30") + pick("", "", "drop_on=data", "drop_on=ack") +
			pick("", "recv_buffers=1 recv_gap=30us", "recv_buffers=3") + pick("", "retry=0", "rnr_retry=1", "ack_every=1", "rdm_window=2") +
			pick("", "mtu=256", "buffer=4352") + pick("", "window=1") + pick("", "rdm_give_up=2ms") + "hosts=5 messages=10 payload=true"
		fabric := pick("star:hosts=5", "leafspine:hosts_per_leaf=2", "fattree:k=4,speed=SDR")
		for name, value := range play(t, scenarios.Traffic(), options(t, fabric, seed, settings)).Metrics {
			totals[name] += value
		}
	}
	for _, fault := range []string{"drops", "retransmits", "timeouts", "rnr_naks", "messages_failed"} {
		if totals[fault] == 0 {
			t.Errorf("no run had %s", fault)
		}
	}
}

func TestPatternsPostTheirMessages(t *testing.T) {
	for pattern, pairs := range map[string]float64{"alltoall": 6 * 5, "shift": 6, "incast": 5, "pair": 1, "uniform": 6} {
		near(t, pattern+" deliveries", send(t, "fattree:k=4", "hosts=6 messages=3 pattern="+pattern)["messages_delivered"], 3*pairs, 0)
	}
}

func TestDropPortsChoosesWhereLossesAre(t *testing.T) {
	for where, want := range map[string]int{"all": 2 * (16 + 8), "switches": 2 * 8, "hosts": 2 * 16, "25%": 12, "H0,leaf1:5": 2} {
		result := play(t, scenarios.Traffic(), options(t, "leafspine", 1, "drop=0.1 drop_ports="+where))
		lossy := slices.DeleteFunc(result.Ports, func(p script.PortErrors) bool { return p.PortXmitDiscards == 0 })
		if len(lossy) != want {
			t.Errorf("%s: %d ports dropped, want %d", where, len(lossy), want)
		}
	}
}

func TestDescriptionsDoNotSteerARun(t *testing.T) {
	o := options(t, "", 1, "pattern=uniform load=0.1 messages=20 drop=0.05")
	var digests []string
	for _, name := range []string{"", "renamed "} {
		o.Topology = load(t, "fattree:k=4")
		for _, n := range o.Topology.Nodes {
			n.Name = name + n.ID
		}
		result := play(t, scenarios.Traffic(), o)
		if result.Metrics["drops"] == 0 || result.Ports[0].Name != name+result.Ports[0].Node {
			t.Fatalf("the result is\n%v", result)
		}
		digests = append(digests, result.Digest)
	}
	if digests[0] != digests[1] {
		t.Errorf("the digests are %v", digests)
	}
}

func TestTheDefaultTrafficSuitsTheFabric(t *testing.T) {
	for _, c := range []struct {
		hosts                       int
		settings, pattern, messages string
	}{
		{224, "", "alltoall", "10"}, // 499,520 messages
		{225, "", "alltoall", "9"},
		{707, "", "alltoall", "1"}, // 499,142 pairs
		{708, "", "uniform", "50"},
		{708, "load=0.1", "uniform", "0"},
		{708, "pattern=alltoall", "alltoall", "1"},
		{708, "messages=2", "alltoall", "2"},
		{708, "pattern=shift", "shift", "10"},
	} {
		// The limit ends the run before it sends.
		result, err := script.Execute(scenarios.Traffic(), options(t, "fattree:k=16", 1, fmt.Sprint(c.settings, " limit=1ns hosts=", c.hosts)))
		testkit.Must(t, err)
		if pattern, messages := result.Params["pattern"].Text, result.Params["messages"].Text; pattern != c.pattern || messages != c.messages {
			t.Errorf("%+v: pattern=%s messages=%s", c, pattern, messages)
		}
	}
}
