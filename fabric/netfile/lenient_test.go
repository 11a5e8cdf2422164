package netfile

import (
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

func TestWhatTheClassicIbsimBearsIsReadOrWarnedOf(t *testing.T) {
	good := pair("# 4xQDR", "")
	for _, c := range []struct{ text, rate, warning string }{
		{pair("4xDDR", "4xDDR"), "4xDDR", ""},
		{pair(`"h" lid 2 1xEDR`, ""), "1xEDR", ""},
		{pair("w=1,s=2", "w = 3"), "1xDDR", ""},
		{pair("# w=1 s=4", "# s=7, type=9"), "1xQDR", ""},
		{pair("# lid 2 1xGDR", "# 1xEDR"), "1xEDR", `f:2: unknown link speed "GDR"`},
		{pair("# lid 2 3xHDR", ""), "4xHDR", `f:2: unknown link width "3x"`},
		{pair("w=2x s=2", ""), "4xDDR", "f:2: w=2x was read as the bit mask 2"},
		{pair("speed=QDR # 4xDDR", ""), "4xDDR", `f:2: "speed=QDR" was passed over`},
		{pair("4xDDR to the rack", ""), "4xDDR", `f:2: "to the rack" was passed over`},
		{pair("4xDDR", "# lid 3 lmc 8"), "4xDDR", `f:4: the LMC "8" was passed over`},
		{good + `[2] "h"[2]`, "4xQDR", "f:5: h:2 is cabled to itself"},
		{good + "vendid=0x2c9", "4xQDR", "f:5: no node follows"},
		{good + "\ndevid=0x12345", "4xQDR", "read as 0x2345"},
		{good + "\ndo Frob", "4xQDR", `f:6: do "Frob" is no known command`},
		{strings.Replace(good, "Hca", "\nHca", 1) + "\n[2] \"gone\"[1]", "4xQDR", `f:7: "[2] \"gone\"[1]" was passed over, as in the classic ibsim`},
	} {
		fabric, warnings := parse(t, c.text)
		checkLines(t, cables(fabric), "h:1 s:1 "+c.rate)
		if got := strings.Join(warnings, "\n"); !strings.Contains(got, c.warning) || len(warnings) != min(len(c.warning), 1) {
			t.Errorf("got the warnings %q, want %q, in:\n%s", got, c.warning, c.text)
		}
	}
	_, warnings := parse(t, `Switch 8 "s"`)
	checkLines(t, warnings, "f:1: no cable is listed: is the file cut off?")
}

func TestMaskedGUIDsNeverClash(t *testing.T) {
	host := func(guid, id, port string) string {
		return lines("sysimgguid=0x"+guid, "caguid=0x"+guid, `Ca 1 "`+id+`"`, `[1](`+guid+`) "s"[`+port+`] # 4xHDR`, "")
	}
	fabric, warnings := parse(t, lines(`Switch 4 "s"`, `[1] "a"[1](bbzz)`, `[2] "b"[1]`, `[3] "c"[1]`, `[4] "d"[1]`, "")+
		host("bbzz", "a", "1")+host("bbzz", "b", "2")+host("XXXX", "c", "3")+host("bb", "d", "4"))
	checkLines(t, warnings, `f:7: "0xbbzz" is no GUID, so one was made up; the file has 9 such`)
	systems := map[wire.GUID]bool{}
	for _, p := range fabric.Ports((*topo.Port).IsHost) {
		systems[p.Node.SystemGUID] = true
	}
	if len(systems) != 4 || systems[0] || fabric.ByID("d").Ports[1].GUID != 0xBB {
		t.Errorf("got %q", describe(fabric))
	}
}
