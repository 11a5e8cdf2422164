package rcqp

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// responder is the half that carries out the peer's requests.
type responder struct {
	expected     wire.PSN
	nakSent      bool // it has sent a NAK, and ignores later packets until the expected one is taken
	writing      bool // incoming is a write
	holdsCounted bool // incoming has taken one of the endpoint's counted buffers
	borrowed     bool // the queue pair's reordering is its own, and may hold packets of either half

	receives *receives // nil until one is posted
	replies  *replies  // nil until the first read or atomic, or an answer that must wait
	incoming workq.Assembly
}

func isFetch(request *wire.Packet) bool { return request.Opcode >= wire.RCReadRequest }

func (q *QP) handleRequest(now vtime.Time, p, reply *wire.Packet) (replied bool) {
	switch ahead := p.PSN.Since(q.expected); {
	case ahead < 0 && isFetch(p):
		return q.repeatFetch(now, p, reply)
	case ahead < 0:
		return p.AckReq && q.repeatAck(p.PSN, reply)
	case ahead > 0:
		return q.handleAhead(now, p, reply)
	case q.borrowed:
		return q.takeWithHeld(now, p, reply)
	}
	switch verdict := q.take(now, p); {
	case verdict != wire.Ack:
		return q.answer(reply, verdict)
	case isFetch(p):
		return q.replyAtOnce(now, p, reply)
	}
	return p.AckReq && q.answer(reply, wire.Ack)
}

// handleAhead takes a request behind a gap.
func (q *QP) handleAhead(now vtime.Time, p, reply *wire.Packet) (replied bool) {
	switch {
	case q.sprays() && p.PSN.Since(q.expected) < reorderWindow:
		q.holdRequest(now, p)
		return false
	case q.nakSent || q.borrowed && q.reordering.requests.Len() > 0:
		q.reach(transition.RCGapSilent)
		return false
	}
	q.reach(transition.RCGapNaked)
	return q.answer(reply, wire.SequenceNak)
}

// take carries out the expected request, or says why not.
func (q *QP) take(now vtime.Time, p *wire.Packet) (verdict wire.Syndrome) {
	if !q.gotRequest && q.state == rc.RTR {
		q.reach(transition.RCEstablished)
		q.raise(rc.Established)
	}
	q.gotRequest = true

	if isFetch(p) {
		verdict = q.takeFetch(now, p)
	} else {
		verdict = q.takeSegment(now, p)
	}
	switch {
	case verdict == wire.Ack:
	case verdict.IsRNRNak():
		q.reach(transition.RCNotReady)
		q.context.Stats.RNRNaks++
		if q.sprays() {
			q.refuseEarly(now)
		}
	default:
		q.reach(transition.RCRequestRefused)
		q.fail(now, verbs.Flushed)
	}
	return verdict
}

// accept moves on past a request's PSNs.
func (q *QP) accept(packets int) {
	q.expected, q.nakSent = q.expected.Add(packets), false
	if q.replies != nil {
		q.replies.syndrome = wire.Ack // a NAK that is still held back is out of date
	}
}

// takeSegment places the expected packet of a send or a write, or says why not.
func (q *QP) takeSegment(now vtime.Time, p *wire.Packet) wire.Syndrome {
	s := segments[p.Opcode]
	if !q.fits(s, p) {
		return wire.InvalidRequestNak
	}
	op, verdict := verbs.Recv, wire.Ack
	if s.write {
		op, verdict = verbs.RemoteWrite, q.prepareWrite(now, s, p)
	} else if s.first || q.receives != nil {
		verdict = q.prepareSend(now, s, p)
	}
	if verdict != wire.Ack {
		return verdict
	}
	q.accept(1)
	q.incoming.Add(p)
	q.context.Received += uint64(p.Len)
	q.writing = s.write
	if !s.last {
		return wire.Ack
	}
	if !s.write || s.immediate {
		q.completeReceive(now, q.incoming.Complete(now, op, verbs.Success, q.peer))
	}
	q.incoming = workq.Assembly{}
	return wire.Ack
}

