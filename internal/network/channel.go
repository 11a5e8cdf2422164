package network

import (
	"math/bits"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/sim/vtime"
)

// managementLane is where VL15 stands among a channel's lanes.
const managementLane = wire.DataVLs

const allLanes = managementLane + 1

// channel is a port's transmitter. It fills two cache lines: a packet that goes straight through
// touches the first, and one that has to wait both.
type channel struct {
	freeAt         vtime.Time     // the end of the last transmission
	flight         vtime.Duration // in the cable and the FEC. A credit takes as long to come back
	delay          vtime.Duration // flight, and the time in the switch or the adapter at the far end
	sent           tally
	byteTime       ByteTime
	peer           PortID
	lid            wire.LID
	queued         uint16 // a bit for each lane that holds packets
	offered        uint8  // a bit for each lane on which the endpoint has more
	waiting        uint8  // a bit for each lane whose first packet could not go when the port was free
	onlyLane       uint8  // the bit of the only data lane used so far; all bits once the port arbitrates
	lmc            uint8
	toSwitch       bool
	gated          bool         // packets must pass the gate: see passGate
	gatesSMPs      bool         // they must do so for more than the port's being short of Active
	knownPasses    uint8        // packets still to come that are known to pass, and skip the gate
	wakeScheduled  bool         // an event at freeAt will send the next packet
	stalled        bool         // the port is free, and all that waits lacks credit
	discardsAtOnce bool         // it is a switch's, and Down
	lifetime       wire.Timeout // a copy from its policy

	firstLane lane // VL0, which most runs use alone
	firstHead headWait
	// stalledFor is the time spent waiting for credits since the link has had this rate, less the start of a stall that goes on.
	stalledFor vtime.Duration
	// uncounted turns the bytes that it has sent into those that have left its data lanes since the first post.
	uncounted int64
}

// inlet is a port's receiver. It is apart from the peer's channel, since another thread may play that.
type inlet struct {
	received   tally
	byteTime   ByteTime
	node       uint16
	num        wire.PortNum
	portsAbove uint8 // those of its node with higher numbers
}

// answersTo ignores the low bits of a LID, which only choose among the paths to a port.
func (c *channel) answersTo(lid wire.LID) bool { return (lid^c.lid)>>(c.lmc&wire.MaxLMC) == 0 }

// submit transmits a packet now if nothing is in its way, and queues it otherwise.
func (n *Network) submit(out PortID, id packetID) {
	c, t := &n.channels[out], &n.packets.transits[id]
	if c.queued == 0 && c.onlyLane == 1<<(t.lane%16) && !c.wakeScheduled && c.freeAt <= n.engine.Now() && (t.lane == managementLane || n.laneOf(c, out, t.lane).hasRoom(t)) {
		n.transmit(out, c, id, t)
		return
	}
	if c.discardsAtOnce {
		n.discardBuffered(out, id, fabric.PortNotActive)
		return
	}
	l := n.laneOf(c, out, t.lane)
	if t.lane == managementLane {
		if l.credits <= 0 {
			n.discard(out, id, fabric.VL15Full)
			return
		}
		l.credits--
	}
	n.enqueue(out, c, l, id)
	if !c.wakeScheduled {
		n.wake(out)
	}
}

// wake has a port send its next packet: now if it is free, and else as soon as it is.
func (n *Network) wake(out PortID) {
	switch c := &n.channels[out]; {
	case c.wakeScheduled:
	case c.freeAt > n.engine.Now():
		c.wakeScheduled = true
		n.engine.Schedule(c.freeAt, n.onFree, pack(out, 0))
	default:
		n.sendNext(out)
	}
}

func (n *Network) portFrees(arg engine.Arg) {
	out, _ := unpack(arg)
	n.channels[out].wakeScheduled = false
	n.sendNext(out)
}

// sendNext starts the next packet on a free port: VL15 first, then the data lanes by arbitration.
func (n *Network) sendNext(out PortID) {
	c := &n.channels[out]
	var id packetID
	if c.queued&(1<<managementLane) != 0 {
		l := n.lane(out, managementLane)
		id = n.dequeue(c, l)
		l.credits++
	} else if lanes := uint8(c.queued) | c.offered; severalLanes(lanes | c.onlyLane) {
		id = n.arbitrate(out, lanes)
	} else if lanes != 0 {
		c.onlyLane = lanes
		id = n.nextOnLane(out, c, uint8(bits.TrailingZeros8(lanes)))
	}
	if stalled := id == 0 && c.queued != 0; stalled != c.stalled {
		c.noteStall(stalled, n.engine.Now())
	}
	if id == 0 {
		return
	}
	if m := n.marker(out); m != nil {
		n.mark(m, out, id)
	}
	if n.buses != nil && c.lid != 0 {
		n.transmitFromMemory(out, id)
	} else {
		n.transmit(out, c, id, &n.packets.transits[id])
	}
	if c.queued|uint16(c.offered) != 0 && !c.wakeScheduled {
		c.wakeScheduled = true
		n.engine.Schedule(c.freeAt, n.onFree, pack(out, 0))
	}
}

