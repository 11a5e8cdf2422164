package fabric

import (
	"github.com/ibsim/ibsim/fabric/wire"
)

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
