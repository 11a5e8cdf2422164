package routing

import (
	"cmp"
	"slices"

	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// switchGraph is the switches of a fabric, numbered from 0.
type switchGraph struct {
	switches []vertex
	topLMC   uint8 // the highest of any end port
}

// vertex is a switch.
type vertex struct {
	node  *topo.Node
	links []link       // its cables to switches, by ascending port
	ends  []*topo.Port // the end ports that are cabled to it, by ascending port

	hosts, others []*topo.Port // the ends that are hosts, and those that are not

	hops       []uint8     // the distance from each switch to this one, on the paths that the engine allows
	directions []direction // how each switch may go on towards this one; nil if any way will do
	descents   []uint8     // under OpenSM's updn, the distance from each switch for packets that descend to it; else nil
}

// link is a cable to a switch, seen from one end.
type link struct {
	port wire.PortNum
	up   bool  // it leads towards the roots of an up/down routing
	to   int32 // the switch at the other end
}

// newGraph numbers the switches in the order of their GUIDs.
func newGraph(t *topo.Topology, order func(a, b wire.GUID) int) *switchGraph {
	g := new(switchGraph)
	for _, p := range t.Ports((*topo.Port).IsEndPort) {
		g.topLMC = max(g.topLMC, p.LMC)
		if p.Node.Type == wire.Switch {
			g.switches = append(g.switches, vertex{node: p.Node})
		}
	}
	slices.SortFunc(g.switches, func(a, b vertex) int { return order(a.node.GUID, b.node.GUID) })
	number := make([]int32, len(t.Nodes))
	for i, v := range g.switches {
		number[v.node.Index] = int32(i)
	}
	for i := range g.switches {
		v := &g.switches[i]
		for p := range v.node.Cabled() {
			if p.Peer.Node.Type == wire.Switch {
				v.links = append(v.links, link{port: p.Num, to: number[p.Peer.Node.Index]})
				continue
			}
			v.ends = append(v.ends, p.Peer)
			if p.Peer.IsHost() {
				v.hosts = append(v.hosts, p.Peer)
			} else {
				v.others = append(v.others, p.Peer)
			}
		}
	}
	return g
}

// islands returns the parts of the graph that no cable joins, each with its switches in the same order.
func (g *switchGraph) islands() (parts []*switchGraph) {
	number := slices.Repeat([]int32{-1}, len(g.switches))
	for first := range g.switches {
		if number[first] >= 0 {
			continue
		}
		part := &switchGraph{topLMC: g.topLMC}
		for i, hops := range g.distances(int32(first)) {
			if hops != unreachable {
				number[i] = int32(len(part.switches))
				part.switches = append(part.switches, g.switches[i])
			}
		}
		for i := range part.switches {
			v := &part.switches[i]
			v.links = slices.Clone(v.links)
			for j, l := range v.links {
				v.links[j].to = number[l.to]
			}
		}
		parts = append(parts, part)
	}
	return parts
}

// all returns the numbers of the switches.
func (g *switchGraph) all() []int32 {
	numbers := make([]int32, len(g.switches))
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return numbers
}

// sorted returns the switches in an order, with ties by GUID.
func (g *switchGraph) sorted(compare func(a, b int32) int) []int32 {
	all := g.all()
	slices.SortFunc(all, func(a, b int32) int {
		return cmp.Or(compare(a, b), cmp.Compare(g.switches[a].node.GUID, g.switches[b].node.GUID))
	})
	return all
}

// allowAll lets routes take any shortest path.
func (g *switchGraph) allowAll() {
	for i, hops := range g.distancesFromEach(g.all()) {
		g.switches[i].hops = hops
	}
}

// isNearerBy reports whether a link of another switch starts a shortest allowed path to this one, given that there is a path.
func (v *vertex) isNearerBy(from int, l link) bool {
	closer := v.hops[from] - 1
	switch {
	case v.descents != nil && !l.up:
		return v.descents[l.to] == closer
	case v.hops[l.to] != closer:
		return false
	case v.directions == nil:
		return true
	case l.up:
		return v.directions[from] != mustDescend
	}
	return v.directions[l.to] != mustClimb
}

// hasPath reports whether two different switches are joined by an allowed path.
func (g *switchGraph) hasPath(from, to int) bool {
	return from != to && g.switches[to].hops[from] != unreachable
}

// shortest appends to buffer the links that start a shortest allowed path between two switches.
func (g *switchGraph) shortest(buffer []link, from, to int) []link {
	if !g.hasPath(from, to) {
		return buffer
	}
	target, links := &g.switches[to], g.switches[from].links
	if target.descents != nil || target.directions != nil {
		for _, l := range links {
			if target.isNearerBy(from, l) {
				buffer = append(buffer, l)
			}
		}
		return buffer
	}
	hops, closer := target.hops, target.hops[from]-1
	end := len(buffer)
	buffer = append(buffer, links...)
	for _, l := range links {
		buffer[end] = l
		if hops[l.to] == closer { // with the store outside, this compiles to no branch
			end++
		}
	}
	return buffer[:end]
}

// lidRange is the LIDs of an end port. Loops over all switches read these, since the ports lie all over memory.
type lidRange struct{ base, count int32 }

// rangesOf leaves out the ports that have no LID.
func rangesOf(ends []*topo.Port) (ranges []lidRange) {
	for _, end := range ends {
		if end.LID != 0 {
			ranges = append(ranges, lidRange{int32(end.LID), int32(lids(end))})
		}
	}
	return ranges
}

func lids(p *topo.Port) int { return 1 << p.LMC }

// entriesFor returns the part of the table that is for a port's LIDs.
func entriesFor(t route.Table, destination *topo.Port) route.Table {
	if destination.LID == 0 {
		return nil
	}
	return t[destination.LID:][:lids(destination)]
}

// setEntries sends all of a port's LIDs the same way.
func setEntries(t route.Table, destination *topo.Port, out wire.PortNum) {
	entries := entriesFor(t, destination)
	for offset := range entries {
		entries[offset] = out
	}
}
