package route

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

func uncable(p *topo.Port) {
	if p.Peer != nil {
		p.Peer.Peer, p.Peer = nil, nil
	}
}

// damaged returns a regular fabric less some cables and nodes or, for some seeds, a random one.
func damaged(t *testing.T, seed uint64) *topo.Topology {
	specs := []string{"fattree:k=4", "leafspine:leaves=5,spines=3,hosts_per_leaf=2,links=2", "torus:dims=4x3,hosts=1", "dragonfly:a=3,p=1,h=1"}
	if int(seed%5) == len(specs) {
		return randomFabric(t, seed)
	}
	fabric, random := load(t, specs[seed%5]), rand.New(rand.NewPCG(seed, 1))
	for range random.IntN(16) {
		n := fabric.Nodes[random.IntN(len(fabric.Nodes))]
		if random.IntN(4) > 0 {
			uncable(&n.Ports[1+random.IntN(n.NumPorts())])
			continue
		}
		for p := range n.Cabled() {
			uncable(p)
		}
	}
	return fabric
}

func TestUpDownAndFatTreeReachAllWithoutACreditLoop(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			fabric, random := damaged(t, seed), rand.New(rand.NewPCG(seed, 2))
			anyNode := func() wire.GUID { return fabric.Nodes[random.IntN(len(fabric.Nodes))].GUID }
			unsuitable := compute(t, MinHop, fabric) // an engine must not keep what closes a loop
			for i, engine := range []Func{FatTree, UpDown(), UpDown(anyNode(), anyNode(), anyNode())} {
				for _, held := range []Tables{nil, unsuitable} {
					tables, err := engine(fabric, held)
					if err != nil {
						t.Fatal(err)
					}
					checkReach(t, fabric, tables, false)
					if follow(Subnet{fabric, tables}, fabric.Ports((*topo.Port).IsEndPort)).hasLoop() {
						t.Fatalf("engine %d closes a credit loop", i)
					}
				}
			}
		})
	}
}

// On a ring the one turn that is forbidden lies opposite the root.
func TestUpDownAvoidsTheSwitchOppositeItsRoot(t *testing.T) {
	fabric := load(t, "torus:dims=6,hosts=1")
	hosts := fabric.Ports((*topo.Port).IsHost)
	for root := range 6 {
		tables := compute(t, UpDown(hosts[root].Peer.Node.GUID), fabric)
		from, to := hosts[(root+2)%6], hosts[(root+4)%6]
		if path := walk(t, tables, from.Peer.Node, to); len(path) != 5 || path[2].Node != hosts[root].Peer.Node {
			t.Errorf("with root %d, the way from %v to %v is %v", root, from, to, path)
		}
	}
}

func TestALostLinkMovesOnlyTheEntriesThatNeededIt(t *testing.T) {
	for _, name := range []string{"minhop", "updn"} {
		fabric := load(t, "leafspine:spines=3,links=2")
		before, lost := compute(t, named[name], fabric), &fabric.ByID("leaf1").Ports[5]
		ends := []*topo.Port{lost, lost.Peer}
		uncable(lost)
		after, err := named[name](fabric, before)
		if err != nil || reflect.DeepEqual(before, after) {
			t.Fatalf("%s changes nothing; error %v", name, err)
		}
		for i, table := range before {
			for lid, port := range table {
				if after[i][lid] != port && !slices.Contains(ends, &fabric.Nodes[i].Ports[port]) {
					t.Errorf("%s moves LID %d off %s:%d", name, lid, fabric.Nodes[i].ID, port)
				}
			}
		}
	}
}
