package survey

import (
	"math/bits"

	"github.com/ibsim/ibsim/internal/base/wirefmt"
)

const blockLIDs = 64

// lidSet is some LIDs of one block, each at its place in that.
type lidSet uint64

func (s lidSet) has(place int) bool { return s>>place&1 != 0 }

// first returns the place of the lowest LID. The set must have one.
func (s lidSet) first() int { return bits.TrailingZeros64(uint64(s)) & (blockLIDs - 1) }

// way is how a switch sends a LID on: by the port of that number or, from firstGroup on, by any port of a group.
type way uint16

const (
	firstGroup way = 256
	allWays        = 2 * firstGroup
)

// turns has, for each channel, the ways by which its packets leave the switch that it leads to.
type turns struct {
	channels int
	// words has a word for each channel and each 64 ways. Few fabrics use more than two such slices, and the others stay nil.
	words [allWays / 64][]uint64
}

func (t *turns) add(channel int32, w way) {
	words := &t.words[w%allWays/64]
	if *words == nil {
		*words = make([]uint64, t.channels)
	}
	(*words)[channel] |= 1 << (w % 64)
}

// portsAfter returns the ports of a channel's ways, given the groups of the switch that it leads to.
func (t *turns) portsAfter(channel int, groups []wirefmt.PortSet) wirefmt.PortSet {
	ports := t.gather(channel, 0)
	for number := range t.gather(channel, firstGroup).All {
		ports.AddAll(&groups[number])
	}
	return ports
}

// gather returns those of the 256 ways from first on that a channel has.
func (t *turns) gather(channel int, first way) (set wirefmt.PortSet) {
	for i := range set {
		if words := t.words[int(first/64)+i]; words != nil {
			set[i] = words[channel]
		}
	}
	return set
}
