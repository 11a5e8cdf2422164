package rdmep

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/check/transition"
)

// The device's NAKs, besides RNR and wire.RemoteAccessNak.
const (
	unknownPeerNak = wire.InvalidRequestNak  // the sender's address has been removed, or is an old one
	resetNak       = wire.RemoteOperationNak // the endpoint that was meant has restarted
)

func (e *Endpoint) handleData(p *peer, in, reply *wire.Packet) (replied bool) {
	if p.removed || p.gone {
		e.reach(transition.RDMUnknownPeer)
		return answer(in, unknownPeerNak, reply)
	}
	if wirefmt.RDM(in).Kind == wirefmt.RDMProbe {
		return answerProbe(in, reply)
	}
	p.forgetBefore(in.PSN.Add(-int(wirefmt.RDM(in).Lag)))
	i := -1 // for the next PSN in order, which needs no hole unless it is refused
	if in.PSN != p.unseen {
		i = e.holeFor(p, in.PSN)
		if i < 0 { // taken before: the ACK was lost, or is late
			e.reach(transition.RDMDuplicateAcked)
			return answer(in, wire.Ack, reply)
		}
		if h := p.holes()[i]; h.refused && int16(wirefmt.RDM(in).Attempt-h.attempt) <= 0 {
			e.reach(transition.RDMRefusedCopy)
			return false
		}
	}
	syndrome := e.takeOrRefuse(in)
	if syndrome != wire.Ack {
		i = e.holeFor(p, in.PSN)
		p.holes()[i] = hole{psn: in.PSN, refused: true, attempt: wirefmt.RDM(in).Attempt}
		return answer(in, syndrome, reply)
	}
	if !in.IsControl() {
		e.context.Received += uint64(in.Len)
		if p.hasHoleBefore(in.PSN) {
			e.context.Stats.OutOfOrder++
		}
	}
	if i < 0 {
		p.unseen = p.unseen.Add(1)
	} else {
		p.closeHoles(i, i+1)
	}
	e.reportArrival(p, in)
	e.reschedule(p)
	return answer(in, syndrome, reply)
}

// takeOrRefuse takes a buffer for a new packet, or says why it is refused.
func (e *Endpoint) takeOrRefuse(in *wire.Packet) wire.Syndrome {
	switch {
	case in.Opcode == wire.RDMDirect && !e.permits(in):
		return wire.RemoteAccessNak
	case in.Opcode == wire.RDMSend && !e.context.Buffers.Take(e.now):
		e.reach(transition.RDMNotReady)
		e.context.Stats.RNRNaks++
		return wire.RNRNak(0) // the pause is the sender's to choose
	}
	return wire.Ack
}

func answer(in *wire.Packet, syndrome wire.Syndrome, reply *wire.Packet) bool {
	reply.DLID, reply.DestQP, reply.SL = in.SLID, in.SrcQP, in.SL
	reply.Opcode, reply.Syndrome, reply.PSN = wire.RDMAck, syndrome, in.PSN
	asked, h := wirefmt.RDM(in), wirefmt.RDM(reply)
	h.From, h.To, h.Attempt = asked.To, asked.From, asked.Attempt
	wirefmt.PrivateOf(reply).BECN = in.FECN()
	return true
}
