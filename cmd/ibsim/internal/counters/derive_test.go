package counters

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/sim/vtime"
)

const (
	hour       = vtime.Hour
	bitsInHour = 100e9 * 3600 // on 4x EDR

	summary = "## Summary: 8 nodes checked, 1 bad nodes found\n"
	// busy is 1e9 packets of 4,000 bytes: 3.2e13 bits, or 9% of an hour.
	busy = " PortRcvData=1000000000000x PortRcvPkts=1000000000x"
)

// line returns a port's line of ibqueryerrors on the fabric of served.topo, from counters such as "PortRcvErrors=5".
// A count that ends in x has 64 bits.
func line(port, counters string) string {
	guids := map[string]string{"leaf0": "0x200000", "leaf1": "0x200001", "spine0": "0x200002", "H0": "0x100001", "stranger": "0xbad"}
	node, num, _ := strings.Cut(port, ":")
	text := fmt.Sprintf("Errors for %q\n   GUID %s port %s:", node, guids[node], num)
	for item := range strings.FieldsSeq(counters) {
		name, value, _ := strings.Cut(item, "=")
		text += fmt.Sprintf(" [%s == %s]", name, strings.Replace(value, "x", " (1.000K)", 1))
	}
	return text + "\n"
}

// spine returns a whole run of ibqueryerrors that lists only spine0:1, which receives from leaf0:3.
func spine(counters string) string { return line("spine0:1", counters) + summary }

func linkOfSpine(state, peer string) string {
	return line("spine0:1", "PortXmitWait=1") + "       Link info:      4   1[  ] ==(" + state + ")==>  " + peer + "\n" + summary
}

const toLeaf = `0x0000000000200000      2    3[  ] "leaf0" ( )`

func derive(fabric *topo.Topology, before, after string, period vtime.Duration) (_ *Report, err error) {
	var first *Snapshot
	if before != "" {
		first, err = parse("before", before)
	}
	if err != nil {
		return nil, err
	}
	second, err := parse("after", after)
	if err != nil {
		return nil, err
	}
	return Derive(fabric, first, second, period)
}

func mustDerive(t *testing.T, fabric *topo.Topology, before, after string, period vtime.Duration) *Report {
	t.Helper()
	report, err := derive(fabric, before, after, period)
	testkit.Must(t, err)
	return report
}

func wantRemark(t *testing.T, report *Report, port string, c counter, n uint64, why reason) {
	t.Helper()
	found := slices.ContainsFunc(report.NotDerived, func(r Remark) bool {
		return r.Port == port && r.Counter == string(c) && r.Count == n && r.Reason == string(why)
	})
	if !found || len(report.Faults) > 0 || !slices.Contains(reasons, why) {
		t.Errorf("want no fault, and %d of %s at %s for the reason %q:\n%v", n, c, port, why, report)
	}
}

