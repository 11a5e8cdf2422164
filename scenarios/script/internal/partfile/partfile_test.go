package partfile_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/scenarios/script/internal/partfile"
)

// tables returns those of H0, which runs the SM, of H1, H2 and the switch. "GUID1" stands for H1's GUID.
func tables(t testing.TB, text string) (got string, warnings []string, err error) {
	fabric, err := topo.Generate("star:hosts=3")
	if err != nil {
		t.Fatal(err)
	}
	ends := append(fabric.Ports((*topo.Port).IsHost), fabric.Ports(func(p *topo.Port) bool { return p.IsEndPort() && !p.IsHost() })...)
	p, warnings, err := partfile.Parse("f", strings.ReplaceAll(text, "GUID1", ends[1].GUID.String()), fabric)
	if err != nil {
		return "", nil, err
	}
	for i, end := range ends {
		got += fmt.Sprint(p.Table(end.GUID, i == 0))
	}
	return strings.ReplaceAll(got, "0x", ""), warnings, nil
}

// The rules are those of the manual page opensm(8). The first result is what OpenSM 3.3.23 sets.
func TestRules(t *testing.T) {
	for text, want := range map[string]string{
		"Default=0x7fff : ALL, ALL_SWITCHES=full ; c = 0x300 : SELF=full, ALL_CAS ;": "[7fff 0300][7fff 0300][7fff 0300][ffff]",
		"":                               "[ffff][7fff][7fff][7fff]",
		"Default=0x7fff,ipoib:ALL=full;": "[ffff][ffff][ffff][ffff]",
		"Default : ALL, ALL_SWITCHES=full, SELF=full ;":                          "[ffff][7fff][7fff][ffff]",
		"a=0x8080, defmember=full : GUID1, H2=limi ;":                            "[ffff][7fff 8080][7fff 0080][7fff]",
		"a = 0x300 : SELF=full ;\r\na = 0x300 : H1 # no; more\r\n;\r\n":          "[ffff 8300][7fff 0300][7fff][7fff]",
		"a=2 : ALL_CAS=both ; a=2 : H1=limited ;":                                "[ffff 8002][7fff 0002][7fff 8002][7fff]",
		"a=1 : H1 ; b : H1, H2:1 ; b : H0 ;":                                     "[ffff 0002][7fff 0001 0002][7fff 0002][7fff]",
		"Default=0x7fff,ipoib,mtu=5:\n mgid=ff12::1,sl=1 # a group\n ALL=full;;": "[ffff][ffff][ffff][ffff]",
	} {
		if got, warnings, err := tables(t, text); got != want || err != nil || warnings != nil {
			t.Errorf("%q: got %s, %q, %v; want %s", text, got, warnings, err, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	var many strings.Builder
	for key := range 128 {
		fmt.Fprintf(&many, "=%d : H1 ;\n", key+1)
	}
	for text, want := range map[string]string{
		"\n\na=1 : H1":                   "f:3: this rule does not end with a semicolon",
		"a=1 : H1 ;\n# b\nH2 ;":          "f:3: expected a rule",
		"a=0x8000 : H1 ;":                `f:1: "0x8000" is no P_Key`,
		"a=1 : 0x100002 ;":               "f:1: 0x100002 is the GUID of a node",
		"a=0x10000 : H1 ;":               `f:1: "0x10000" is no P_Key`,
		"a=1,\n H1 : H2 ;":               `f:2: unknown flag "H1"`,
		"a=1 : H1,\n H9 ;":               "f:2: ",
		"a=1 : H1=ful1 ;":                `f:1: a membership is full, limited or both, not "ful1"`,
		"a=1 : H1=full\nb=2 : H2=full ;": "f:2: a membership is",
		many.String():                    "f:128: H1:1 is in too many partitions",
	} {
		if _, _, err := tables(t, text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.50q: got %v, want %s", text, err, want)
		}
	}
	if _, warnings, _ := tables(t, "a=1 : 0x123456 ;"); len(warnings) != 1 || !strings.Contains(warnings[0], "0x123456") {
		t.Errorf("an absent port: %q", warnings)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a=0x10, defmember=full : GUID1, H2=limited, SELF ;\n# note\nb : ALL ;")
	placed := regexp.MustCompile(`^f:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, text string) {
		if got, _, err := tables(t, text); err == nil && got[2:5] != "fff" || err != nil && !placed.MatchString(err.Error()) {
			t.Errorf("got %s, %v", got, err)
		}
	})
}
