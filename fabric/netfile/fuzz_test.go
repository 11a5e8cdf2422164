package netfile

import (
	"regexp"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
)

var placed = regexp.MustCompile(`^(f|rack|director\.ibnl):[1-9]\d*: `)

// checkParse wants a sound fabric that can be written, or an error with a file and a line.
func checkParse(t *testing.T, d files) {
	fabric, _, err := d.parse()
	if err != nil {
		if !placed.MatchString(err.Error()) {
			t.Fatalf("the error names no line: %v", err)
		}
		return
	}
	for _, p := range fabric.Ports(func(p *topo.Port) bool { return p.Peer != nil }) {
		if p.Num == 0 || p.Peer == p || p.Peer.Peer != p || !p.Rate.Valid() || p.Rate != p.Peer.Rate {
			t.Fatalf("%v at %v leads to %v at %v, and that to %v", p, p.Rate, p.Peer, p.Peer.Rate, p.Peer.Peer)
		}
	}
	text, _ := Format(fabric)
	reread, _ := parse(t, text)
	if again, _ := Format(reread); again != text {
		t.Fatalf("written once:\n%s\nand twice:\n%s", text, again)
	}
}

func FuzzOneFile(f *testing.F) {
	for _, sample := range samples {
		f.Add(read(f, fabrics+sample))
	}
	f.Add("width=31\nextspeed=15\nswitchguid+1\n" + pair("s=0 # lid 1 4xQDR", "[ext 1] e=2"))
	f.Add(hpcc)
	f.Add("Cougar a CFG: x=R\nP1 -4x-EDR-> Cougar a P2\n")
	f.Fuzz(func(t *testing.T, text string) { checkParse(t, files{"f": text}) })
}

func FuzzIncludes(f *testing.F) {
	f.Add(twoRacks, rack)
	f.Add(lines(`include "rack"`, `do Link "@up" "sw"[2]`, `do Baselid "host"[1] 4 1`, `do Guid "sw" 7`, `do Clear "sw"[3]`), rack)
	f.Fuzz(func(t *testing.T, text, included string) { checkParse(t, files{"f": text, "rack": included}) })
}

func FuzzDefinitions(f *testing.F) {
	f.Add(lines("DX2 d CFG: leaf2=12x", "L1/P1 -> Cougar h P1", "L2/P1 -12x-> Director e L1/P2"), director)
	f.Fuzz(func(t *testing.T, text, definition string) {
		checkParse(t, files{"f": text, "director.ibnl": definition})
	})
}
