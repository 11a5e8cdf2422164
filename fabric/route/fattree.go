package route

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// FatTree is destination-mod-k routing. Hosts are numbered leaf by leaf, in the
// order of the leaves' GUIDs. A leaf sends host d up its link d mod k, the next
// level up its link (d/k) mod k, and so on. On a full tree no two flows of a shift
// pattern then share a link. A port's further LIDs climb as hosts d+1, d+2 and so on do.
//
// It needs a tree in which every shortest path between leaves climbs and then only
// descends, which also rules out credit loops among hosts.
func FatTree(t *topo.Topology, _ Tables) (Tables, error) {
	g := newGraph(t, cmp.Compare[wire.GUID])
	tree, err := rank(g)
	if err != nil {
		return nil, err
	}
	tables := g.localTables()
	var choices []link
	for from, v := range g.switches {
		table, hosts := tables[v.node.Index], 0
		for to := range g.switches {
			target := &g.switches[to]
			choices = g.shortest(choices[:0], from, to)
			if len(choices) > 0 {
				table.set(&target.node.Ports[0], choices[to%len(choices)].port)
			}
			for _, end := range target.ends {
				if len(choices) > 0 {
					// Going down parallel cables, take the twin of the one that leads up.
					stride := tree.stride[min(tree.level[from], tree.level[choices[0].to])]
					entries := table.entries(end)
					for offset := range entries {
						entries[offset] = choices[(hosts+offset)/stride%len(choices)].port
					}
				}
				if end.IsHost() {
					hosts++
				}
			}
		}
	}
	return tables, nil
}

// CheckFatTree says why FatTree would refuse a fabric, or returns nil.
func CheckFatTree(t *topo.Topology) error {
	_, err := rank(newGraph(t, cmp.Compare[wire.GUID]))
	return err
}

// ranking is the levels of a tree, from its leaves at 0.
type ranking struct {
	level  []uint8
	stride [256]int // at each level, how many hosts in a row share an uplink
}

func rank(g *graph) (*ranking, error) {
	var leaves []int32
	for i, v := range g.switches {
		if slices.ContainsFunc(v.ends, (*topo.Port).IsHost) {
			leaves = append(leaves, int32(i))
		}
	}
	r := &ranking{level: g.distances(leaves...)}
	var uplinks [256]int
	for i, v := range g.switches {
		up := 0
		for _, l := range v.links {
			if r.level[l.to] == r.level[i] && r.level[i] != unreachable {
				return nil, fmt.Errorf("not a fat tree: %v joins two switches of one level", &v.node.Ports[l.port])
			}
			if r.level[l.to] > r.level[i] {
				up++
			}
		}
		uplinks[r.level[i]] = max(uplinks[r.level[i]], up)
	}
	r.stride[0] = 1
	for level := 1; level < len(r.stride); level++ {
		r.stride[level] = min(r.stride[level-1]*max(uplinks[level-1], 1), int(wire.MaxUnicastLID))
	}
	for _, leaf := range leaves {
		if err := r.checkPathsTo(g, leaf, leaves); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// checkPathsTo follows all shortest paths from the leaves to one of them.
func (r *ranking) checkPathsTo(g *graph, target int32, leaves []int32) error {
	hops := g.switches[target].hops
	seen := make([]bool, len(hops))
	queue := slices.Clone(leaves)
	for i := 0; i < len(queue); i++ {
		from := queue[i]
		for _, l := range g.switches[from].links {
			if hops[l.to] >= hops[from] {
				continue
			}
			// From a switch whose distance equals its level, the rest of the way is all down.
			if r.level[l.to] < r.level[from] && hops[l.to] != r.level[l.to] {
				return fmt.Errorf("not a fat tree: a shortest path to %q goes down to %q and up again",
					g.switches[target].node.ID, g.switches[l.to].node.ID)
			}
			if !seen[l.to] {
				seen[l.to], queue = true, append(queue, l.to)
			}
		}
	}
	return nil
}
