// Package rails finds the rails of a fabric's servers from its cabling.
//
// The servers of a rail-optimised fabric come in groups, and a group has one leaf for each rail.
// Other fabrics put several of a server's hosts on one leaf. So a leaf has slots: one for each host that a server usually has on it.
// Slots get their rails first, by what most servers do. Each host then takes the rail of a slot of its leaf.
package rails

import (
	"cmp"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/lookup"
)

// Rail numbers the rails from 0.
type Rail int

// Layout is the rails of one fabric.
type Layout struct {
	// Of has each host's rail. No two hosts of a server have the same.
	Of    map[*topo.Port]Rail
	Count int
	// Optimised means that most hosts are in servers that have several, each on another leaf.
	Optimised bool
	Miscabled []Miscabled
	// Lacking has the rails on which most servers have a host, and a server of their kind has none.
	Lacking map[*lookup.Server][]Rail

	leaves map[*topo.Node]*leaf
	rails  []*traits
}

// traits is what the slots of one rail have had so far.
type traits struct {
	names  map[hostName]bool
	spines map[*topo.Node]bool
}

// Find takes all the servers of a fabric.
func Find(servers []*lookup.Server) *Layout {
	l := &Layout{Of: map[*topo.Port]Rail{}, Lacking: map[*lookup.Server][]Rail{}, leaves: map[*topo.Node]*leaf{}}
	// A server with one host says nothing of rails.
	telling := slices.DeleteFunc(slices.Clone(servers), func(s *lookup.Server) bool { return len(s.Hosts) == 1 })
	for _, g := range l.findGroups(telling) {
		l.joinBySpines(g)
		l.joinByNames(g)
	}
	l.Optimised = isOptimised(servers)
	for _, s := range servers {
		if len(s.Hosts) == 1 {
			l.placeLoneHost(s.Hosts[0])
		} else {
			l.placeHosts(s)
			l.checkCabling(s)
		}
	}
	l.findLacking(telling)
	return l
}

func isOptimised(servers []*lookup.Server) bool {
	spread, all := 0, 0
	for _, s := range servers {
		all += len(s.Hosts)
		if len(s.Hosts) > 1 && len(byLeaf(s)) == len(s.Hosts) {
			spread += len(s.Hosts)
		}
	}
	return 2*spread > all
}

// joinBySpines gives a slot the rail whose spines its leaf shares, if that singles out both the rail and the slot.
func (l *Layout) joinBySpines(g *group) {
	claims := make([][]*slot, len(l.rails))
	for _, s := range g.slots {
		var shared []int
		for rail, t := range l.rails {
			if s.leaf.isMostlyUnder(t.spines) {
				shared = append(shared, rail)
			}
		}
		if len(shared) == 1 {
			claims[shared[0]] = append(claims[shared[0]], s)
		}
	}
	for rail, slots := range claims {
		if len(slots) == 1 {
			l.join(slots[0], Rail(rail))
		}
	}
}

// joinByNames gives rails to the remaining slots. In a group that has every rail, only the order
// of the names counts, since another kind of server may have the same names for other adapters.
func (l *Layout) joinByNames(g *group) {
	isWhole := len(g.slots) == len(l.rails)
	tryName := func(s *slot) {
		if s.rail == noRail && !isWhole {
			l.join(s, l.named(s.name, s.mayTake))
		}
	}
	for _, s := range g.slots {
		tryName(s)
	}
	for _, s := range g.slots {
		tryName(s) // the rail may be new
		if s.rail == noRail {
			l.join(s, lowest(s.mayTake))
		}
	}
}

const noRail Rail = -1

// named returns the first free rail that has hosts of that name, or noRail.
func (l *Layout) named(name hostName, isFree func(Rail) bool) Rail {
	for rail, t := range l.rails {
		if name.device != "" && t.names[name] && isFree(Rail(rail)) {
			return Rail(rail)
		}
	}
	return noRail
}

func lowest(isFree func(Rail) bool) (rail Rail) {
	for !isFree(rail) {
		rail++
	}
	return rail
}

func (l *Layout) join(s *slot, rail Rail) {
	if rail == noRail {
		return
	}
	if int(rail) == len(l.rails) {
		l.rails = append(l.rails, &traits{map[hostName]bool{}, map[*topo.Node]bool{}})
	}
	s.rail = rail
	l.rails[rail].names[s.name] = true
	for _, spine := range s.leaf.spines {
		l.rails[rail].spines[spine] = true
	}
}

func (l *Layout) place(h lookup.Host, rail Rail) {
	l.Of[h.Port] = rail
	l.Count = max(l.Count, int(rail)+1)
}

// placeLoneHost follows the leaf only in a rail-optimised fabric. Elsewhere a few servers
// with two hosts would split the ordinary servers between two rails.
func (l *Layout) placeLoneHost(h lookup.Host) {
	if slots := l.slotsAt(h); l.Optimised && slots != nil {
		l.place(h, slots[0].rail)
	} else {
		l.place(h, 0)
	}
}

// placeHosts lets the hosts that are cabled as usual choose first, so that a stray one gets the rail that is left.
func (l *Layout) placeHosts(s *lookup.Server) {
	taken := map[Rail]bool{}
	isFree := func(rail Rail) bool { return !taken[rail] }
	freeSlot := func(h lookup.Host, suits func(*slot) bool) Rail {
		for _, slot := range l.slotsAt(h) {
			if isFree(slot.rail) && suits(slot) {
				return slot.rail
			}
		}
		return noRail
	}
	onLeaf := byLeaf(s)
	choices := []func(h lookup.Host) Rail{
		func(h lookup.Host) Rail {
			fellows := onLeaf[leafOf(h)]
			if slots := l.slotsAt(h); len(slots) > 1 && len(slots) == len(fellows) {
				return freeSlot(h, func(s *slot) bool { return s == slots[slices.Index(fellows, h)] })
			}
			return freeSlot(h, func(s *slot) bool { return s.name == nameOf(h) })
		},
		func(h lookup.Host) Rail { return freeSlot(h, func(*slot) bool { return true }) },
		func(h lookup.Host) Rail { return l.named(nameOf(h), isFree) },
		func(lookup.Host) Rail { return lowest(isFree) },
	}
	for _, choose := range choices {
		for _, h := range s.Hosts {
			if _, isPlaced := l.Of[h.Port]; isPlaced {
				continue
			}
			if rail := choose(h); rail != noRail {
				l.place(h, rail)
				taken[rail] = true
			}
		}
	}
}

// Sort puts the hosts of a server in the order of their rails.
func (l *Layout) Sort(hosts []*topo.Port) {
	slices.SortFunc(hosts, func(a, b *topo.Port) int { return cmp.Compare(l.Of[a], l.Of[b]) })
}
