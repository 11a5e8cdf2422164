package scenarios_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/netfile"
	"github.com/ibsim/ibsim/internal/sharedtest"
	"github.com/ibsim/ibsim/scenarios/script"
)

// dumpOf returns the tables that the switches of a fabric hold after bring-up.
func dumpOf(t *testing.T, o script.Options) string {
	t.Helper()
	var dump strings.Builder
	play(t, script.Scenario{Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		if err := r.Routes().WriteDump(&dump); err != nil {
			t.Error(err)
		}
	}}, o)
	return dump.String()
}

func onFile(t *testing.T, path, settings string) script.Options {
	t.Helper()
	o := options(t, "", 1, settings)
	var err error
	if o.Topology, _, err = netfile.Load(path); err != nil {
		t.Fatal(err)
	}
	return o
}

func sameDump(t *testing.T, got, want string) {
	t.Helper()
	ours, theirs := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range min(len(ours), len(theirs)) {
		if ours[i] != theirs[i] {
			t.Fatalf("line %d is\n%s\nwant\n%s", 1+i, ours[i], theirs[i])
		}
	}
	if len(ours) != len(theirs) || want == "" {
		t.Fatalf("%d lines, want %d", len(ours), len(theirs))
	}
}

func TestTheTablesOfIrregular7AreOpenSMs(t *testing.T) {
	want, err := os.ReadFile(sharedtest.Path(t, "opensm", "irregular-7.minhop.lfts"))
	if err != nil {
		t.Fatal(err)
	}
	sameDump(t, dumpOf(t, onFile(t, sharedtest.Path(t, "opensm", "irregular-7.net"), "sm=H0")), string(want))
}

// randomNet writes a connected fabric with random GUIDs, parallel and loopback cables, switches
// that share a system, and CAs with two ports. H0 has one port.
func randomNet(random *rand.Rand) string {
	const ports = 24
	switches, hosts := 1+random.IntN(12), 2+random.IntN(30)
	free, cables := make([][]int, switches), map[string]string{}
	for i := range free {
		free[i] = random.Perm(ports)
	}
	socket := func(sw int) (string, int) {
		for len(free[sw]) == 0 {
			sw = (sw + 1) % switches
		}
		port := 1 + free[sw][0]
		free[sw] = free[sw][1:]
		return fmt.Sprint("S", sw), port
	}
	cable := func(a string, aPort, sw int) {
		b, bPort := socket(sw)
		cables[a] += fmt.Sprintf("[%d] %q[%d]\n", aPort, b, bPort)
		cables[b] += fmt.Sprintf("[%d] %q[%d]\n", bPort, a, aPort)
	}
	for sw := 1; sw < switches; sw++ {
		name, port := socket(sw)
		cable(name, port, random.IntN(sw))
	}
	for range random.IntN(3 * switches) {
		name, port := socket(random.IntN(switches))
		cable(name, port, random.IntN(switches))
	}
	var text strings.Builder
	hosts = min(hosts, 8*switches)
	for i := range hosts {
		name, count := fmt.Sprint("H", i), 1+min(i, random.IntN(5)/4)
		for port := range count {
			cable(name, 1+port, random.IntN(switches))
		}
		fmt.Fprintf(&text, "sysimgguid=%#x\ncaguid=%#[1]x\nHca %d %q\n%s\n", random.Uint64()>>4, count, name, cables[name])
	}
	for i := range switches {
		name := fmt.Sprint("S", i)
		fmt.Fprintf(&text, "sysimgguid=%#x\nswitchguid=%#x\nSwitch %d %q\n%s\n", 1+random.IntN(switches), random.Uint64()>>4, ports, name, cables[name])
	}
	return text.String()
}

func TestTheTablesOfRandomFabricsAreOpenSMs(t *testing.T) {
	tool := sharedtest.Path(t, "tools", "opensm-tables")
	sharedtest.Need(t, "opensm", "ibsim-run")
	for seed := range uint64(63) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			random, path := rand.New(rand.NewPCG(seed, 0)), filepath.Join(t.TempDir(), "random.net")
			if err := os.WriteFile(path, []byte(randomNet(random)), 0o644); err != nil {
				t.Fatal(err)
			}
			sm, lmc := []string{"H0", "H0", "S0"}[seed%3], fmt.Sprint([]int{0, 0, 1, 0, 2, 0, 3}[seed%7])
			var complaints strings.Builder
			opensm := exec.Command("bash", tool, path, sm, "minhop", "--lmc", lmc)
			opensm.Stderr = &complaints
			want, err := opensm.Output()
			if err != nil {
				t.Fatalf("%v\n%s", err, &complaints)
			}
			sameDump(t, dumpOf(t, onFile(t, path, "sm="+sm+" lmc="+lmc)), string(want))
		})
	}
}
