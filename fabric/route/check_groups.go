package route

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
)

// groupChecker follows every way that the groups allow, after the checker has followed the static routes.
type groupChecker struct {
	*checker
	nodes  []*topo.Node        // by switch
	masks  [][]wirefmt.PortSet // by switch, and the number of a group
	visits []visit             // by switch
	spread []float64           // by channel: LinkLoad.Spread
	destination
}

// destination is a LID, and how many take the same ways as it does.
type destination struct {
	to    *topo.Port
	lid   wire.LID
	home  int32
	alike int
}

// visit is what a switch does with one LID. It is stale unless round is the checker's.
type visit struct {
	round   int32
	links   int32           // on the longest way from here, or lost if any way does not arrive
	arrives bool            // all packets do, once the switches have left out the ports that they know to be of no use
	routes  float64         // the routes that cross it, if each switch spreads its own evenly
	mask    wirefmt.PortSet // the ports that it may leave by
	ports   Group           // the same
	dead    *topo.Port      // if lost: the port at which a way ends
}

// checkGroups adds to the report and to the dependencies.
func (c *checker) checkGroups(ends []*topo.Port) (spread []float64) {
	g := &groupChecker{checker: c, visits: make([]visit, len(c.switches)), spread: make([]float64, len(c.channels))}
	for _, s := range c.switches {
		sw := c.ports[s.first].Node
		masks := make([]wirefmt.PortSet, len(c.subnet.Groups[sw.Index].Groups))
		for number, group := range c.subnet.Groups[sw.Index].Groups {
			masks[number] = wirefmt.SetOf(group)
		}
		g.nodes, g.masks = append(g.nodes, sw), append(g.masks, masks)
	}
	for _, d := range g.distinctDestinations(ends) {
		g.destination = d
		g.follow()
	}
	return g.spread
}

// numberAt returns the number of a switch's group for a LID, or 0, as GroupTable.Of does.
func (g *groupChecker) numberAt(at int, lid wire.LID) uint8 {
	numbers, masks, table := g.subnet.Groups[g.nodes[at].Index].Numbers, g.masks[at], g.switches[at].table
	if int(lid) < min(len(numbers), len(table)) && int(numbers[lid]) < len(masks) && masks[numbers[lid]].Has(uint8(table[lid])) {
		return numbers[lid]
	}
	return 0
}

// distinctDestinations returns one of each set of LIDs that all switches treat alike, as they mostly do those of one leaf.
// A hash of 64 bits stands for what the switches do with a LID.
func (g *groupChecker) distinctDestinations(ends []*topo.Port) (distinct []destination) {
	var all []destination
	for _, to := range ends {
		for offset := 0; offset < lids(to) && to.LID != 0 && g.switchOf(to) >= 0; offset++ {
			all = append(all, destination{to: to, lid: to.LID + wire.LID(offset), home: g.switchOf(to)})
		}
	}
	slices.SortStableFunc(all, func(a, b destination) int { return cmp.Compare(a.lid, b.lid) }) // neighbours share the tables' cache lines
	hashes := make([]uint64, len(all))
	for at, sw := range g.nodes {
		for i, d := range all {
			const odd, delivers = 0x9E3779B97F4A7C15, 1 << 16
			deed := uint64(g.numberAt(at, d.lid)) << 8
			if deed == 0 {
				egress := g.subnet.Tables.Egress(sw, d.lid)
				deed = uint64(egress)
				if int32(at) == d.home && int(egress) < len(sw.Ports) && sw.Ports[egress].Peer == d.to {
					deed = delivers
				}
			}
			hashes[i] = bits.RotateLeft64((hashes[i]^deed)*odd, 29) + uint64(d.home)
		}
	}
	places := map[uint64]int{}
	for i, d := range all {
		if _, seen := places[hashes[i]]; !seen {
			places[hashes[i]] = len(distinct)
			distinct = append(distinct, d)
		}
		distinct[places[hashes[i]]].alike++
	}
	return distinct
}

// follow takes the destination at hand from all sources.
func (g *groupChecker) follow() {
	g.round++
	g.order = g.order[:0]
	for _, at := range g.sources {
		if at == g.home {
			continue
		}
		s, v := &g.switches[at], g.walkAll(at)
		v.routes += float64(g.alike * len(s.ends))
		if v.links != lost {
			g.report.Longest = max(g.report.Longest, int(v.links+s.firstLink))
		} else {
			g.noteBroken(s.ends[0], g.alike*len(s.ends), v)
		}
	}
	for _, at := range slices.Backward(g.order) {
		g.passOn(at)
	}
}

func (g *groupChecker) noteBroken(from *topo.Port, routes int, v *visit) {
	cause := func() error {
		_, err := g.subnet.Trace(from, g.to, int(g.lid-g.to.LID))
		err = cmp.Or(err, fmt.Errorf("a way that the port groups allow for LID %d ends at %v", g.lid, v.dead))
		return fmt.Errorf("from %v to %v: %w", from, g.to, err)
	}
	r := &g.report
	if r.Broken == 0 {
		r.FirstBroken = cause()
	}
	r.Broken += routes
	if v.arrives {
		return
	}
	if r.Cut == 0 {
		r.FirstCut = cause()
	}
	r.Cut += routes
}

// walkAll works out what becomes of the LID at hand from a switch on. A way that comes round to a switch again is lost.
func (g *groupChecker) walkAll(at int32) *visit {
	v, sw, s := &g.visits[at], g.nodes[at], &g.switches[at]
	if v.round == g.round {
		return v
	}
	*v = visit{round: g.round, links: lost, dead: &sw.Ports[0]}
	if number := g.numberAt(int(at), g.lid); number != 0 {
		v.ports, v.mask = g.subnet.Groups[sw.Index].Groups[number], g.masks[at][number]
	} else if int(g.subnet.Tables.Egress(sw, g.lid)) < len(sw.Ports) {
		v.ports = Group(s.table[g.lid:][:1])
		v.mask = wirefmt.SetOf(v.ports)
	}
	longest, dead := int32(lost), (*topo.Port)(nil)
	var leadsOn, misleads bool
	for _, port := range v.ports {
		next, end := g.channels[s.first+int32(port)].to, &sw.Ports[port]
		switch {
		case next >= 0:
			beyond := &g.visits[next]
			if beyond.round != g.round {
				g.walkAll(next)
			}
			leadsOn, misleads = leadsOn || beyond.arrives, misleads || !beyond.arrives && !g.subnet.Notices
			longest = max(longest, beyond.links+1)
			if beyond.links == lost {
				dead = beyond.dead
			}
		case end == g.to || end.Peer == g.to:
			leadsOn, longest = true, max(longest, int32(min(port, 1)))
		default:
			dead, misleads = end, misleads || end.Peer != nil
		}
	}
	v.arrives = leadsOn && !misleads
	if dead != nil {
		v.dead = dead
	} else {
		v.links = longest
	}
	g.order = append(g.order, at)
	return v
}

// passOn spreads a switch's routes over its ports, and notes where their packets may go on.
func (g *groupChecker) passOn(at int32) {
	v, first := &g.visits[at], g.switches[at].first
	share := v.routes / float64(len(v.ports))
	for _, port := range v.ports {
		out := first + int32(port)
		ch := &g.channels[out]
		if ch.to < 0 {
			continue
		}
		next := &g.visits[ch.to]
		next.routes += share
		g.spread[out] += share
		ch.next.AddAll(&next.mask)
		ch.next[ch.in/64] &^= 1 << (ch.in % 64) // a switch sends nothing back the way it came
	}
}
