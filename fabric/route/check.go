package route

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/graph"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
)

// Report is what Check finds. A route leads from one port to one LID of another.
// With groups it has many ways, and is broken if any of them does not arrive.
type Report struct {
	Routes, Broken int
	FirstBroken    error // where a broken route ends, and why; nil if all arrive
	// Cut counts the broken routes that lose packets, since the switches cannot send them round the break. Without groups that is all.
	Cut      int
	FirstCut error
	Longest  int        // links on the longest route that arrives
	Links    []LinkLoad // each direction of each cable between two switches
	// CreditLoop is a ring of ports, each of which sends packets that go on through the next.
	// With one VL they can all come to wait for each other. It is nil if there is no such ring.
	CreditLoop topo.Ring
}

// LinkLoad counts the routes that leave by a port and arrive, and the LIDs that they lead to.
type LinkLoad struct {
	Port                 *topo.Port
	Routes, Destinations int // by the linear tables alone
	// Spread is the routes that it carries if each switch spreads its own evenly over their groups. It is 0 without groups.
	Spread float64
}

// Check follows the routes from each of some end ports to each LID of each other one.
// Its cost grows with switches times LIDs, not with the number of routes.
func (s Subnet) Check(ends []*topo.Port) Report {
	c := newChecker(s, ends)
	// In this order, since neighbouring LIDs share the tables' cache lines.
	byLID := func(a, b *topo.Port) int { return cmp.Compare(a.LID, b.LID) }
	for _, to := range slices.SortedStableFunc(slices.Values(ends), byLID) {
		for offset := range lids(to) {
			c.checkLID(to, to.LID+wire.LID(offset))
		}
	}
	spread := make([]float64, len(c.channels))
	c.report.Cut, c.report.FirstCut = c.report.Broken, c.report.FirstBroken
	if s.Groups != nil {
		spread = c.checkGroups(ends)
	}
	for i, ch := range c.channels {
		if ch.to >= 0 && c.ports[i].Peer.Node != c.ports[i].Node {
			c.report.Links = append(c.report.Links, LinkLoad{c.ports[i], int(ch.routes), int(ch.destinations), spread[i]})
		}
	}
	for _, i := range graph.FindCycle(len(c.channels), c.dependencies) {
		c.report.CreditLoop = append(c.report.CreditLoop, c.ports[i])
	}
	return c.report
}

// checker follows one LID at a time, and builds the channel dependency graph as it goes.
type checker struct {
	subnet   Subnet
	report   Report
	switches []switchState
	channels []channel    // one for each port of each switch
	ports    []*topo.Port // the port of each channel
	sources  []int32      // the switches where routes begin
	detached []*topo.Port // the ends that are cabled to no switch, or have no LID
	number   []int32      // each node's place in switches, by Node.Index; -1 if it is no switch

	round int32   // counts the LIDs that have been checked
	order []int32 // the switches on the way to the present LID, each after the one that it sends to
}

type switchState struct {
	table        Table
	first, ports int32        // where its channels start, and how many it has
	ends         []*topo.Port // the ends whose routes begin here
	firstLink    int32        // 1 if any of those is a link away, and 0 for the switch's own port alone

	// The rest is for one LID, and is stale unless round is the checker's.
	round  int32
	out    int32 // the channel that the LID leaves by, or -1
	next   int32 // the switch behind that channel, or -1
	links  int32 // how many links are still ahead, or lost
	routes int32 // how many routes cross the switch
}

// lost stands for the length of a route that does not arrive.
const lost = -1

// channel is one direction of a link, out of a switch.
type channel struct {
	to           int32        // the switch behind it, or -1
	in           wire.PortNum // the port by which it enters that switch
	destinations int32
	routes       int64
	next         wirefmt.PortSet // the ports of that switch by which its packets go on
}

func newChecker(s Subnet, ends []*topo.Port) *checker {
	c := &checker{subnet: s, number: make([]int32, len(s.Topology.Nodes))}
	for _, n := range s.Topology.Nodes {
		c.number[n.Index] = -1
		if n.Type == wire.Switch {
			c.number[n.Index] = int32(len(c.switches))
			c.switches = append(c.switches, switchState{table: s.Tables[n.Index], first: int32(len(c.ports)), ports: int32(len(n.Ports))})
			for i := range n.Ports {
				c.ports = append(c.ports, &n.Ports[i])
			}
		}
	}
	c.channels = make([]channel, len(c.ports))
	for i, p := range c.ports {
		c.channels[i].to = -1
		if p.Peer != nil {
			c.channels[i].to, c.channels[i].in = c.number[p.Peer.Node.Index], p.Peer.Num
		}
	}
	// A switch's own port comes last, so that its first end has its longest routes.
	port0Last := func(a, b *topo.Port) int { return cmp.Compare(min(b.Num, 1), min(a.Num, 1)) }
	for _, end := range slices.SortedStableFunc(slices.Values(ends), port0Last) {
		at := c.switchOf(end)
		if at < 0 || end.LID == 0 {
			c.detached = append(c.detached, end)
			continue
		}
		if c.switches[at].ends == nil {
			c.sources = append(c.sources, at)
			c.switches[at].firstLink = int32(min(end.Num, 1))
		}
		c.switches[at].ends = append(c.switches[at].ends, end)
	}
	return c
}

