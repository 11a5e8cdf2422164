package rcoracle

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// takeAnswer works out what an ACK, a NAK, a read response or an atomic's result calls for.
func (e *End) takeAnswer(p *wire.Packet) {
	before := e.acked
	isEarly := e.applyAnswer(p)
	switch {
	case isEarly && e.disorder.isAllowed():
		e.holdResponse(p)
	case isEarly:
		e.missResponse()
	case e.acked > before:
		e.takeHeldResponses()
	}
}

// applyAnswer acknowledges the sends and writes before an answer. It then acts on the answer itself, unless that
// is early: a read or an atomic before it still lacks a response.
func (e *End) applyAnswer(p *wire.Packet) (isEarly bool) {
	named := e.acked + serial(p.PSN.Since(e.psnOf(e.acked)))
	if named < e.acked || named >= e.sent {
		e.meetAsRequester(lateKindOf(p), "is ignored")
		return false
	}
	phase, retries := e.requesterPhase(), e.retries
	if isAck(p) {
		named++
	}
	for e.acked < named && !e.requests.At(0).isFetch() {
		e.progress(min(named, e.requests.At(0).end))
	}
	switch {
	case e.acked < named:
		e.meet(phase, earlyKindOf(p), "acknowledges only the sends and writes before that read or atomic")
		return true
	case isAck(p):
		e.meet(phase, "an ACK", "acknowledges all up to its PSN, ends a pause or a probe, and starts the ACK timer anew if more answers are due")
	case p.Opcode != wire.RCAck:
		e.takeFetched(phase, p)
	case p.Syndrome.IsRNRNak():
		e.takeRNRNak(phase, p.Syndrome.Pause())
	case p.Syndrome == wire.SequenceNak:
		e.takeSequenceNak(phase, retries)
	default:
		e.meet(phase, "a NAK for a bad request", "acknowledges all before its PSN, and fails the request that it names")
		e.fail(statusOfNak(p.Syndrome))
	}
	return false
}

func statusOfNak(nak wire.Syndrome) verbs.Status {
	switch nak {
	case wire.InvalidRequestNak:
		return verbs.RemoteInvalidRequest
	case wire.RemoteAccessNak:
		return verbs.RemoteAccessError
	case wire.RemoteOperationNak:
		return verbs.RemoteOperationError
	}
	return verbs.BadResponse
}

// takeFetched takes a read response or an atomic's result for the oldest outstanding PSN.
func (e *End) takeFetched(phase string, p *wire.Packet) {
	r := e.requests.At(0)
	isResult := p.Opcode == wire.RCAtomicAck
	isLast := p.Opcode == wire.RCReadResponseLast || p.Opcode == wire.RCReadResponseOnly
	bytesLeft := int(r.work.Len) - int(e.acked-r.first)*e.receiving.MTU
	switch fault := e.localFault(r); {
	case !r.isFetch() || isResult != (r.op != verbs.Read):
		e.meet(phase, "a response of the wrong kind", "fails the request")
		e.fail(verbs.BadResponse)
	case fault != verbs.Success:
		e.meet(phase, "a response for memory that is no longer registered", "fails the request")
		e.fail(fault)
	case isResult:
		e.meet(phase, "an atomic's result", "completes the atomic with that value")
		e.progress(r.end)
		e.step.completions[len(e.step.completions)-1].Immediate = p.Operands.Value
	case int(p.Len) != min(bytesLeft, e.receiving.MTU) || isLast != (e.acked+1 == r.end):
		e.meet(phase, "a read response of the wrong length", "fails the read")
		e.fail(verbs.LocalLengthError)
	default:
		e.meet(phase, "the next read response", "is progress, and starts the ACK timer anew if more answers are due")
		e.step.received += uint64(p.Len)
		e.progress(e.acked + 1)
	}
}

// progress acknowledges more of the oldest request.
func (e *End) progress(to serial) {
	e.acked, e.next = to, max(e.next, to)
	e.mode, e.hasAskedAgain = flowing, false
	e.resetRetries("progress")
	e.stopTimers()
	if e.asked > e.acked {
		e.startTimer("an answer brought progress and more were due")
	}
	r := e.requests.At(0)
	if to < r.end {
		return
	}
	if r.isFetch() {
		e.fetchesOut--
	}
	e.completeOldest(verbs.Success)
	e.noteIfDrained()
}
