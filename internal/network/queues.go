package network

import (
	"iter"
	"math/bits"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
)

// lane is a VL's share of a channel. Each input of the switch has its own queue
// here, and the queues are served round-robin: first and last are their first packets.
type lane struct {
	credits     int32 // free blocks at the peer; on VL15, free places here
	first, last packetID
	tails       uint32 // into Network.tails; 0 until a packet has had to wait
	turnSent    int32  // bytes that the first queue has sent in its turn

	depth, maxDepth int32   // bytes that wait here
	waiting         float64 // with depth × now, the integral of depth over time: see admit
}

func (l *lane) hasRoom(t *transit) bool {
	return l.credits >= blocks(t.bytes)
}

// turnBytes is how much a queue sends before the next has its turn. A turn of one packet would starve
// an input that carries short packets, such as ACKs, beside others that carry full ones.
const turnBytes = wire.MaxMTU

func (n *Network) lane(port PortID, vl uint8) *lane { return n.laneOf(&n.channels[port], port, vl) }

// laneOf is lane for a caller that has the port's channel.
func (n *Network) laneOf(c *channel, port PortID, vl uint8) *lane {
	if vl == 0 {
		return &c.firstLane
	}
	return n.higherLane(port, vl)
}

// higherLanes is those of a port above VL0. Most ports never need them.
type higherLanes [managementLane]lane

func (n *Network) higherLane(port PortID, vl uint8) *lane {
	if n.higherLanes[port] == nil {
		lanes := new(higherLanes)
		for i := range lanes {
			lanes[i].credits = n.fullCredits(port, uint8(i+1))
		}
		n.higherLanes[port] = lanes
	}
	return &n.higherLanes[port][vl-1]
}

// lanesOf yields a port's lanes below some VL, but none that it has never needed.
func (n *Network) lanesOf(port PortID, below uint8) iter.Seq2[uint8, *lane] {
	if n.higherLanes[port] == nil {
		below = 1
	}
	return func(yield func(uint8, *lane) bool) {
		for vl := range below {
			if !yield(vl, n.lane(port, vl)) {
				return
			}
		}
	}
}

// queuedLanes yields the lanes that hold packets, with their ports.
func (n *Network) queuedLanes() iter.Seq2[PortID, *lane] {
	return func(yield func(PortID, *lane) bool) {
		for id := range PortID(len(n.channels)) {
			for lanes := n.channels[id].queued; lanes != 0; lanes &= lanes - 1 {
				if !yield(id, n.lane(id, uint8(bits.TrailingZeros16(lanes)))) {
					return
				}
			}
		}
	}
}

// packetsOn yields a lane's packets, queue by queue.
func (n *Network) packetsOn(l *lane) iter.Seq[packetID] {
	return func(yield func(packetID) bool) {
		for first := l.first; first != 0; first = n.packets.transits[first].nextQueue {
			for id := first; id != 0; id = n.packets.transits[id].next {
				if !yield(id) {
					return
				}
			}
		}
	}
}

func (n *Network) enqueue(out PortID, c *channel, l *lane, id packetID) {
	t := n.link(out, l, id)
	l.admit(t.bytes, n.engine.Now())
	c.queued |= 1 << (t.lane % 16)
}

// link puts a packet at the end of its input's queue.
func (n *Network) link(out PortID, l *lane, id packetID) *transit {
	t := &n.packets.transits[id]
	if l.tails == 0 {
		n.addTails(out, t.lane)
	}
	t.next = 0
	tail := &n.tails[l.tails+uint32(t.input)]
	if *tail == 0 {
		n.appendQueue(l, id)
	} else {
		n.packets.transits[*tail].next = id
	}
	*tail = id
	return t
}

// addTails gives a lane a queue for each input, and a last one for enqueueFirst.
func (n *Network) addTails(out PortID, vl uint8) {
	n.lane(out, vl).tails = uint32(len(n.tails))
	n.tails = queues.Extend(n.tails, len(n.tails)+len(n.ports[out].topo.Node.Ports)+1)
}

// enqueueFirst puts a packet before all others of a lane that has just sent one.
func (n *Network) enqueueFirst(out PortID, id packetID) {
	t := &n.packets.transits[id]
	l := n.lane(out, t.lane)
	if l.tails == 0 {
		n.addTails(out, t.lane)
	}
	t.input, t.next = wire.PortNum(len(n.ports[out].topo.Node.Ports)), 0
	n.prependQueue(l, id)
	l.admit(t.bytes, n.engine.Now())
	n.channels[out].queued |= 1 << t.lane
}

// prependQueue puts the queue that id leads before all others.
func (n *Network) prependQueue(l *lane, id packetID) {
	if l.first == 0 {
		l.last = id
	}
	n.packets.transits[id].nextQueue, l.first = l.first, id
}

// appendQueue puts the queue that id leads behind all others.
func (n *Network) appendQueue(l *lane, id packetID) {
	n.packets.transits[id].nextQueue = 0
	if l.first == 0 {
		l.first = id
	} else {
		n.packets.transits[l.last].nextQueue = id
	}
	l.last = id
}

func (n *Network) dequeue(c *channel, l *lane) packetID {
	id := l.first
	t := &n.packets.transits[id]
	l.first = t.nextQueue
	l.release(t.bytes, n.engine.Now())
	c.waiting &^= 1 << t.lane
	sent := l.turnSent + int32(t.bytes)
	// A duplicate cuts into another queue's turn. If it reset the count, that turn might never end.
	if t.marks&copied == 0 {
		l.turnSent = 0
	}
	switch {
	case t.next == 0:
		n.tails[l.tails+uint32(t.input)] = 0
		if l.first == 0 {
			c.queued &^= 1 << t.lane
		}
	case sent < turnBytes:
		l.turnSent = sent
		n.prependQueue(l, t.next)
	default:
		n.appendQueue(l, t.next)
	}
	return id
}
