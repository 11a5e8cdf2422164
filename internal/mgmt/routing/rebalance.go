package routing

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/wire"
)

// rebalancer moves table entries off the links that would limit an all-to-all. Down paths alone load an uneven
// tree badly: a leaf with one cable to a spine where the others have two sends twice as much over it.
// An entry moves only to another allowed shortest path, so no credit loop can come of it.
type rebalancer struct {
	*switchGraph
	tables    []route.Table // by switch
	neighbour [][]int32     // the switch behind each port of each switch
	routes    []portLoad    // the routes that leave by each port of each switch
	sources   []source
	// unavoidable is as many routes as some link must carry under any tables. A link with no more is no bottleneck.
	unavoidable int32

	// The rest is scratch space for the destination that is being worked on.
	to      int32 // its switch
	lid     wire.LID
	exits   []exit  // by switch: a copy of its entry, as the tables lie far apart
	through []int32 // the routes that cross each switch
	choices []link
}

// source is a switch that has hosts.
type source struct{ at, hosts int32 }

// exit is the port by which a switch sends a destination, and the switch behind that.
type exit struct {
	port wire.PortNum
	next int32
}

// rebalanceRounds bounds the work. The first round does nearly all that can be done.
const rebalanceRounds = 3

// rebalance evens out the routes from all hosts to their LIDs at one offset.
func (g *switchGraph) rebalance(tables route.Tables, offset int) {
	r := &rebalancer{switchGraph: g, unavoidable: g.unavoidableLoad()}
	r.routes = make([]portLoad, len(g.switches))
	r.through = make([]int32, len(g.switches))
	r.exits = make([]exit, len(g.switches))
	for i, v := range g.switches {
		if len(v.hosts) > 0 {
			r.sources = append(r.sources, source{int32(i), int32(len(v.hosts))})
		}
		neighbour := make([]int32, len(v.node.Ports))
		for _, l := range v.links {
			neighbour[l.port] = l.to
		}
		r.tables = append(r.tables, tables[v.node.Index])
		r.neighbour = append(r.neighbour, neighbour)
	}
	r.eachDestination(offset, func() { r.eachSource(r.addRoutes) })
	for range rebalanceRounds {
		if !slices.ContainsFunc(r.routes, func(load portLoad) bool { return slices.Max(load[:]) > r.unavoidable }) {
			return
		}
		r.eachDestination(offset, r.moveEntries)
	}
}

// unavoidableLoad returns the routes on a host's own link or, if those are more, on each link of the switch
// that has the fewest links for its hosts.
func (g *switchGraph) unavoidableLoad() int32 {
	hosts := 0
	for _, v := range g.switches {
		hosts += len(v.hosts)
	}
	load := hosts - 1
	for _, v := range g.switches {
		if own, links := len(v.hosts), len(v.links); links > 0 {
			destinations := (hosts - own + links - 1) / links
			load = max(load, own*destinations)
		}
	}
	return int32(load)
}

func (r *rebalancer) eachDestination(offset int, visit func()) {
	for to, v := range r.switches {
		for _, end := range v.hosts {
			if end.LID != 0 && offset < lids(end) {
				r.to, r.lid = int32(to), end.LID+wire.LID(offset)
				r.readExits()
				visit()
			}
		}
	}
}

// readExits leaves out the switches that have no entry, which no route crosses.
func (r *rebalancer) readExits() {
	for at, table := range r.tables {
		if port := table[r.lid]; port != wire.NoPort {
			r.exits[at] = exit{port, r.neighbour[at][port]}
		}
	}
}

// eachSource visits the switches whose hosts reach the destination, and says how many those are.
func (r *rebalancer) eachSource(visit func(at, hosts int32)) {
	hops := r.switches[r.to].hops
	for _, s := range r.sources {
		if hops[s.at] != unreachable {
			visit(s.at, s.hosts)
		}
	}
}

// addRoutes adds routes to the way from a switch to the destination.
func (r *rebalancer) addRoutes(at, routes int32) {
	for ; at != r.to; at = r.exits[at].next {
		r.through[at] += routes
		r.routes[at][r.exits[at].port] += routes
	}
}

// busiest returns the most routes on any link of the way from a switch to the destination.
func (r *rebalancer) busiest(at int32) (most int32) {
	for ; at != r.to; at = r.exits[at].next {
		most = max(most, r.routes[at][r.exits[at].port])
	}
	return most
}

// moveEntries tries to move the entry of each switch that routes to the destination cross.
func (r *rebalancer) moveEntries() {
	clear(r.through)
	r.eachSource(func(at, hosts int32) {
		for ; at != r.to; at = r.exits[at].next {
			r.through[at] += hosts
		}
	})
	for at := range int32(len(r.switches)) {
		if r.through[at] > 0 {
			r.moveEntry(at)
		}
	}
}

// moveEntry gives a switch the way whose busiest link has the fewest routes.
func (r *rebalancer) moveEntry(at int32) {
	least, routes := r.busiest(at), r.through[at]
	if least <= r.unavoidable {
		return
	}
	r.addRoutes(at, -routes)
	r.choices = r.shortest(r.choices[:0], int(at), int(r.to))
	for _, l := range r.choices {
		if first := r.routes[at][l.port] + routes; first < least {
			if most := max(first, r.busiest(l.to)+routes); most < least {
				least = most
				r.tables[at][r.lid], r.exits[at] = l.port, exit{l.port, l.to}
			}
		}
	}
	r.addRoutes(at, routes)
}
