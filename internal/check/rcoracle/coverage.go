package rcoracle

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/rc"
)

// This file names the states and the events whose pairs guide a hunt.

func (e *End) meetAsRequester(event, consequence string) {
	e.meet(e.requesterPhase(), event, consequence)
}

func (e *End) meetAsResponder(event, consequence string) {
	e.meet(e.responderPhase(), event, consequence)
}

func (e *End) requesterPhase() string {
	isLastRetry := e.retries.used > 0 && e.retries.isSpent()
	isLastRNRRetry := e.rnrRetries.used > 0 && e.rnrRetries.allowed != rc.RetryForEver && e.rnrRetries.isSpent()
	switch {
	case e.state != rc.RTS && e.state != rc.SQD:
		return e.state.String()
	case isLastRetry:
		return "on its last retry"
	case isLastRNRRetry:
		return "on its last RNR retry"
	case e.mode == paused:
		return "paused by an RNR NAK"
	case e.mode == probing:
		return "probing after a timeout"
	case e.mode == halted:
		return "halted at a faulty request"
	case e.hasAskedAgain:
		return "asking again for a response"
	case e.disorder.responses.Len() > 0:
		return "holding early answers"
	case e.next < e.sent:
		return "going back"
	case e.state == rc.SQD && e.isDrained():
		return "drained"
	case e.state == rc.SQD:
		return "draining"
	case e.retries.usedBefore+e.rnrRetries.usedBefore > 0:
		return "recovered"
	case e.acked == e.sent:
		return "with nothing in flight"
	}
	return "awaiting answers"
}

func (e *End) responderPhase() string {
	switch {
	case e.state < rc.RTR || e.state == rc.Error:
		return e.state.String()
	case e.waiting != 0 && e.waiting != wire.Ack:
		return "with a NAK waiting to leave"
	case e.nak.IsRNRNak():
		return "after its RNR NAK"
	case e.disorder.requests.Len() > 0 && e.nak != 0:
		return "holding early requests after its NAK"
	case e.disorder.requests.Len() > 0:
		return "holding early requests"
	case e.nak != 0:
		return "after its NAK for a gap"
	case e.owesReply():
		return "owing replies"
	case e.message.isUnderWay:
		return "in the middle of a message"
	}
	return "between messages"
}

func (s segment) event() string {
	switch {
	case !s.isLast:
		return "the expected packet within a message"
	case s.isWrite && !s.hasImmediate:
		return "the expected last packet of a write"
	}
	return "the expected packet that completes a receive"
}

func kindOf(p *wire.Packet) string {
	if isResponse(p.Opcode) {
		return "an answer"
	}
	return "a request"
}

func lateKindOf(p *wire.Packet) string {
	if p.Opcode == wire.RCAck && !isAck(p) {
		return "a NAK for a PSN that is not outstanding"
	}
	return "an ACK or a response for a PSN that is not outstanding"
}

func earlyKindOf(p *wire.Packet) string {
	if p.Opcode == wire.RCAck && !isAck(p) {
		return "a NAK that passes an unanswered read or atomic"
	}
	return "an ACK or a response that passes an unanswered read or atomic"
}
