package network

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/forward"
	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
)

// selector is what a switch needs to pick ports from groups.
type selector struct {
	grouped portMask // the ports that have ever been in a group. Packets for the others, on their way down, need not look for one
	numbers []uint8  // the number of each LID's group
	groups  []group
	choose  forward.Chooser
	port0   PortID
	notices *notices // nil until a link of the switch has gone down, or a neighbour has sent one
}

// group is a route.Group, and those of its ports that can carry data.
type group struct {
	portMask
	active []wire.PortNum
	ports  route.Group
}

type portMask [4]uint64

func (m *portMask) has(port wire.PortNum) bool { return m[port/64]&(1<<(port%64)) != 0 }
func (m *portMask) add(port wire.PortNum)      { m[port/64] |= 1 << (port % 64) }

// UseGroups has switches pick by a policy from the groups that an SM writes, and leave out ports that are not Active.
// With sendNotices, one that has no port left for a LID tells its neighbours.
func (n *Network) UseGroups(t *topo.Topology, policy forward.Policy, sendNotices bool) error {
	n.selectors, n.sendsNotices = make([]selector, len(t.Nodes)), sendNotices
	n.choosesFor = sprayable
	if _, keepsOrder := policy.(forward.FlowPolicy); keepsOrder {
		n.choosesFor |= data
	}
	n.choice.network = n
	for _, sw := range t.Nodes {
		if sw.Type != wire.Switch {
			continue
		}
		choose, err := policy.Start(n.engine.Stream("forwarding at " + sw.ID))
		if err != nil {
			return fmt.Errorf("at %v: %w", sw, err)
		}
		n.selectors[sw.Index] = selector{choose: choose, port0: n.firstPort[sw.Index]}
	}
	return nil
}

// UsesGroups reports whether UseGroups has been called.
func (n *Network) UsesGroups() bool { return n.selectors != nil }

// SendsNotices reports whether switches tell their neighbours of dead ends.
func (n *Network) SendsNotices() bool { return n.sendsNotices }

// WriteGroup sets one of a switch's groups.
func (n *Network) WriteGroup(sw *topo.Node, number uint8, ports route.Group) {
	n.noteChange()
	s := &n.selectors[sw.Index]
	s.groups = queues.Extend(s.groups, max(len(s.groups), int(number)+1))
	g := &s.groups[number]
	*g = group{ports: ports}
	for _, port := range ports {
		g.add(port)
		s.grouped.add(port)
	}
	n.findActive(s, g)
}

// ReadGroup returns one of a switch's groups. The caller must not change it.
func (n *Network) ReadGroup(sw *topo.Node, number uint8) route.Group {
	if groups := n.selectors[sw.Index].groups; int(number) < len(groups) {
		return groups[number].ports
	}
	return nil
}

// Group returns the ports among which a switch chooses for a LID, or nil. The caller must not change them.
func (n *Network) Group(sw *topo.Node, lid wire.LID) route.Group {
	if !n.UsesGroups() {
		return nil
	}
	if g := n.selectors[sw.Index].groupOf(lid, n.Egress(sw, lid)); g != nil {
		return g.ports
	}
	return nil
}

// PeekGroups returns all of a switch's groups. The caller must not change them.
func (n *Network) PeekGroups(sw *topo.Node) route.GroupTable {
	s := &n.selectors[sw.Index]
	table := route.GroupTable{Numbers: s.numbers}
	for i := range s.groups {
		table.Groups = append(table.Groups, s.groups[i].ports)
	}
	return table
}

// writeNumbers gives some LIDs their groups. Those that numbers leaves out get none.
func (n *Network) writeNumbers(node int, first wire.LID, count int, numbers []uint8) {
	s, end := &n.selectors[node], int(first)+count
	s.numbers = queues.Extend(s.numbers, max(len(s.numbers), end))
	clear(s.numbers[first:end])
	copy(s.numbers[first:end], numbers)
	if s.notices != nil {
		n.reviewWritten(node, first, count)
	}
}

func (n *Network) findActive(s *selector, g *group) {
	g.active = g.active[:0]
	for _, port := range g.ports {
		if n.ports[s.port0+PortID(port)].state == wire.Active {
			g.active = append(g.active, port)
		}
	}
}

// followState has a switch's groups follow the state of one of its ports.
func (n *Network) followState(id PortID, before wire.PortState) {
	p := &n.ports[id]
	if p.topo.Node.Type != wire.Switch || p.topo.Num == 0 || p.state == before {
		return
	}
	s := &n.selectors[p.topo.Node.Index]
	for i := range s.groups {
		if g := &s.groups[i]; g.has(p.topo.Num) && (before == wire.Active || p.state == wire.Active) {
			n.findActive(s, g)
		}
	}
	if n.sendsNotices && p.downed > 0 && n.channels[id].toSwitch {
		n.reviewLink(id, before)
	}
}

// groupOf returns a LID's group or nil, as route.GroupTable.Of does.
func (s *selector) groupOf(lid wire.LID, static wire.PortNum) *group {
	if !s.grouped.has(static) || int(lid) >= len(s.numbers) || int(s.numbers[lid]) >= len(s.groups) {
		return nil
	}
	if g := &s.groups[s.numbers[lid]]; g.has(static) {
		return g
	}
	return nil
}

// pick returns the port by which a packet leaves a switch whose table has static for it.
func (n *Network) pick(node int, id packetID, input, static wire.PortNum) wire.PortNum {
	s, t := &n.selectors[node], &n.packets.transits[id]
	g := s.groupOf(t.dlid, static)
	if g == nil {
		return static
	}
	ports := g.active
	if s.notices != nil || g.has(input) {
		ports = n.worthTaking(s, g, t.dlid, input)
	}
	switch {
	case len(ports) == 0:
		return static
	case len(ports) == 1:
		return ports[0]
	}
	if t.marks&n.choosesFor != 0 {
		n.choice.offer(s, id, ports, static)
		return s.choose(&n.choice)
	}
	if len(ports) == len(g.ports) || slices.Contains(ports, static) {
		return static
	}
	// All packets for the LID take one other port, so they keep their order. LIDs that shared the failed port have like low bits.
	const golden = 0x9E3779B1
	return ports[uint64(uint32(t.dlid)*golden)*uint64(len(ports))>>32]
}

// worthTaking returns a group's Active ports, less the one that a packet came in by and those whose neighbours have no way on.
// If all have said so it keeps them, so that the packet is lost where the way ends.
func (n *Network) worthTaking(s *selector, g *group, lid wire.LID, input wire.PortNum) []wire.PortNum {
	if !g.has(input) && !s.notices.heardOf(lid) {
		return g.active
	}
	ports := n.candidates[:0]
	for _, heed := range []bool{s.notices != nil, false} {
		for _, port := range g.active {
			if port != input && (!heed || !s.notices.avoids(port, lid)) {
				ports = append(ports, port)
			}
		}
		if len(ports) > 0 {
			break
		}
	}
	n.candidates = ports
	return ports
}
