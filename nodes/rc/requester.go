package rc

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/ring"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// serial numbers a queue pair's packets from 0. It is a PSN that does not wrap.
type serial int64

// maxUnacked keeps all packets in flight within the half of the PSN space that compares as ahead.
const maxUnacked = 1<<23 - 1

// send is a message and its packets, first up to but not including end.
type send struct {
	verbs.Posted
	first, end serial
}

// requester is the sending half. Always: unacked <= next <= fresh <= posted.
type requester struct {
	sends   ring.Queue[send]
	current int // the index of the send that holds next

	unacked serial // the oldest packet not acknowledged
	next    serial // the one to go next; going back N lowers it
	fresh   serial // the first one never sent
	posted  serial // one past the last
	asked   serial // one past the last that asked for an ACK

	deadline            vtime.Time // of the ACK timer or, if paused, of the RNR pause
	paused              bool
	retries, rnrRetries uint8 // left
}

// Post queues a message. On a failed queue pair it completes at once, flushed.
func (q *QP) Post(m verbs.Posted) error {
	if q.state < RTS {
		return fmt.Errorf("a queue pair in %v takes no request: it must reach RTS first", q.state)
	}
	first := q.posted
	q.posted += serial(m.Packets(max(int(q.mtu), 1)))
	q.sends.Push(send{m, first, q.posted})
	if q.Failed() {
		q.completeOldest(m.At, verbs.Flushed)
	}
	return nil
}

// HasPacket reports whether NextPacket has something to send.
func (q *QP) HasPacket() bool {
	return q.next < q.posted && !q.paused && !q.Failed() && q.next-q.unacked < maxUnacked
}

// NextPacket fills in the zeroed p, if there is something to send.
func (q *QP) NextPacket(now vtime.Time, p *wire.Packet) bool {
	if !q.HasPacket() {
		return false
	}
	s := q.sends.At(q.current)
	index, last := int(q.next-s.first), q.next+1 == s.end
	s.Fill(p, index, int(q.mtu))
	q.address(p)
	p.Opcode, p.PSN = sendOpcode(index == 0, last), q.psn(q.next)
	p.AckReq = last || uint32(index+1)%uint32(q.config.AckEvery) == 0

	q.context.Stats.DataPackets++
	if q.next < q.fresh {
		q.context.Stats.Retransmits++
	}
	q.next++
	q.fresh = max(q.fresh, q.next)
	if last {
		q.current++
	}
	if p.AckReq {
		if q.asked = q.next; q.deadline == vtime.Never {
			q.restartTimer(now)
		}
	}
	return true
}

func sendOpcode(first, last bool) wire.Opcode {
	switch {
	case first && last:
		return wire.RCSendOnly
	case first:
		return wire.RCSendFirst
	case last:
		return wire.RCSendLast
	default:
		return wire.RCSendMiddle
	}
}

func (q *QP) psn(s serial) wire.PSN { return q.firstPSN.Add(int(s)) }

// restartTimer runs the ACK timer if an ACK is due, and stops it otherwise.
func (q *QP) restartTimer(now vtime.Time) {
	q.deadline = vtime.Never
	if q.asked > q.unacked && q.timeout != 0 {
		q.deadline = now.Add(q.timeout.Duration())
	}
}

func (q *QP) handleAnswer(now vtime.Time, psn wire.PSN, syndrome wire.Syndrome) {
	named := q.unacked + serial(psn.Since(q.psn(q.unacked)))
	if named < q.unacked || named >= q.fresh {
		return // a late answer for finished work must neither cost nor refill a retry
	}
	if syndrome.IsAck() {
		q.retireBefore(now, named+1)
		q.refill()
		q.paused = false // the refused packet got through after all
		q.restartTimer(now)
		return
	}
	progress := named > q.unacked
	q.retireBefore(now, named) // a NAK acknowledges what came before it
	switch {
	case syndrome.IsRNRNak():
		q.handleRNRNak(now, syndrome.Pause(), progress)
	case q.retries == 0:
		q.fail(now, verbs.RetryExceeded)
	default:
		q.refill()
		q.goBack()
	}
}

func (q *QP) handleRNRNak(now vtime.Time, pause wire.RNRTimer, progress bool) {
	if progress {
		q.refill()
	} else if q.paused {
		return // the answer to an earlier copy
	}
	if q.rnrRetries == 0 {
		q.fail(now, verbs.RNRRetryExceeded)
		return
	}
	if q.rnrRetry != forEver {
		q.rnrRetries--
	}
	q.goBack()
	q.paused, q.deadline = true, now.Add(pause.Duration())
}

// Deadline says when HandleTimeout is due, or vtime.Never.
func (q *QP) Deadline() vtime.Time { return q.deadline }

// HandleTimeout ends an RNR pause, or resends what was not acknowledged in time.
func (q *QP) HandleTimeout(now vtime.Time) {
	if now < q.deadline {
		return
	}
	if !q.paused {
		q.context.Stats.Timeouts++
		if q.retries == 0 {
			q.fail(now, verbs.RetryExceeded)
			return
		}
		q.retries--
	}
	q.goBack()
}

// goBack sends again from the oldest packet not acknowledged. The timer starts anew with the resends.
func (q *QP) goBack() {
	q.next, q.asked, q.current = q.unacked, q.unacked, 0
	q.paused, q.deadline = false, vtime.Never
}

func (q *QP) refill() { q.retries, q.rnrRetries = q.retry, q.rnrRetry }

func (q *QP) retireBefore(now vtime.Time, end serial) {
	q.unacked, q.next = end, max(q.next, end)
	for q.sends.Len() > 0 && q.sends.At(0).end <= end {
		q.completeOldest(now, verbs.Success)
	}
}

func (q *QP) completeOldest(now vtime.Time, status verbs.Status) {
	s := q.sends.Pop()
	q.current = max(q.current-1, 0)
	q.context.Completions.Push(s.Complete(now, verbs.Send, status, q.peer))
}

// Waiting describes what the oldest send waits for, or is empty.
func (q *QP) Waiting() string {
	if q.sends.Len() == 0 {
		return ""
	}
	cause := "an ACK"
	if q.paused {
		cause = "a receive buffer (RNR)"
	} else if q.HasPacket() {
		cause = "its port"
	}
	return fmt.Sprintf("RC send %d (PSN %d, the first of %d) to %v waits for %s",
		q.sends.At(0).ID, q.psn(q.unacked), q.sends.Len(), q.peer, cause)
}
