package exposure

import (
	"maps"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// connections tells whether a job's hosts could reach each other without an element, by any routing.
type connections struct {
	nodes  int
	trunks []*topo.Port // one end of each cable between switches
	pairs  [][2]*topo.Port
	ends   map[*topo.Port]bool // of those pairs
	under  map[*topo.Node]int  // how many of the ends each switch has on it
	whole  forest              // the islands with nothing lost
}

func newConnections(t *topo.Topology, pairs [][2]*topo.Port) *connections {
	c := &connections{nodes: len(t.Nodes), pairs: pairs, ends: map[*topo.Port]bool{}, under: map[*topo.Node]int{}}
	c.trunks = t.Ports(func(p *topo.Port) bool {
		return p.Peer != nil && p.Node.Type == wire.Switch && p.Peer.Node.Type == wire.Switch && p.Node.Index < p.Peer.Node.Index
	})
	for _, pair := range pairs {
		c.ends[pair[0]], c.ends[pair[1]] = true, true
	}
	for end := range c.ends {
		c.under[leafOf(end)]++
	}
	c.whole = c.islands(func(*topo.Port) bool { return false })
	return c
}

// leafOf returns the node at which an end port's packets enter the fabric.
func leafOf(end *topo.Port) *topo.Node {
	if end.Peer == nil {
		return end.Node
	}
	return end.Peer.Node
}

// ownHosts counts the job's hosts that hang on an element itself.
func (c *connections) ownHosts(e Element) int {
	switch {
	case e.isSwitch():
		return c.under[e.Node]
	case c.ends[e.Port] || c.ends[e.Peer]:
		return 1
	}
	return 0
}

// cutOffBy returns 0 if all pairs stay connected without an element. Otherwise it counts
// the hosts on the lesser side of each break that parts a pair.
func (c *connections) cutOffBy(e Element) (cutOff int) {
	whole, broken := c.whole, c.islands(e.takes)
	hosts, before := map[int]int{}, map[int]bool{}
	for leaf, count := range c.under {
		hosts[broken.of(leaf.Index)] += count
		before[whole.of(leaf.Index)] = true
	}
	if len(hosts) == len(before) {
		return 0
	}
	parted := map[int]int{} // the hosts of each island that has lost a peer
	for _, pair := range c.pairs {
		from, to := leafOf(pair[0]).Index, leafOf(pair[1]).Index
		if a, b := broken.of(from), broken.of(to); a != b && whole.of(from) == whole.of(to) {
			parted[a], parted[b] = hosts[a], hosts[b]
		}
	}
	sizes := slices.Sorted(maps.Values(parted))
	for _, size := range sizes[:max(len(sizes)-1, 0)] {
		cutOff += size
	}
	return cutOff
}

func (c *connections) islands(isLost func(*topo.Port) bool) forest {
	f := make(forest, c.nodes)
	for i := range f {
		f[i] = i
	}
	for _, p := range c.trunks {
		if !isLost(p) {
			f[f.of(p.Node.Index)] = f.of(p.Peer.Node.Index)
		}
	}
	return f
}

// forest is disjoint sets of nodes: each has the index of another in its set, and a set's root its own.
type forest []int

func (f forest) of(node int) (root int) {
	for f[node] != node {
		f[node] = f[f[node]]
		node = f[node]
	}
	return node
}
