package traffic

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/ibsim/ibsim/scenarios/traffic/internal/collective"
)

// vectors is the real data of one iteration of a collective. Each rank has the whole vector's room, and works in place.
type vectors struct {
	op     Op
	held   [][]byte // by rank
	inputs [][]byte // by rank; only an all-to-all keeps them
	want   []byte   // what all ranks, or each in its own share, must end with
}

// newVectors works the result out by the collective's definition.
func newVectors(op Op, ranks, size, iteration int) *vectors {
	v := &vectors{op: op, held: make([][]byte, ranks), want: make([]byte, size)}
	for rank := range v.held {
		v.held[rank] = noise(uint64(iteration*ranks+rank), size)
		switch {
		case op == OpAllReduce || op == OpReduceScatter:
			addInto(v.want, v.held[rank])
		case op == OpAllGather:
			copy(v.share(v.want, rank), v.share(v.held[rank], rank))
		case op == OpAllToAll:
			v.inputs = append(v.inputs, slices.Clone(v.held[rank]))
		case rank == 0:
			copy(v.want, v.held[rank])
		}
	}
	return v
}

func (v *vectors) share(vector []byte, rank int) []byte {
	size := len(vector) / len(v.held)
	return vector[rank*size:][:size]
}

// give returns the piece that a step sends.
func (v *vectors) give(rank collective.Place, step *collective.Step) []byte {
	if step.FromInput {
		return v.inputs[rank][step.Offset:][:step.Bytes]
	}
	return v.held[rank][step.Offset:][:step.Bytes]
}

// take works in a piece that has arrived.
func (v *vectors) take(rank collective.Place, step *collective.Step, data []byte) {
	if piece := v.held[rank][step.Offset:][:step.Bytes]; step.Sums {
		addInto(piece, data)
	} else {
		copy(piece, data)
	}
}

// addInto adds 32-bit integers, which wrap, so that the order of a sum does not matter.
func addInto(sum, term []byte) {
	order := binary.LittleEndian
	for i := 0; i < len(sum); i += collective.ElementBytes {
		order.PutUint32(sum[i:], order.Uint32(sum[i:])+order.Uint32(term[i:]))
	}
}

// firstWrong returns a rank that does not hold its result, or -1.
func (v *vectors) firstWrong() int {
	for rank := range v.held {
		if !v.isRight(rank) {
			return rank
		}
	}
	return -1
}

func (v *vectors) isRight(rank int) bool {
	held := v.held[rank]
	switch v.op {
	case OpReduceScatter:
		return bytes.Equal(v.share(held, rank), v.share(v.want, rank))
	case OpAllToAll:
		for sender, input := range v.inputs {
			if !bytes.Equal(v.share(held, sender), v.share(input, rank)) {
				return false
			}
		}
		return true
	}
	return bytes.Equal(held, v.want)
}
