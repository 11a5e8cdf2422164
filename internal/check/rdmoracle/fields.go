package rdmoracle

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/sim/vtime"
)

// This file has the fields that each packet must carry.

func (r *relation) addressed(opcode wire.Opcode, psn wire.PSN, path uint8) *wire.Packet {
	e := r.end
	p := &wire.Packet{DLID: r.address.LID + wire.LID(path), DestQP: r.address.QPN, SL: e.Config.SL, Opcode: opcode, PSN: psn, AckReq: true}
	private := wirefmt.PrivateOf(p)
	private.RDM.From, private.RDM.To = uint16(e.connID), uint16(r.address.ConnID)
	private.MayReorder = e.Host.Reorders
	return p
}

// nanoseconds is a time as a probe carries it.
func nanoseconds(t vtime.Time) uint32 { return uint32(t / vtime.Time(vtime.Nanosecond)) }

func (r *relation) wantedProbe(psn wire.PSN, path uint8) *wire.Packet {
	p := r.addressed(wire.RDMDirect, psn, path)
	h := wirefmt.RDM(p)
	h.Kind, h.Operation, h.Attempt, h.Message = wirefmt.RDMProbe, uint32(r.sent), uint16(path), nanoseconds(r.end.input.now)
	return p
}

func (r *relation) wantedPacket(k *packet) *wire.Packet {
	c := r.end.Config
	p := r.addressed(either(k.isDirect(k.kind), wire.RDMDirect, wire.RDMSend), k.psn, k.path)
	p.Len, p.Part.Offset = uint16(k.bytes), k.offset
	if op := k.op; op != nil {
		p.Part.ID, p.Part.Posted, p.Part.Total, p.Operands = op.id, op.postedAt, op.total, &op.operands
	}
	if k.kind == wirefmt.RDMRequest && k.verb == wirefmt.RDMRead {
		p.Part.Offset = r.end.grantAfter(0, k.op.total, k.subject)
	}
	h := wirefmt.RDM(p)
	h.Attempt, h.Lag, h.AnswerInOrder = k.attempt, uint16(k.psn.Since(r.flight[0].psn)), k.inOrder
	h.Kind, h.Verb, h.Protocol, h.Receipt, h.Operation, h.Message = k.kind, k.verb, k.protocol, k.receipt, k.serial, k.message
	h.CanRead, h.CanWrite, h.Bytes = c.RDMA, c.RDMA && c.RDMAWrite, uint8(min(r.headerBytes(k), 255))
	wirefmt.PrivateOf(p).Resend = k.cause
	if k.cause == 0 && k.metRNR {
		wirefmt.PrivateOf(p).Resend = wirefmt.AfterRNR
	}
	return p
}

// headerBytes follows the manual's table of headers.
func (r *relation) headerBytes(k *packet) int {
	const direct, data, control, eager, segment, tag, immediate, beforeHandshake, afterHandshake = 16, 32, 24, 8, 24, 8, 8, 40, 4
	switch {
	case k.isDirect(k.kind):
		return direct
	case k.kind == wirefmt.RDMData:
		return data
	case k.kind != wirefmt.RDMRequest:
		return control
	}
	operands := &k.op.operands
	segments := len(operands.Remote)
	if k.protocol == wirefmt.LongRead {
		segments += k.op.segments
	}
	return either(k.protocol == wirefmt.Eager && k.verb != wirefmt.RDMRead, eager, control) + segments*segment +
		either(operands.Tagged, tag, 0) + either(operands.HasImmediate, immediate, 0) + either(r.handshake.received, afterHandshake, beforeHandshake)
}

func (r *relation) checkFields(got, want *wire.Packet) {
	if d := differences(got, want); d != "" {
		r.end.breachf(r, RightFields, "sends %v with %s", show(got), d)
	}
}

func differences(got, want *wire.Packet) (d difference) {
	g, w := wirefmt.PrivateOf(got), wirefmt.PrivateOf(want)
	compare(&d, "protocol", g.RDM.Protocol, w.RDM.Protocol)
	compare(&d, "opcode", got.Opcode, want.Opcode)
	compare(&d, "DLID", got.DLID, want.DLID)
	compare(&d, "QP", got.DestQP, want.DestQP)
	compare(&d, "SL", got.SL, want.SL)
	compare(&d, "PSN", got.PSN, want.PSN)
	compare(&d, "AckReq", got.AckReq, want.AckReq)
	compare(&d, "payload bytes", got.Len, want.Len)
	compare(&d, "offset", got.Part.Offset, want.Part.Offset)
	compare(&d, "operation's length", got.Part.Total, want.Part.Total)
	compare(&d, "operation's ID", got.Part.ID, want.Part.ID)
	compare(&d, "time of posting", got.Part.Posted, want.Part.Posted)
	compare(&d, "BECN", g.BECN, w.BECN)
	compare(&d, "leave to be sprayed", g.MayReorder, w.MayReorder)
	compare(&d, "cause of the resend", causeNames[g.Resend], causeNames[w.Resend])
	if g.RDM != w.RDM {
		compareHeaders(&d, &g.RDM, &w.RDM)
	}
	if !sameOperands(got.Operands, want.Operands) {
		compare(&d, "operands", fmt.Sprintf("%+v", got.Operands), fmt.Sprintf("%+v", want.Operands))
	}
	return d
}

func compareHeaders(d *difference, got, want *wirefmt.RDMHeader) {
	compare(d, "sender's ConnID", got.From, want.From)
	compare(d, "receiver's ConnID", got.To, want.To)
	compare(d, "kind", got.Kind, want.Kind)
	compare(d, "verb", got.Verb, want.Verb)
	compare(d, "attempt (a probe's path)", got.Attempt, want.Attempt)
	compare(d, "lag behind the oldest PSN in flight (an answer's number)", got.Lag, want.Lag)
	compare(d, "operation number (a probe's place)", got.Operation, want.Operation)
	compare(d, "message number (a probe's time)", got.Message, want.Message)
	compare(d, "request for a receipt", got.Receipt, want.Receipt)
	compare(d, "request for a numbered answer", got.AnswerInOrder, want.AnswerInOrder)
	compare(d, "CanRead", got.CanRead, want.CanRead)
	compare(d, "CanWrite", got.CanWrite, want.CanWrite)
	compare(d, "header bytes", got.Bytes, want.Bytes)
}

func sameOperands(x, y *wire.Operands) bool {
	a, b := operandsOrZero(x), operandsOrZero(y)
	return a.Tagged == b.Tagged && a.Tag == b.Tag && a.HasImmediate == b.HasImmediate && a.Immediate == b.Immediate && slices.Equal(a.Remote, b.Remote)
}

func operandsOrZero(o *wire.Operands) wire.Operands {
	if o == nil {
		return wire.Operands{}
	}
	return *o
}