// nextOnLane returns a packet that has the credits to go, or none.
func (n *Network) nextOnLane(out PortID, c *channel, vl uint8) packetID {
	l := n.laneOf(c, out, vl)
	switch {
	case l.first == 0:
		return n.pull(out, c, vl)
	case l.hasRoom(&n.packets.transits[l.first]):
		return n.dequeue(c, l)
	}
	n.noteStarved(out, vl)
	if c.waiting&(1<<vl) == 0 {
		n.startWaiting(out, vl)
	}
	return 0
}

// pull is nextOnLane for an empty lane. It asks the port's endpoint.
func (n *Network) pull(out PortID, c *channel, vl uint8) packetID {
	p := n.packets.takeBody()
	filled, more := n.endpoints[out].Pull(wire.VL(vl), p)
	if !more || !filled {
		c.offered &^= 1 << vl
	}
	if !filled {
		n.packets.releaseBody(p)
		return 0
	}
	id, t := n.launch(out, p, vl)
	if l := n.laneOf(c, out, vl); !l.hasRoom(t) {
		n.enqueue(out, c, l, id)
		n.startWaiting(out, vl)
		return 0
	}
	return id
}

// transmit puts a packet on the wire of a free port that has the credits for it.
func (n *Network) transmit(out PortID, c *channel, id packetID, t *transit) {
	if t.marks&corrupt != 0 && n.failsCRC(out, id) {
		return
	}
	bytes := t.bytes
	c.freeAt = n.engine.Now() + vtime.Time(c.byteTime.Of(int(bytes)))
	if t.holding != noPort {
		n.returnCredits(t, c.freeAt)
	} else if c.answersTo(t.dlid) && c.lid != 0 {
		// A host's packet to itself takes the port's time, but crosses no link.
		n.engine.Schedule(c.freeAt, n.onArrival, pack(out, id))
		return
	}
	if t.lane != managementLane {
		n.laneOf(c, out, t.lane).credits -= blocks(bytes)
	} else {
		c.uncounted -= int64(bytes)
	}
	t.holding, t.heldLane = out, t.lane
	delay := c.delay
	switch {
	case !c.gated && t.marks&gateMarks == 0:
	case t.lane == managementLane && !c.gatesSMPs && t.marks&gateMarks == 0:
	case c.knownPasses > 0 && t.marks&gateMarks == 0:
		c.knownPasses--
	default:
		late, crosses := n.passGate(out, id)
		if !crosses {
			return
		}
		delay += late
	}
	if c.sent.count(bytes) {
		c.sent.carry(&n.ports[out].sent)
	}
	switch {
	case !c.toSwitch:
		n.engine.Schedule(c.freeAt+vtime.Time(delay), n.onArrival, pack(c.peer, id))
	case n.isAbroad(c.peer):
		n.mailHead(n.engine.Now()+vtime.Time(delay), c.peer, id)
	default:
		n.engine.Schedule(n.engine.Now()+vtime.Time(delay), n.onHead, pack(c.peer, id))
	}
}

// packetArrives has a whole packet at an end port.
func (n *Network) packetArrives(arg engine.Arg) {
	if n.buses == nil || !n.queueForBus(arg) {
		n.takeIn(arg)
	}
}

// takeIn moves a packet from an end port's input buffer to its endpoint.
func (n *Network) takeIn(arg engine.Arg) {
	at, id := unpack(arg)
	t := &n.packets.transits[id]
	if t.holding != noPort {
		if in := &n.inlets[at]; in.num != 0 { // a switch has counted it at the port that it came in by
			n.receive(at, in, t)
		}
		n.returnCredits(t, n.engine.Now())
	}
	if t.marks&corrupt != 0 {
		n.discard(at, id, fabric.Corrupted)
		return
	}
	if !n.channels[at].answersTo(t.dlid) && t.dlid != wire.PermissiveLID {
		n.discard(at, id, fabric.WrongLID)
		return
	}
	p, in := t.body, t.input
	n.report(fabric.Delivered, at, p)
	n.endpoints[at].Receive(in, p)
	n.packets.release(id)
	n.ended++
}

// receive notes that a packet has come in by a port.
func (n *Network) receive(at PortID, in *inlet, t *transit) {
	t.input = in.num
	if in.received.count(t.bytes) {
		in.received.carry(&n.ports[at].received)
	}
}
