package netfile

import (
	"strings"
	"testing"
)

func TestIBDMFile(t *testing.T) {
	fabric, warnings := load(t, fabrics+"ibdm.topo")
	checkLines(t, warnings)
	checkLines(t, cables(fabric),
		"H-1/U1:1 leaf-a/U1:1 4xDDR", "H-2/U1:2 leaf-a/U1:2 1xSDR", "H-3/U1:1 leaf-b/U1:1 4xDDR",
		"leaf-a/U1:24 spine/U1:1 4xQDR", "leaf-b/U1:8 spine/U1:36 12xQDR")
	for id, ports := range map[string]int{"H-1/U1": 2, "H-3/U1": 1, "leaf-a/U1": 24, "leaf-b/U1": 8, "spine/U1": 36} {
		if got := fabric.ByID(id).NumPorts(); got != ports {
			t.Errorf("%s has %d ports, want %d", id, got, ports)
		}
	}
}

func TestIBDMArrows(t *testing.T) {
	for arrow, want := range map[string]string{
		"->": "4xSDR", "-1x->": "1xSDR", "-10G->": "4xQDR", "-8X-5g->": "8xDDR", "-4x-14G->": "4xFDR", "-4x-25G->": "4xEDR", "-2x-NDR->": "2xNDR",
	} {
		fabric, _ := parse(t, "MTS800 s # rack 1\n P1 "+arrow+" Cougar h P2 # new\n")
		checkLines(t, cables(fabric), "h/U1:2 s/U1:1 "+want)
	}
}

func TestIBDMEndsThatDisagreeRunAtTheLowerRate(t *testing.T) {
	for _, arrow := range []string{"-4x-5G->", "-5G->"} {
		fabric, warnings := parse(t, "MTS800 s\nP1 -4x-10G-> Cougar h P1\nCougar h\nP1 "+arrow+" MTS800 s P1\n")
		checkLines(t, cables(fabric), "h/U1:1 s/U1:1 4xDDR")
		checkLines(t, warnings, "f:2: s/U1:1 says 4xQDR, but its peer on line 4 says 4xDDR; the link runs at 4xDDR")
	}
}

func TestMalformedIBDMFiles(t *testing.T) {
	const good = "MTS800 s\nP1 -> Cougar h P1\n"
	checkRefusals(t, []refusal{
		{"P1 -> Cougar h P1\n", 1, "before any system"},
		{good + "MTS14400 director", 3, ".ibnl"},
		{good + "MTS800 t CFG: leaf1=R", 3, "CFG:"},
		{good + `include "more.topo"`, 3, "include"},
		{good + "P2 -> MTS2400 h P1", 3, "of another on line 2"},
		{good + "P9 -> Cougar g P1", 3, `s has no connector "P9"`},
		{good + "P2 -> Cougar g P3", 3, `g has no connector "P3"`},
		{good + "L1/P1 -> Cougar g P1", 3, "no connector"},
		{good + "P1 -> Cougar g P1", 3, "s/U1:1 is used twice: it is also on line 2"},
		{good + "P2 -> Cougar h P1", 3, "h/U1:1 is used twice"},
		{good + "Cougar h\nP1 -1x-> MTS800 s P1\nP1 -4x-> MTS800 s P1", 5, "h/U1:1 is used twice"},
		{good + "P2 -> MTS800 s P2", 3, "cabled to itself"},
		{good + "P2 -3x-> Cougar g P1", 3, "unknown link width"},
		{good + "P2 -4x-7G-> Cougar g P1", 3, "unknown link speed"},
		{good + "P2 -> Cougar g", 3, "expected TYPE NAME"},
		{good + "P2 -4x", 3, "expected TYPE NAME"},
		{good + "P2 → Cougar g P1", 3, "expected TYPE NAME"},
	})
}

func TestSignsOfACutOffIBDMFile(t *testing.T) {
	text := read(t, fabrics+"ibdm.topo")
	wholeLines, _, _ := strings.Cut(text, "   P36")
	_, warnings := parse(t, wholeLines)
	checkLines(t, warnings, "f:10: spine does not list this cable, though other switches list theirs: is the file cut off?")
	halfALine, _, _ := strings.Cut(text, "spine P36")
	_, warnings = parse(t, halfALine+"spine P3")
	checkLines(t, warnings, "f:10: the last line has no end: is the file cut off?")
}

func TestALastIBDMSectionThatStopsShort(t *testing.T) {
	first := lines("MTS800 a", "P1 -QDR-> Cougar h P1", "P2 -QDR-> Cougar g P1", "P8 -QDR-> MTS2400 top P1", "MTS800 b")
	for rest, want := range map[string][]string{
		"":                        {"f:5: the cables of b stop where those of a go on with P1: is the file cut off?"},
		"P1 -QDR-> Cougar k P1\n": {"f:6: the cables of b stop where those of a go on with P2: is the file cut off?"},

		"P1 -QDR-> Cougar k P1\nP8 -QDR-> MTS2400 top P2\n": nil, // a leaf that is not full
	} {
		_, warnings := parse(t, first+rest)
		checkLines(t, warnings, want...)
	}
}
