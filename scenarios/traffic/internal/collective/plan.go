package collective

import (
	"math/bits"

	"github.com/ibsim/ibsim/scenarios/traffic/internal/opgraph"
)

// Peer is the far end of a connection.
type Peer struct {
	Place   Place
	Channel Channel
}

// MaxPeers is the most that a step has in one direction: in a tree, two other servers and the next member of its own.
const MaxPeers = 3

// Step takes one piece of the vector from each of some peers, and then sends that piece to each of some others.
type Step struct {
	From, To      []Peer
	Offset, Bytes int64
	Sums          bool // what arrives is added to the piece, and does not replace it
	FromInput     bool // it sends the piece as it was before the collective began
	Round         int  // from 0, among the plan's Rounds
}

// Strand is a series of steps of one member. Between two members, a channel's messages belong to one strand at each end.
type Strand interface {
	// Next fills in the next step, unless there is none.
	Next(*Step) bool
}

// Plan is how a group runs one collective.
type Plan struct {
	Algorithm Algorithm
	Protocol  Protocol
	// Buffer is how many bytes a connection may send ahead of what its receiver has used, or 0 for any number.
	Buffer int64
	// IsFabricBound means that a server's links are slower than its interconnect.
	IsFabricBound bool

	group    *Group
	call     opgraph.Call
	channels int   // rings or trees, or connections to each peer
	loops    int64 // times that a ring goes round
	slices   int64 // messages for each step of a ring, for each channel of a tree or chain, or for each peer
}

// ElementBytes is the size of the numbers that are summed.
const ElementBytes = 4

// The sizes of NCCL's protocol Simple.
const (
	bufferBytes     = 4 << 20
	ringChunkBytes  = bufferBytes / 2
	stepBytes       = bufferBytes / 8
	leastSliceBytes = 32 << 10 // also the least for which another channel is taken
)

// slicesPerHop keeps the time that it takes to fill a tree or a chain small beside the rest.
const slicesPerHop = 32

// NewPlan chooses as NCCL does.
func NewPlan(g *Group, call opgraph.Call, t Tuning) *Plan {
	if call.Operation == opgraph.Barrier {
		call.Operation, call.Bytes = opgraph.AllReduce, ElementBytes
	}
	p := &Plan{group: g, call: call, loops: 1}
	p.channels = int(min(max(call.Bytes/leastSliceBytes, 1), int64(t.channels(g)), maxChannels))
	p.Algorithm, p.Protocol = t.choose(p)
	n, part := int64(g.Size()), divideUp(call.Bytes, int64(p.channels))
	busiest := part // the bytes on one connection
	switch p.Algorithm {
	case Ring:
		p.loops = divideUp(part, n*ringChunkBytes)
		p.slices = p.Protocol.ringSlices(part / (n * p.loops))
		busiest = part / n * int64(p.Rounds())
	case Tree, Chain:
		sliceBytes := min(max(part/int64(slicesPerHop*max(p.depth(), 1)), leastSliceBytes), stepBytes)
		p.slices = divideUp(part, sliceBytes)
	case Pairs:
		p.channels = min(t.directChannels(g), int(max(call.Bytes/n/leastSliceBytes, 1)))
		busiest = divideUp(call.Bytes/n, int64(p.channels))
		p.slices = divideUp(busiest, stepBytes)
	}
	p.IsFabricBound = t.isFabricBound(g)
	if busiest > bufferBytes {
		p.Buffer = bufferBytes
	}
	return p
}

// NewPlainPlan is the textbook's ring all-reduce, once for each rail: no library takes any time, and no buffer holds a sender back.
// No message is longer than chunkBytes.
func NewPlainPlan(g *Group, bytes, chunkBytes int64) *Plan {
	p := &Plan{Algorithm: Ring, Protocol: noProtocol, group: g, call: opgraph.Call{Bytes: bytes}, channels: min(len(g.rings), maxChannels), loops: 1}
	p.slices = divideUp(bytes, int64(g.Size()*p.channels)*chunkBytes)
	return p
}

// divideUp returns 1 or more, since even an empty vector makes its hops.
func divideUp(a, b int64) int64 { return max((a+b-1)/b, 1) }

// Channels returns how many rings or trees share the data.
func (p *Plan) Channels() int { return p.channels }

// Rounds returns how many steps, one after another, the algorithm has in a textbook.
func (p *Plan) Rounds() int {
	switch {
	case p.Algorithm == Tree:
		return 2
	case p.call.Operation == opgraph.AllReduce:
		return 2 * (p.group.Size() - 1)
	}
	return p.group.Size() - 1
}

// depth returns the hops from the root of a tree or a chain to its furthest member.
func (p *Plan) depth() int {
	g := p.group
	if p.Algorithm == Chain {
		return g.Size() - 1
	}
	return g.Size()/len(g.servers) - 1 + bits.Len(uint(len(g.servers)-1))
}

// Strands returns a member's part in one run of the collective.
func (p *Plan) Strands(place Place) (strands []Strand) {
	if p.group.Size() == 1 {
		return nil
	}
	if p.Algorithm == Pairs {
		return p.pairStrands(place)
	}
	for c := range Channel(p.channels) {
		switch p.Algorithm {
		case Ring:
			strands = append(strands, p.ringStrand(place, c))
		case Chain:
			strands = append(strands, p.chainStrand(place, c))
		case Tree:
			strands = append(strands, p.treeStrands(place, c)...)
		}
	}
	return strands
}

// Receivers returns the peers that a member sends to.
func (p *Plan) Receivers(place Place) (peers []Peer) {
	for _, s := range p.Strands(place) {
		peers = append(peers, s.(sender).receivers()...)
	}
	return peers
}

type sender interface{ receivers() []Peer }

// span cuts some bytes into nearly equal pieces, of whole elements if it can, and returns one.
func span(bytes, piece, pieces int64) (offset, length int64) {
	unit := int64(1)
	if bytes%ElementBytes == 0 {
		unit = ElementBytes
	}
	start := func(piece int64) int64 {
		high, low := bits.Mul64(uint64(bytes/unit), uint64(piece))
		units, _ := bits.Div64(high, low, uint64(pieces))
		return int64(units) * unit
	}
	offset = start(piece)
	return offset, start(piece+1) - offset
}