func TestRates(t *testing.T) {
	fabric := load(t, "testdata/served.topo")
	const hit = "SymbolErrorCounter=320 PortRcvErrors=320"
	for name, c := range map[string]struct {
		before, after string
		period        vtime.Duration
		kind          Kind
		rate          float64
		atLeast       bool
	}{
		"the change counts": {
			spine("SymbolErrorCounter=80 PortRcvErrors=80" + busy),
			spine("SymbolErrorCounter=400 PortRcvErrors=400 PortRcvData=2000000000000x PortRcvPkts=2000000000x"), 0, BitErrors, 1e-11, false},
		"a packet is hit many times": {
			"", spine("SymbolErrorCounter=632 PortRcvErrors=632 PortRcvData=1000000 PortRcvPkts=1000"), 0, BitErrors, 1.0 / 32000, false}, // 1 - 1/e
		"an idle link":               {summary, spine("SymbolErrorCounter=360"), hour, BitErrors, 360 / bitsInHour, false},
		"symbols that are borne out": {"", spine("SymbolErrorCounter=36 PortRcvErrors=2" + busy), hour, BitErrors, 36 / bitsInHour, false},
		"symbols in bursts":          {"", spine("SymbolErrorCounter=60000 PortRcvErrors=32" + busy), hour, BitErrors, 1e-12, false},
		"symbols that are full":      {"", spine("SymbolErrorCounter=65535 PortRcvErrors=32000" + busy), hour, BitErrors, 1e-9, false},
		"errors that are full":       {"", spine("SymbolErrorCounter=65535 PortRcvErrors=65535" + busy), hour, BitErrors, 65535 / 3.2e13, true},
		"errors of 64 bits":          {"", spine("SymbolErrorCounter=65535x PortRcvErrors=65535x" + busy), hour, BitErrors, 65535 / 3.2e13, false},
		"no traffic":                 {"", spine(hit), hour, BitErrors, 320 / bitsInHour, true},
		"traffic that is full":       {"", spine(hit + " PortRcvData=4294967295x PortRcvPkts=4294967295x"), hour, BitErrors, 320 / bitsInHour, true},
		"data that is full":          {"", spine(hit + " PortRcvData=4294967295 PortRcvPkts=320000000"), hour, Corrupt, 1e-6, false},
		"the sender's traffic":       {"", line("leaf0:3", "PortXmitWait=1"+strings.ReplaceAll(busy, "Rcv", "Xmit")) + spine(hit), 0, BitErrors, 1e-11, false},
		"not listed at first":        {summary, spine(hit + busy), hour, BitErrors, 1e-11, true},
		"only adapters at first":     {line("H0:1", "PortXmitWait=1") + "## Summary: 4 nodes checked\n", line("H0:1", "PortXmitWait=1") + spine(hit+busy), hour, BitErrors, 1e-11, false},
		"older traffic":              {"", spine(hit + busy), 36 * vtime.Second, BitErrors, 320 / 3.6e12, true},
		"no symbol errors":           {"", spine("PortRcvErrors=1000" + busy), 0, Corrupt, 1e-6, false},
		"suppressed symbols":         {"", spine("PortRcvErrors=320"+busy) + "## Suppressed: SymbolErrorCounter\n", 0, BitErrors, 1e-11, false},
		"marks are no drops":         {"", spine("PortRcvErrors=1000 PortRcvRemotePhysicalErrors=1000" + busy), 0, Corrupt, 1e-6, false},
		"a flap":                     {"", line("leaf0:3", "LinkDownedCounter=12") + spine("LinkDownedCounter=11"), 2 * hour, Flap, 6, false},
		"errors cleared": {
			spine("SymbolErrorCounter=900 PortRcvErrors=100" + busy),
			spine(hit + " PortRcvData=2000000000000x PortRcvPkts=2000000000x"), hour, BitErrors, 1e-11, true},
		"all cleared": {
			line("H0:1", "PortXmitWait=1") + spine("SymbolErrorCounter=900 PortRcvErrors=900 PortRcvData=5000000000000x PortRcvPkts=5000000000x"),
			line("H0:1", "PortXmitWait=2") + spine(hit+busy), hour, BitErrors, 1e-11, false},
		"cleared, and past the old count": {
			line("H0:1", "PortXmitWait=9") + line("leaf1:1", "PortXmitWait=9") + spine("SymbolErrorCounter=300 PortRcvErrors=300"+busy),
			spine(hit + " PortRcvData=2000000000000x PortRcvPkts=2000000000x"), hour, BitErrors, 1e-11, true},
	} {
		report := mustDerive(t, fabric, c.before, c.after, c.period)
		if len(report.Faults) != 1 {
			t.Errorf("%s:\n%v", name, report)
			continue
		}
		f := report.Faults[0]
		isThere := f.port.String() == "leaf0:3" || f.Kind.isOutage() && f.port.Peer.String() == "leaf0:3"
		if !isThere || f.Kind != c.kind || math.Abs(f.Rate.Value/c.rate-1) > 0.006 || (f.Rate.AtLeast != "") != c.atLeast {
			t.Errorf("%s: want %s %g, at least: %v\n%v", name, c.kind, c.rate, c.atLeast, report)
		}
	}
}

