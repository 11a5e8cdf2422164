package rdmep

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// These NAKs make the sender give the peer up.
const (
	unknownPeerNak = wire.InvalidRequestNak  // the sender's address has been removed, or is an old one
	resetNak       = wire.RemoteOperationNak // the endpoint that was meant has restarted
)

// failureOf has the NAKs that fail one packet at once, with the status that each gives it.
var failureOf = map[wire.Syndrome]verbs.Status{
	wire.RemoteAccessNak: verbs.RemoteAccessError,
	wirefmt.TooLongNak:   verbs.RemoteInvalidRequest,
	wirefmt.FailedNak:    verbs.RemoteOperationError,
	wirefmt.DestroyedNak: verbs.PeerReset,
}

func (d *device) handleData(p *peer, in, reply *wire.Packet) (replied bool) {
	if p.removed || p.gone {
		d.reach(transition.RDMUnknownPeer)
		return answer(in, unknownPeerNak, reply)
	}
	if wirefmt.RDM(in).Kind == wirefmt.RDMProbe {
		return answerProbe(in, reply)
	}
	p.forgetBefore(in.PSN.Add(-int(wirefmt.RDM(in).Lag)))
	i := -1 // for the next PSN in order, which needs no hole unless it is refused
	if in.PSN != p.unseen {
		i = d.holeFor(p, in.PSN)
		if i < 0 { // taken before: the ACK was lost, or is late
			d.reach(transition.RDMDuplicateAcked)
			return answer(in, wire.Ack, reply)
		}
		h := p.holes()[i]
		if h.refusal != 0 && int16(wirefmt.RDM(in).Attempt-h.attempt) <= 0 {
			d.reach(transition.RDMRefusedCopy)
			return false
		}
		if h.refusal == wirefmt.TooLongNak || h.refusal == wirefmt.FailedNak { // it must not spoil a second receive
			return answer(in, h.refusal, reply)
		}
	}
	syndrome := d.client.admit(p, in)
	if syndrome != wire.Ack {
		i = d.holeFor(p, in.PSN)
		p.holes()[i] = hole{psn: in.PSN, refusal: syndrome, attempt: wirefmt.RDM(in).Attempt}
		return answer(in, syndrome, reply)
	}
	if !in.IsControl() {
		d.context.Received += uint64(in.Len)
		if p.hasHoleBefore(in.PSN) {
			d.context.Stats.OutOfOrder++
		}
	}
	if i < 0 {
		p.unseen = p.unseen.Add(1)
	} else {
		p.closeHoles(i, i+1)
	}
	d.client.take(p, in)
	d.reschedule(p)
	return answer(in, syndrome, reply)
}

// claimBuffer takes a receive buffer for a packet, or returns the RNR NAK.
func (d *device) claimBuffer() wire.Syndrome {
	if d.context.Buffers.Take(d.now) {
		return wire.Ack
	}
	d.reach(transition.RDMNotReady)
	d.context.Stats.RNRNaks++
	return wire.RNRNak(0) // the pause is the sender's to choose
}

// postedOf returns what a packet tells of its operation.
func postedOf(in *wire.Packet) workq.Posted {
	return workq.Posted{ID: in.Part.ID, At: in.Part.Posted, Traced: wirefmt.PrivateOf(in).Traced, Len: in.Part.Total}
}

// target returns the memory that a packet of a read or write names.
func (d *device) target(in *wire.Packet) (memory *workq.Vector, allowed bool) {
	access := verbs.AllowWrite
	if wirefmt.RDM(in).Verb == wirefmt.RDMRead {
		access = verbs.AllowRead
	}
	return d.context.Memory.Resolve(in.Operands.Remote, access)
}

// writeDirectly places a packet of a write that has been admitted.
func (d *device) writeDirectly(in *wire.Packet) {
	if in.Payload != nil {
		memory, _ := d.target(in) // admit has seen to it
		memory.Scatter(int(in.Part.Offset), in.Payload)
	}
}

func answer(in *wire.Packet, syndrome wire.Syndrome, reply *wire.Packet) bool {
	reply.DLID, reply.DestQP, reply.SL = in.SLID, in.SrcQP, in.SL
	reply.Opcode, reply.Syndrome, reply.PSN = wire.RDMAck, syndrome, in.PSN
	asked, h := wirefmt.RDM(in), wirefmt.RDM(reply)
	h.From, h.To, h.Attempt = asked.To, asked.From, asked.Attempt
	wirefmt.PrivateOf(reply).BECN = in.FECN()
	return true
}