// switchOf returns the switch that an end port belongs to or is cabled to, or -1.
func (c *checker) switchOf(end *topo.Port) int32 {
	if end.Num == 0 {
		return c.number[end.Node.Index]
	}
	if end.Peer == nil {
		return -1
	}
	return c.number[end.Peer.Node.Index]
}

func (c *checker) checkLID(to *topo.Port, lid wire.LID) {
	c.round++
	c.order = c.order[:0]
	home, switches, channels := c.switchOf(to), c.switches, c.channels
	arrived, longest := 0, int32(0)
	for _, at := range c.sources {
		s := &switches[at]
		if s.round != c.round {
			c.walk(at, to, lid)
		}
		senders := len(s.ends)
		if at == home && lid != 0 {
			senders--
		}
		s.routes += int32(senders)
		switch {
		case at != home && s.links != lost: // nearly all routes, which this spares a call
			arrived += senders
			longest = max(longest, s.links+s.firstLink)
		case at != home && home >= 0 && lid != 0 && c.subnet.Groups != nil:
			c.report.Routes += senders // checkGroups judges them
		case senders > 0:
			from := s.ends[0]
			if from == to {
				from = s.ends[1]
			}
			c.count(senders, from, to, lid, s.links)
		}
	}
	c.report.Routes += arrived
	c.report.Longest = max(c.report.Longest, int(longest))
	for _, from := range c.detached {
		if from.Peer == to && from.LID != 0 && lid != 0 {
			c.count(1, from, to, lid, 0)
		} else if from != to {
			c.count(1, from, to, lid, lost)
		}
	}
	for _, at := range slices.Backward(c.order) {
		s := &switches[at]
		if s.next < 0 || s.routes == 0 {
			continue
		}
		ch, next := &channels[s.out], &switches[s.next]
		next.routes += s.routes
		if port := wire.PortNum(next.out - next.first); next.out >= 0 && port != ch.in { // a switch sends nothing back the way it came
			ch.next[port/64] |= 1 << (port % 64)
		}
		if s.links != lost {
			ch.routes += int64(s.routes)
			ch.destinations++
		}
	}
}

// count notes some routes that have the same links ahead of their first switch.
func (c *checker) count(routes int, from, to *topo.Port, lid wire.LID, links int32) {
	r := &c.report
	r.Routes += routes
	if links != lost {
		r.Longest = max(r.Longest, int(links)+min(1, int(from.Num)))
		return
	}
	if r.Broken == 0 {
		_, cause := c.subnet.Trace(from, to, int(lid-to.LID))
		r.FirstBroken = fmt.Errorf("from %v to %v: %w", from, to, cause)
	}
	r.Broken += routes
}

// walk follows a LID from a switch that has not been seen to one that has, and works out what becomes of it.
func (c *checker) walk(at int32, to *topo.Port, lid wire.LID) {
	s := &c.switches[at]
	s.round, s.out, s.next, s.links, s.routes = c.round, -1, -1, lost, 0
	if lid != 0 && int(lid) < len(s.table) && int32(s.table[lid]) < s.ports {
		s.out = s.first + int32(s.table[lid])
		s.next = c.channels[s.out].to
		switch {
		case s.next >= 0:
			next := &c.switches[s.next]
			if next.round != c.round {
				c.walk(s.next, to, lid)
			}
			if next.links != lost {
				s.links = next.links + 1
			}
		case c.ports[s.out] == to:
			s.links = 0
		case c.ports[s.out].Peer == to:
			s.links = 1
		}
	}
	c.order = append(c.order, at)
}

// dependencies appends the channels through which a channel's packets go on.
func (c *checker) dependencies(buffer []int, i int) []int {
	for port := range c.channels[i].next.All {
		buffer = append(buffer, int(c.switches[c.channels[i].to].first)+port)
	}
	return buffer
}
