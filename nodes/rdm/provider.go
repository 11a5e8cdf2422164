package rdm

import (
	"errors"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/ring"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// ErrAgain refuses a send to a peer that is in back-off. Another send to that peer
// is then under way: try again when it has completed.
var ErrAgain = errors.New("the peer is in RNR back-off: try again")

// outbox is the messages to one peer that have not completed.
type outbox struct {
	sends   ring.Queue[send]
	settled messageID // the ID of the oldest
	// Messages are cut into packets as the device has room: the next one to be cut.
	cutSend, cutIndex int32
}

type send struct {
	verbs.Posted
	untaken int32 // packets that the peer has yet to take
	queued  int32 // those of them in the software queue
}

// Post accepts a message for a peer, or returns ErrAgain.
func (e *Endpoint) Post(to wire.Address, m verbs.Posted) error {
	p := e.peer(to)
	if p.backingOff {
		return ErrAgain
	}
	p.sends.Push(send{Posted: m, untaken: int32(m.Packets(e.config.MTU))})
	e.review(p)
	return nil
}

func (o *outbox) hasFresh() bool { return int(o.cutSend) < o.sends.Len() }

func (o *outbox) sendOf(k *packet) *send { return o.sends.At(k.message.since(o.settled)) }

func (e *Endpoint) cutFresh(p *peer) *packet {
	k := e.newPacket()
	k.message, k.index = p.settled+messageID(p.cutSend), p.cutIndex
	if p.cutIndex++; int(p.cutIndex)*e.config.MTU >= int(p.sendOf(k).Len) {
		p.cutSend, p.cutIndex = p.cutSend+1, 0
	}
	return k
}

// fill writes the provider's share of a packet.
func (e *Endpoint) fill(p *peer, k *packet, out *wire.Packet) {
	s := p.sendOf(k)
	s.Fill(out, int(k.index), e.config.MTU)
	out.DLID, out.DestQP, out.SL = p.address.LID, p.address.QPN, e.config.SL
	out.Opcode, out.RDM.Message, out.RDM.Settled = wire.RDMWhole, uint32(k.message), uint32(p.settled)
	if int(s.Len) > e.config.MTU {
		out.Opcode = wire.RDMSegment
	}
}

// outcome is the device's last word on a packet or, with no packet, on a silent peer.
type outcome struct {
	peer   *peer
	packet *packet
	taken  bool // or else refused, with the device's RNR retries used up
}

func (e *Endpoint) finish(now vtime.Time, o outcome) {
	if e.config.ManualProgress {
		e.outcomes.Push(o)
	} else {
		e.handleOutcome(now, o)
	}
}

func (e *Endpoint) arrive(now vtime.Time, p *peer, in *wire.Packet) {
	if e.config.ManualProgress {
		e.arrivals.Push(*in)
	} else {
		e.receive(now, p, in)
	}
}

// completionsPerPass is libfabric's FI_EFA_EFA_CQ_READ_SIZE.
const completionsPerPass = 50

// ReadCompletions is the first half of a progress pass: it takes what the device has
// sent and received, frees receive buffers, and queues the packets that met RNR.
func (e *Endpoint) ReadCompletions(now vtime.Time) {
	for range min(e.outcomes.Len(), completionsPerPass) {
		o := e.outcomes.Pop()
		e.handleOutcome(now, o)
		e.review(o.peer)
	}
	for range min(e.arrivals.Len(), completionsPerPass) {
		in := e.arrivals.Pop()
		e.receive(now, e.peer(in.Source()), &in)
	}
}

func (e *Endpoint) handleOutcome(now vtime.Time, o outcome) {
	p, k := o.peer, o.packet
	switch {
	case k == nil:
		e.failAll(now, p)
	case !o.taken:
		e.queueForRNR(now, p, k)
	default:
		if k.metRNR {
			e.forgetBackoff(p)
		}
		p.sendOf(k).untaken--
		e.recycle(k)
		// In order: the peer holds a message back until all before it are in, so
		// only then does success mean that it will be delivered.
		for p.sends.Len() > 0 && p.sends.At(0).untaken == 0 {
			e.completeOldest(now, p, verbs.Success)
			p.cutSend--
		}
	}
}

func (e *Endpoint) completeOldest(now vtime.Time, p *peer, status verbs.Status) {
	s := p.sends.Pop()
	p.settled++
	e.context.Completions.Push(s.Complete(now, verbs.Send, status, p.address))
}

func (e *Endpoint) failAll(now vtime.Time, p *peer) {
	status := verbs.Unreachable
	if p.answered {
		status = verbs.Unresponsive
	}
	for p.sends.Len() > 0 {
		e.completeOldest(now, p, status)
	}
	e.queued -= p.queue.count
	p.queue, p.reposts = packetList{}, packetList{}
	p.cutSend, p.cutIndex, p.givenUp = 0, 0, false
	e.forgetBackoff(p)
}
