package rdmep

import (
	"iter"

	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// outbox is the provider's state while it has operations for a peer. It fills one cache line.
type outbox struct {
	// ring has the operations from firstOp up to the peer's nextOp, each at its ID modulo the length, which is a power of two.
	ring      []*operation
	firstRing [1]*operation // backs the ring until it grows

	lastOffered *operation // of the providerQueue
	pingAt      vtime.Time
	firstOp     opID
	frontier    opID  // the first send that the peer does not know of
	heardUpTo   opID  // the peer knows of no operation from here on
	underWay    int32 // operations that are neither completed nor held
}

// needOutbox returns the peer's outbox, which stays at least until the peer is rescheduled.
func (e *Endpoint) needOutbox(p *peer) *outbox {
	if p.outbox == nil {
		o := e.spareOutboxes.take()
		if o.ring == nil {
			o.ring = o.firstRing[:]
		}
		o.firstOp, o.frontier, o.heardUpTo, o.pingAt = p.nextOp, p.nextOp, p.nextOp, never
		p.outbox = o
	}
	return p.outbox
}

// shedOutbox takes an empty outbox back.
func (e *Endpoint) shedOutbox(p *peer) {
	if o := p.outbox; o != nil && o.firstOp == p.nextOp && o.lastOffered == nil {
		e.spareOutboxes.put(o)
		p.outbox = nil
	}
}

func (o *outbox) at(id opID) *operation { return o.ring[int(id)&(len(o.ring)-1)] }

// add takes the operation whose ID is next.
func (o *outbox) add(op *operation) {
	if op.id.since(o.firstOp) == len(o.ring) {
		larger := make([]*operation, 2*len(o.ring))
		for _, kept := range o.ring {
			larger[int(kept.id)&(len(larger)-1)] = kept
		}
		o.ring = larger
	}
	o.ring[int(op.id)&(len(o.ring)-1)] = op
	o.underWay++
}

// operation returns the operation in the outbox that has an ID, or nil.
func (p *peer) operation(id opID) *operation {
	if p.outbox == nil || id.since(p.outbox.firstOp) < 0 || id.since(p.nextOp) >= 0 {
		return nil
	}
	return p.outbox.at(id)
}

// operations yields all in the outbox, oldest first. Some may have completed.
func (p *peer) operations() iter.Seq[*operation] {
	return func(yield func(*operation) bool) {
		if p.outbox == nil {
			return
		}
		for id := p.outbox.firstOp; id != p.nextOp; id++ {
			if !yield(p.outbox.at(id)) {
				return
			}
		}
	}
}

// unfinishedOp returns an operation that has neither completed nor failed, or nil.
func (p *peer) unfinishedOp(id opID) *operation {
	if op := p.operation(id); op != nil && !op.is(completed) && op.status == verbs.Success {
		return op
	}
	return nil
}

// begin lets an operation's first packets go.
func (e *Endpoint) begin(p *peer, op *operation, protocol wirefmt.RDMProtocol) {
	op.protocol = protocol
	op.mark(due)
	op.receipt = op.receipt && protocol != wirefmt.DeviceRDMA // there the device's ACK says as much
	if op.receipt || protocol == wirefmt.LongRead || op.verb == wirefmt.RDMRead {
		op.mark(awaitsDone)
	}
	switch {
	case op.verb == wirefmt.RDMRead:
		e.openSink(p, op)
	case protocol == wirefmt.LongCTS:
		op.granted = min(op.Len, uint32(e.config.MTU))
	case protocol != wirefmt.LongRead:
		op.granted = op.Len
	}
	e.offer(p, op)
}

func (p *peer) hasPacket(op *operation) bool {
	needsHandshake := op.protocol == wirefmt.LongCTS && !op.is(response) && !p.handshake.has(handshakeReceived)
	return op.status == verbs.Success && !op.is(held) && (op.is(due) || op.segmented < op.granted && !needsHandshake)
}

func (op *operation) nextKind() wirefmt.RDMKind {
	deviceWrite := op.protocol == wirefmt.DeviceRDMA && op.verb == wirefmt.RDMWrite
	if op.is(immediateDue) || op.protocol == wirefmt.Medium || !op.is(started) && !op.is(response) && !deviceWrite {
		return wirefmt.RDMRequest
	}
	return wirefmt.RDMData
}

// cut implements client.
func (e *Endpoint) cut(p *peer, q queue) *packet {
	op, k, most := (*e.lastOffered(p, q)).next, e.takePacket(), uint32(e.config.MTU)
	if op.protocol == wirefmt.Medium {
		count := uint32(op.Packets(e.config.MTU))
		most = (op.Len + count - 1) / count // so that all are nearly equal
	}
	k.op, k.subject, k.kind, k.offset, k.bytes = op, op.subject, op.nextKind(), op.segmented, uint16(min(most, op.granted-op.segmented))
	op.segmented += uint32(k.bytes)
	op.unmark(due)
	op.mark(started)
	op.open++
	if !p.hasPacket(op) {
		e.withdraw(p, op)
	}
	return k
}

// handleGrant lets more bytes go. A grant names its end, so one that comes twice does no harm.
func (e *Endpoint) handleGrant(p *peer, about subject, end uint32) {
	op := p.unfinishedOp(about.id)
	if about.verb == wirefmt.RDMRead {
		op = p.response(about.id)
	}
	if op == nil {
		return
	}
	if end > op.granted && !op.is(inSendQueue) {
		e.holdUntil(p, op, e.timeToSend(about, wirefmt.RDMGrant, end-op.granted))
	}
	op.granted = max(op.granted, end)
	e.offer(p, op)
}

// timeToSend returns when some bytes can follow the packet of a kind that asks for them.
func (e *Endpoint) timeToSend(about subject, askedBy wirefmt.RDMKind, bytes uint32) vtime.Time {
	core := &e.context.Core
	if about.direct(askedBy) {
		return e.now.Add(core.FetchTime(bytes))
	}
	return core.AnswerTime(e.now, 0).Add(core.FetchTime(bytes))
}

// handleTaken follows the peer's ACK of a packet.
func (e *Endpoint) handleTaken(p *peer, k *packet) {
	op, kind, id := k.op, k.kind, k.id
	if k.metRNR {
		e.forgetBackoff(p)
	}
	e.freePacket(k)
	e.unpark(p)
	switch {
	case op != nil:
		op.open--
		if kind == wirefmt.RDMRequest && op.slots > 0 {
			op.slots--
			e.slots--
		}
	case kind == wirefmt.RDMAbort:
		op = p.operation(id)
		op.unmark(abortOwed)
	default:
		return
	}
	op.mark(peerKnows)
	if !op.is(response) && op.id.since(p.outbox.heardUpTo) >= 0 {
		p.outbox.heardUpTo = op.id + 1
	}
	e.completeFinished(p, op)
}
