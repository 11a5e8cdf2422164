package netfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// director has two leaf boards, of which a wide variant exists, around one spine.
const director = `SYSTEM LEAF,LEAF:4x
NODE SW 4 MT47396 U1
   1 -> P1
   2 -> P2
   4 -> UP

SYSTEM LEAF:12x
NODE SW 2 MT47396 U1
   1 -12x-> P1
   2 -> UP

SYSTEM SPINE
NODE SW 2 MT47396 U1
   1 -4x-10G-> D1
   2 -4x-10G-> D2

TOPSYSTEM Director,DX2
SUBSYSTEM SPINE spine
   D1 -4x-10G-> leaf1 UP
   D2 -4x-10G-> leaf2 UP

SUBSYSTEM LEAF leaf1
   P1 -> L1/P1
   P2 -> L1/P2
   UP -4x-10G-> spine D1

SUBSYSTEM LEAF leaf2
   P1 -> L2/P1
   P2 -> L2/P2
   UP -4x-10G-> spine D2
`

func withDirector(topology string) files { return files{"f": topology, "director.ibnl": director} }

// ibdmsh gives the same nodes and cables.
func TestASystemOfSeveralBoards(t *testing.T) {
	const host = "\n   L1/P1 -4x-5G-> MT23108 h P1\n"
	for config, want := range map[string][]string{
		"":               {"d/leaf1/U1:1 h/U1:1 4xDDR", "d/leaf1/U1:4 d/spine/U1:1 4xQDR", "d/leaf2/U1:4 d/spine/U1:2 4xQDR"},
		"CFG: leaf2=R":   {"d/leaf1/U1:1 h/U1:1 4xDDR", "d/leaf1/U1:4 d/spine/U1:1 4xQDR"},
		"CFG: leaf2=12x": {"d/leaf1/U1:1 h/U1:1 4xDDR", "d/leaf1/U1:4 d/spine/U1:1 4xQDR", "d/leaf2/U1:2 d/spine/U1:2 4xQDR"},
	} {
		cabling, warnings := withDirector("DX2 d " + config + host).mustParse(t)
		checkLines(t, append(cabling, warnings...), want...)
	}
}

func TestACableMayNameASystemBeforeItsCFG(t *testing.T) {
	cabling, _ := withDirector(lines("Cougar h", "P1 -> Director d L2/P1", "Director d CFG: leaf1 = R, leaf2=12x")).mustParse(t)
	checkLines(t, cabling, "d/leaf2/U1:1 h/U1:1 4xSDR", "d/leaf2/U1:2 d/spine/U1:2 4xQDR")
}

func TestTheOrderOfTheSearchForDefinitions(t *testing.T) {
	order := []string{"given/box.ibnl", "box.ibnl", "chosen/box.ibnl", "installed/box.ibnl"}
	d := files{"f": "Box b\nP1 -4x-5G-> Cougar h P1\n", "given/notes.txt": ""}
	chip := func(path string) string { return strings.ReplaceAll(path, "/", "_") }
	for _, path := range order {
		d[path] = lines("TOPSYSTEM Box", "NODE SW 1 MT47396 "+chip(path), "1 -> P1")
	}
	for _, path := range order {
		cabling, _ := d.mustParse(t, "given")
		checkLines(t, cabling, "b/"+chip(path)+":1 h/U1:1 4xDDR")
		delete(d, path)
	}
	_, _, err := d.parse("given")
	checkError(t, err, "f:1: ", `the system type "Box" is unknown`)
	_, _, err = d.parse("absent")
	checkError(t, err, "the path for .ibnl files", "does not exist")
}

func TestIBDMsOwnVariableNamesFoldersToo(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "director.ibnl")
	if err := os.WriteFile(path, []byte(director), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("IBDM_IBNL_PATH", t.TempDir()+":"+dir)
	fabric, _, err := Parse("f", "DX2 d\nL1/P1 -> Cougar h P1\n")
	if err != nil {
		t.Fatal(err)
	}
	checkLines(t, fabric.Files, "f", path)
}

func TestBadUsesOfADefinition(t *testing.T) {
	const host = "\nL1/P2 -> Cougar h P1\n"
	for _, c := range []struct{ text, place, cause string }{
		{"DX2 d CFG: leaf1=R" + host, "f:2: ", "leads nowhere"},
		{"DX2 d CFG: leaf1=12x" + host, "f:2: ", "leads nowhere"},
		{"DX2 d CFG: leaf3=R" + host, "f:1: ", `no board "leaf3"`},
		{"DX2 d CFG: leaf1=8x" + host, "f:1: ", "no board LEAF:8x"},
		{"DX2 d CFG: leaf1" + host, "f:1: ", "expected board=modifier"},
		{"DX2 d CFG: leaf2=R" + host + "DX2 d CFG: leaf2=12x", "f:3: ", "another CFG: on line 1"},
		{"DX2 d\nL3/P1 -> Cougar h P1", "f:2: ", `no connector "L3/P1"`},
		{"DX3 d" + host, "f:1: ", `the nearest types are "DX2"`},
	} {
		_, _, err := withDirector(c.text).parse()
		checkError(t, err, c.place, c.cause)
	}
}

func TestMalformedDefinitions(t *testing.T) {
	for _, c := range []struct{ old, new, line, cause string }{
		{"1 -4x-10G-> leaf1", "1 -4x-7G-> leaf1", "19", "unknown link speed"},
		{"2 -4x-10G-> leaf2", "1 -4x-10G-> leaf2", "20", "used twice"},
		{"2 -4x-10G-> leaf2", "2 -4x-10G-> leaf3", "20", `unknown part "leaf3"`},
		{"4 -> UP", "5 -> UP", "5", "no port 5"},
		{"L2/P2", "L2/P1", "29", "connector L2/P1 is used twice"},
		{"LEAF leaf2", "LEEF leaf2", "27", `no SYSTEM defines the board "LEEF"`},
		{"SYSTEM LEAF:12x", "SUBSYSTEM LEAF inner\nSYSTEM LEAF:12x", "7", "limit of 16 deep"},
		{"SYSTEM LEAF:12x", "SYSTEM LEAF", "7", "defined twice"},
		{"NODE SW 2 MT47396 U1", "NODE SW two", "8", "cannot read"},
	} {
		d := files{"f": "DX2 d\nL1/P1 -> Cougar h P1\n", "d.ibnl": strings.Replace(director, c.old, c.new, 1)}
		_, _, err := d.parse()
		checkError(t, err, "d.ibnl:"+c.line+": ", c.cause)
	}
}

// Some of ibutils' own definitions have such links.
func TestALinkToAConnectorThatNoBoardHasIsToldOf(t *testing.T) {
	cabling, warnings := files{"f": "DX2 d\nL1/P1 -5G-> Cougar h P1\n", "d.ibnl": strings.Replace(director, "-> D2", "-> D3", 1)}.mustParse(t)
	checkLines(t, cabling, "d/leaf1/U1:1 h/U1:1 4xDDR", "d/leaf1/U1:4 d/spine/U1:1 4xQDR")
	checkLines(t, warnings,
		`d.ibnl:20: the board SPINE has no connector "D2", so the link is left out, as ibdm does`,
		`d.ibnl:30: the board SPINE has no connector "D2", so the link is left out, as ibdm does`)
}
