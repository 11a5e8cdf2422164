// Package collective expands a collective into the sends and receives of its members, as NCCL runs it.
//
// A member's part is a few strands, which run side by side. A strand is a series of steps, and makes each only when it is
// asked for it. So a collective takes memory for its members and channels, and none for its steps.
package collective

import (
	"cmp"
	"maps"
	"slices"
)

// Place is a member's index in its group.
type Place int32

// AdapterID is the caller's name for an adapter.
type AdapterID int32

// Adapter is a port by which a server reaches the fabric.
type Adapter struct {
	ID   AdapterID
	Rail int
}

// Member is a rank of a group.
type Member struct {
	Server   int       // any number that its server's members share
	Adapters []Adapter // those that it drives: one or more
}

// Group is the members of a collective, with a ring through them for each rail that they can use.
type Group struct {
	members  []Member
	servers  []server // in the order of their first members
	serverOf []int    // by place
	rings    []ring
}

type server struct {
	members  []Place
	adapters []ownedAdapter
}

type ownedAdapter struct {
	Adapter
	owner int // an index in its server's members
}

// ring goes through the servers in their order, and through all members of each. It enters
// a server at the member whose adapter it uses there, and leaves by that same adapter.
type ring struct {
	order    []Place
	position []int          // by place: the index in order
	gates    []ownedAdapter // by server
}

// NewGroup lays out the rings of some members.
func NewGroup(members []Member) *Group {
	g := &Group{members: members, serverOf: make([]int, len(members))}
	indexes := map[int]int{}
	for place, m := range members {
		index, known := indexes[m.Server]
		if !known {
			index, indexes[m.Server] = len(g.servers), len(g.servers)
			g.servers = append(g.servers, server{})
		}
		g.serverOf[place] = index
		g.servers[index].add(Place(place), m.Adapters)
	}
	rails := g.sharedRails()
	g.rings = make([]ring, len(rails))
	for _, s := range g.servers {
		for k, gate := range s.gates(rails) {
			g.rings[k].extend(s, gate)
		}
	}
	for k := range g.rings {
		g.rings[k].index()
	}
	return g
}

func (s *server) add(place Place, adapters []Adapter) {
	for _, a := range adapters {
		if !slices.ContainsFunc(s.adapters, func(known ownedAdapter) bool { return known.ID == a.ID }) {
			s.adapters = append(s.adapters, ownedAdapter{a, len(s.members)})
		}
	}
	s.members = append(s.members, place)
}

// sharedRails returns the commonest rails. As in NCCL, the server with the fewest adapters sets their number.
func (g *Group) sharedRails() []int {
	servers, count := map[int]int{}, len(g.servers[0].adapters)
	for _, s := range g.servers {
		count = min(count, len(s.adapters))
		for _, a := range s.adapters {
			servers[a.Rail]++
		}
	}
	rails := slices.SortedFunc(maps.Keys(servers), func(a, b int) int { return cmp.Or(servers[b]-servers[a], a-b) })
	return rails[:count]
}

// gates returns the server's adapter for each rail. Where it has none on a rail, a spare one steps in.
func (s *server) gates(rails []int) []ownedAdapter {
	spare := slices.DeleteFunc(slices.Clone(s.adapters), func(a ownedAdapter) bool { return slices.Contains(rails, a.Rail) })
	gates := make([]ownedAdapter, len(rails))
	for k, rail := range rails {
		gate, found := s.onRail(rail)
		if !found {
			gate, spare = spare[0], spare[1:]
		}
		gates[k] = gate
	}
	return gates
}

func (s *server) onRail(rail int) (ownedAdapter, bool) {
	if i := slices.IndexFunc(s.adapters, func(a ownedAdapter) bool { return a.Rail == rail }); i >= 0 {
		return s.adapters[i], true
	}
	return ownedAdapter{}, false
}

func (r *ring) extend(s server, gate ownedAdapter) {
	r.order = append(r.order, s.members[gate.owner:]...)
	r.order = append(r.order, s.members[:gate.owner]...)
	r.gates = append(r.gates, gate)
}

func (r *ring) index() {
	r.position = make([]int, len(r.order))
	for position, place := range r.order {
		r.position[place] = position
	}
}

// at returns the member at a position, which may be negative or beyond the ring's end.
func (r *ring) at(position int) Place {
	n := len(r.order)
	return r.order[(position%n+n)%n]
}

// Size returns the number of members.
func (g *Group) Size() int { return len(g.members) }

// Rings returns how many rails the rings and trees use.
func (g *Group) Rings() int { return len(g.rings) }

// Short returns a member of each server that holds the group to fewer rails than another server has, and the most that any has.
func (g *Group) Short() (members []Place, mostRails int) {
	for _, s := range g.servers {
		mostRails = max(mostRails, len(s.adapters))
	}
	for _, s := range g.servers {
		if len(s.adapters) == len(g.rings) && len(g.rings) < mostRails {
			members = append(members, s.members[0])
		}
	}
	return members, mostRails
}

// Channel is one of the rings or trees that share a collective's data. It has a connection of its own between neighbours.
type Channel int8

// direct returns one of the channels for messages from one member straight to another. They count down from -1.
func direct(index int) Channel { return Channel(-1 - index) }

// maxChannels is NCCL's limit.
const maxChannels = 64

func (g *Group) ringOf(c Channel) *ring { return &g.rings[int(c)%len(g.rings)] }

// Route returns the adapters of a connection between members on two servers. A direct
// message crosses to its receiver's rail within its own server, if it can, as under NCCL's PXN.
func (g *Group) Route(from, to Place, c Channel) (source, destination AdapterID) {
	if c >= 0 {
		gates := g.ringOf(c).gates
		return gates[g.serverOf[from]].ID, gates[g.serverOf[to]].ID
	}
	spread := int(from+to) - int(c)
	theirs, ours := g.members[to].Adapters, g.members[from].Adapters
	target := theirs[spread%len(theirs)]
	if gate, found := g.servers[g.serverOf[from]].onRail(target.Rail); found {
		return gate.ID, target.ID
	}
	return ours[spread%len(ours)].ID, target.ID
}
