package routing

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// tree is a fabric seen as levels of switches, from its leaves at 0.
type tree struct {
	*switchGraph
	level     []uint8   // by switch
	fromHosts [][]uint8 // for each switch with hosts, the hops to all switches
	hopSum    []int     // for each switch, the sum of its hops from those with hosts; the lower, the more central
}

func treeOf(t *topo.Topology) *tree { return newTree(newGraph(t, cmp.Compare[wire.GUID])) }

// newTree finds the leaves. It first tries all switches with hosts. Where that gives no fat tree,
// hosts in odd places may hide one: on every spine, or on a small switch that is cabled to a leaf or a core.
// That second reading would fit almost any two switches, so it must leave out only a few of the hosts.
func newTree(g *switchGraph) *tree {
	hasHosts := make([]bool, len(g.switches))
	for i, v := range g.switches {
		hasHosts[i] = len(v.hosts) > 0
	}
	plain := findLevels(g, hasHosts)
	if plain.isFat() {
		return plain
	}
	side := g.busierSide()
	for i := range hasHosts {
		hasHosts[i] = hasHosts[i] && side[i]
	}
	oneSided := findLevels(g, hasHosts)
	if len(oneSided.fromHosts) > 1 && oneSided.check() == nil && oneSided.shareBelowTop() > 0.75 {
		return oneSided
	}
	return plain
}

// findLevels takes the outermost of the switches that have hosts for the leaves.
func findLevels(g *switchGraph, hasHosts []bool) *tree {
	t := &tree{switchGraph: g, hopSum: make([]int, len(g.switches))}
	withHosts := slices.DeleteFunc(g.all(), func(i int32) bool { return !hasHosts[i] })
	t.fromHosts = g.distancesFromEach(withHosts)
	for _, hops := range t.fromHosts {
		for to, count := range hops {
			if count != unreachable {
				t.hopSum[to] += int(count)
			}
		}
	}
	// Real clusters have a few hosts on spines. Such a switch lies further in than
	// a neighbour with hosts, or than all its neighbours.
	var leaves []int32
	for i, v := range g.switches {
		var cables, outward int // its cables to other switches, and those that lead further out
		overHosts := false
		for _, l := range v.links {
			if t.hopSum[l.to] > t.hopSum[i] {
				outward++
				overHosts = overHosts || hasHosts[l.to]
			}
			if int(l.to) != i {
				cables++
			}
		}
		if hasHosts[i] && !overHosts && (outward < cables || t.hopSum[i] == 0) {
			leaves = append(leaves, int32(i))
		}
	}
	t.level = g.distances(leaves...)
	return t
}

// busierSide divides each island's switches into those an even and those an odd number of hops from
// its first, and marks the part with more hosts. In a tree, all leaves are in one part.
func (g *switchGraph) busierSide() []bool {
	busier, seen := make([]bool, len(g.switches)), make([]bool, len(g.switches))
	for first := range g.switches {
		if seen[first] {
			continue
		}
		hops := g.distances(int32(first))
		var hosts [2]int
		for i, count := range hops {
			if count != unreachable {
				hosts[count%2] += len(g.switches[i].hosts)
			}
		}
		for i, count := range hops {
			if count != unreachable {
				seen[i] = true
				busier[i] = hosts[count%2] > hosts[1-count%2]
			}
		}
	}
	return busier
}

// isFat reports whether the fabric is a fat tree: no cable stays within a level, and
// some switch has most of the hosts on leaves below it. A mesh or a ring may have levels, but has no such top.
func (t *tree) isFat() bool { return t.check() == nil && t.shareBelowTop() > 0.5 }

// shareBelowTop returns the greatest share of the hosts that any switch has on the leaves below it.
func (t *tree) shareBelowTop() float64 {
	hosts, below := 0, make([]int, len(t.switches))
	climbedFrom := slices.Repeat([]int{-1}, len(t.switches))
	parents := t.parents()
	var climb func(leaf int, at int32)
	climb = func(leaf int, at int32) {
		for _, parent := range parents[at] {
			if climbedFrom[parent] != leaf {
				climbedFrom[parent] = leaf
				below[parent] += len(t.switches[leaf].hosts)
				climb(leaf, parent)
			}
		}
	}
	for i, v := range t.switches {
		hosts += len(v.hosts)
		if t.level[i] == 0 {
			climb(i, int32(i))
		}
	}
	if hosts == 0 {
		return 0
	}
	return float64(slices.Max(below)) / float64(hosts)
}

