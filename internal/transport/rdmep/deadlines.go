package rdmep

import (
	"math/bits"
	"slices"

	"github.com/ibsim/ibsim/sim/vtime"
)

// deadlineFanout times fill one cache line.
const (
	deadlineFanoutBits = 3
	deadlineFanout     = 1 << deadlineFanoutBits
)

// deadlines keeps one time for each peer, by its index. It is a tree of minimums, which
// unlike a heap holds no stale entry, and so stays small enough for the cache among thousands of endpoints.
type deadlines struct {
	first vtime.Time
	// times has the levels one after another. The peers' own come first, and the last has deadlineFanout.
	times  []vtime.Time
	leaves int // the length of the first level, which is a power of two
}

func (a *deadlines) next() vtime.Time {
	if a.leaves == 0 {
		return never
	}
	return a.first
}

// width returns the length of the level at a height.
func (a *deadlines) width(height int) int {
	return max(a.leaves>>(height*deadlineFanoutBits), deadlineFanout)
}

func (a *deadlines) levels() int {
	return (bits.Len(uint(a.leaves-1)) + deadlineFanoutBits - 1) / deadlineFanoutBits
}

// grow makes room for one more peer, so that there are so many. Its deadline is not set.
func (a *deadlines) grow(peers int) {
	if peers <= a.leaves {
		return
	}
	old := a.times[:a.leaves]
	a.first, a.leaves = never, max(2*a.leaves, deadlineFanout)
	total := 0
	for height := range a.levels() {
		total += a.width(height)
	}
	a.times = slices.Repeat([]vtime.Time{never}, total)
	for index, at := range old {
		a.set(index, at)
	}
}

func (a *deadlines) set(index int, at vtime.Time) {
	for level, height := a.times, 0; len(level) > 0; height++ {
		if level[index] == at {
			return
		}
		level[index] = at
		index /= deadlineFanout
		g := (*[deadlineFanout]vtime.Time)(level[index*deadlineFanout:])
		at = min(g[0], g[1], g[2], g[3], g[4], g[5], g[6], g[7])
		level = level[a.width(height):]
	}
	a.first = at
}

// earliest returns the index of the peer whose deadline is next.
func (a *deadlines) earliest() (index int) {
	start := len(a.times)
	for height := a.levels() - 1; height >= 0; height-- {
		start -= a.width(height)
		index *= deadlineFanout
		index += slices.Index(a.times[start+index:][:deadlineFanout], a.first)
	}
	return index
}
