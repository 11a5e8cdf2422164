package rcqp

import (
	"encoding/binary"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// handleResponse takes an ACK, a NAK, a part of a read or the result of an atomic.
// Each acknowledges the sends and writes before it.
func (q *QP) handleResponse(now vtime.Time, p *wire.Packet) {
	if q.sprays() {
		q.handleSprayedResponse(now, p)
		return
	}
	early := q.takeResponse(now, p)
	if early {
		q.handleGap(now)
	}
}

func isAck(p *wire.Packet) bool { return p.Opcode == wire.RCAck && p.Syndrome.IsAck() }

// takeResponse acts on a response, unless an earlier one is missing. It then takes only what that leaves acknowledged.
func (q *QP) takeResponse(now vtime.Time, p *wire.Packet) (early bool) {
	named := q.unacked + serial(p.PSN.Since(q.psn(q.unacked)))
	if named < q.unacked || named >= q.fresh {
		q.reach(transition.RCLateAnswer)
		return false // a late answer for finished work must neither cost nor refill a retry
	}
	hadRetry := q.retries > 0
	if isAck(p) {
		named++
	}
	for q.unacked < named && !q.requests.At(0).fetches() {
		q.advance(now, min(named, q.requests.At(0).end()))
	}
	switch {
	case q.unacked < named:
		return true
	case isAck(p):
		q.restartTimer(now)
	case p.Opcode != wire.RCAck:
		q.handleFetched(now, p)
	case p.Syndrome.IsRNRNak():
		q.handleRNRNak(now, p.Syndrome.Pause())
	case p.Syndrome != wire.SequenceNak:
		q.reach(transition.RCNakFatal)
		q.fail(now, nakStatus(p.Syndrome))
	case !hadRetry:
		q.reach(transition.RCNakNoRetry)
		q.fail(now, verbs.RetryExceeded)
	default:
		q.reach(transition.RCNakGoesBack)
		q.refillRetries()
		q.goBack(now, wirefmt.AfterGap)
	}
	return false
}

func nakStatus(nak wire.Syndrome) verbs.Status {
	switch nak {
	case wire.InvalidRequestNak:
		return verbs.RemoteInvalidRequest
	case wire.RemoteAccessNak:
		return verbs.RemoteAccessError
	case wire.RemoteOperationNak:
		return verbs.RemoteOperationError
	default:
		return verbs.BadResponse
	}
}

// handleGap asks again for a response that a later answer has overtaken.
func (q *QP) handleGap(now vtime.Time) {
	if !q.gapReported {
		q.reach(transition.RCResponseMissed)
		q.gapReported = true
		q.spendRetry(now, wirefmt.AfterGap)
	}
}

// handleFetched takes the response that the oldest request waits for.
func (q *QP) handleFetched(now vtime.Time, p *wire.Packet) {
	r := q.requests.At(0)
	isAtomic, offset := p.Opcode == wire.RCAtomicAck, int(q.unacked-r.first)*int(q.mtu)
	endsRead := p.Opcode == wire.RCReadResponseLast || p.Opcode == wire.RCReadResponseOnly
	switch status := q.localError(r); {
	case !r.fetches() || isAtomic == (r.op == verbs.Read):
		q.fail(now, verbs.BadResponse)
	case status != verbs.Success:
		q.fail(now, status)
	case isAtomic:
		r.Vector.Scatter(0, binary.LittleEndian.AppendUint64(nil, p.Operands.Value))
		q.advance(now, r.end())
		done := &q.context.Completions
		done.At(done.Len() - 1).Immediate = p.Operands.Value
	case int(p.Len) != min(int(q.mtu), int(r.Len)-offset) || endsRead != (q.unacked+1 == r.end()):
		q.fail(now, verbs.LocalLengthError)
	default:
		r.Vector.Scatter(offset, p.Payload)
		q.context.Received += uint64(p.Len)
		q.advance(now, q.unacked+1)
	}
	if !q.Failed() {
		q.restartTimer(now)
	}
}

// restartTimer runs the ACK timer if an answer is due, and stops it otherwise.
func (q *QP) restartTimer(now vtime.Time) {
	q.deadline = vtime.Never
	if q.due > 0 && q.timeout != 0 {
		q.deadline = now.Add(q.timeout.Duration())
	}
}

// Deadline says when HandleTimeout is due, or vtime.Never.
func (q *QP) Deadline() vtime.Time {
	if q.borrowed {
		return min(q.deadline, q.reordering.requests.deadline, q.reordering.responses.deadline)
	}
	return q.deadline
}

// HandleTimeout reports a gap that has lasted, ends an RNR pause, or resends what was not acknowledged in time.
func (q *QP) HandleTimeout(now vtime.Time) {
	if q.borrowed {
		q.reportLosses(now)
	}
	switch {
	case now < q.deadline:
	case q.hold == paused:
		q.reach(transition.RCPauseEnded)
		q.goBack(now, wirefmt.AfterRNR)
	default:
		q.reach(transition.RCTimedOut)
		q.context.Stats.Timeouts++
		q.spendRetry(now, wirefmt.AfterTimeout)
	}
}

func (q *QP) spendRetry(now vtime.Time, cause wirefmt.ResendCause) {
	if q.retries == 0 {
		q.reach(transition.RCRetryExceeded)
		q.fail(now, verbs.RetryExceeded)
		return
	}
	q.retries--
	q.goBack(now, cause)
}

// goBack sends again from the oldest packet not acknowledged. The timer starts anew with the resends.
// The adapter keeps no copy, so it reads that request from memory again.
func (q *QP) goBack(now vtime.Time, cause wirefmt.ResendCause) {
	if q.requests.Len() > 0 {
		oldest := q.requests.At(0)
		oldest.Ready = max(oldest.Ready, now.Add(q.context.Core.FetchTime(oldest.Len)))
	}
	q.next, q.due, q.current = q.unacked, 0, 0
	q.goBackCause, q.hold, q.deadline = cause, noHold, vtime.Never
	if cause == wirefmt.AfterTimeout {
		q.hold = probing
	}
}

func (q *QP) refillRetries() { q.retries, q.rnrRetries = q.retry, q.rnrRetry }

// advance notes progress within the oldest request. That lifts any hold, and refills the retries.
func (q *QP) advance(now vtime.Time, to serial) {
	if to > q.next {
		q.reach(transition.RCAnswerOvertakesResend)
	}
	q.due = max(q.due-int32(to-q.unacked), 0)
	q.unacked, q.next = to, max(q.next, to)
	q.hold, q.gapReported = noHold, false
	q.refillRetries()
	r := q.requests.At(0)
	if to < r.end() {
		return
	}
	if r.fetches() {
		q.fetching--
	}
	q.completeOldest(now, verbs.Success)
	if q.state == rc.SQD && q.drained() {
		q.reach(transition.RCDrained)
		q.raise(rc.Drained)
	}
}

func (q *QP) completeOldest(now vtime.Time, status verbs.Status) {
	r := q.requests.Pop()
	q.current = max(q.current-1, 0)
	q.context.Completions.Push(r.Complete(now, r.op, status, q.peer))
}
