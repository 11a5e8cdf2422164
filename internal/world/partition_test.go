package world

import (
	"slices"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
)

func TestPartitionCutsAFatTreeBetweenItsPods(t *testing.T) {
	const k = 8
	tree, err := topo.Generate("fattree:k=8")
	if err != nil {
		t.Fatal(err)
	}
	hosts := tree.Ports((*topo.Port).IsHost)
	for _, parts := range []int{2, 4, 8} {
		partOf, count := partition(tree, hosts, parts)
		ports, cut := make([]int, parts), 0
		for _, p := range tree.Ports(func(p *topo.Port) bool { return p.Peer != nil }) {
			part := partOf[ownerOf(p).Index]
			ports[part]++
			if part < partOf[ownerOf(p.Peer).Index] {
				cut++
			}
		}
		// Each core switch has a cable to each pod, and keeps those to the pods of its own part.
		if want := k * k / 4 * (k - k/parts); count != parts || cut != want || slices.Min(ports) != slices.Max(ports) {
			t.Errorf("%d parts of %d have %v ports, and %d cables between them; want equal parts and %d", count, parts, ports, cut, want)
		}
	}
	if _, count := partition(tree, hosts[:k/2], 4); count != 1 {
		t.Errorf("the hosts of one leaf are in %d parts", count)
	}
}
