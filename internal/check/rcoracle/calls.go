package rcoracle

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// This file has the program's calls. The oracle hears only of those that the queue pair has accepted.

// ToInit judges the step to Init.
func (e *End) ToInit(access verbs.Access) {
	e.enter(rc.Init, rc.Reset, rc.Init)
	e.access = access
	e.judge(nil)
}

// ToRTR judges the step to RTR.
func (e *End) ToRTR(a rc.Receiving) {
	e.party.Notef("goes to RTR, and expects PSN %d from %v", a.PSN, a.Peer)
	e.enter(rc.RTR, rc.Init)
	e.receiving, e.expected = a, a.PSN
	e.judge(nil)
}

// ToRTS judges the step to RTS. Back from SQD, the PSNs carry on.
func (e *End) ToRTS(a rc.Sending) {
	if e.state == rc.SQD {
		a.PSN = e.sending.PSN
		if !e.isDrained() {
			e.breachf(states, "went from SQD to RTS before it had drained")
		}
	}
	e.party.Notef("goes to RTS with timeout=%d retry=%d rnr_retry=%d max_rd_atomic=%d", a.Timeout, a.Retry, a.RNRRetry, a.InitiatorDepth)
	e.meetAsRequester("the step to RTS", "lets its requests go")
	e.enter(rc.RTS, rc.RTR, rc.SQD)
	e.sending = a
	e.retries = retryCount{name: "retry", allowed: a.Retry}
	e.rnrRetries = retryCount{name: "rnr_retry", allowed: a.RNRRetry}
	e.judge(nil)
}

// ToSQD judges the step to SQD.
func (e *End) ToSQD() {
	e.party.Notef("goes to SQD")
	e.meetAsRequester("the step to SQD", "lets only the requests that have begun go on")
	e.enter(rc.SQD, rc.RTS)
	e.noteIfDrained()
	e.judge(nil)
}

func (e *End) enter(to rc.State, from ...rc.State) {
	if !slices.Contains(from, e.state) {
		e.breachf(states, "went from %v to %v, which is no step of a queue pair", e.state, to)
	}
	e.state = to
}

// Amend notes new rights of the peer, and a new pause for RNR NAKs.
func (e *End) Amend(access verbs.Access, pause wire.RNRTimer) {
	e.access, e.receiving.RNRTimer = access, pause
}

// Close judges the step to Error.
func (e *End) Close() {
	e.party.Notef("is closed")
	e.meetWithBothHalves("a close", "flushes all that is posted, and ends all replies")
	e.flush(verbs.Flushed)
	e.forgetReplies()
	e.judge(nil)
}

// ToReset judges the step to Reset, after which only a shared receive queue is left.
func (e *End) ToReset() {
	e.party.Notef("is reset")
	e.meetWithBothHalves("a reset", "leaves the queue pair as new, and completes nothing")
	e.releaseBuffer()
	queue := e.queue
	e.connection = newConnection()
	if queue != nil && queue.isShared {
		e.queue = queue
	}
	e.judge(nil)
}

func (e *End) meetWithBothHalves(event, consequence string) {
	e.meetAsRequester(event, consequence)
	e.party.Meet(e.responderPhase(), event)
}

// Fence notes that the next request must wait for the reads and atomics before it.
func (e *End) Fence() { e.fenceNext = true }

// Post judges the post of a request. A send has no remote memory.
func (e *End) Post(op verbs.Op, work workq.Posted, remote iov.Remote) {
	r := request{op: op, work: work, fenced: e.fenceNext}
	if work.Operands != nil {
		r.operands = *work.Operands
	}
	if op != verbs.Send {
		r.operands.Remote = []wire.Span{{Addr: remote.Addr, Len: int(work.Len), Key: remote.Key}}
	}
	e.party.Notef("posts %v", r.summary())
	switch {
	case e.state < rc.RTS:
		e.breachf(states, "took a %v in %v", op, e.state)
	case e.state == rc.Error:
		e.meet("Error", "a post", "is flushed at once in Error")
		e.expectCompletion(&r, verbs.Flushed).At = work.At
	default:
		e.meetAsRequester("a post", "joins the send queue")
		r.ready = max(work.Ready, e.host.ReadyAt(&work, op))
		r.first = e.posted
		r.end = r.first + serial(e.packetsFor(int(work.Len)))
		e.requests.Push(r)
		e.posted, e.fenceNext = r.end, false
	}
	e.judge(nil)
}

// fail is flush for an error that the program has not asked for.
func (e *End) fail(oldest verbs.Status) {
	if e.state != rc.Error {
		e.events[rc.Failed] = true
	}
	e.flush(oldest)
}

// flush enters Error. The requests complete in order, then the receive in use, then those of the queue pair's own queue.
func (e *End) flush(oldest verbs.Status) {
	e.state, e.step.failure = rc.Error, oldest
	e.stopTimers()
	e.disorder.clear()
	for status := oldest; e.requests.Len() > 0; status = verbs.Flushed {
		e.completeOldest(status)
	}
	e.abandonMessage(verbs.Flushed)
	e.flushReceives(e.step.now)
}
