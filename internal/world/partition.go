package world

import (
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// ownerOf returns the node whose part a port is in. A host goes with its switch, so only links between switches cross a border.
// A port with no switch at either end is in the first part.
func ownerOf(p *topo.Port) *topo.Node {
	if p.Node.Type != wire.Switch && p.Peer != nil && p.Peer.Node.Type == wire.Switch {
		return p.Peer.Node
	}
	return p.Node
}

// partition shares the switches among at most so many parts, and returns the part of each node and the number of parts.
//
// Each part gets as many of the hosts that take part, on leaves that are near each other. The switches above follow
// level by level. Each joins the part that it has most cables to, unless that has its share of the level.
func partition(t *topo.Topology, hosts []*topo.Port, parts int) (partOf []int, count int) {
	hostsAt, cabledHosts := make([]int, len(t.Nodes)), 0
	for _, h := range hosts {
		if leaf := ownerOf(h); leaf.Type == wire.Switch {
			hostsAt[leaf.Index]++
			cabledHosts++
		}
	}
	d := dealer{partOf: make([]int, len(t.Nodes)), placed: make([]bool, len(t.Nodes))}
	var level []*topo.Node
	dealt := 0
	for _, sw := range nearestFirst(t) {
		if hostsAt[sw.Index] == 0 {
			continue
		}
		middle := dealt + hostsAt[sw.Index]/2
		part := min(middle*parts/cabledHosts, count) // a large leaf must not leave a part empty
		d.place(sw, part)
		level, count = append(level, sw), max(count, part+1)
		dealt += hostsAt[sw.Index]
	}
	for len(level) > 0 {
		level = d.above(level)
		d.dealLevel(level, count)
	}
	return d.partOf, count
}

// nearestFirst lists the switches breadth first. That keeps the leaves of a pod together.
func nearestFirst(t *topo.Topology) (order []*topo.Node) {
	listed := make([]bool, len(t.Nodes))
	list := func(n *topo.Node) {
		if n.Type == wire.Switch && !listed[n.Index] {
			listed[n.Index] = true
			order = append(order, n)
		}
	}
	searched := 0
	for _, h := range t.Ports((*topo.Port).IsHost) {
		for list(ownerOf(h)); searched < len(order); searched++ {
			for p := range order[searched].Cabled() {
				list(p.Peer.Node)
			}
		}
	}
	return order
}

type dealer struct {
	partOf []int  // by node
	placed []bool // by node
}

func (d *dealer) place(sw *topo.Node, part int) { d.partOf[sw.Index], d.placed[sw.Index] = part, true }

// above returns the switches next to a level that have no part yet.
func (d *dealer) above(level []*topo.Node) (next []*topo.Node) {
	listed := map[*topo.Node]bool{}
	for _, sw := range level {
		for p := range sw.Cabled() {
			if n := p.Peer.Node; n.Type == wire.Switch && !d.placed[n.Index] && !listed[n] {
				listed[n] = true
				next = append(next, n)
			}
		}
	}
	return next
}

func (d *dealer) dealLevel(level []*topo.Node, parts int) {
	share, sizes := (len(level)+parts-1)/parts, make([]int, parts)
	cables := make([]int, parts)
	for _, sw := range level {
		clear(cables)
		for p := range sw.Cabled() {
			if d.placed[p.Peer.Node.Index] {
				cables[d.partOf[p.Peer.Node.Index]]++
			}
		}
		best := -1
		for part, size := range sizes {
			isBetter := best < 0 || cables[part] > cables[best] || cables[part] == cables[best] && size < sizes[best]
			if size < share && isBetter {
				best = part
			}
		}
		d.place(sw, best)
		sizes[best]++
	}
}
