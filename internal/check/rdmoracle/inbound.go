package rdmoracle

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// This file says what the provider owes for each packet that it receives.

// inbound is the receiving end of a peer's send or write, or of the endpoint's own read.
type inbound struct {
	subject
	relation *relation
	id       uint64
	postedAt vtime.Time
	operands wire.Operands

	total, arrived, granted uint32
	stage                   stage
	buffers                 int      // that it holds
	receive                 *receive // nil unless a posted one has taken it
	recvID                  uint64
}

// stage is also the state of an inbound, for coverage.
type stage string

const (
	outOfOrder stage = "a message is out of order"
	unexpected stage = "a message is unexpected"
	matched    stage = "a transfer is under way"
	cancelled  stage = "a transfer is cancelled"
)

// inbox is the account of what has partly come from a peer.
type inbox struct {
	arriving []*inbound          // those of several packets
	expected uint32              // the next message to match
	early    map[uint32]*inbound // by message number
}

func (t *inbound) isWhole() bool { return t.arrived == t.total }

// inboundOf returns the transfer that a packet adds to, or nil.
func (r *relation) inboundOf(about subject) *inbound {
	if about.verb == wirefmt.RDMRead {
		if op := r.liveOperation(about.serial); op != nil && op.awaitsWord {
			return op.sink
		}
		return nil
	}
	if i := slices.IndexFunc(r.arriving, func(t *inbound) bool { return t.serial == about.serial }); i >= 0 {
		return r.arriving[i]
	}
	return nil
}

// newInbound is the transfer that a request starts.
func (r *relation) newInbound(in *wire.Packet, at stage) *inbound {
	return &inbound{
		subject: subjectOf(wirefmt.RDM(in)), relation: r, id: in.Part.ID, postedAt: in.Part.Posted, operands: operandsOrZero(in.Operands),
		total: in.Part.Total, arrived: uint32(in.Len), granted: uint32(in.Len), stage: at,
	}
}

func (r *relation) track(t *inbound) {
	if t.protocol != wirefmt.Eager {
		r.arriving = append(r.arriving, t)
	}
}

func (r *relation) receive(in *wire.Packet) {
	h := wirefmt.RDM(in)
	about := subjectOf(h)
	r.unpark()
	if in.Opcode == wire.RDMSend {
		r.greet()
		if h.Kind == wirefmt.RDMRequest && h.Verb == wirefmt.RDMMessage {
			r.receiveMessage(in)
			return
		}
		r.end.release(1)
	}
	switch h.Kind {
	case wirefmt.RDMRequest:
		r.receiveRMA(in)
	case wirefmt.RDMData:
		r.receiveBytes(about, uint32(in.Len))
	case wirefmt.RDMGrant:
		r.hearGrant(about, in.Part.Offset)
	case wirefmt.RDMDone, wirefmt.RDMDenied, wirefmt.RDMDropped:
		r.hearWord(about.serial, h.Kind)
	case wirefmt.RDMAbort:
		r.hearAbort(about)
	case wirefmt.RDMHandshake:
		r.hearHandshake(h)
	}
}

func (r *relation) receiveBytes(about subject, bytes uint32) {
	if about.protocol == wirefmt.DeviceRDMA && about.verb == wirefmt.RDMWrite {
		return
	}
	t := r.inboundOf(about)
	if t == nil {
		r.party.Meet(string(cancelled), "more of its bytes")
		return
	}
	t.arrived += bytes
	t.advance()
}

