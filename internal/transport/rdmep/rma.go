package rdmep

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// permits is the device's own check of keys and ranges.
func (e *Endpoint) permits(in *wire.Packet) bool {
	h := wirefmt.RDM(in)
	if h.Protocol != wirefmt.DeviceRDMA || h.Kind == wirefmt.RDMGrant || h.Kind == wirefmt.RDMData && h.Verb == wirefmt.RDMRead {
		return true
	}
	_, allowed := e.target(in)
	return allowed
}

// handleRMA serves the request of a peer's read or write.
func (e *Endpoint) handleRMA(p *peer, about subject, in *wire.Packet) {
	request := workq.Assembly{}
	request.Add(in)
	if about.protocol == wirefmt.DeviceRDMA && about.verb == wirefmt.RDMWrite { // its bytes are in place
		request.Into(nil)
		e.context.Completions.Push(request.Complete(e.now, verbs.RemoteWrite, verbs.Success, p.address))
		return
	}
	memory, allowed := e.target(in)
	switch {
	case !allowed:
		if about.verb == wirefmt.RDMWrite { // its initiator may have completed already
			e.context.Completions.Push(request.Complete(e.now, verbs.RemoteWrite, verbs.RemoteAccessError, p.address))
		}
		e.postControl(p, e.newControl(wirefmt.RDMDenied, about))
	case about.verb == wirefmt.RDMWrite:
		t := e.newTransfer(p, about, in)
		t.Assembly, t.stage = request, matched
		t.Into(memory)
		e.advance(t)
	default:
		op := e.takeOperation()
		op.Posted = postedOf(in)
		op.Vector = memory
		op.subject, op.marks, op.granted = about, response|due, in.Part.Offset
		x := p.needExtras()
		x.responses = append(x.responses, op)
		e.holdUntil(p, op, e.timeToSend(about, wirefmt.RDMRequest, op.Len))
		e.offer(p, op)
	}
}

// openSink makes the receiving end of our own read, whose request carries the first grant.
func (e *Endpoint) openSink(p *peer, op *operation) {
	t := e.takeTransfer()
	t.peer, t.subject, t.stage, t.granted = p, op.subject, matched, e.grantAfter(0, op.Len, op.protocol)
	t.Into(op.Vector)
	x := p.needExtras()
	x.sinks = append(x.sinks, t)
}

// sink returns the receiving end of a read of ours that has begun and not completed.
func (p *peer) sink(id opID) *transfer { return findTransfer(p.extras().sinks, id) }

func (e *Endpoint) closeSink(p *peer, id opID) {
	t, x := p.sink(id), p.extras()
	x.sinks = without(x.sinks, t)
	e.freeTransfer(t)
}

// responses returns our answers to the peer's reads.
func (p *peer) responses() []*operation {
	if x := p.extras(); x != nil {
		return x.responses
	}
	return nil
}

func (p *peer) response(id opID) *operation {
	for _, op := range p.responses() {
		if op.id == id {
			return op
		}
	}
	return nil
}

func (e *Endpoint) endResponseIfDone(p *peer, op *operation) {
	if op.open == 0 && (op.status != verbs.Success || !op.is(due) && op.segmented == op.Len) {
		x := p.extras()
		x.responses = without(x.responses, op)
		e.freeOperation(op)
	}
}
