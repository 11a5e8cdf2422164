package network

import (
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
)

type observer struct {
	what fabric.Happening
	fn   func(fabric.Event)
}

// Observe calls fn at each happening in what, from now on. It must only look. This is the packets' half of the observer seam.
func (n *Network) Observe(what fabric.Happening, fn func(fabric.Event)) {
	n.observers = append(n.observers, observer{what, fn})
	n.observed |= what
	for id := range n.ports {
		n.updateGate(PortID(id))
	}
}

// report tells the digest and the observers of a happening. The digest leaves out Sent, for which notify will do.
func (n *Network) report(what fabric.Happening, at PortID, p *wire.Packet) {
	n.record(what, at, p, 0)
	if n.observed&what != 0 {
		n.notify(what, at, p, 0)
	}
}

func (n *Network) notify(what fabric.Happening, at PortID, p *wire.Packet, cause fabric.Cause) {
	for _, o := range n.observers {
		if o.what&what != 0 {
			o.fn(fabric.Event{Time: n.engine.Now(), What: what, Port: n.ports[at].topo, Packet: p, Cause: cause})
		}
	}
}

// record shows the digest a packet's headers. It leaves out a message's bytes, so that real
// ones and a mere length give one digest. A MAD's bytes count where its way ends: here if it is lost, else at its target.
func (n *Network) record(what fabric.Happening, at PortID, p *wire.Packet, cause fabric.Cause) {
	if !p.IsSMP() {
		n.lastEnd = n.engine.Now()
	}
	where := uint64(at)<<32 | uint64(p.Len)<<16 | uint64(what)<<8 | uint64(cause)
	n.engine.Record(where,
		uint64(p.SLID)<<48|uint64(p.DLID)<<32|uint64(p.PKey)<<16|uint64(p.Opcode)<<8|uint64(p.Syndrome),
		uint64(p.SrcQP)<<40|uint64(p.DestQP)<<16|uint64(p.SL)<<8|bit(p.AckReq),
		uint64(p.PSN)<<32|uint64(p.Part.Offset))
	if h := wirefmt.RDM(p); p.Opcode.IsRDM() {
		n.engine.Record(where,
			uint64(h.From)<<48|uint64(h.To)<<32|uint64(h.Attempt)<<16|uint64(h.Lag),
			uint64(h.Operation)<<32|uint64(h.Kind)<<24|uint64(h.Verb)<<16|uint64(h.Protocol)<<8|bit(h.Receipt))
	}
	if o := p.Operands; o != nil {
		n.engine.Record(where, o.Immediate, o.Tag, o.Compare, o.Value)
		for _, span := range o.Remote {
			n.engine.Record(where, uint64(span.Addr), uint64(span.Key), uint64(span.Len))
		}
	}
	if what == fabric.Dropped && p.IsMAD() {
		n.engine.RecordBytes(where, p.Payload)
	}
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
