package network

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/engine"
)

// packetID is a packet's index in the pool. Zero is none.
type packetID uint32

// transit is all that a switch needs of a packet, in half a cache line. Only the two ends of its way look at its body.
type transit struct {
	body      *wire.Packet
	next      packetID // next in its virtual output queue, or in the free list
	nextQueue packetID // on a queue's first packet: the first of the queue served next
	holding   PortID   // the channel whose credits it holds
	dlid      wire.LID
	bytes     uint16
	lane      uint8        // the lane on which it leaves next
	heldLane  uint8        // the lane of the credits that it holds
	input     wire.PortNum // the port on which it entered this switch
	marks     marks
}

// marks are what a switch must know of a packet besides its header.
type marks uint8

const (
	corrupt   marks = 1 << iota
	copied          // a fault of this port has made it, so the port does not judge it again
	unmapped        // its first port has no lane for it
	routed          // it has waited for its bytes, and its event names the port that it leaves by
	sprayable       // it may overtake others
	data            // it is no MAD

	// With any of these, it must pass the gate.
	gateMarks = corrupt | copied | unmapped
)

// packetPool reuses packets. A pointer to a transit holds until the next take.
type packetPool struct {
	transits []transit
	free     packetID
	used     int
	// spare is zeroed bodies. A body goes with its packet from one part's pool to another's, so it is never copied.
	spare []*wire.Packet
}

func (pool *packetPool) body(id packetID) *wire.Packet { return pool.transits[id].body }

// take returns a packet whose transit has yet to be set.
func (pool *packetPool) take() packetID {
	pool.used++
	if id := pool.free; id != 0 {
		pool.free = pool.transits[id].next
		return id
	}
	id := len(pool.transits)
	pool.transits = queues.Extend(pool.transits, id+1)
	return packetID(id)
}

// adopt takes a packet from another pool.
func (pool *packetPool) adopt(t transit) packetID {
	id := pool.take()
	pool.transits[id] = t
	return id
}

func (pool *packetPool) takeBody() *wire.Packet {
	last := len(pool.spare) - 1
	if last < 0 {
		return new(wire.Packet)
	}
	p := pool.spare[last]
	pool.spare = pool.spare[:last]
	return p
}

// releaseBody keeps no more than the pool could use, since a part may receive more packets than it sends.
func (pool *packetPool) releaseBody(p *wire.Packet) {
	if len(pool.spare) <= len(pool.transits) {
		*p = wire.Packet{}
		pool.spare = append(pool.spare, p)
	}
}

// handOver frees the transit of a packet that goes on in another pool.
func (pool *packetPool) handOver(id packetID) {
	pool.used--
	pool.transits[id].next, pool.free = pool.free, id
}

func (pool *packetPool) release(id packetID) {
	pool.releaseBody(pool.body(id))
	pool.handOver(id)
}

// launch readies a packet whose body has been filled in, to leave a port on a lane.
func (n *Network) launch(from PortID, p *wire.Packet, lane uint8) (packetID, *transit) {
	id := n.packets.take()
	t := &n.packets.transits[id]
	*t = transit{body: p, dlid: p.DLID, bytes: uint16(p.Bytes()), lane: lane}
	if p.IsSMP() {
		t.lane = managementLane
	} else if n.remaps && n.ports[from].policy.SLToVL[p.SL%16] == wire.VL15 {
		t.marks = unmapped
	}
	if !p.IsMAD() {
		t.marks |= data
	}
	if p.MayReorder() {
		t.marks |= sprayable
	}
	n.launched++
	return id, t
}

// pack makes the argument of an event, which happens at that port.
func pack(port PortID, id packetID) engine.Arg { return engine.NewArg(engine.Place(port), uint32(id)) }

func unpack(arg engine.Arg) (PortID, packetID) { return PortID(arg.Place()), packetID(arg.Detail()) }
