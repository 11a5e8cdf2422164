package rcqp

import (
	"cmp"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/sim/vtime"
)

// A connection whose packets switches may spray holds those that come early, and carries them out in their turn.
// So all the rules of order are those of a connection on one path. Only a gap that lasts is reported.

// AllowReordering lets switches spray this end's packets, and has it take the peer's out of order, until it is reset.
// It belongs to the step to RTR, at both ends.
func (q *QP) AllowReordering(adapter *Reorderer) { q.reordering = &adapter.idle }

func (q *QP) sprays() bool { return q.reordering != nil }

// HeldPackets returns how many early packets wait for their turn.
func (q *QP) HeldPackets() int {
	if !q.sprays() {
		return 0
	}
	return q.reordering.requests.Len() + q.reordering.responses.Len()
}

// borrow returns room for early packets.
func (q *QP) borrow() *reordering {
	if !q.borrowed {
		q.reordering, q.borrowed = q.reordering.adapter.lend(), true
	}
	return q.reordering
}

func (q *QP) giveBackIfIdle(now vtime.Time) {
	if r := q.reordering; q.borrowed && r.requests.Len()+r.responses.Len() == 0 && r.refusedUntil <= now {
		q.giveBack()
	}
}

// giveBack discards what is held.
func (q *QP) giveBack() {
	if !q.borrowed {
		return
	}
	r, adapter := q.reordering, q.reordering.adapter
	adapter.discard(&r.requests)
	adapter.discard(&r.responses)
	r.refusedUntil, r.requests.repairedAt, r.responses.repairedAt = 0, 0, 0
	adapter.spare = append(adapter.spare, r)
	q.reordering, q.borrowed = &adapter.idle, false
}

// holdRequest keeps a request that is ahead of the expected one.
func (q *QP) holdRequest(now vtime.Time, p *wire.Packet) {
	r := q.borrow()
	if now < r.refusedUntil { // it will be sent again, after the pause
		q.reach(transition.RCGapSilent)
		return
	}
	if r.adapter.hold(now, &r.requests, p, p.PSN) {
		q.reach(transition.RCRequestEarly)
		q.countEarly(p.Opcode < wire.RCReadRequest)
	}
	if r.requests.deadline == vtime.Never && !q.nakSent {
		q.watchGap(now, &r.requests)
	}
}

func (q *QP) countEarly(hasPayload bool) {
	if hasPayload {
		q.context.Stats.OutOfOrder++
	}
}

// takeWithHeld carries out the expected request, and then those held that follow on. One answer covers them all.
func (q *QP) takeWithHeld(now vtime.Time, p, reply *wire.Packet) (replied bool) {
	adapter, held := q.reordering.adapter, &q.reordering.requests
	q.reordering.refusedUntil = 0
	adapter.noteProgress(now, held)

	// A requester that has gone back must hear how much it can skip.
	ackDue := q.nakSent
	var verdict wire.Syndrome
	for next, more := *p, true; more; {
		verdict = q.take(now, &next)
		ackDue = !isFetch(&next) && (ackDue || next.AckReq) // a response acknowledges all before it
		more = verdict == wire.Ack && q.nextHeldRequest(&next)
	}
	if verdict == wire.Ack {
		q.watchGap(now, held)
	}
	q.giveBackIfIdle(now)
	return (verdict != wire.Ack || ackDue) && q.answer(reply, verdict)
}

// nextHeldRequest moves the expected request to p, if it is held.
func (q *QP) nextHeldRequest(p *wire.Packet) bool {
	r := q.reordering
	for r.requests.Len() > 0 && r.requests.At(0).turn.Since(q.expected) <= 0 {
		*p = r.adapter.take(&r.requests)
		if p.PSN == q.expected {
			return true
		}
	}
	return false
}

// refuseEarly goes with an RNR NAK. The requester will send all again, so nothing is kept until it can have begun.
func (q *QP) refuseEarly(now vtime.Time) {
	r := q.borrow()
	r.adapter.discard(&r.requests)
	r.refusedUntil = now.Add(q.rnrTimer.Duration())
}

// handleSprayedResponse is handleResponse where a response or an answer may have overtaken earlier responses.
func (q *QP) handleSprayedResponse(now vtime.Time, p *wire.Packet) {
	before := q.unacked
	early := q.takeResponse(now, p)
	switch {
	case early:
		q.holdResponse(now, p)
	case q.borrowed && q.unacked != before:
		q.takeHeldResponses(now)
	}
	if q.unacked != before && q.hold == noHold && !q.Failed() {
		q.restartTimer(now)
	}
}

func (q *QP) holdResponse(now vtime.Time, p *wire.Packet) {
	r, turn := q.borrow(), p.PSN
	if isAck(p) {
		turn = turn.Add(1)
	}
	if r.adapter.hold(now, &r.responses, p, turn) {
		q.reach(transition.RCResponseEarly)
		q.countEarly(!p.IsAnswer())
	}
	if r.responses.deadline == vtime.Never && !q.gapReported {
		q.watchGap(now, &r.responses)
	}
}

func (q *QP) takeHeldResponses(now vtime.Time) {
	adapter, held := q.reordering.adapter, &q.reordering.responses
	adapter.noteProgress(now, held)
	for held.Len() > 0 {
		early := q.takeResponse(now, held.At(0).Packet)
		if q.Failed() {
			return // which has discarded what was held
		}
		if early {
			break
		}
		adapter.take(held)
	}
	q.watchGap(now, held)
	q.giveBackIfIdle(now)
}

// watchGap starts the wait for what is missing before the packets held, if any are.
func (q *QP) watchGap(now vtime.Time, e *earlyPackets) {
	e.deadline = vtime.Never
	if e.Len() > 0 {
		e.deadline = now.Add(q.withinTimeout(q.reordering.adapter.patience.shortest(now)))
	}
}

// withinTimeout shortens a wait so that a gap is reported before the ACK timer expires.
func (q *QP) withinTimeout(wait vtime.Duration) vtime.Duration {
	timeout := cmp.Or(q.timeout, q.config.Timeout)
	if timeout == 0 {
		return wait
	}
	return min(wait, timeout.Duration()/2)
}

// gapIsLoss looks at a gap if that is due, and reports whether the packet of the oldest PSN now counts as lost.
func (q *QP) gapIsLoss(now vtime.Time, e *earlyPackets, oldest wire.PSN) bool {
	if now < e.deadline {
		return false
	}
	patience, since := &q.reordering.adapter.patience, e.stuckSince()
	lostAt := since.Add(q.withinTimeout(patience.wait(now, e.survey(oldest))))
	if lostAt <= now {
		q.reach(transition.RCGapOutlasted)
		patience.noteLoss(now)
		e.deadline = vtime.Never
		return true
	}
	// What arrives meanwhile may shorten the wait, so it looks again after as long as it has waited.
	e.deadline = min(lostAt, now.Add(max(now.Sub(since), patience.gapWait)))
	return false
}

// reportLosses asks again for what has been missing for too long.
func (q *QP) reportLosses(now vtime.Time) {
	r := q.reordering
	requestLost := q.gapIsLoss(now, &r.requests, q.expected)
	if requestLost {
		q.reach(transition.RCGapNaked)
		q.answerLater(wire.SequenceNak)
	}
	responseLost := q.gapIsLoss(now, &r.responses, q.psn(q.unacked))
	if responseLost {
		q.handleGap(now)
	}
}