func (r *relation) receiveRMA(in *wire.Packet) {
	e, t := r.end, r.newInbound(in, matched)
	switch {
	case t.protocol == wirefmt.DeviceRDMA && t.verb == wirefmt.RDMWrite:
		e.owe(t.completion(verbs.RemoteWrite, verbs.Success), "the immediate of a write by the device has come")
	case !e.allows(in):
		const why = "it has a bad key, range or access right"
		r.party.Meet(protocolStates[t.verb][t.protocol], "its target denies it")
		if t.verb == wirefmt.RDMWrite {
			e.owe(t.completion(verbs.RemoteWrite, verbs.RemoteAccessError), why)
		}
		r.postControl(control(wirefmt.RDMDenied, t.subject, why))
	case t.verb == wirefmt.RDMWrite:
		r.track(t)
		t.advance()
	default:
		op := &operation{subject: t.subject, isResponse: true, id: t.id, postedAt: t.postedAt, total: t.total, granted: in.Part.Offset, owesOne: true}
		r.responses = append(r.responses, op)
		r.holdUntil(op, e.bytesReadyAt(op.subject, wirefmt.RDMRequest, op.total))
		r.offer(op)
	}
}

// advance follows any change to a transfer: it frees buffers, grants more, or delivers it.
func (t *inbound) advance() {
	r, e := t.relation, t.relation.end
	if keeps := t.stage == outOfOrder && !e.Config.CopyOutOfOrder || t.stage == unexpected && !e.Config.CopyUnexpected; !keeps {
		e.kept -= t.buffers
		e.release(t.buffers)
		t.buffers = 0
	}
	switch {
	case t.stage != matched:
	case t.isWhole():
		t.deliver()
	case t.protocol != wirefmt.Eager && t.protocol != wirefmt.Medium && t.arrived == t.granted:
		t.granted = e.grantAfter(t.granted, t.total, t.subject)
		grant := control(wirefmt.RDMGrant, t.subject, "all that was granted has come, and the transfer is matched")
		grant.offset = t.granted
		r.answerFromHost(grant, t.arrived)
	}
}

// grantAfter returns where the next grant ends.
func (e *End) grantAfter(granted, total uint32, about subject) uint32 {
	step := either(about.isReadByDevice(), e.Config.ReadSegment, e.Config.Credits*e.Config.MTU)
	return granted + uint32(min(step, int(total-granted)))
}

func (t *inbound) deliver() {
	const why = "all its bytes have come, and it is matched"
	r := t.relation
	switch {
	case t.verb == wirefmt.RDMRead:
		r.hearWord(t.serial, wirefmt.RDMDone)
		return
	case t.verb == wirefmt.RDMMessage:
		c := t.completion(verbs.Recv, verbs.Success)
		if t.receive != nil && c.Len > t.receive.room {
			c.Status, c.Overflow = verbs.Truncated, c.Len-t.receive.room
		}
		r.end.owe(c, why)
	case t.operands.HasImmediate:
		r.end.owe(t.completion(verbs.RemoteWrite, verbs.Success), why)
	}
	if t.receipt || t.protocol == wirefmt.LongRead {
		r.answerFromHost(control(wirefmt.RDMDone, t.subject, "its bytes are in place, and its initiator waits to hear so"), t.arrived)
	}
	r.arriving = without(r.arriving, t)
}

func (t *inbound) completion(op verbs.Op, status verbs.Status) verbs.Completion {
	return verbs.Completion{
		Op: op, Status: status, Peer: t.relation.address, ID: t.id, RecvID: t.recvID, Len: int(t.total), Posted: t.postedAt,
		Tag: t.operands.Tag, Immediate: t.operands.Immediate, HasImmediate: t.operands.HasImmediate,
	}
}

// lack says why a transfer can have no completion, grant or receipt yet.
func (t *inbound) lack() string {
	switch t.stage {
	case outOfOrder:
		return fmt.Sprintf("it is message %d, and message %d has yet to come", t.message, t.relation.expected)
	case unexpected:
		return "no posted receive matches it"
	case cancelled:
		return "it has been cancelled"
	}
	return fmt.Sprintf("%d of its %d bytes have come, %d are granted, and it has not been aborted", t.arrived, t.total, t.granted)
}

func (r *relation) lackOfInbound(id uint64) string {
	for _, t := range r.inbounds() {
		if t.id == id {
			return t.lack()
		}
	}
	return "no such message is under way: it has been delivered or cancelled already, or has not come"
}
