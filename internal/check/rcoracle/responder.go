package rcoracle

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// responder is the account of the half that carries out the peer's requests.
type responder struct {
	expected   wire.PSN
	hasRequest bool          // one has come in sequence
	nak        wire.Syndrome // with which it has refused or asked for the expected packet, or 0
	message    message

	queue  *ReceiveQueue // nil if it uses the endpoint's counted buffers
	buffer heldBuffer

	fetches    queues.Ring[fetch] // those that it remembers, oldest first
	fetchesDue int                // how many of them have responses to send
	waiting    wire.Syndrome      // the answer that waits behind those, or 0
}

// message is a send or a write of which some packets have been taken.
type message struct {
	isUnderWay, isWrite bool
	next                wire.Part // what its next packet must carry
}

// takeRequest works out what a request packet calls for.
func (e *End) takeRequest(p *wire.Packet) {
	switch ahead := p.PSN.Since(e.expected); {
	case ahead < 0 && isFetch(p.Opcode):
		e.repeatFetch(p)
	case ahead < 0:
		e.repeatAck(p)
	case ahead > 0 && e.disorder.isAllowed() && ahead < sprayWindow:
		e.holdRequest(p)
	case ahead > 0 && (e.nak != 0 || e.disorder.requests.Len() > 0):
		e.meetAsResponder("a further request behind a gap", "is discarded in silence: a gap draws only one NAK")
	case ahead > 0:
		e.meetAsResponder("the first request behind a gap", "is discarded, and draws a NAK that names the expected PSN")
		e.answer(wire.SequenceNak)
	case e.disorder.isUnsettled:
		e.takeWithHeld(p)
	default:
		e.takeAlone(p)
	}
}

func (e *End) takeAlone(p *wire.Packet) {
	switch verdict := e.carryOut(p); {
	case verdict != wire.Ack:
		e.answer(verdict)
	case isFetch(p.Opcode):
		e.sendResultAtOnce(p)
	case p.AckReq:
		e.answer(wire.Ack)
	}
}

// carryOut takes the expected request, and returns what the peer must be told of it.
func (e *End) carryOut(p *wire.Packet) (verdict wire.Syndrome) {
	if !e.hasRequest && e.state == rc.RTR {
		e.meet("RTR", "the first request in sequence", `raises "established" in RTR`)
		e.events[rc.Established] = true
	}
	e.hasRequest = true

	if isFetch(p.Opcode) {
		verdict = e.takeFetch(p)
	} else {
		verdict = e.takeSegment(p)
	}
	switch {
	case verdict.IsRNRNak():
		e.step.stats.RNRNaks++
		e.refuseEarly()
	case verdict != wire.Ack:
		e.fail(verbs.Flushed)
	}
	return verdict
}

// moveOn passes a request's PSNs. A NAK that has yet to leave is then out of date, and leaves as an ACK.
func (e *End) moveOn(psns int) {
	e.expected, e.nak = e.expected.Add(psns), 0
	if e.waiting != 0 {
		e.waiting = wire.Ack
	}
}

// refuse returns the NAK for a bad request, with its reason.
func (e *End) refuse(nak wire.Syndrome, request string) wire.Syndrome {
	e.meetAsResponder(request, "is refused by a NAK, and fails the queue pair")
	return nak
}

func (e *End) takeSegment(p *wire.Packet) wire.Syndrome {
	s, phase := segmentOf(p.Opcode), e.responderPhase()
	switch size, mtu := int(p.Len), e.receiving.MTU; {
	case size > mtu || size < mtu && !s.isLast:
		return e.refuse(wire.InvalidRequestNak, "a packet of the wrong size for the MTU")
	case s.isFirst && e.message.isUnderWay:
		return e.refuse(wire.InvalidRequestNak, "a first packet in the middle of a message")
	case !s.isFirst && e.message != message{true, s.isWrite, p.Part}:
		return e.refuse(wire.InvalidRequestNak, "a packet that does not follow on from the one before")
	}
	var verdict wire.Syndrome
	if s.isWrite {
		verdict = e.admitWrite(s, p)
	} else {
		verdict = e.admitSend(s, p)
	}
	if verdict != wire.Ack {
		return verdict
	}

	e.meet(phase, s.event(), "is taken, and acknowledged if it asks for that")
	e.moveOn(1)
	e.step.received += uint64(p.Len)
	e.message = message{!s.isLast, s.isWrite, p.Part}
	e.message.next.Offset += uint32(p.Len)
	if s.isLast && (!s.isWrite || s.hasImmediate) {
		e.completeReceive(s, p)
	}
	return wire.Ack
}

