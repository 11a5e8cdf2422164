package rails

import (
	"cmp"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/internal/base/phrase"
)

// hostName tells a host from the others of its server.
type hostName struct {
	device string
	port   wire.PortNum
}

func nameOf(h lookup.Host) hostName { return hostName{h.Device, h.Port.Num} }

// leaf is a node to which servers with several hosts are cabled.
type leaf struct {
	servers  [][]lookup.Host // the hosts that each has here
	spines   []*topo.Node    // the switches that it is cabled to
	siblings []*leaf         // the leaves of the same servers
	slots    []*slot
	group    *group
}

// slot is the place of one host of each server on a leaf.
type slot struct {
	leaf *leaf
	name hostName // the commonest
	// isNameUsual means that most of its hosts, and at least two, have that name.
	isNameUsual bool
	// place is the mean of its hosts' places in their servers.
	place float64
	rail  Rail
}

// group is leaves that are siblings, directly or through others.
type group struct {
	slots []*slot // in the order of their names
	hosts int
}

func leafOf(h lookup.Host) *topo.Node { return h.Port.Peer.Node }

func byLeaf(s *lookup.Server) map[*topo.Node][]lookup.Host {
	hosts := map[*topo.Node][]lookup.Host{}
	for _, h := range s.Hosts {
		hosts[leafOf(h)] = append(hosts[leafOf(h)], h)
	}
	return hosts
}

func (l *Layout) slotsAt(h lookup.Host) []*slot {
	if at := l.leaves[leafOf(h)]; at != nil {
		return at.slots
	}
	return nil
}

// findGroups returns the fullest group first, whose names then set the order of the rails.
func (l *Layout) findGroups(servers []*lookup.Server) (groups []*group) {
	leaves := l.findLeaves(servers)
	places := map[lookup.Host]int{}
	for _, s := range servers {
		for place, h := range s.Hosts {
			places[h] = place
		}
	}
	var counts []int
	for _, at := range leaves {
		counts = append(counts, at.counts()...)
	}
	usual, _ := commonest(counts)
	for _, at := range leaves {
		at.makeSlots(usual, places)
	}
	l.findSiblings(servers)
	for _, at := range leaves {
		if at.group == nil {
			g := new(group)
			g.add(at)
			slices.SortStableFunc(g.slots, compareSlots)
			groups = append(groups, g)
		}
	}
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(len(b.slots), len(a.slots)), cmp.Compare(b.hosts, a.hosts))
	})
	return groups
}

func compareSlots(a, b *slot) int {
	return cmp.Or(phrase.Compare(a.name.device, b.name.device), cmp.Compare(a.place, b.place))
}

// leavesOf returns a server's leaves in the order of its hosts.
func leavesOf(s *lookup.Server) (leaves []*topo.Node) {
	for _, h := range s.Hosts {
		leaves = append(leaves, leafOf(h))
	}
	return lookup.Distinct(leaves)
}

func (l *Layout) findLeaves(servers []*lookup.Server) (leaves []*leaf) {
	for _, s := range servers {
		onLeaf := byLeaf(s)
		for _, n := range leavesOf(s) {
			if l.leaves[n] == nil {
				l.leaves[n] = &leaf{spines: switchesAround(n)}
				leaves = append(leaves, l.leaves[n])
			}
			l.leaves[n].servers = append(l.leaves[n].servers, onLeaf[n])
		}
	}
	return leaves
}

// findSiblings counts a server only on the leaves whose slots it fills.
func (l *Layout) findSiblings(servers []*lookup.Server) {
	var pairs [][2]*leaf
	shared := map[[2]*leaf]int{} // the servers on both
	for _, s := range servers {
		var own []*leaf
		onLeaf := byLeaf(s)
		for _, n := range leavesOf(s) {
			if at := l.leaves[n]; len(onLeaf[n]) >= len(at.slots) {
				own = append(own, at)
			}
		}
		for _, a := range own {
			for _, b := range own {
				pair := [2]*leaf{a, b}
				if a != b && shared[pair] == 0 {
					pairs = append(pairs, pair)
				}
				shared[pair]++
			}
		}
	}
	for _, pair := range pairs {
		a, b := pair[0], pair[1]
		if areSiblings(shared[pair], min(len(a.servers), len(b.servers))) {
			a.siblings = append(a.siblings, b)
		}
	}
}

// areSiblings takes the servers that two leaves share, and those of the emptier. A stray cable or two make no siblings.
func areSiblings(shared, servers int) bool {
	return 2*shared > servers || shared > 1 && 4*shared >= servers
}

func switchesAround(n *topo.Node) (switches []*topo.Node) {
	for p := range n.Cabled() {
		if p.Peer.Node.Type == wire.Switch {
			switches = append(switches, p.Peer.Node)
		}
	}
	return lookup.Distinct(switches)
}

// counts returns how many hosts each server has here, the least first.
func (at *leaf) counts() (counts []int) {
	for _, hosts := range at.servers {
		counts = append(counts, len(hosts))
	}
	slices.Sort(counts)
	return counts
}

// makeSlots takes the count that is usual in the whole fabric, which breaks a tie.
func (at *leaf) makeSlots(usualElsewhere int, places map[lookup.Host]int) {
	counts := at.counts()
	if i := slices.Index(counts, usualElsewhere); i >= 0 {
		counts[0], counts[i] = counts[i], counts[0]
	}
	usual, _ := commonest(counts)
	for i := range usual {
		s := &slot{leaf: at, rail: noRail}
		var names []hostName
		for _, hosts := range at.servers {
			if len(hosts) == usual {
				names = append(names, nameOf(hosts[i]))
				s.place += float64(places[hosts[i]])
			}
		}
		name, bearers := commonest(names)
		s.name, s.isNameUsual = name, bearers > 1 && 2*bearers > len(names)
		s.place /= float64(len(names))
		at.slots = append(at.slots, s)
	}
}

// commonest returns the first of the items that come most often, and how often.
func commonest[T comparable](items []T) (winner T, count int) {
	counts := map[T]int{}
	for _, item := range items {
		counts[item]++
	}
	for _, item := range items {
		if counts[item] > count {
			winner, count = item, counts[item]
		}
	}
	return winner, count
}

func (g *group) add(at *leaf) {
	if at.group != nil {
		return
	}
	at.group = g
	g.slots = append(g.slots, at.slots...)
	g.hosts += len(at.servers) * len(at.slots)
	for _, sibling := range at.siblings {
		g.add(sibling)
	}
}

func (at *leaf) isMostlyUnder(spines map[*topo.Node]bool) bool {
	shared := 0
	for _, spine := range at.spines {
		if spines[spine] {
			shared++
		}
	}
	return 2*shared > len(at.spines)
}

func (at *leaf) hasRail(rail Rail) bool {
	return slices.ContainsFunc(at.slots, func(s *slot) bool { return s.rail == rail })
}

// mayTake reports whether no other slot of the same servers has the rail.
func (s *slot) mayTake(rail Rail) bool {
	return !s.leaf.hasRail(rail) && !slices.ContainsFunc(s.leaf.siblings, func(at *leaf) bool { return at.hasRail(rail) })
}
