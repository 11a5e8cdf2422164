package rcqp

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// serial numbers a queue pair's packets from 0. It is a PSN that does not wrap.
type serial int64

// maxUnacked keeps all packets in flight within the half of the PSN space that compares
// as ahead. It is also the packets of the longest read at the smallest MTU.
const maxUnacked = 1 << 23

// request is a posted operation and its PSNs, in one cache line. Those of a read belong to its responses.
type request struct {
	workq.Posted
	first   serial
	packets uint32
	op      verbs.Op
	fenced  bool
}

func (r *request) end() serial { return r.first + serial(r.packets) }

// fetches reports whether it is a read or an atomic, which only its own response can acknowledge.
func (r *request) fetches() bool { return r.op != verbs.Send && r.op != verbs.Write }

// requester is the sending half. Always: unacked <= next <= fresh.
type requester struct {
	requests queues.Ring[request]

	unacked serial // the oldest packet not acknowledged
	next    serial // the one to go next; going back N lowers it
	fresh   serial // the first one never sent

	deadline vtime.Time // of the ACK timer or, if paused, of the RNR pause
	current  int32      // the index of the request that holds next
	due      int32      // the packets from unacked up to the last that asked for an answer

	retries, rnrRetries uint8               // how many are left
	fetching            uint8               // reads and atomics sent and not completed
	goBackCause         wirefmt.ResendCause // why next was last lowered
	hold                hold
	gapReported         bool // it has asked again for a missing response, so more signs of the same gap mean nothing
	fence               bool // the next request posted is to be fenced
}

// hold is what keeps a requester from sending all that it has. Progress ends it.
type hold uint8

const (
	noHold hold = iota
	paused      // after an RNR NAK
	halted      // at a faulty request, until those before it have completed
	// After a timeout it resends one packet and waits for an answer, as qib does. So a dead peer costs a packet for each retry.
	probing
)

func (q *QP) held() bool {
	if q.hold == probing {
		return q.next > q.unacked
	}
	return q.hold != noHold
}

// requestDue returns when the adapter has the next request and its bytes, or vtime.Never if none may go.
func (q *QP) requestDue() vtime.Time {
	if !q.mayRequest() {
		return vtime.Never
	}
	return q.requests.At(int(q.current)).Ready
}

func (q *QP) mayRequest() bool {
	if int(q.current) == q.requests.Len() || q.held() {
		return false
	}
	r := q.requests.At(int(q.current))
	switch {
	case q.next-q.unacked >= reorderWindow && q.sprays():
		return false
	case q.next != r.first || q.next < q.fresh: // it has begun
	case q.state == rc.SQD || r.fenced && q.fetching > 0:
		return false
	case r.fetches(): // with a depth of 0 it goes ahead, to fail
		return q.fetching < max(q.depth, 1) && r.end()-q.unacked <= maxUnacked
	}
	return q.next-q.unacked < maxUnacked
}

func (q *QP) nextRequest(now vtime.Time, p *wire.Packet) bool {
	r := q.requests.At(int(q.current))
	if status := q.localError(r); status != verbs.Success {
		q.hold = halted
		if q.current == 0 {
			q.fail(now, status)
		}
		return false
	}
	q.address(p)
	p.PSN = q.psn(q.next)
	wirefmt.PrivateOf(p).MayReorder = q.sprays()
	if r.fetches() {
		q.fillFetch(r, p)
	} else {
		q.fillSegment(r, p)
	}
	q.fresh = max(q.fresh, q.next)
	if q.next == r.end() {
		q.current++
	}
	if p.AckReq {
		q.AskForAck(now, p)
	}
	return true
}

// AskForAck has the request that NextPacket has just filled in ask for an answer, and times that.
func (q *QP) AskForAck(now vtime.Time, p *wire.Packet) {
	p.AckReq = true
	q.due = int32(q.next - q.unacked)
	if q.deadline == vtime.Never {
		q.restartTimer(now)
	}
}

// InFlight returns how many PSNs lie between the oldest that is not acknowledged and the next to go.
func (q *QP) InFlight() int { return int(q.next - q.unacked) }

// Unacked returns the oldest PSN that is not acknowledged.
func (q *QP) Unacked() wire.PSN { return q.psn(q.unacked) }

// localError finds the faults that lie at this end. Memory can be deregistered at any time.
func (q *QP) localError(r *request) verbs.Status {
	switch {
	case r.fetches() && q.depth == 0:
		return verbs.LocalOperationError
	case r.Vector != nil && !q.context.Memory.Holds(r.Vector):
		return verbs.LocalProtectionError
	}
	return verbs.Success
}

func (q *QP) fillSegment(r *request, p *wire.Packet) {
	index, last := int(q.next-r.first), q.next+1 == r.end()
	r.Fill(p, index, int(q.mtu))
	immediate := last && r.Operands != nil && r.Operands.HasImmediate
	p.Opcode = segment{r.op == verbs.Write, index == 0, last, immediate}.opcode()
	p.AckReq = last || q.hold == probing || uint32(index+1)%uint32(q.config.AckEvery) == 0
	if q.sprays() && (index+1)%(reorderWindow/2) == 0 { // or else a full window could wait for ever
		p.AckReq = true
	}
	wirefmt.PrivateOf(p).Resend = q.resendCause()
	q.context.Stats.CountData(p)
	q.next++
}

// resendCause returns 0 if the next packet is a new one.
func (q *QP) resendCause() wirefmt.ResendCause {
	if q.next == q.fresh {
		return 0
	}
	return q.goBackCause
}

// fillFetch asks for an atomic, or for as much of a read as is still missing.
func (q *QP) fillFetch(r *request, p *wire.Packet) {
	arrived := int(q.next-r.first) * int(q.mtu)
	r.FillRange(p, arrived, 0)
	wirefmt.PrivateOf(p).Resend = q.resendCause()
	if arrived > 0 {
		q.reach(transition.RCReadResumed)
		tail, _ := iov.Remotes{iov.Remote(r.Operands.Remote[0])}.Consume(arrived) // some is missing, so some is left
		p.Operands = &wire.Operands{Remote: []wire.Span{wire.Span(tail[0])}}
	}
	p.AckReq = true
	switch r.op {
	case verbs.CompareSwap:
		p.Opcode = wire.RCCompareSwap
	case verbs.FetchAdd:
		p.Opcode = wire.RCFetchAdd
	default:
		p.Opcode = wire.RCReadRequest
	}
	if q.next == q.fresh {
		q.fetching++
	}
	q.next = r.end()
}

func (q *QP) psn(s serial) wire.PSN { return q.firstPSN.Add(int(s)) }

// Waiting describes what the oldest request waits for, or is empty.
func (q *QP) Waiting(now vtime.Time) string {
	if q.requests.Len() == 0 {
		return ""
	}
	r, cause := q.requests.At(0), "an ACK"
	switch {
	case q.hold == paused:
		cause = "a receive buffer (RNR)"
	case q.state == rc.SQD && q.drained():
		cause = "its queue pair to leave SQD"
	case q.current == 0 && q.mayRequest() && r.Ready > now:
		cause = fmt.Sprint("its time to leave, ", r.Ready)
	case q.PacketDue() != vtime.Never:
		cause = "its port"
	case r.fetches():
		cause = "its response"
	}
	return fmt.Sprintf("RC %v %d (PSN %d, the first of %d) to %v waits for %s",
		r.op, r.ID, q.psn(q.unacked), q.requests.Len(), q.peer, cause)
}
