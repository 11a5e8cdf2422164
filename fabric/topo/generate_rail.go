package topo

import (
	"cmp"
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
)

// railTree gives each group of servers one leaf for each rail. Spines join the leaves if they have
// a port for each. Otherwise each rail gets aggregation switches of its own, and cores join those.
func railTree(b *builder, size map[string]int) {
	servers, rails, k := size["servers"], size["rails"], size["k"]
	oversubscription := size["oversubscription"]
	fitting := max(1, k*oversubscription/(oversubscription+1))
	perLeaf := min(servers, cmp.Or(size["servers_per_leaf"], fitting))
	uplinks := ceilDiv(perLeaf, oversubscription)
	groups := ceilDiv(servers, perLeaf)
	const mostRails = 32 // more adapters with one host name are not taken for one server
	switch {
	case rails > mostRails:
		b.err = fmt.Errorf("rails is %d, but a server can have at most %d", rails, mostRails)
	case perLeaf+uplinks > k:
		b.err = fmt.Errorf("a leaf needs %d ports down and %d up, but k is %d", perLeaf, uplinks, k)
	case (servers+groups)*rails > int(wire.MaxUnicastLID):
		b.err = errTooManyLIDs
	}
	if b.err != nil {
		return
	}
	leaves := b.nodes(wire.Switch, "leaf%d", 0, groups*rails, k)
	switch {
	case len(leaves) > k:
		b.joinRailsByCores(leaves, rails, uplinks, k)
	case len(leaves) > 1:
		spines := b.nodes(wire.Switch, "spine%d", 0, fewestAbove(len(leaves), uplinks, k), k)
		b.joinAll(leaves, uplinks, spines)
	}
	for i, host := range b.nodes(wire.CA, "H%d", 0, servers*rails, 1) {
		if b.err != nil {
			return
		}
		server, rail := i/rails, i%rails
		host.Description = fmt.Sprintf("node-%04d HCA-%d", server+1, rail+1)
		b.cable(host, 1, leaves[server/perLeaf*rails+rail], 1+server%perLeaf)
	}
}

// joinRailsByCores divides each rail's leaves into pods of about one size. The aggregation
// switches that have the same place in their pods share cores.
func (b *builder) joinRailsByCores(leaves []*Node, rails, uplinks, k int) {
	groups := len(leaves) / rails
	podsPerRail := ceilDiv(groups, k/2)
	pods := make([][]*Node, rails*podsPerRail)
	if len(pods) > k {
		b.err = fmt.Errorf("three levels of switches with %d ports cannot join %d leaves on %d rails: raise k", k, len(leaves), rails)
		return
	}
	for i, leaf := range leaves {
		group, rail := i/rails, i%rails
		pod := rail*podsPerRail + group*podsPerRail/groups
		pods[pod] = append(pods[pod], leaf)
	}
	podSize := ceilDiv(groups, podsPerRail)
	aggsPerPod := fewestAbove(podSize, uplinks, k/2)
	aggs := b.nodes(wire.Switch, "agg%d", 0, len(pods)*aggsPerPod, k)
	for i, pod := range pods {
		b.joinAll(pod, uplinks, aggs[i*aggsPerPod:][:aggsPerPod])
	}
	aggUplinks := podSize * uplinks / aggsPerPod
	coresPerPlace := fewestAbove(len(pods), aggUplinks, k)
	for place := range aggsPerPod {
		var peers []*Node
		for pod := range pods {
			peers = append(peers, aggs[pod*aggsPerPod+place])
		}
		b.joinAll(peers, aggUplinks, b.nodes(wire.Switch, "core%d", place*coresPerPlace, coresPerPlace, k))
	}
}

// fewestAbove returns how many switches, with so many ports down, it takes to share evenly the uplinks of each switch below.
func fewestAbove(below, uplinks, ports int) int {
	count := 1
	for count < uplinks && (uplinks%count != 0 || below*uplinks/count > ports) {
		count++
	}
	return count
}

// joinAll spreads the last ports of each lower switch evenly over the first ports of the upper ones.
func (b *builder) joinAll(lower []*Node, uplinks int, upper []*Node) {
	if b.err != nil {
		return
	}
	links := uplinks / len(upper)
	for i, n := range lower {
		first := n.NumPorts() - uplinks + 1
		for up := range uplinks {
			b.cable(n, first+up, upper[up/links], 1+i*links+up%links)
		}
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
