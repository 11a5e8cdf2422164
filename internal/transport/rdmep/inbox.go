package rdmep

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// transfer is the receiving end of a peer's send or write, or of our own read.
type transfer struct {
	workq.Assembly
	subject
	granted uint32 // bytes that we have asked for, or that come unasked
	kept    int32  // the provider's buffers that it holds
	stage   stage
	peer    *peer
	next    *transfer // in the pool
	recvID  uint64
	room    int // the bytes that its receive holds; negative if the program posted none
}

type stage uint8

const (
	outOfOrder stage = iota // an earlier message has yet to come
	unexpected              // no receive matches it
	matched
	dead // it only fills its place in the order
)

// receive acts on a packet that the device has taken.
func (e *Endpoint) receive(p *peer, in *wire.Packet) {
	about, kind := subjectOf(wirefmt.RDM(in)), wirefmt.RDM(in).Kind
	e.unpark(p)
	if in.Opcode == wire.RDMSend {
		e.sendHandshake(p)
		if kind == wirefmt.RDMRequest && about.verb == wirefmt.RDMMessage {
			e.handleMessage(p, about, in)
			return
		}
		e.release(1)
	}
	switch kind {
	case wirefmt.RDMRequest:
		e.handleRMA(p, about, in)
	case wirefmt.RDMData:
		e.handleBytes(p, about, in)
	case wirefmt.RDMGrant:
		e.handleGrant(p, about, in.Part.Offset)
	case wirefmt.RDMDone, wirefmt.RDMDenied, wirefmt.RDMDropped:
		e.handleResult(p, about.id, kind)
	case wirefmt.RDMAbort:
		e.handleAbort(p, about)
	case wirefmt.RDMHandshake:
		e.handleHandshake(p, wirefmt.RDM(in))
	}
}

func (e *Endpoint) handleResult(p *peer, id opID, kind wirefmt.RDMKind) {
	switch op := p.unfinishedOp(id); {
	case op == nil:
	case kind == wirefmt.RDMDenied:
		e.reach(transition.RDMVerdictFails)
		e.fail(p, op, verbs.RemoteAccessError)
	case kind == wirefmt.RDMDropped:
		e.reach(transition.RDMVerdictFails)
		e.fail(p, op, verbs.Aborted)
	default:
		op.unmark(awaitsDone)
		e.completeFinished(p, op)
	}
}

func (p *peer) transfer(about subject) *transfer {
	if about.verb == wirefmt.RDMRead {
		if op := p.unfinishedOp(about.id); op != nil && op.is(awaitsDone) {
			return p.sink(about.id)
		}
	} else if p.inbox != nil {
		return findTransfer(p.inbox.arriving, about.id)
	}
	return nil
}

func findTransfer(among []*transfer, id opID) *transfer {
	for _, t := range among {
		if t.id == id {
			return t
		}
	}
	return nil
}

// newTransfer starts a transfer with its request.
func (e *Endpoint) newTransfer(p *peer, about subject, in *wire.Packet) *transfer {
	t := e.takeTransfer()
	t.peer, t.subject, t.granted, t.room = p, about, uint32(in.Len), -1
	if about.protocol != wirefmt.Eager {
		box := e.needInbox(p)
		box.arriving = append(box.arriving, t)
	}
	return t
}

func (e *Endpoint) handleMessage(p *peer, about subject, in *wire.Packet) {
	var t *transfer
	if about.protocol == wirefmt.Medium {
		t = p.transfer(about)
	}
	first := t == nil
	if first {
		t = e.newTransfer(p, about, in)
	}
	t.kept++
	e.kept++
	t.Add(in)
	if first {
		e.reorder(p, t)
	} else {
		e.advance(t)
	}
}

func (e *Endpoint) handleBytes(p *peer, about subject, in *wire.Packet) {
	if about.protocol == wirefmt.DeviceRDMA && about.verb == wirefmt.RDMWrite {
		e.writeDirectly(in)
	} else if t := p.transfer(about); t != nil {
		t.Add(in)
		e.advance(t)
	}
}

// endsGrant reports whether a packet for the device is the last of a read.
func (p *peer) endsGrant(in *wire.Packet) bool {
	if wirefmt.RDM(in).Kind != wirefmt.RDMData {
		return false
	}
	t := p.transfer(subjectOf(wirefmt.RDM(in)))
	return t != nil && t.Arrived+uint32(in.Len) == t.granted
}

// advance follows any change to a transfer: it frees buffers, asks for more, or ends it.
func (e *Endpoint) advance(t *transfer) {
	var freed int
	if keeps := t.stage == outOfOrder && !e.config.CopyOutOfOrder || t.stage == unexpected && !e.config.CopyUnexpected; !keeps {
		freed, t.kept = int(t.kept), 0
		e.kept -= freed
	}
	switch {
	case t.stage != matched:
	case t.Whole():
		e.deliver(t)
	case t.protocol >= wirefmt.LongCTS && t.Arrived == t.granted: // the window does not slide
		e.reach(transition.RDMGranted)
		grant, lastBytes := e.newControl(wirefmt.RDMGrant, t.subject), min(int(t.Arrived), e.config.MTU)
		t.granted = e.grantAfter(t.granted, t.Message.Len, t.protocol)
		grant.offset = t.granted
		e.postFromHost(t.peer, grant, lastBytes)
	}
	e.release(freed) // last, so that the buffers wait for the transfer's own completion
}

// grantAfter returns where the next grant ends.
func (e *Endpoint) grantAfter(granted, total uint32, protocol wirefmt.RDMProtocol) uint32 {
	step := e.config.Credits * e.config.MTU
	if protocol >= wirefmt.LongRead {
		step = e.config.ReadSegment
	}
	return uint32(min(int(granted)+step, int(total)))
}

func (e *Endpoint) deliver(t *transfer) {
	p := t.peer
	if t.verb == wirefmt.RDMRead {
		e.handleResult(p, t.id, wirefmt.RDMDone)
		return
	}
	if t.verb == wirefmt.RDMMessage {
		e.completeReceive(t, verbs.Success)
	} else if t.Message.Operands.HasImmediate {
		e.context.Completions.Push(t.Complete(e.now, verbs.RemoteWrite, verbs.Success, p.address))
	}
	if t.receipt || t.protocol == wirefmt.LongRead {
		e.postFromHost(p, e.newControl(wirefmt.RDMDone, t.subject), min(int(t.Arrived), e.config.MTU))
	}
	p.removeArriving(t)
	e.freeTransfer(t)
}

func (p *peer) removeArriving(t *transfer) {
	if t.protocol != wirefmt.Eager && p.inbox != nil {
		p.inbox.arriving = without(p.inbox.arriving, t)
	}
}

// without removes an item, if it is there. The first goes in constant time.
func without[T comparable](items []T, item T) []T {
	switch i := slices.Index(items, item); {
	case i < 0:
		return items
	case i == 0 && len(items) > 8:
		clear(items[:1])
		return items[1:]
	default:
		return slices.Delete(items, i, i+1)
	}
}
