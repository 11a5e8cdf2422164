package network

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/engine"
)

// notices is a switch's part in healing the fabric without an SM, after NVIDIA's SHIELD.
//
// A switch that has no port left for a LID is a dead end for it, and says so to all its neighbours. They leave that
// port out of the LID's group, and may so become dead ends themselves. A notice crosses a link as a credit does, and is never lost.
type notices struct {
	deadEnds lidSet                // the LIDs that this switch has told its neighbours to send elsewhere
	heard    []lidSet              // by port: those that the neighbour has told this switch
	anyHeard lidSet                // all that any neighbour has ever told it
	coming   []queues.Ring[notice] // by port: the notices that are on the link towards it
}

// notice is news of some LIDs, for which the sender has become a dead end or is one no longer.
type notice struct {
	lids    []wire.LID
	deadEnd bool
	downed  uint64 // how often the receiving port had gone down when it was sent
}

type lidSet []uint64

func (s lidSet) has(lid wire.LID) bool { return int(lid/64) < len(s) && s[lid/64]&(1<<(lid%64)) != 0 }

func (s *lidSet) put(lid wire.LID, member bool) {
	*s = queues.Extend(*s, max(len(*s), int(lid/64)+1))
	(*s)[lid/64] &^= 1 << (lid % 64)
	(*s)[lid/64] |= bit(member) << (lid % 64)
}

// heardOf reports whether any neighbour may be a dead end for a LID. ns may be nil.
func (ns *notices) heardOf(lid wire.LID) bool { return ns != nil && ns.anyHeard.has(lid) }

func (ns *notices) avoids(port wire.PortNum, lid wire.LID) bool { return ns.heard[port].has(lid) }

// noticesAt returns those of a port's switch.
func (n *Network) noticesAt(id PortID) *notices {
	sw := n.ports[id].topo.Node
	s := &n.selectors[sw.Index]
	if s.notices == nil {
		s.notices = &notices{heard: make([]lidSet, len(sw.Ports)), coming: make([]queues.Ring[notice], len(sw.Ports))}
	}
	return s.notices
}

// reviewLink follows a change in the state of a link between switches.
func (n *Network) reviewLink(id PortID, before wire.PortState) {
	p, ns := &n.ports[id], n.noticesAt(id)
	node := p.topo.Node.Index
	all := lidsFrom(0, len(n.tables[node].entries))
	switch {
	case p.state == wire.Down:
		ns.heard[p.topo.Num] = nil
	case before == wire.Down:
		n.sendNotice(id, slices.DeleteFunc(slices.Clone(all), func(lid wire.LID) bool { return !ns.deadEnds.has(lid) }), true)
	}
	n.findDeadEnds(node, all)
	if p.state == wire.Active {
		n.withdrawDeadEnds(node, all)
	}
}

// reviewWritten follows a write to the table. It withdraws nothing: the SM gives a dead end a detour,
// which is not meant for the packets of neighbours whose groups it has yet to rewrite.
func (n *Network) reviewWritten(node int, first wire.LID, count int) {
	n.findDeadEnds(node, lidsFrom(first, count))
}

func lidsFrom(first wire.LID, count int) []wire.LID {
	lids := make([]wire.LID, count)
	for i := range lids {
		lids[i] = first + wire.LID(i)
	}
	return lids
}

func (n *Network) findDeadEnds(node int, among []wire.LID)     { n.announce(node, among, true) }
func (n *Network) withdrawDeadEnds(node int, among []wire.LID) { n.announce(node, among, false) }

// announce tells a switch's neighbours for which of some LIDs it has newly come to be a dead end, or to be none.
func (n *Network) announce(node int, among []wire.LID, deadEnd bool) {
	s := &n.selectors[node]
	var changed []wire.LID
	for _, lid := range among {
		if s.notices.deadEnds.has(lid) != deadEnd && n.isDeadEnd(s, lid, n.tables[node].egress(lid)) == deadEnd {
			s.notices.deadEnds.put(lid, deadEnd)
			changed = append(changed, lid)
		}
	}
	for port := 1; port < len(s.notices.heard); port++ {
		n.sendNotice(s.port0+PortID(port), changed, deadEnd)
	}
}

// isDeadEnd is false at a LID's last switch, since no other way would reach a host whose own link is down.
// It is false for a LID with no entry too: that may be given out later, when no link changes that would withdraw a notice.
func (n *Network) isDeadEnd(s *selector, lid wire.LID, static wire.PortNum) bool {
	if static == wire.NoPort {
		return false
	}
	leadsOn := func(port wire.PortNum) bool { return !s.notices.avoids(port, lid) }
	if g := s.groupOf(lid, static); g != nil {
		return !slices.ContainsFunc(g.active, leadsOn)
	}
	out := s.port0 + PortID(static)
	return n.channels[out].toSwitch && (n.ports[out].state != wire.Active || !leadsOn(static))
}

func (n *Network) sendNotice(from PortID, lids []wire.LID, deadEnd bool) {
	c := &n.channels[from]
	if len(lids) == 0 || c.peer == noPort || !c.toSwitch || n.ports[from].state == wire.Down {
		return
	}
	n.noticesAt(c.peer).coming[n.inlets[c.peer].num].Push(notice{lids, deadEnd, n.ports[c.peer].downed})
	n.engine.Schedule(n.engine.Now().Add(n.Delay(from)), n.onNotice, pack(c.peer, 0))
}

func (n *Network) noticeArrives(arg engine.Arg) {
	at, _ := unpack(arg)
	p, ns := &n.ports[at], n.noticesAt(at)
	news := ns.coming[p.topo.Num].Pop()
	if news.downed != p.downed {
		return
	}
	for _, lid := range news.lids {
		ns.heard[p.topo.Num].put(lid, news.deadEnd)
		ns.anyHeard.put(lid, true)
	}
	n.announce(p.topo.Node.Index, news.lids, news.deadEnd)
}

// forgetGroups leaves a switch that has lost power with no group, and nothing to tell.
func (n *Network) forgetGroups(node int) {
	s := &n.selectors[node]
	s.numbers, s.groups = nil, nil
	if s.notices != nil {
		s.notices.deadEnds = nil
	}
}
