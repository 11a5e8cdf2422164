package traffic

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// vectors is the real data of one iteration of an all-reduce.
type vectors struct {
	held [][]byte // by rank
	sum  []byte
}

func newVectors(ranks, size, iteration int) *vectors {
	v := &vectors{held: make([][]byte, ranks), sum: make([]byte, size)}
	for i := range v.held {
		v.held[i] = noise(uint64(iteration*ranks+i), size)
		addInto(v.sum, v.held[i])
	}
	return v
}

// addInto adds 32-bit integers, which wrap, so that the order of a sum does not matter.
func addInto(sum, term []byte) {
	order := binary.LittleEndian
	for i := 0; i < len(sum); i += elementBytes {
		order.PutUint32(sum[i:], order.Uint32(sum[i:])+order.Uint32(term[i:]))
	}
}

// firstWrong returns a rank that does not hold the sum, or -1.
func (v *vectors) firstWrong() int {
	return slices.IndexFunc(v.held, func(held []byte) bool { return !bytes.Equal(held, v.sum) })
}
