package scenarios_test

import (
	"fmt"
	"testing"

	"github.com/ibsim/ibsim/scenarios"
)

// A lossless fabric gives no reason to resend, however long its queues.
func TestRDMTakesNoQueueingForLoss(t *testing.T) {
	for _, c := range []struct{ fabric, settings string }{
		{"leafspine:leaves=2,spines=1,hosts_per_leaf=32,speed=SDR", "messages=1"},
		{"leafspine:leaves=4,spines=1,hosts_per_leaf=8,speed=SDR", "pattern=incast messages=4 bytes=256KiB"},
		{"plafrim-qdr-ports-format.txt", "messages=2"},
		{"psmn-x5-2020-voltaire.topo", "messages=2"},
		{"ufm-lab-2021-mixed.topo", ""},
		{"manpage-2007-sdr-lmc1.topo", "pattern=uniform bytes=64KiB"}, // two paths, one of them four times as slow
		{"psmn-x5-2020-voltaire.topo", "lmc=2 pattern=shift messages=1 bytes=1MiB"},
		{"loginoff-2014-qdr-fdr10.topo", "messages=1"},
		{"dgx-2025-ndr.topo", "hosts=256 messages=1"},
	} {
		t.Run(c.fabric, func(t *testing.T) {
			rdm, rc := send(t, c.fabric, c.settings), send(t, c.fabric, c.settings+" transport=rc")
			if rdm["retransmits"] > 0 || rdm["goodput_gbps"] < 0.9*rc["goodput_gbps"] {
				t.Errorf("RDM resends %v packets and gets %v Gb/s, and RC gets %v", rdm["retransmits"], rdm["goodput_gbps"], rc["goodput_gbps"])
			}
		})
	}
}

// The figures are the means of 20 seeds in release 0.1.0, whose timer resent without asking.
func TestRDMsProbesCostLittleUnderLoss(t *testing.T) {
	for drop, before := range map[string]float64{"0.001": 1535, "0.01": 1353} {
		got := send(t, "fattree:k=4", "pattern=shift messages=16 bytes=1MiB drop="+drop)
		if got["retransmits"] == 0 || got["goodput_gbps"] < 0.9*before {
			t.Errorf("at drop=%s: %v Gb/s with %v resends, against %v", drop, got["goodput_gbps"], got["retransmits"], before)
		}
	}
}

// After a timeout qib sends one packet and waits for its answer, so a dead peer costs one for each retry.
func TestRCResendsOnePacketForEachRetryToADeadPeer(t *testing.T) {
	for _, retries := range []int{7, 2} {
		o := options(t, "star:hosts=2", 1, fmt.Sprint("transport=rc pattern=pair messages=8 bytes=1MiB retry=", retries))
		got := play(t, scenarios.Traffic(), withFaults(t, o, "after_up=10us link_down=H1")).Metrics
		if got["messages_failed"] != 8 || got["retransmits"] != float64(retries) {
			t.Errorf("with %d retries: %v", retries, got)
		}
	}
}
