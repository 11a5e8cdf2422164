package rdmep

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// Recv posts a buffer. Each send, and each write with an immediate, takes the oldest.
func (b *Bare) Recv(buffer workq.Posted) error {
	if b.destroyed {
		return ErrDestroyed
	}
	b.receives.Push(buffer)
	b.context.Buffers.Post(1)
	return nil
}

// admit implements client.
func (b *Bare) admit(p *peer, in *wire.Packet) wire.Syndrome {
	h := wirefmt.RDM(in)
	switch {
	case h.Protocol != wirefmt.Bare: // the model's packets have no header that a real provider could read
		return unknownPeerNak
	case b.destroyed:
		return wirefmt.DestroyedNak
	case h.Kind == wirefmt.RDMPing:
		if b.channel(p).responses[opID(h.Operation)] == nil {
			return wirefmt.FailedNak
		}
	case h.Kind == wirefmt.RDMRequest || h.Verb == wirefmt.RDMWrite:
		if _, allowed := b.target(in); !allowed {
			return wire.RemoteAccessNak
		}
	}
	if in.Opcode != wire.RDMSend {
		return wire.Ack
	}
	syndrome := b.claimBuffer()
	if syndrome != wire.Ack || h.Verb == wirefmt.RDMWrite {
		return syndrome
	}
	return b.checkReceive(p, in)
}

// checkReceive fails the receive that a send has claimed, unless it can take the bytes.
func (b *Bare) checkReceive(p *peer, in *wire.Packet) wire.Syndrome {
	switch buffer := b.receives.At(0); {
	case uint32(in.Len) > buffer.Len:
		b.completeReceive(p, in, verbs.Recv, verbs.LocalLengthError)
		return wirefmt.TooLongNak
	case !b.context.Memory.Holds(buffer.Vector):
		b.completeReceive(p, in, verbs.Recv, verbs.LocalProtectionError)
		return wirefmt.FailedNak
	}
	return wire.Ack
}

// take implements client.
func (b *Bare) take(p *peer, in *wire.Packet) {
	switch h := wirefmt.RDM(in); {
	case h.Kind == wirefmt.RDMPing:
	case h.Kind == wirefmt.RDMRequest:
		b.respond(p, in)
	case h.Verb == wirefmt.RDMRead:
		b.takeResponse(p, in)
	case h.Verb == wirefmt.RDMWrite:
		b.writeDirectly(in)
		if in.Opcode == wire.RDMSend {
			b.completeReceive(p, in, verbs.RemoteWrite, verbs.Success)
		}
	default:
		b.receives.At(0).Vector.Scatter(0, in.Payload)
		b.completeReceive(p, in, verbs.Recv, verbs.Success)
	}
}

func (b *Bare) completeReceive(p *peer, in *wire.Packet, op verbs.Op, status verbs.Status) {
	message := postedOf(in)
	c := message.Complete(b.now, op, status, p.address)
	c.RecvID = b.receives.Pop().ID
	if o := in.Operands; o != nil {
		c.Immediate, c.HasImmediate = o.Immediate, o.HasImmediate
	}
	b.report(c)
}

// respond queues the bytes that a peer reads.
func (b *Bare) respond(p *peer, request *wire.Packet) {
	w := &work{Posted: postedOf(request), id: opID(wirefmt.RDM(request).Operation), verb: wirefmt.RDMRead, response: true}
	w.Vector, _ = b.target(request) // admit has seen to it
	w.Ready = b.now.Add(b.context.Core.FetchTime(w.Len))
	w.packets = w.Packets(b.config.MTU)
	w.left = w.packets
	b.channel(p).responses[w.id] = w
	b.enqueue(p, w)
}

// takeResponse places some bytes of our own read, unless that has failed.
func (b *Bare) takeResponse(p *peer, in *wire.Packet) {
	w := b.channel(p).own[opID(wirefmt.RDM(in).Operation)]
	if w == nil || !w.awaitsBytes() {
		return
	}
	w.Vector.Scatter(int(in.Part.Offset), in.Payload)
	w.arrived += uint32(in.Len)
	w.answered = true
	b.endIfOver(p, w)
}
