package counters

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/netfile"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

const servedFabric = "leafspine:leaves=2,spines=2,hosts_per_leaf=2"

// planted has the packet faults of testdata/served.yaml. On EDR, which has no FEC, its raw_ber is a ber.
var planted = map[string]float64{"leaf0:3 ber": 5e-7, "spine1:1 drop": 0.02, "H3:1 corrupt": 0.01, "spine0:2 ber": 1e-6}

func load(t testing.TB, spec string) *topo.Topology {
	t.Helper()
	fabric, _, err := netfile.Options{}.Load(spec)
	testkit.Must(t, err)
	return fabric
}

// captured joins some files of testdata.
func captured(t testing.TB, names string) (text string) {
	t.Helper()
	for name := range strings.FieldsSeq(names) {
		data, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
		testkit.Must(t, err)
		text += string(data)
	}
	return text
}

func TestEachFormOfOutputGivesThePlantedFaults(t *testing.T) {
	fabric := load(t, "testdata/served.topo")
	for _, names := range []string{"data", "everything", "switch", "plain counters", "perfquery", "perfquery perfquery-x", "plain perfquery-x"} {
		report := mustDerive(t, fabric, "", captured(t, names), 0)
		if len(report.Faults) != len(planted) {
			t.Errorf("%s:\n%v", names, report)
		}
		for _, f := range report.Faults {
			want := planted[f.port.String()+" "+string(f.Kind)]
			if math.Abs(f.Rate.Value-want) > 0.2*want || want < f.Rate.Low || want > f.Rate.High {
				t.Errorf("%s: %v has %+v, want %g", names, f.port, *f.Rate, want)
			}
		}
	}
}

func TestOutputAsPeoplePasteIt(t *testing.T) {
	fabric := load(t, "testdata/served.topo")
	oldNames := strings.NewReplacer("SymbolErrorCounter", "SymbolErrors", "PortRcvErrors", "RcvErrors", "PortRcvRemotePhysicalErrors", "RcvRemotePhysErrors",
		"PortXmitDiscards", "XmtDiscards", "PortRcvData", "RcvData", "PortRcvPkts", "RcvPkts", "PortXmitData", "XmtData", "PortXmitPkts", "XmtPkts")
	for _, name := range []string{"everything", "perfquery"} {
		clean := captured(t, name)
		want := mustDerive(t, fabric, "", clean, 0).FaultTable()
		for how, text := range map[string]string{
			"quoted":    "> " + strings.ReplaceAll(clean, "\n", "\n> "),
			"pdsh":      "node1: " + strings.ReplaceAll(clean, "\n", "\nnode1: "),
			"CRLF":      strings.ReplaceAll(clean, "\n", "\r\n"),
			"colours":   strings.ReplaceAll(clean, "Port", "\x1b[01;31m\x1b[KPort\x1b[m\x1b[K"),
			"prompts":   "root@sm:~# date\nSat Jan  2 08:00:00 UTC 2027\n" + clean + "root@sm:~# ",
			"old names": oldNames.Replace(clean),
		} {
			if got := mustDerive(t, fabric, "", text, 0).FaultTable(); got != want {
				t.Errorf("%s, %s: got\n%swant\n%s", name, how, got, want)
			}
		}
	}
}

func TestOutputWithNoRateIsListed(t *testing.T) {
	fabric := load(t, "testdata/served.topo")
	wantRemark(t, mustDerive(t, fabric, "", captured(t, "plain"), 0), "spine0:1", rcvErrors, 342, noTraffic)
	wantRemark(t, mustDerive(t, fabric, "", captured(t, "perfquery-a"), 0), "leaf0:ALL", rcvErrors, 414, summed)
}

// The derived faults, run again under another seed, move the same counters as far as chance allows.
func TestDerivedFaultsGiveTheSameCounters(t *testing.T) {
	fabric, text := load(t, servedFabric), captured(t, "plain counters")
	report := mustDerive(t, fabric, "", text, 0)
	if got := report.Faults[0].Keys; got["retrain"] != "leaf1:4" || got["to"] != "2xEDR" {
		t.Errorf("the worst fault is %v", got)
	}
	result, err := script.Execute(scenarios.Traffic(), script.Options{
		Topology: fabric, Seed: 2, Faults: report.RunFaults(), Set: []script.Setting{{Key: "transport", Value: "ud"}, {Key: "messages", Value: "10000"}},
	})
	testkit.Must(t, err)
	again := map[string]uint64{}
	for _, p := range result.Ports {
		port := p.Node + ":" + strconv.Itoa(p.Port)
		again[port+string(symbolErrors)], again[port+string(rcvErrors)] = p.SymbolErrorCounter, p.PortRcvErrors
		again[port+string(remoteErrors)], again[port+string(xmitDiscards)] = p.PortRcvRemotePhysicalErrors, p.PortXmitDiscards
	}
	snapshot, err := parse("served", text)
	testkit.Must(t, err)
	served, err := newPlacer(fabric).readings(snapshot)
	testkit.Must(t, err)
	for _, p := range fabric.Ports(func(p *topo.Port) bool { return p.Peer != nil }) {
		for _, c := range []counter{symbolErrors, rcvErrors, remoteErrors, xmitDiscards} {
			was, _ := served.read(site{port: p}, register{counter: c})
			got, want := float64(again[p.String()+string(c)]), float64(was.value)
			if math.Abs(got-want) > 3*math.Sqrt(got+want) || (got == 0) != (want == 0) {
				t.Errorf("%v: %s is %v, and was %v", p, c, got, want)
			}
		}
	}
}

func FuzzDerive(f *testing.F) {
	fabric := load(f, "testdata/served.topo")
	f.Add(captured(f, "plain"), captured(f, "everything"))
	f.Add(captured(f, "perfquery-a"), captured(f, "perfquery-a plain"))
	f.Add(line("spine0:1", "LinkDownedCounter=2"), line("spine0:1", "SymbolErrorCounter=9 PortRcvErrors=3 LinkDownedCounter=7 PortRcvData=90 PortRcvPkts=9"))
	f.Fuzz(func(t *testing.T, before, after string) {
		report, err := derive(fabric, before, after, hour)
		if err != nil {
			return
		}
		for _, fault := range report.Faults {
			if rate := fault.Rate; rate != nil && !(rate.Low <= rate.Value && rate.Value > 0 && (rate.Value <= 1 || fault.Kind == Flap)) {
				t.Errorf("%v", report)
			}
		}
	})
}
