package scenarios_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/netfile"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

func TestReliableTransportsSurviveEveryFault(t *testing.T) {
	for _, transport := range []string{"rc", "rdm"} {
		for _, fault := range []string{"corrupt=0.01", "duplicate=0.1", "delay=0.1", "reorder=0.02", "corrupt=0.005 duplicate=0.05 delay=0.05 reorder=0.01"} {
			settings := fmt.Sprintf("transport=%s %s hosts=6 messages=5 bytes=10000 payload=true", transport, fault)
			if m := send(t, "leafspine", settings); m["packets_disturbed"] == 0 || m["messages_delivered"] != 150 || m["messages_failed"] != 0 {
				t.Errorf("%s: %v", settings, m)
			}
		}
	}
}

func TestTheSMSurvivesEveryFault(t *testing.T) {
	for _, fault := range []string{"corrupt=0.02", "duplicate=0.2", "delay=0.1 by=50us", "reorder=0.1 by=50us", "reorder=0.02 by=300ms"} {
		o := options(t, "fattree:k=4", 1, "")
		o.Faults = []script.Fault{{Settings: options(t, "", 0, fault).Set}}
		if m := play(t, scenarios.Bringup(), o).Metrics; m["packets_disturbed"] == 0 || m["lids_assigned"] != 36 {
			t.Errorf("%s: %v", fault, m)
		}
	}
}

// A copy is made on the first of two links and each may be lost on either, so a datagram is lost with probability p + (1-p)p².
func TestADuplicatedDatagramCountsOnce(t *testing.T) {
	const count, p = 4000, 0.3
	o := options(t, "star", 1, fmt.Sprintf("transport=ud pattern=pair bytes=8 messages=%d drop=%v", count, p))
	o.Faults = []script.Fault{{Settings: options(t, "", 0, "after_up=0 ports=H0 duplicate=1").Set}}
	result := play(t, scenarios.Traffic(), o)
	var delivered, lost float64
	for _, c := range result.Checks {
		_, _ = fmt.Sscanf(c.Detail, "%v delivered, %v lost", &delivered, &lost) // only one check reads so
		if lost > 0 {
			break
		}
	}
	want := count * (p + (1-p)*p*p)
	if delivered+lost != count || math.Abs(lost-want) > 4*math.Sqrt(want) || result.Metrics["messages_delivered"] != delivered || result.Metrics["packets_disturbed"] == 0 {
		t.Errorf("want about %.0f lost, copies made, and none of them counted:\n%v", want, result)
	}
}

// ringOfSeven has a host on each switch. Its shortest paths make a credit loop.
func ringOfSeven(t *testing.T) *topo.Topology {
	var text strings.Builder
	for i := range 7 {
		fmt.Fprintf(&text, "Switch 3 \"S%d\"\n[1] \"H%[1]d\"[1]\n[2] \"S%d\"[3]\n[3] \"S%d\"[2]\n\n", i, (i+1)%7, (i+6)%7)
		fmt.Fprintf(&text, "Hca 1 \"H%d\"\n[1] \"S%[1]d\"[1]\n\n", i)
	}
	ring, _, err := netfile.Parse("ring.net", text.String())
	if err != nil {
		t.Fatal(err)
	}
	return ring
}

func TestACreditLoopIsNeverSilent(t *testing.T) {
	for settings, want := range map[string][]string{
		"head_of_queue_lifetime=0x14":                                      {"PASSED", "warning: the run ended with ports stalled", "S0:2 waits for credits from S1:3 on VL0"},
		"head_of_queue_lifetime=0x14 transport=ud bytes=4096 messages=500": {"FAILED", "stuck", "S0:2 waits for credits from S1:3 on VL0"},
		"": {"PASSED", "discarded at the head of a queue, at S", "credit loop"},
	} {
		o := options(t, "", 1, "routing=minhop pattern=shift bytes=1MiB messages=2 buffer=16KiB limit=5s "+settings)
		o.Topology = ringOfSeven(t)
		result, err := script.Execute(scenarios.Traffic(), o)
		if err != nil {
			t.Fatal(err)
		}
		for _, part := range want {
			if !strings.Contains(result.String(), part) {
				t.Errorf("%s: %q is missing from\n%v", settings, part, result)
			}
		}
	}
}

func TestLinkTroubleGivesWarnings(t *testing.T) {
	for _, c := range []struct{ fabric, settings, want string }{
		{"star", "transport=ud sl=1 qos_sl2vl=0,15,0,0,0,0,0,0,0,0,0,0,0,0,0,0", "20 packets were discarded because their SL maps to VL15, at H0:1, H1:1"},
		{"star", "drop=0.5 drop_on=mad", "an error profile had no effect: no packet of its kinds (SMP, GMP)"},
		{"star", "delay_by=1us", "delay_by had no effect"},
		{"star", "drop=1e-9 drop_on=ack", "too short to meet an error profile"}, // unlucky, but not idle
		{"fattree:k=4", "pattern=incast bytes=256KiB messages=1 buffer=8KiB", ""},
	} {
		got := strings.Join(play(t, scenarios.Traffic(), options(t, c.fabric, 1, c.settings)).Warnings, "\n")
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: the warnings are %q, want %q", c.settings, got, c.want)
		}
	}
}

func TestBadLinkSettingsAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		"qos_sl2vl=0,010": "octal", "qos_sl2vl=16": "no VL from 0 to 15", "qos_vlarb_low=1": "no VL:weight", "qos_vlarb_low=1:256": "no VL:weight",
		"qos_vlarb_high=15:1": "VLs 0 to 14", "vl_stall_count=0x8": "0 to 7", "drop_ports=0%": "selects no port", "reorder_by=2h": "from 0 to", "lmc=7": "49,151",
	} {
		if _, err := script.Execute(scenarios.Traffic(), options(t, "fattree:k=12", 1, settings)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", settings, err, want)
		}
	}
}
