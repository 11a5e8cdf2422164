package fabric

import (
	"math/bits"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// managementLane is where VL15 stands among a channel's lanes.
const managementLane = wire.DataVLs

// channel is one direction of a link: a port's transmitter and its peer's receiver.
// It fills one cache line, so that the channels of thousands of ports stay close to the processor.
type channel struct {
	freeAt   vtime.Time // the end of the last transmission
	byteTime wire.ByteTime
	peer     PortID
	peerNode uint16
	lid      wire.LID
	queued   uint16 // a bit for each lane that holds packets
	offered  uint8  // a bit for each lane on which the endpoint has more
	lastLane uint8  // the data lane served last
	lmc      uint8
	peerNum  wire.PortNum
	toSwitch bool
	gated    bool  // packets must pass the gate: see admit
	quiet    uint8 // but for so many, whose verdicts are known to be Pass
	waking   bool  // an event will come at freeAt
	stalled  bool  // the port is free, and all that waits lacks credit

	sent, received traffic
}

// answersTo ignores the low bits of a LID, which only choose among the paths to a port.
func (c *channel) answersTo(lid wire.LID) bool { return (lid^c.lid)>>(c.lmc&wire.MaxLMC) == 0 }

type traffic struct{ packets, words uint64 }

func (t *traffic) count(bytes uint16) {
	t.packets++
	t.words += uint64(bytes / 4) // as PktLen does, this leaves out the VCRC
}

// lane is a VL's share of a channel. Each input of the switch has its own queue
// here, and the queues take turns: first and last are their first packets.
type lane struct {
	credits     int32 // free blocks at the peer; on VL15, free places here
	first, last packetID
	tails       uint32 // into Network.tails; 0 until a packet has had to wait
}

// lane finds a port's lane. They are stored VL by VL, so that unused VLs take up no cache.
func (n *Network) lane(port PortID, vl uint8) *lane {
	return &n.lanes[int(vl)*len(n.channels)+int(port)]
}

// submit transmits a packet now if nothing is in its way, and queues it otherwise.
func (n *Network) submit(out PortID, id packetID) {
	c, t := &n.channels[out], &n.packets.transits[id]
	if c.queued == 0 && !c.waking && c.freeAt <= n.engine.Now() && n.hasRoom(out, t) {
		n.transmit(out, id)
		return
	}
	if t.lane == managementLane {
		l := n.lane(out, t.lane)
		if l.credits == 0 {
			n.discard(out, id, VL15Full)
			return
		}
		l.credits--
	}
	n.enqueue(out, id)
	n.rouse(out)
}

func (n *Network) hasRoom(out PortID, t *transit) bool {
	return t.lane == managementLane || n.lane(out, t.lane).credits >= blocks(t.bytes)
}

func (n *Network) enqueue(out PortID, id packetID) {
	c, t := &n.channels[out], &n.packets.transits[id]
	l := n.lane(out, t.lane)
	if l.tails == 0 {
		l.tails = uint32(len(n.tails))
		n.tails = append(n.tails, make([]packetID, len(n.ports[out].topo.Node.Ports))...)
	}
	t.behind = 0
	tail := &n.tails[l.tails+uint32(t.input)]
	if *tail == 0 {
		n.awaitTurn(l, id)
	} else {
		n.packets.transits[*tail].behind = id
	}
	*tail = id
	c.queued |= 1 << t.lane
}

// awaitTurn puts the queue that id leads behind all others.
func (n *Network) awaitTurn(l *lane, id packetID) {
	n.packets.transits[id].turn = 0
	if l.first == 0 {
		l.first = id
	} else {
		n.packets.transits[l.last].turn = id
	}
	l.last = id
}

func (n *Network) dequeue(c *channel, l *lane) packetID {
	id := l.first
	t := &n.packets.transits[id]
	l.first = t.turn
	if t.behind != 0 {
		n.awaitTurn(l, t.behind)
		return id
	}
	n.tails[l.tails+uint32(t.input)] = 0
	if l.first == 0 {
		c.queued &^= 1 << t.lane
	}
	return id
}

// rouse sees to it that a port with work looks at it as soon as it is free.
func (n *Network) rouse(out PortID) {
	switch c := &n.channels[out]; {
	case c.waking:
	case c.freeAt > n.engine.Now():
		c.waking = true
		n.engine.Schedule(c.freeAt, n.onFree, uint64(out))
	default:
		n.serve(out)
	}
}

func (n *Network) portFrees(arg uint64) {
	n.channels[arg].waking = false
	n.serve(PortID(arg))
}

// serve starts the next packet on a free port: VL15 first, then the data lanes in turn.
func (n *Network) serve(out PortID) {
	c := &n.channels[out]
	var id packetID
	if c.queued&(1<<managementLane) != 0 {
		l := n.lane(out, managementLane)
		id = n.dequeue(c, l)
		l.credits++
	}
	start := c.lastLane + 1
	for lanes := bits.RotateLeft8(uint8(c.queued)|c.offered, -int(start)); lanes != 0 && id == 0; lanes &= lanes - 1 {
		vl := (start + uint8(bits.TrailingZeros8(lanes))) % wire.DataVLs
		if id = n.nextOnLane(out, vl); id != 0 {
			c.lastLane = vl
		}
	}
	if stalled := id == 0 && c.queued != 0; stalled != c.stalled {
		n.noteStall(out, stalled)
	}
	if id == 0 {
		return
	}
	n.transmit(out, id)
	if c.queued != 0 || c.offered != 0 {
		c.waking = true
		n.engine.Schedule(c.freeAt, n.onFree, uint64(out))
	}
}

// nextOnLane returns a packet that has the credits to go, or none.
func (n *Network) nextOnLane(out PortID, vl uint8) packetID {
	c := &n.channels[out]
	l := n.lane(out, vl)
	if l.first != 0 {
		if !n.hasRoom(out, &n.packets.transits[l.first]) {
			return 0
		}
		return n.dequeue(c, l)
	}
	id := n.packets.take()
	filled, more := n.ports[out].endpoint.Pull(wire.VL(vl), &n.packets.bodies[id])
	if !more || !filled {
		c.offered &^= 1 << vl
	}
	if !filled {
		n.packets.release(id)
		return 0
	}
	n.packets.launch(id)
	if !n.hasRoom(out, &n.packets.transits[id]) {
		n.enqueue(out, id)
		return 0
	}
	return id
}

// transmit puts a packet on the wire of a free port that has the credits for it.
func (n *Network) transmit(out PortID, id packetID) {
	c, t := &n.channels[out], &n.packets.transits[id]
	now := n.engine.Now()
	c.freeAt = now + vtime.Time(c.byteTime.Of(int(t.bytes)))
	if t.holding != noPort {
		n.vacate(t, c.freeAt)
	} else if c.answersTo(t.dlid) && c.lid != 0 {
		// A host's packet to itself takes the port's time, but crosses no link.
		n.engine.Schedule(c.freeAt, n.onArrival, pack(out, id))
		return
	}
	if t.lane != managementLane {
		n.lane(out, t.lane).credits -= blocks(t.bytes)
	}
	t.holding = out
	if c.quiet > 0 {
		c.quiet--
	} else if c.gated && !n.admit(out, id) {
		return
	}
	c.sent.count(t.bytes)
	if c.toSwitch {
		n.engine.Schedule(now+vtime.Time(n.config.LinkDelay+n.config.SwitchDelay), n.onHead, pack(out, id))
	} else {
		n.engine.Schedule(c.freeAt+vtime.Time(n.config.LinkDelay), n.onArrival, pack(c.peer, id))
	}
}

// packetArrives hands a whole packet to the endpoint at an end port, which takes it at line rate.
func (n *Network) packetArrives(arg uint64) {
	at, id := unpack(arg)
	t := &n.packets.transits[id]
	if t.holding != noPort {
		if c := &n.channels[t.holding]; !c.toSwitch {
			c.received.count(t.bytes)
			t.input = c.peerNum
		}
		n.vacate(t, n.engine.Now())
	}
	if !n.channels[at].answersTo(t.dlid) && t.dlid != wire.PermissiveLID {
		n.discard(at, id, WrongLID)
		return
	}
	p, in := &n.packets.bodies[id], t.input
	n.report(Delivered, at, p, 0)
	n.ports[at].endpoint.Receive(in, p)
	n.packets.release(id)
}
