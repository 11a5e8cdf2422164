package routing

import (
	"cmp"
	"math"
	"slices"

	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// portLoad counts the destinations routed through each port of a switch.
type portLoad [256]int32

// least returns the port with the lowest load and, of several, the lowest.
func (load *portLoad) least(choices []link) wire.PortNum {
	best := int32(math.MaxInt32)
	for _, l := range choices {
		best = min(best, load[l.port]<<8|int32(l.port))
	}
	return wire.PortNum(best)
}

// compare puts links in the order in which least would take them.
func (load *portLoad) compare(a, b link) int {
	return cmp.Or(cmp.Compare(load[a.port], load[b.port]), cmp.Compare(a.port, b.port))
}

// rotation picks what least does, again and again, without a look at all the choices each time.
// The choices are by ascending port, and their loads may only grow.
type rotation struct {
	load    *portLoad
	choices []link
	// No choice has less load than level, and those before place have more.
	level int32
	place int
}

func (load *portLoad) rotation(choices []link) rotation {
	return rotation{load: load, choices: choices, level: load[load.least(choices)]}
}

// next returns a port, to whose load the caller must add.
func (r *rotation) next() wire.PortNum {
	for {
		if r.place == len(r.choices) {
			r.place = 0
			r.level++
		}
		port := r.choices[r.place].port
		r.place++
		if r.load[port] == r.level {
			return port
		}
	}
}

// neighbours names the system and the node behind each port of a switch, by the lowest port that leads there.
type neighbours struct{ system, node [256]wire.PortNum }

func newNeighbours(v *vertex) *neighbours {
	n := new(neighbours)
	peer := func(l link) *topo.Node { return v.node.Ports[l.port].Peer.Node }
	for _, l := range v.links {
		system := slices.IndexFunc(v.links, func(o link) bool { return peer(o).SystemGUID == peer(l).SystemGUID })
		node := slices.IndexFunc(v.links, func(o link) bool { return o.to == l.to })
		n.system[l.port], n.node[l.port] = v.links[system].port, v.links[node].port
	}
	return n
}

// diverse routes one more LID of a port whose earlier LIDs left by taken. It prefers a system
// that they did not go to, then such a node, then a low load. It looks at the ports from the
// next after the last one taken. As in OpenSM, a later port wins a tie only if they used its
// node less than that of every port that has been in the lead.
func (load *portLoad) diverse(choices []link, taken route.Table, peers *neighbours) wire.PortNum {
	var toSystem, toNode [256]uint8
	for _, port := range taken {
		toSystem[peers.system[port]] = 1
		toNode[peers.node[port]]++
	}
	first := max(0, slices.IndexFunc(choices, func(l link) bool { return l.port > taken[len(taken)-1] }))
	overlap := func(port wire.PortNum) uint8 { return toSystem[peers.system[port]] + min(toNode[peers.node[port]], 1) }
	best := choices[first].port
	fewestUses := toNode[peers.node[best]]
	for i := range choices {
		port := choices[(first+i)%len(choices)].port
		uses := toNode[peers.node[port]]
		order := cmp.Or(cmp.Compare(overlap(port), overlap(best)), cmp.Compare(load[port], load[best]), cmp.Compare(uses, fewestUses))
		if order < 0 {
			best, fewestUses = port, min(fewestUses, uses)
		}
	}
	return best
}