// fits reports whether a packet has the right size, and follows on from the one before. It may
// not if the ends differ on the MTU, or if it is left over from the queue pair's last use.
func (q *QP) fits(s segment, p *wire.Packet) bool {
	if p.Len > q.mtu || p.Len < q.mtu && !s.last || s.first == q.incoming.Started() {
		return false
	}
	m := &q.incoming.Message
	return s.first || s.write == q.writing && p.Part == wire.Part{ID: m.ID, Posted: m.At, Offset: q.incoming.Arrived, Total: m.Len}
}

func (q *QP) prepareSend(now vtime.Time, s segment, p *wire.Packet) wire.Syndrome {
	if s.first && !q.takeReceive(now) {
		return wire.RNRNak(q.rnrTimer)
	}
	buffer := q.heldReceive()
	switch {
	case buffer == nil:
	case !q.context.Memory.Holds(buffer.Vector):
		q.abandonIncoming(now, verbs.LocalProtectionError)
		return wire.RemoteOperationNak
	case p.Part.Offset+uint32(p.Len) > buffer.Len:
		q.abandonIncoming(now, verbs.LocalLengthError)
		return wire.InvalidRequestNak
	case s.first:
		q.incoming.Into(buffer.Vector)
	}
	return wire.Ack
}

// prepareWrite checks the key for every packet, since the region may go at any time.
func (q *QP) prepareWrite(now vtime.Time, s segment, p *wire.Packet) wire.Syndrome {
	if q.access&verbs.AllowWrite == 0 {
		return wire.InvalidRequestNak
	}
	memory, allowed := q.context.Memory.Resolve(p.Operands.Remote, verbs.AllowWrite)
	ready := !s.immediate || q.takeReceive(now)
	switch {
	case !allowed:
		q.abandonIncoming(now, verbs.LocalAccessError)
		return wire.RemoteAccessNak
	case !ready:
		return wire.RNRNak(q.rnrTimer)
	}
	q.incoming.Into(memory)
	return wire.Ack
}

// answer acknowledges all that has been taken, or refuses the expected packet. Behind
// read responses it must wait: if it overtook them, the peer would think them lost.
func (q *QP) answer(reply *wire.Packet, syndrome wire.Syndrome) (atOnce bool) {
	q.nakSent = q.nakSent || syndrome != wire.Ack
	if q.OwesReply() {
		q.reach(transition.RCAnswerHeld)
		q.replies.holdBack(syndrome)
		return false
	}
	q.fillAnswer(reply, syndrome)
	return true
}

// answerLater has a NAK leave when the port next takes a packet from the queue pair.
func (q *QP) answerLater(nak wire.Syndrome) {
	if q.replies == nil {
		q.replies = new(replies)
	}
	q.nakSent = true
	q.replies.holdBack(nak)
}

func (q *QP) fillAnswer(p *wire.Packet, syndrome wire.Syndrome) {
	q.address(p)
	p.Opcode, p.Syndrome, p.PSN = wire.RCAck, syndrome, q.expected
	if syndrome == wire.Ack {
		p.PSN = q.expected.Add(-1)
	}
}

// repeatAck answers a duplicate of a send or a write. It stops short of a later
// read or atomic, which the peer is about to ask for again.
func (q *QP) repeatAck(duplicate wire.PSN, reply *wire.Packet) (atOnce bool) {
	later := q.replies.firstAfter(duplicate, q.expected)
	if later == nil {
		q.reach(transition.RCDuplicateAcked)
		return q.answer(reply, wire.Ack)
	}
	if q.OwesReply() {
		return false // that read or atomic will acknowledge it
	}
	q.reach(transition.RCDuplicateBeforeFetch)
	q.fillAnswer(reply, wire.Ack)
	reply.PSN = later.psn.Add(-1)
	return true
}
