package netfile

import (
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/sim/vtime"
)

func checkRoundTrip(t *testing.T, fabric *topo.Topology) {
	t.Helper()
	text, _ := Format(fabric)
	reread, warnings := parse(t, text)
	checkLines(t, append(describe(reread), warnings...), describe(fabric)...)
	if reread.LMC != fabric.LMC {
		t.Errorf("the LMC was %d, and is now %d", fabric.LMC, reread.LMC)
	}
}

func TestWhatIsWrittenReadsBackTheSame(t *testing.T) {
	specs := append(topo.Generators(), "star:speed=XDR,width=12x")
	for _, sample := range samples {
		specs = append(specs, fabrics+sample)
	}
	for _, spec := range specs {
		fabric, _ := load(t, spec)
		checkRoundTrip(t, fabric)
		fabric.LMC = 3
		checkRoundTrip(t, fabric)
	}
}

func TestADumpIsWrittenAsIbnetdiscoverDoes(t *testing.T) {
	fabric, _ := load(t, fabrics+"discovered.topo")
	_, want, _ := strings.Cut(read(t, fabrics+"discovered.topo"), "\n\n")
	want = strings.TrimSpace(want) + " s=7 w=1 e=0\n\n" // the last port is a router's
	text, warnings := Format(fabric)
	checkLines(t, append(warnings, text), want)
}

func TestNamesThatANetFileCannotHold(t *testing.T) {
	fabric, _, err := files{"f": twoRacks, "rack": rack}.parse()
	if err != nil {
		t.Fatal(err)
	}
	fabric.LinkDelay = vtime.Microsecond
	fabric.ByID("top").Description = "x" + strings.Repeat("é", 40)
	fabric.ByID("a#sw").Description = "pos=9\nSwitch 1 \"ghost\""
	text, warnings := Format(fabric)
	checkLines(t, warnings,
		`ids that a net file cannot hold were replaced by the nodes' GUIDs: "a#sw", "a#host", "b#sw", "b#host"`,
		`descriptions were cut to 64 bytes, or lost control characters: those of "a#sw", "top"`,
		"a net file holds no delays: for the same as on this fabric, set link_delay=1us")
	reread, _ := parse(t, text)
	var names []string
	for _, n := range reread.Nodes {
		names = append(names, n.ID+" "+n.Description)
	}
	checkLines(t, names, `S-0000000000200000 pos=9 Switch 1 "ghost"`, "H-0000000000100000 a#host",
		"S-0000000000200001 b#sw", "H-0000000000100002 b#host", "top x"+strings.Repeat("é", 31))
	if strings.Count(text, "pos=9") != 1 {
		t.Errorf("a port's line has an = that the classic ibsim would take for an option:\n%s", text)
	}
}
