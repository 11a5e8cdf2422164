package rdmep

import (
	"slices"

	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// completeFinished completes an operation if it has come to its end, and the sends that waited for it.
func (e *Endpoint) completeFinished(p *peer, op *operation) {
	if op.is(response) {
		e.endResponseIfDone(p, op)
		return
	}
	e.completeInOrder(p, op)
	o := p.outbox
	for ; o.frontier != p.nextOp; o.frontier++ {
		next := o.at(o.frontier)
		if next.verb != wirefmt.RDMMessage {
			continue
		}
		if !next.is(peerKnows) {
			break
		}
		e.completeIfDone(p, next)
	}
	for ; o.firstOp != o.frontier; o.firstOp++ {
		oldest := o.at(o.firstOp)
		if !oldest.is(completed) || oldest.is(abortOwed) {
			break
		}
		e.freeOperation(oldest)
	}
}

// completeInOrder lets a send succeed only when the peer has heard of all before it. Until
// then the peer holds it back, and success would not mean that it will be matched.
func (e *Endpoint) completeInOrder(p *peer, op *operation) {
	if op.verb != wirefmt.RDMMessage || op.status != verbs.Success || op.id.since(p.outbox.frontier) < 0 {
		e.completeIfDone(p, op)
	}
}

// completeIfDone waits even with a failure until no packet is out, so that none can follow the abort.
func (e *Endpoint) completeIfDone(p *peer, op *operation) {
	switch {
	case op.is(completed) || op.open > 0:
	case op.status != verbs.Success:
		e.complete(p, op)
		e.oweAbort(p, op)
	case !op.is(started) || op.is(due) || op.is(awaitsDone) || op.verb != wirefmt.RDMRead && op.segmented < op.Len:
	case op.protocol == wirefmt.DeviceRDMA && op.Operands.HasImmediate && !op.is(immediateDue):
		op.mark(immediateDue | due)
		e.offer(p, op)
	default:
		e.complete(p, op)
	}
}

var opOf = [...]verbs.Op{wirefmt.RDMMessage: verbs.Send, wirefmt.RDMWrite: verbs.Write, wirefmt.RDMRead: verbs.Read}

func (e *Endpoint) complete(p *peer, op *operation) {
	c := op.Complete(e.now, opOf[op.verb], op.status, p.address)
	if op.Operands != nil {
		c.Tag = op.Operands.Tag
	}
	e.context.Completions.Push(c)
	if op.status != verbs.Success && op.verb == wirefmt.RDMMessage {
		e.announce(seam.SendFailed, op.message, &c)
	}
	if op.protocol == 0 {
		e.awaiting--
	} else if op.verb == wirefmt.RDMRead {
		e.closeSink(p, op.id)
	}
	e.slots -= int(op.slots)
	op.slots = 0
	op.Vector = nil
	op.mark(completed)
	p.outbox.underWay--
	p.endHold(op)
}

// oweAbort sees to it that the peer learns of a failure: it may hold a part of the
// operation, or hold back later sends. If it does neither, that can wait for the next contact.
func (e *Endpoint) oweAbort(p *peer, op *operation) {
	if op.status == verbs.RemoteAccessError || op.status == verbs.Aborted {
		op.mark(peerKnows) // the peer has ended it, though its ACK may never come
		return
	}
	if !op.is(started) && op.verb != wirefmt.RDMMessage {
		return
	}
	e.reach(transition.RDMAbortOwed)
	op.mark(abortOwed)
	p.push(parked, e.newControl(wirefmt.RDMAbort, op.subject))
	if !p.isGivenUp() && op.id.since(p.outbox.heardUpTo) < 0 {
		e.unpark(p)
	}
}

// fail ends an operation in error. The first cause stands.
func (e *Endpoint) fail(p *peer, op *operation, status verbs.Status) {
	if op.status == verbs.Success {
		op.status = status
	}
	e.withdraw(p, op)
	e.completeFinished(p, op)
}

// failAll fails our operations with a peer, whose packets the device has let go. The peer's
// operations are for the peer to give up: what we owe them is parked until the next contact.
func (e *Endpoint) failAll(p *peer, status verbs.Status) {
	e.abandon(p)
	for p.has(rnrQueue) {
		e.queued--
		e.dropOrPark(p, p.pop(rnrQueue))
	}
	for p.has(reposts) {
		e.dropOrPark(p, p.pop(reposts))
	}
	for !p.sender.controls.isEmpty() {
		e.dropOrPark(p, p.sender.controls.pop())
	}
	ending := slices.Clone(p.responses())
	for op := range p.operations() {
		if !op.is(completed) {
			ending = append(ending, op)
		}
	}
	for _, op := range ending {
		op.open, op.queued = 0, 0
		if op.is(response) {
			p.push(parked, e.newControl(wirefmt.RDMDropped, op.subject))
		}
		if op.status == verbs.Success {
			op.status = status
		}
	}
	for _, op := range ending {
		e.withdraw(p, op)
		if op.is(response) {
			e.endResponseIfDone(p, op)
		} else {
			e.completeInOrder(p, op)
		}
	}
	p.readmit()
	e.forgetBackoff(p)
}

func (e *Endpoint) dropOrPark(p *peer, k *packet) {
	if k.op != nil || k.kind == wirefmt.RDMPing {
		e.freePacket(k)
		return
	}
	k.retransmit, k.metRNR = false, false
	p.push(parked, k)
}

// forgetPeer follows failAll, and forgets what is owed to a peer that is known to be gone for good.
func (e *Endpoint) forgetPeer(p *peer) {
	e.forgetIncoming(p, verbs.PeerReset, true)
	p.outbox, p.nextOp, p.nextQueue = nil, 0, providerQueue
	p.handshake.set(handshakeDelayed, false)
	for p.has(parked) {
		e.freePacket(p.pop(parked))
	}
	if box := p.inbox; box != nil {
		box.held, box.overflow = queues.Ring[*transfer]{}, nil
	}
}
