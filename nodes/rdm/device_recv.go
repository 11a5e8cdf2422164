package rdm

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// deviceReceiver knows which of a peer's PSNs it has taken: all before unseen, but for the holes.
type deviceReceiver struct {
	unseen wire.PSN
	holes  []hole // by PSN
}

type hole struct {
	psn wire.PSN
	// Once an attempt has been refused the sender may post the packet anew, under
	// another PSN. A straggling earlier copy must not be taken as well.
	refused bool
	attempt uint16
}

func (e *Endpoint) handleData(now vtime.Time, p *peer, in, reply *wire.Packet) (replied bool) {
	p.forgetBefore(in.PSN.Add(-int(in.RDM.Lag)))
	syndrome := wire.Ack
	switch i := p.holeFor(in.PSN); {
	case i < 0: // taken before: the ACK was lost, or is late
	case p.holes[i].refused && int16(in.RDM.Attempt-p.holes[i].attempt) <= 0:
		return false
	case e.context.Buffers.Take(now):
		p.holes = slices.Delete(p.holes, i, i+1)
		e.arrive(now, p, in)
	default:
		p.holes[i].refused, p.holes[i].attempt = true, in.RDM.Attempt
		e.context.Stats.RNRNaks++
		syndrome = wire.RNRNak(0) // the pause is the sender's to choose
	}
	reply.DLID, reply.DestQP, reply.SL = in.SLID, in.SrcQP, in.SL
	reply.Opcode, reply.Syndrome, reply.PSN, reply.RDM.Attempt = wire.RDMAck, syndrome, in.PSN, in.RDM.Attempt
	return true
}

// forgetBefore closes the holes that the sender will never fill.
func (d *deviceReceiver) forgetBefore(floor wire.PSN) {
	closed := 0
	for closed < len(d.holes) && d.holes[closed].psn.Since(floor) < 0 {
		closed++
	}
	d.holes = slices.Delete(d.holes, 0, closed)
	if floor.Since(d.unseen) > 0 {
		d.unseen = floor
	}
}

// holeFor returns the index of a PSN's hole, or -1 if it has been taken. A new PSN opens holes up to itself.
func (d *deviceReceiver) holeFor(psn wire.PSN) int {
	if psn.Since(d.unseen) < 0 {
		return slices.IndexFunc(d.holes, func(h hole) bool { return h.psn == psn })
	}
	for ; psn.Since(d.unseen) >= 0; d.unseen = d.unseen.Add(1) {
		d.holes = append(d.holes, hole{psn: d.unseen})
	}
	return len(d.holes) - 1
}