// The bounds are those of a table of Poisson limits.
func TestInterval(t *testing.T) {
	for n, want := range map[uint64][2]float64{0: {0, 3.689}, 1: {0.0253, 5.572}, 10: {4.795, 18.39}, 100: {81.36, 121.6}, 1e12: {1e12, 1e12}} {
		low, high := count{n: n}.interval()
		if math.Abs(low-want[0]) > 0.001*want[0] || math.Abs(high-want[1]) > 0.001*want[1] {
			t.Errorf("%d: got %v to %v, want %v", n, low, high, want)
		}
	}
}

func TestCountsThatGiveNoFault(t *testing.T) {
	fabric := load(t, "testdata/served.topo")
	for _, c := range []struct {
		before, after string
		period        vtime.Duration
		port          string
		counter       counter
		n             uint64
		why           reason
	}{
		{"", spine("SymbolErrorCounter=5"), 0, "spine0:1", symbolErrors, 5, noPeriod},
		{"", spine("SymbolErrorCounter=5000" + busy), hour, "spine0:1", symbolErrors, 5000, hitNoPacket},
		{"", spine("SymbolErrorCounter=65535 LinkErrorRecoveryCounter=1"), hour, "spine0:1", symbolErrors, 65535, whileTraining},
		{"", spine("LinkErrorRecoveryCounter=3"), hour, "spine0:1", linkRecoveries, 3, notModelled},
		{"", spine("PortRcvRemotePhysicalErrors=7" + busy), hour, "spine0:1", remoteErrors, 7, spoiledUpstream},
		{"", spine("PortXmitDiscards=7" + busy), hour, "spine0:1", xmitDiscards, 7, discarded},
		{"", spine("PortRcvErrors=70 PortRcvData=90 PortRcvPkts=9"), hour, "spine0:1", rcvErrors, 70, tooManyBad},
		{spine("PortRcvErrors=65535"), spine("PortRcvErrors=65535"), hour, "spine0:1", rcvErrors, 65535, stuck},
		{"## Summary: 1 nodes checked\n", spine("SymbolErrorCounter=5"), hour, "spine0:1", symbolErrors, 5, noStart},
		{spine("PortRcvErrors=5"), line("H0:1", "PortXmitWait=1") + summary, hour, "spine0:1", rcvErrors, 5, vanished},
		{"", spine("LinkDownedCounter=1"), hour, "spine0:1", linkDowned, 1, downedOnce},
		{"", spine("LinkDownedCounter=9"), 0, "spine0:1", linkDowned, 9, noPeriod},
		{"", spine("LinkDownedCounter=9"), vtime.Second, "spine0:1", linkDowned, 9, tooFast},
		{"", line("leaf0:1", "LinkDownedCounter=4") + summary, hour, "leaf0:1", linkDowned, 4, rebooted},
		{"", line("spine0:ALL", "PortRcvErrors=8") + spine("PortXmitWait=1"), hour, "spine0:ALL", rcvErrors, 8, summed},
		{"", line("spine0:0", "VL15Dropped=8"), hour, "spine0:0", vl15Dropped, 8, uncabled},
		{"", line("spine0:9", "PortRcvErrors=8"), hour, "spine0:9", rcvErrors, 8, noSuchPort},
		{"", line("stranger:1", "PortRcvErrors=8") + spine("PortXmitWait=1"), hour, `0xbad "stranger" port 1`, rcvErrors, 8, unknownGUID},
		{"", "# Port counters: Lid 99 port 1\nPortRcvErrors:...8\n" + spine("PortXmitWait=1"), hour, "LID 99 port 1", rcvErrors, 8, unknownLID},
		{"", strings.Replace(linkOfSpine(" 4X 25.78125 Gbps Active/  LinkUp", `0x0000000000200001 3 3[  ] "leaf1" ( )`), "PortXmitWait", "PortRcvErrors", 1),
			hour, "spine0:1", rcvErrors, 1, recabled},
	} {
		wantRemark(t, mustDerive(t, fabric, c.before, c.after, c.period), c.port, c.counter, c.n, c.why)
	}
}