// parents returns, for each switch, where its cables to higher levels lead.
func (t *tree) parents() [][]int32 {
	all := make([][]int32, len(t.switches))
	for i, v := range t.switches {
		for _, l := range v.links {
			if t.level[l.to] > t.level[i] {
				all[i] = append(all[i], l.to)
			}
		}
	}
	return all
}

// check says why the fabric is no tree.
func (t *tree) check() error {
	for i, v := range t.switches {
		for _, l := range v.links {
			if t.level[l.to] == t.level[i] && t.level[i] != unreachable && int(l.to) != i {
				p := &v.node.Ports[l.port]
				return fmt.Errorf("not a fat tree: the cable from %v to %v joins two switches of one level", p, p.Peer)
			}
		}
	}
	return nil
}

// depths counts the levels from the top, as an up/down routing does.
func (t *tree) depths() []uint8 {
	depth := make([]uint8, len(t.level))
	for i, level := range t.level {
		depth[i] = unreachable - level
	}
	return depth
}

// centres returns the most central switch of each island and, of several, the one with the lowest GUID.
func (t *tree) centres() (found []int32) {
	reached := t.distances()
	for _, i := range t.sorted(func(a, b int32) int { return cmp.Compare(t.hopSum[a], t.hopSum[b]) }) {
		if reached[i] == unreachable {
			found = append(found, i)
			reached = t.distances(found...)
		}
	}
	return found
}

// uplinks is the links by which a switch climbs: one to each parent, then a second to each, and so on.
type uplinks struct {
	links   []link
	parents int
}

// findUplinks orders the parents by the lowest GUID at the top of what they lead to. So
// switches of different pods agree on the order of the planes, however they are cabled.
// It leaves out a parent that is no nearer to any host: that is really a leaf without hosts.
func (t *tree) findUplinks() []uplinks {
	all, top := make([]uplinks, len(t.switches)), make([]wire.GUID, len(t.switches))
	for _, i := range t.sorted(func(a, b int32) int { return cmp.Compare(t.level[b], t.level[a]) }) {
		up := &all[i]
		cables := map[int32]int{} // how many lead to each parent
		var nth [256]int          // which of its parent's cables each port has
		for _, l := range t.switches[i].links {
			if t.level[l.to] > t.level[i] && slices.ContainsFunc(t.fromHosts, func(hops []uint8) bool { return hops[l.to] < hops[i] }) {
				up.links = append(up.links, l)
				nth[l.port] = cables[l.to]
				cables[l.to]++
			}
		}
		slices.SortFunc(up.links, func(a, b link) int {
			return cmp.Or(cmp.Compare(nth[a.port], nth[b.port]), cmp.Compare(top[a.to], top[b.to]), cmp.Compare(a.to, b.to))
		})
		up.parents = len(cables)
		top[i] = t.switches[i].node.GUID
		if up.parents > 0 {
			top[i] = top[up.links[0].to]
		}
	}
	return all
}

// isEven reports whether all switches of a level have the same number of parents, and of cables to them.
func (t *tree) isEven() bool {
	first := map[uint8]uplinks{}
	for i, up := range t.findUplinks() {
		other, seen := first[t.level[i]]
		if !seen {
			first[t.level[i]] = up
		} else if up.parents != other.parents || len(up.links) != len(other.links) {
			return false
		}
	}
	return true
}

// Levels returns each switch's distance from the leaves of a fat tree.
func Levels(t *topo.Topology) map[*topo.Node]int {
	tree, levels := treeOf(t), map[*topo.Node]int{}
	for i, v := range tree.switches {
		levels[v.node] = int(tree.level[i])
	}
	return levels
}
