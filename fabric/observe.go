package fabric

import (
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Happening is a set of things that can happen to a packet.
type Happening uint8

// The happenings.
const (
	Sent       Happening = 1 << iota // it starts onto a link
	Delivered                        // it has reached an end port, whole
	Dropped                          // it is lost, perhaps just after Sent or Delivered
	Duplicated                       // a port has made a copy of it, which will be delivered or dropped too
)

// Cause is why a packet was lost.
type Cause uint8

// The causes.
const (
	Injected      Cause = iota + 1 // by an error profile
	PortNotActive                  // it was to leave by a port that could not carry it
	NoRoute                        // a switch's table, or a directed route, led nowhere
	VL15Full                       // an SMP found no place to wait
	WrongLID                       // it reached an end port with another LID
	NoReceiver                     // the host had no such queue pair, or no buffer for a datagram
	BadPKey                        // its queue pair is in another partition, or both ends are limited members
	NoLane                         // its service level maps to VL15
	Corrupted                      // it failed a CRC check
	Expired                        // it outlived the head-of-queue lifetime, or met a lane that had stalled over such packets
	Outage                         // it was on a link that went down or waited for one, or was inside a node that died
)

// Event is one happening. Its packet is only lent, and must not be changed.
type Event struct {
	Time   vtime.Time
	What   Happening
	Port   *topo.Port
	Packet *wire.Packet
	Cause  Cause // if Dropped
}

type observer struct {
	what Happening
	fn   func(Event)
}

// Observe calls fn at each happening in what, from now on. It must only look.
func (n *Network) Observe(what Happening, fn func(Event)) {
	n.observers, n.observed = append(n.observers, observer{what, fn}), n.observed|what
	for id := range n.ports {
		n.reviewGate(PortID(id))
	}
}

// report tells the digest and the observers of a happening.
func (n *Network) report(what Happening, at PortID, p *wire.Packet, cause Cause) {
	if what != Sent {
		n.engine.Record(uint64(at)<<32|uint64(p.SLID)<<16|uint64(what)<<8|uint64(cause),
			uint64(p.PSN)<<32|uint64(p.Len)<<16|uint64(p.Opcode)<<8|uint64(p.Syndrome))
	}
	if n.observed&what == 0 {
		return
	}
	for _, o := range n.observers {
		if o.what&what != 0 {
			o.fn(Event{Time: n.engine.Now(), What: what, Port: n.ports[at].topo, Packet: p, Cause: cause})
		}
	}
}

// Drop counts a packet that an endpoint received and could not use.
func (n *Network) Drop(at PortID, p *wire.Packet, cause Cause) {
	n.dropped++
	n.ports[at].errors[cause]++
	n.report(Dropped, at, p, cause)
}

func (n *Network) discard(at PortID, id packetID, cause Cause) {
	n.Drop(at, n.packets.body(id), cause)
	n.packets.release(id)
	n.ended++
}
