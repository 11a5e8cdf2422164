package rcoracle

import (
	"strings"

	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/sim/vtime"
)

// This file has what is judged between inputs.

// judgeOverdue finds a time that the queue pair has named rightly, but its adapter has missed.
// The adapter has until the end of an instant to follow an input up.
func (e *End) judgeOverdue() {
	now := e.party.Now()
	if now == e.step.now {
		return
	}
	e.step.now, e.step.reasons = now, e.step.reasons[:0]
	if e.deadline() < now {
		e.breachf(timers, "its timer has not fired, although %s", e.describeDeadline())
	}
	if e.IsInLine != nil && min(e.replyDue(), e.requestDue()) < now && !e.IsInLine() {
		e.breachf(promptness, "has a packet to send, but its adapter has not put it in line for the port")
	}
}

// judgeReports checks the answers by which a run is found to be stuck, and tells why.
func (e *End) judgeReports() {
	if got, want := e.machine.Starved(), e.isStarved(); got != want {
		e.breachf(reports, "says %t to whether only its program can bring a receive buffer about, but the answer is %t", got, want)
	}
	if got, want := e.machine.RetriesForEver(), e.sending.RNRRetry == rc.RetryForEver; got != want {
		e.breachf(reports, "says %t to whether it retries for ever, but has rnr_retry=%d", got, e.sending.RNRRetry)
	}
	switch got, want := e.machine.Waiting(e.step.now), e.awaited(); {
	case want == "" && got != "":
		e.breachf(reports, "says %q, but has no request", got)
	case !strings.Contains(got, want):
		e.breachf(reports, "says %q, but its oldest request waits for %s", got, want)
	}
}

func (e *End) isStarved() bool {
	if e.queue != nil {
		return !e.buffer.isPosted && e.queue.buffers.Len() == 0
	}
	return !e.buffer.isCounted && e.host.Buffers.Exhausted()
}

// awaited names what the oldest request waits for, or is empty.
func (e *End) awaited() string {
	if e.requests.Len() == 0 {
		return ""
	}
	switch oldest, due := e.requests.At(0), e.requestDue(); {
	case e.mode == paused:
		return "a receive buffer"
	case e.state == rc.SQD && e.isDrained():
		return "its queue pair to leave SQD"
	case e.next < oldest.end && e.step.now < due && due != vtime.Never:
		return "its time to leave"
	case min(due, e.replyDue()) != vtime.Never:
		return "its port"
	case oldest.isFetch():
		return "its response"
	}
	return "an ACK"
}
