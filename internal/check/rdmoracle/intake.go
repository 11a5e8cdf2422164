package rdmoracle

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// This file says how the device must answer a packet, and which packets it takes.

// intake is the account of a peer's PSNs.
type intake struct {
	floor    wire.PSN          // the peer is done with all before it
	fates    queues.Ring[fate] // of the PSNs from there on
	numbered uint16            // answers so far
}

// fate is what has become of a PSN.
type fate struct {
	taken, refused bool
	attempt        uint16 // the last that was refused
}

// fateOf returns the record for a PSN, or nil for one that its sender is done with.
func (in *intake) fateOf(psn wire.PSN, lag uint16) *fate {
	if rise := psn.Since(in.floor) - int(lag); rise > 0 {
		in.floor = in.floor.Add(rise)
		for range min(rise, in.fates.Len()) {
			in.fates.Pop()
		}
	}
	place := psn.Since(in.floor)
	if place < 0 {
		return nil
	}
	for in.fates.Len() <= place {
		in.fates.Push(fate{})
	}
	return in.fates.At(place)
}

// verdict is the answer that a packet must get, and the reason.
type verdict struct {
	syndrome wire.Syndrome // 0 for no answer
	why      string
}

func (e *End) arrive(in, reply *wire.Packet, replied bool) {
	if !replied {
		reply = nil
	}
	switch isAnswer := in.Opcode == wire.RDMAck; {
	case wire.ConnID(wirefmt.RDM(in).To) != e.connID:
		e.party.Meet("restarted itself", either(isAnswer, "an answer for its old address", "a packet for its old address"))
		e.party.Notef("gets %v for its old address", show(in))
		e.checkAnswer(nil, in, reply, verdict{either(isAnswer, 0, resetNak), "it is for the address from before a restart"})
	case isAnswer:
		r := e.relation(in.Source())
		r.party.Notef("gets %v", show(in))
		e.checkAnswer(r, in, reply, verdict{0, "it is an answer itself"})
		r.hearAnswer(in)
		r.review()
	default:
		e.relation(in.Source()).hearPacket(in, reply)
	}
	e.passIfPolledWithoutPause()
	e.audit()
}

func (r *relation) hearPacket(in, reply *wire.Packet) {
	r.touch()
	v, isNew := r.judgePacket(in)
	r.meet(v.why)
	if reply == nil {
		r.party.Notef("gets %v, and does not answer", show(in))
	} else {
		r.party.Notef("gets %v, and answers %v", show(in), syndromeName(reply.Syndrome))
	}
	r.end.checkAnswer(r, in, reply, v)
	if isNew {
		r.take(in)
		r.review()
	}
}

// judgePacket also reports whether the device must take the packet, which it does at most once.
func (r *relation) judgePacket(in *wire.Packet) (v verdict, isNew bool) {
	h := wirefmt.RDM(in)
	switch {
	case r.removed:
		return verdict{unknownPeerNak, "it is from a removed address"}, false
	case r.gone:
		return verdict{unknownPeerNak, "it is from an endpoint that has restarted since"}, false
	case h.Kind == wirefmt.RDMProbe:
		return verdict{wire.Ack, "it is a probe"}, false
	}
	f := r.fateOf(in.PSN, h.Lag)
	switch {
	case f == nil:
		return verdict{wire.Ack, "it is a late copy of a PSN that its sender is done with"}, false
	case f.taken:
		return verdict{wire.Ack, "it is a duplicate"}, false
	case f.refused && int16(h.Attempt-f.attempt) <= 0:
		return verdict{0, "it is a late copy of an attempt that was refused"}, false
	}
	v = r.end.admit(in)
	*f = fate{taken: v.syndrome == wire.Ack, refused: v.syndrome != wire.Ack, attempt: h.Attempt}
	return v, f.taken
}

func (e *End) admit(in *wire.Packet) verdict {
	h := wirefmt.RDM(in)
	namesMemory := h.Protocol == wirefmt.DeviceRDMA && h.Kind == either(h.Verb == wirefmt.RDMRead, wirefmt.RDMRequest, wirefmt.RDMData)
	switch {
	case h.Protocol == wirefmt.Bare:
		return verdict{unknownPeerNak, "it is from a real provider"}
	case in.Opcode == wire.RDMSend && !e.input.hasBuffer:
		return verdict{wire.RNRNak(0), "it finds no buffer"}
	case in.Opcode == wire.RDMSend:
		e.input.buffersBack--
		return verdict{wire.Ack, "it is new, and finds a buffer"}
	case namesMemory && !e.allows(in):
		return verdict{wire.RemoteAccessNak, "it has a bad key, range or access right"}
	}
	return verdict{wire.Ack, "it is new, and needs no buffer"}
}

// allows reports whether the memory that a read or a write names is open to it.
func (e *End) allows(in *wire.Packet) bool {
	access := either(wirefmt.RDM(in).Verb == wirefmt.RDMRead, verbs.AllowRead, verbs.AllowWrite)
	_, allowed := e.Host.Memory.Resolve(in.Operands.Remote, access)
	return allowed
}

// checkAnswer compares a reply, or nil, with the verdict. r is nil for a packet to an old address.
func (e *End) checkAnswer(r *relation, in, reply *wire.Packet, v verdict) {
	var got wire.Syndrome
	if reply != nil {
		got = reply.Syndrome
	}
	if got != v.syndrome || (reply == nil) != (v.syndrome == 0) {
		e.breachf(r, RightAnswer, "%v gets %v, but must get %v: %s", show(in), syndromeName(got), syndromeName(v.syndrome), v.why)
		return
	}
	if reply == nil {
		return
	}
	if d := differences(reply, e.wantedAnswer(r, in, v.syndrome)); d != "" {
		e.breachf(r, RightFields, "answers %v with %s", show(in), d)
	}
}

func (e *End) wantedAnswer(r *relation, in *wire.Packet, syndrome wire.Syndrome) *wire.Packet {
	p := &wire.Packet{DLID: in.SLID, DestQP: in.SrcQP, SL: in.SL, Opcode: wire.RDMAck, PSN: in.PSN}
	asked, private := wirefmt.RDM(in), wirefmt.PrivateOf(p)
	h := &private.RDM
	h.From, h.To, h.Attempt, private.BECN = asked.To, asked.From, asked.Attempt, in.FECN()
	if asked.Kind == wirefmt.RDMProbe && syndrome == wire.Ack {
		h.Kind, h.Operation, h.Message = asked.Kind, asked.Operation, asked.Message
	}
	switch {
	case r == nil || !e.Host.Reorders:
	case asked.AnswerInOrder:
		r.numbered++
		h.Lag = r.numbered
	default:
		private.MayReorder = true
	}
	return p
}

// syndromeName words a syndrome, of which 0 stands for no answer.
type syndromeName wire.Syndrome

func (s syndromeName) String() string {
	switch syndrome := wire.Syndrome(s); {
	case syndrome == 0:
		return "no answer"
	case syndrome.IsAck():
		return "ACK"
	case syndrome.IsRNRNak():
		return "RNR NAK"
	case syndrome == resetNak:
		return "NAK (restarted)"
	case syndrome == unknownPeerNak:
		return "NAK (unknown peer)"
	case syndrome == wire.RemoteAccessNak:
		return "NAK (access)"
	}
	return fmt.Sprintf("NAK %#x", uint8(s))
}
