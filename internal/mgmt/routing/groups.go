package routing

import (
	"cmp"
	"math"
	"slices"

	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/mgmt/survey"
)

// Groups returns port groups for the tables that an engine has made. roots are those of updn.
//
// A host's LID gets all ports that start a shortest path of the kind that the engine takes, less surplus parallel cables. If that closes a credit loop
// or a circle that the tables alone do not have, it gets only the cables that are parallel to its own, or failing that no group.
// narrowed says that one of those has happened.
func Groups(t *topo.Topology, tables route.Tables, engine string, roots []wire.GUID) (groups route.Groups, narrowed bool) {
	g, hosts := allowedPaths(t, engine, roots), t.Ports((*topo.Port).IsHost)
	var static *route.Report
	for _, parallelOnly := range []bool{false, true} {
		groups = g.group(t, tables, parallelOnly)
		report := survey.Check(route.Subnet{Topology: t, Tables: tables, Groups: groups}, hosts)
		if report.CreditLoop == nil && report.Broken == 0 {
			return groups, parallelOnly
		}
		if static == nil {
			static = new(survey.Check(route.Subnet{Topology: t, Tables: tables}, hosts))
		}
		if (report.CreditLoop == nil || static.CreditLoop != nil) && report.Broken == static.Broken {
			return groups, parallelOnly
		}
	}
	return make(route.Groups, len(t.Nodes)), true
}

// allowedPaths returns the fabric's switches, with the paths that an engine chooses from.
func allowedPaths(t *topo.Topology, engine string, roots []wire.GUID) *switchGraph {
	if engine == "ftree" {
		tree := treeOf(t)
		tree.allowUpThenDown(tree.depths())
		return tree.switchGraph
	}
	g := newGraph(t, wirefmt.CompareGUIDs)
	if engine == "updn" {
		g.allowUpThenDown(g.depths(roots))
	} else {
		g.allowAll()
	}
	return g
}

// group takes one switch after another, so that its table and its groups stay in the cache.
func (g *switchGraph) group(t *topo.Topology, tables route.Tables, parallelOnly bool) route.Groups {
	m := groupMaker{parallelOnly: parallelOnly, cables: make([]int, len(g.switches))}
	var destinations []destination
	for to, v := range g.switches {
		if len(v.hosts) > 0 {
			m.destination = destination{number: to, turn: len(destinations) + 1, hosts: rangesOf(v.hosts)}
			m.findWidths(g)
			destinations = append(destinations, m.destination)
		}
	}
	groups := make(route.Groups, len(t.Nodes))
	for from, v := range g.switches {
		table := tables[v.node.Index]
		own := route.GroupTable{Groups: []route.Group{nil}, Numbers: make([]uint8, len(table))}
		for _, d := range destinations {
			m.destination = d
			m.choices = g.shortest(m.choices[:0], from, m.number)
			m.cover(&own, table)
		}
		groups[v.node.Index] = own
	}
	return groups
}

// destination is a switch that has hosts.
type destination struct {
	number int
	turn   int // counts the destinations
	hosts  []lidRange
	width  []uint8 // by switch: the ports in its group for this one
}

// groupMaker finds the groups of a switch for a destination.
type groupMaker struct {
	parallelOnly bool
	destination

	// The rest is scratch space for the switch at hand.
	choices []link // those that start a shortest path
	cables  []int  // by neighbour; zero between calls
	wanted  route.Group
}

// findWidths starts at the destination, since a switch's group depends on those that are nearer.
func (m *groupMaker) findWidths(g *switchGraph) {
	hops := g.switches[m.number].hops
	m.width = make([]uint8, len(g.switches))
	m.width[m.number] = math.MaxUint8
	nearestFirst := g.all()
	slices.SortFunc(nearestFirst, func(a, b int32) int { return cmp.Compare(hops[a], hops[b]) })
	for _, from := range nearestFirst[1:] {
		m.choices = g.shortest(m.choices[:0], int(from), m.number)
		m.width[from] = uint8(len(m.narrow(0)))
	}
}

// narrow sets wanted to the choices, with no more cables to a neighbour than that has on the way onward. More would overfill
// its buffers, which holds up all that it carries. The cable of choices[keep] stays, and otherwise destinations take turns.
func (m *groupMaker) narrow(keep int) route.Group {
	m.wanted = m.wanted[:0]
	for _, l := range m.choices {
		m.cables[l.to]++
	}
	for i, l := range m.choices {
		if m.parallelOnly && l.to != m.choices[keep].to {
			continue
		}
		if m.cables[l.to] <= int(m.width[l.to]) || m.hasTurn(i, keep) {
			m.wanted = append(m.wanted, l.port)
		}
	}
	for _, l := range m.choices {
		m.cables[l.to] = 0
	}
	return m.wanted
}

// hasTurn reports whether a choice is one of those to its neighbour that stay.
func (m *groupMaker) hasTurn(choice, keep int) bool {
	neighbour := m.choices[choice].to
	placeOf := func(choice int) (place int) {
		for _, l := range m.choices[:choice] {
			if l.to == neighbour {
				place++
			}
		}
		return place
	}
	first, cables := m.turn%m.cables[neighbour], m.cables[neighbour]
	stays := func(choice int) bool { return (placeOf(choice)-first+cables)%cables < int(m.width[neighbour]) }
	if m.choices[keep].to == neighbour && !stays(keep) {
		first = placeOf(keep)
	}
	return stays(choice)
}

// cover gives groups to the LIDs of the destination's hosts. A LID whose own port is none of the choices gets no group.
func (m *groupMaker) cover(groups *route.GroupTable, table route.Table) {
	if len(m.choices) < 2 {
		return
	}
	var number uint8
	var members wirefmt.PortSet // of that group
	for _, host := range m.hosts {
		for lid := int(host.base); lid < min(int(host.base+host.count), len(table)); lid++ {
			if port := table[lid]; !members.Has(uint8(port)) {
				static := slices.IndexFunc(m.choices, func(l link) bool { return l.port == port })
				if static < 0 {
					continue
				}
				number = numberOf(groups, m.narrow(static), port)
				members = wirefmt.SetOf(groups.Groups[number])
			}
			groups.Numbers[lid] = number
		}
	}
}

// numberOf adds the wanted group if it is new. Once the switch has room for no more, the largest part of it that has a number serves.
func numberOf(t *route.GroupTable, wanted route.Group, static wire.PortNum) uint8 {
	if len(wanted) < 2 {
		return 0
	}
	if known := slices.IndexFunc(t.Groups, func(g route.Group) bool { return slices.Equal(g, wanted) }); known >= 0 {
		return uint8(known)
	}
	if len(t.Groups) <= wirefmt.MaxGroup {
		t.Groups = append(t.Groups, slices.Clone(wanted))
		return uint8(len(t.Groups) - 1)
	}
	best := 0
	isUnwanted := func(port wire.PortNum) bool { return !slices.Contains(wanted, port) }
	for number, g := range t.Groups {
		if len(g) > len(t.Groups[best]) && slices.Contains(g, static) && !slices.ContainsFunc(g, isUnwanted) {
			best = number
		}
	}
	return uint8(best)
}

// IsFatTree reports whether a fabric of several switches is one that Auto routes by ftree.
func IsFatTree(t *topo.Topology) bool { return treeOf(t).isFat() }
