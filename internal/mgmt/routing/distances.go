package routing

import (
	"math/bits"
	"slices"
)

const unreachable = 0xFF

// distances returns each switch's hops from the nearest of the sources.
func (g *switchGraph) distances(sources ...int32) []uint8 {
	hops := slices.Repeat([]uint8{unreachable}, len(g.switches))
	for _, s := range sources {
		hops[s] = 0
	}
	queue := append(make([]int32, 0, len(hops)), sources...)
	for i := 0; i < len(queue); i++ {
		from := queue[i]
		for _, l := range g.switches[from].links {
			if hops[l.to] == unreachable && hops[from]+1 < unreachable {
				hops[l.to] = hops[from] + 1
				queue = append(queue, l.to)
			}
		}
	}
	return hops
}

// distancesFromEach returns the distances of each source on its own.
func (g *switchGraph) distancesFromEach(sources []int32) (all [][]uint8) {
	for batch := range slices.Chunk(sources, 64) {
		all = append(all, g.searchTogether(batch)...)
	}
	return all
}

// searchTogether searches breadth first from up to 64 sources at once. Each is a bit in a word for each switch.
func (g *switchGraph) searchTogether(sources []int32) [][]uint8 {
	count := len(g.switches)
	hops := make([][]uint8, len(sources))
	seen, present, arriving := make([]uint64, count), make([]uint64, count), make([]uint64, count)
	for i, source := range sources {
		hops[i] = slices.Repeat([]uint8{unreachable}, count)
		arriving[source] |= 1 << i
	}
	for distance, moved := uint8(0), true; moved && distance < unreachable; distance++ {
		present, arriving, moved = arriving, present, false
		clear(arriving)
		for at, searches := range present {
			searches &^= seen[at]
			if searches == 0 {
				continue
			}
			seen[at] |= searches
			moved = true
			for _, l := range g.switches[at].links {
				arriving[l.to] |= searches
			}
			for ; searches != 0; searches &= searches - 1 {
				hops[bits.TrailingZeros64(searches)][at] = distance
			}
		}
	}
	return hops
}
