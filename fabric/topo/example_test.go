package topo_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

func ExampleGenerate() {
	t, err := topo.Generate("fattree:k=4")
	if err != nil {
		log.Fatal(err)
	}
	hosts := t.Ports((*topo.Port).IsHost)
	fmt.Println(len(hosts), "hosts,", len(t.Nodes)-len(hosts), "switches")
	// Output: 16 hosts, 20 switches
}

// Two hosts, back to back.
func ExampleConnect() {
	var t topo.Topology
	left, err := t.Add(wire.CA, "left", 1)
	if err != nil {
		log.Fatal(err)
	}
	right, err := t.Add(wire.CA, "right", 1)
	if err != nil {
		log.Fatal(err)
	}
	if err := topo.Connect(&left.Ports[1], &right.Ports[1], wire.Rate{Width: 4, Speed: wire.EDR}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(left.Ports[1].Peer.Node.ID, left.Ports[1].Rate.Gbps())
	// Output: right 100
}