func TestOutages(t *testing.T) {
	fabric := load(t, "testdata/served.topo")
	for after, want := range map[string]string{
		linkOfSpine(" 1X      25.78125 Gbps Active/  LinkUp", toLeaf):                   "name:link1 retrain:spine0:1 to:1xEDR",
		linkOfSpine(" 4X  10.0 Gbps (FDR10) Active/  LinkUp", toLeaf):                   "name:link1 retrain:spine0:1 to:4xFDR10",
		linkOfSpine("                Down/ Polling", `           [  ] "" ( )`):          "link_down:spine0:1 name:link1",
		linkOfSpine(" 4X      25.78125 Gbps Active/  LinkUp", toLeaf):                   "",
		linkOfSpine(" 4X      25.78125 Gbps Active/  LinkUp", `           [  ] "" ( )`): "",
		linkOfSpine(" 4X        53.125 Gbps Active/  LinkUp", toLeaf):                   "take a new dump",
		linkOfSpine(" 4X      25.78125 Gbps Initialize/  LinkUp", toLeaf):               "in the state Initialize",
		spine("LinkDownedCounter=6"):                                                    "after_up:300s down:1s flap:spine0:1 name:link1 period:600s",
	} {
		report := mustDerive(t, fabric, "", after, hour)
		got := strings.Join(report.Warnings, "\n")
		for _, f := range report.Faults {
			got += fmt.Sprint(f.Keys)
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q, from\n%s", got, want, after)
		}
	}
}

func TestPdshMixesTheLinesOfItsHosts(t *testing.T) {
	report := mustDerive(t, load(t, "testdata/served.topo"), "", `a: # Port counters: Lid 1 port 1 (CapMask: 0x1200)
b: # Port counters: Lid 5 port 1 (CapMask: 0x1200)
a: PortRcvErrors:...................3
b: PortRcvErrors:...................4
`, 0)
	wantRemark(t, report, "H0:1", rcvErrors, 3, noTraffic)
	wantRemark(t, report, "H1:1", rcvErrors, 4, noTraffic)
}

func TestBadInput(t *testing.T) {
	fabric := load(t, "testdata/served.topo")
	const heading = "# Port counters: Lid 4 port 1\n"
	for _, c := range []struct{ before, after, want string }{
		{"", "\n", "after has no output of ibqueryerrors or perfquery"},
		{"", "Switch 8 \"S\"\n", "after:1: expected the output of ibqueryerrors or perfquery, but this is a topology"},
		{"", "GUID 0x200002 port 1: [PortRcvErrors == 5] [PortRcvDa\nta == 7]\n", "after:1: expected a counter"},
		{"", "GUID 0x200002 port 1: [PortRcvErrors == 5]\n[PortRcvData == 7]\n", "after:2: expected a port's line"},
		{"", line("spine0:1", "PortRcvErrors=1,000"), `after:2: PortRcvErrors is "1,000"`},
		{"", line("spine0:300", "PortRcvErrors=1"), `after:2: "300" is not a port's number`},
		{"", "PortRcvErrors:....5\n", "after:1: PortRcvErrors belongs to no port"},
		{"", heading + "PortRcvErrors:....5\nPortRcvErrors:....6\n", "after:3: PortRcvErrors comes twice"},
		{"", heading + "PortRcvErrors:....5\n" + heading + "PortRcvErrors:....6\n", "after:3: spine0:1 has other counts on line 1"},
		{"", line("stranger:1", "PortRcvErrors=1"), "is it the dump of the same fabric?"},
		{"", heading + strings.Replace(linkOfSpine(" 4X 25.78125 Gbps Active/  LinkUp", toLeaf), " 4   1[", " 9   1[", 1), "after:3: spine0 has LID 9 here and 4"},
		{spine("PortRcvErrors=9" + busy), spine("PortRcvErrors=5" + busy), "name the earlier snapshot first"},
	} {
		if _, err := derive(fabric, c.before, c.after, 0); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	if _, err := derive(load(t, servedFabric), "", heading, 0); err == nil || !strings.Contains(err.Error(), "the topology has none") {
		t.Errorf("with no LIDs: %v", err)
	}
}