func (e *End) admitSend(s segment, p *wire.Packet) wire.Syndrome {
	if s.isFirst && !e.takeBuffer() {
		return e.notReady("a send that finds no receive buffer")
	}
	switch b := &e.buffer; {
	case !b.isPosted:
	case !e.host.Memory.Holds(b.Vector):
		nak := e.refuse(wire.RemoteOperationNak, "a send into a buffer that is not registered")
		e.abandonMessage(verbs.LocalProtectionError)
		return nak
	case p.Part.Offset+uint32(p.Len) > b.Len:
		nak := e.refuse(wire.InvalidRequestNak, "a send that is too long for its buffer")
		e.abandonMessage(verbs.LocalLengthError)
		return nak
	}
	return wire.Ack
}

func (e *End) admitWrite(s segment, p *wire.Packet) wire.Syndrome {
	if e.access&verbs.AllowWrite == 0 {
		return e.refuse(wire.InvalidRequestNak, "a write to a queue pair that allows none")
	}
	lacksBuffer := s.hasImmediate && !e.takeBuffer()
	switch {
	case !e.allows(p.Operands.Remote, verbs.AllowWrite):
		nak := e.refuse(wire.RemoteAccessNak, "a write with a wrong key, range or right")
		e.abandonMessage(verbs.LocalAccessError)
		return nak
	case lacksBuffer:
		return e.notReady("an immediate that finds no receive buffer")
	}
	return wire.Ack
}

func (e *End) allows(remote []wire.Span, right verbs.Access) bool {
	_, allowed := e.host.Memory.Resolve(remote, right)
	return allowed
}

func (e *End) notReady(request string) wire.Syndrome {
	e.meetAsResponder(request, "draws an RNR NAK with this end's rnr_timer, and stays the expected packet")
	return wire.RNRNak(e.receiving.RNRTimer)
}

// repeatAck takes a duplicate of a send or a write.
func (e *End) repeatAck(p *wire.Packet) {
	if !p.AckReq {
		e.meetAsResponder("a duplicate that asks for no ACK", "is discarded in silence")
		return
	}
	switch later := e.firstFetchAfter(p.PSN); {
	case later == nil:
		e.meetAsResponder("a duplicate that asks for an ACK", "is not carried out again, but draws an ACK of all that has been taken")
		e.answer(wire.Ack)
	case e.owesReply():
		e.meetAsResponder("a duplicate from before a read or an atomic, while replies are owed", "draws no ACK: the responses will cover it")
	default:
		e.meetAsResponder("a duplicate from before a read or an atomic", "draws an ACK that stops short of that")
		e.expectPacket(wire.RCAck, later.psn.Add(-1)).Syndrome = wire.Ack
	}
}

// answer calls for an ACK or a NAK: at once, or behind the replies that are owed.
func (e *End) answer(syndrome wire.Syndrome) {
	if e.owesReply() {
		e.meetAsResponder("an answer while replies are owed", "waits behind them")
		e.answerLater(syndrome)
		return
	}
	if syndrome != wire.Ack {
		e.nak = syndrome
	}
	e.expectAnswer(syndrome)
}

// answerLater merges the answers that wait: a NAK says all that an ACK would.
func (e *End) answerLater(syndrome wire.Syndrome) {
	switch {
	case syndrome != wire.Ack:
		e.nak, e.waiting = syndrome, syndrome
	case e.waiting == 0:
		e.waiting = wire.Ack
	}
}

// expectAnswer calls for an ACK of the last PSN taken, or a NAK of the expected one.
func (e *End) expectAnswer(syndrome wire.Syndrome) {
	psn := e.expected
	if syndrome == wire.Ack {
		psn = psn.Add(-1)
	}
	e.expectPacket(wire.RCAck, psn).Syndrome = syndrome
}
