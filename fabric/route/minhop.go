package route

import (
	"cmp"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// MinHop gives the tables of OpenSM's first sweep. Each switch works alone: it sends
// a destination down the shortest path whose port has the fewest destinations yet.
func MinHop(t *topo.Topology) (Tables, error) {
	g := newGraph(t, CompareGUIDs)
	busiestFirst := make([]int, len(g.switches))
	for i := range busiestFirst {
		busiestFirst[i] = i
	}
	slices.SortStableFunc(busiestFirst, func(a, b int) int {
		return cmp.Compare(len(g.switches[b].ends), len(g.switches[a].ends))
	})

	tables := g.localTables()
	var choices []link
	for from, v := range g.switches {
		table := tables[v.node.Index]
		var load portLoad
		for _, to := range busiestFirst {
			if len(g.switches[to].ends) == 0 {
				break
			}
			if choices = g.shortest(choices[:0], from, to); len(choices) == 0 {
				continue
			}
			for _, end := range g.switches[to].ends {
				port := load.least(choices)
				table.set(end, port)
				load[port]++
			}
		}
		// Routes to switches come last and add no load.
		for to := range g.switches {
			if choices = g.shortest(choices[:0], from, to); len(choices) > 0 {
				table.set(&g.switches[to].node.Ports[0], load.least(choices))
			}
		}
	}
	return tables, nil
}

// portLoad counts the destinations routed through each port of a switch.
type portLoad [256]int32

// least breaks ties towards the lowest port.
func (load *portLoad) least(choices []link) wire.PortNum {
	best := choices[0].port
	for _, l := range choices[1:] {
		if load[l.port] < load[best] {
			best = l.port
		}
	}
	return best
}
