package routing

import (
	"cmp"
	"slices"

	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
)

// MinHop gives OpenSM's tables. Each switch works alone: it sends
// a destination down the shortest path whose port has the fewest destinations yet.
// It routes all base LIDs, the switches' last, then all second LIDs, and so on.
// A held entry stays while it is among the shortest.
func MinHop(t *topo.Topology, held route.Tables) (route.Tables, error) { return minHop(t, held), nil }

func minHop(t *topo.Topology, held route.Tables) route.Tables {
	g := newGraph(t, wirefmt.CompareGUIDs)
	g.allowAll()
	return g.balance(route.Local(t), held)
}

// balance completes local tables, and spreads destinations over the allowed paths as MinHop describes.
func (g *switchGraph) balance(tables, held route.Tables) route.Tables {
	targets := g.busiestFirst()
	for from, v := range g.switches {
		b := balancer{switchGraph: g, from: from, table: tables[v.node.Index], held: held}
		if g.topLMC > 0 {
			b.peers = newNeighbours(&v)
		}
		for offset := range int32(1) << g.topLMC {
			for _, t := range targets {
				b.routeEnds(t, offset)
			}
			if offset == 0 {
				b.routeSwitches()
			}
		}
	}
	return tables
}

// target is a switch that has end ports.
type target struct {
	number int
	ends   []lidRange
}

// busiestFirst returns the targets by falling number of end ports.
func (g *switchGraph) busiestFirst() (targets []target) {
	for i, v := range g.switches {
		if len(v.ends) > 0 {
			targets = append(targets, target{i, rangesOf(v.ends)})
		}
	}
	slices.SortStableFunc(targets, func(a, b target) int {
		return cmp.Compare(len(g.switches[b.number].ends), len(g.switches[a.number].ends))
	})
	return targets
}

// balancer writes the table of one switch.
type balancer struct {
	*switchGraph
	from    int
	table   route.Table
	held    route.Tables
	load    portLoad
	peers   *neighbours // nil if no port has a second LID
	choices []link      // scratch space
}

// routeEnds writes the entries for one LID of each of a switch's end ports.
func (b *balancer) routeEnds(to target, offset int32) {
	b.choices = b.shortest(b.choices[:0], b.from, to.number)
	if len(b.choices) == 0 {
		return
	}
	sw, least := b.switches[b.from].node, b.load.rotation(b.choices)
	for _, end := range to.ends {
		if offset >= end.count {
			continue
		}
		lid := end.base + offset
		port, kept := wire.NoPort, false
		if b.held != nil {
			port, kept = heldEntry(b.held, b.choices, sw, wire.LID(lid))
		}
		switch {
		case kept:
		case offset == 0:
			port = least.next()
		default:
			port = b.load.diverse(b.choices, b.table[end.base:lid], b.peers)
		}
		b.table[lid] = port
		b.load[port]++
	}
}

// routeSwitches writes the entries for the other switches. They add no load, so one order of the links serves them all.
func (b *balancer) routeSwitches() {
	own := &b.switches[b.from]
	lightestFirst := slices.SortedFunc(slices.Values(own.links), b.load.compare)
	for to := range b.switches {
		if !b.hasPath(b.from, to) {
			continue
		}
		v := &b.switches[to]
		end := &v.node.Ports[0]
		leadsOn := func(l link) bool { return v.isNearerBy(b.from, l) }
		if held := b.held.Egress(own.node, end.LID); held != wire.NoPort && own.hasLink(held, leadsOn) {
			setEntries(b.table, end, held)
		} else if i := slices.IndexFunc(lightestFirst, leadsOn); i >= 0 {
			setEntries(b.table, end, lightestFirst[i].port)
		}
	}
}

// hasLink reports whether a port has a link that fits.
func (v *vertex) hasLink(port wire.PortNum, fits func(link) bool) bool {
	i := slices.IndexFunc(v.links, func(l link) bool { return l.port == port })
	return i >= 0 && fits(v.links[i])
}

// heldEntry returns a switch's entry for a LID, and whether that is one of the choices.
func heldEntry(t route.Tables, choices []link, sw *topo.Node, lid wire.LID) (wire.PortNum, bool) {
	port := t.Egress(sw, lid)
	return port, port != wire.NoPort && slices.ContainsFunc(choices, func(l link) bool { return l.port == port })
}
