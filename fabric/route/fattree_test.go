package route

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

func TestFatTreeShiftsShareNoLink(t *testing.T) {
	for spec, step := range map[string]int{
		"fattree:k=4": 1, "fattree:k=6": 1, "fattree:k=8": 1,
		"fattree:k=16": 32, // every shift would take seconds
		"leafspine:leaves=5,spines=4,hosts_per_leaf=4":         1,
		"leafspine:leaves=4,spines=3,hosts_per_leaf=6,links=2": 1,
		"leafspine:leaves=3,spines=2,hosts_per_leaf=8,links=4": 1,
	} {
		fabric := load(t, spec)
		tables, hosts := compute(t, FatTree, fabric), fabric.Ports((*topo.Port).IsHost)
		for shift := step; shift < len(hosts); shift += step {
			if p, flows := busiestLink(t, tables, hosts, shift); flows != 1 {
				t.Fatalf("%s, shift %d: %d flows leave by %v", spec, shift, flows, p)
			}
		}
	}
}

func TestFatTreeSpreadsOversubscriptionEvenly(t *testing.T) {
	fabric := load(t, "leafspine:leaves=4,spines=2,hosts_per_leaf=6")
	if p, flows := busiestLink(t, compute(t, FatTree, fabric), fabric.Ports((*topo.Port).IsHost), 12); flows != 6/2 {
		t.Errorf("%d flows leave by %v, want 3", flows, p)
	}
}

func busiestLink(t *testing.T, tables Tables, hosts []*topo.Port, shift int) (*topo.Port, int) {
	flows := map[*topo.Port]int{}
	var busiest *topo.Port
	for i, from := range hosts {
		for _, p := range walk(t, tables, from.Peer.Node, hosts[(i+shift)%len(hosts)]) {
			if flows[p]++; flows[p] > flows[busiest] {
				busiest = p
			}
		}
	}
	return busiest, flows[busiest]
}

// coreLoads counts the routes from a leaf to a host that cross each core switch.
func coreLoads(t *testing.T, fabric *topo.Topology, tables Tables) map[string]int {
	loads, hosts := map[string]int{}, fabric.Ports((*topo.Port).IsHost)
	for _, from := range fabric.Nodes {
		if !strings.HasPrefix(from.ID, "leaf") {
			continue
		}
		for _, to := range hosts {
			if path := walk(t, tables, from, to); len(path) == 5 {
				loads[path[2].Node.ID]++
			}
		}
	}
	return loads
}

func TestFatTreeLoadsAllCoresAlike(t *testing.T) {
	const leaves, hostsInOtherPods, cores = 32, 112, 16
	fabric := load(t, "fattree:k=8")
	loads := coreLoads(t, fabric, compute(t, FatTree, fabric))
	for core := range cores {
		if got, want := loads[fmt.Sprint("core", core)], leaves*hostsInOtherPods/cores; got != want {
			t.Errorf("core %d carries %d routes, want %d", core, got, want)
		}
	}
}

func TestFatTreeRefusesWhatIsNoTree(t *testing.T) {
	// Of three leaves under two spines, the outer ones then meet only through the middle one.
	zigzag := load(t, "leafspine:leaves=3,spines=2,hosts_per_leaf=1")
	for _, p := range []*topo.Port{&zigzag.ByID("leaf0").Ports[3], &zigzag.ByID("leaf2").Ports[2]} {
		p.Peer.Peer, p.Peer = nil, nil
	}
	for want, fabric := range map[string]*topo.Topology{
		"joins two switches of one level":   load(t, "../../testdata/fabrics/classic.net"),
		`goes down to "leaf1" and up again`: zigzag,
	} {
		_, err := FatTree(fabric, nil)
		for _, err := range []error{err, CheckFatTree(fabric)} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want an error with %q", err, want)
			}
		}
	}
}

// A route that never climbs after it has descended closes no credit loop.
func TestFatTreeRoutesADamagedTreeUpThenDown(t *testing.T) {
	level := func(p *topo.Port) int { return strings.IndexByte("Hlac", p.Node.ID[0]) }
	for _, n := range load(t, "fattree:k=4").Nodes {
		for p := range n.Cabled() {
			if n.Type != wire.Switch || level(p.Peer) < level(p) {
				continue
			}
			fabric := load(t, "fattree:k=4")
			cut := &fabric.Nodes[n.Index].Ports[p.Num]
			cut.Peer.Peer, cut.Peer = nil, nil
			tables, hosts := compute(t, FatTree, fabric), fabric.Ports((*topo.Port).IsHost)
			checkShortest(t, fabric, tables)
			for _, from := range hosts {
				for _, to := range hosts {
					path := walk(t, tables, from.Peer.Node, to)
					for i := 1; i < len(path); i++ {
						if level(path[i]) < min(level(path[i-1]), level(path[i].Peer)) {
							t.Fatalf("without %v, the way from %v to %v is %v", cut, from, to, path)
						}
					}
				}
			}
		}
	}
}
