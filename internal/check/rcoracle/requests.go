package rcoracle

import (
	"sort"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

const (
	// halfOfPSNs is the most PSNs that can be outstanding and still compare as ahead.
	halfOfPSNs = 1 << 23
	// sprayWindow is how many PSNs a sprayed connection may have outstanding.
	sprayWindow = 4096
)

// serial counts an end's PSNs from its first. It does not wrap.
type serial int64

// request is a posted operation.
type request struct {
	op         verbs.Op
	work       workq.Posted
	operands   wire.Operands
	fenced     bool
	first, end serial
	ready      vtime.Time // when the adapter has it and its first bytes
}

// isFetch reports whether it is a read or an atomic.
func (r *request) isFetch() bool { return r.op != verbs.Send && r.op != verbs.Write }

// requester is the account of the sending half. Always: acked <= next <= sent <= posted.
type requester struct {
	requests queues.Ring[request]

	acked  serial // all before it are acknowledged
	next   serial // is to leave next
	sent   serial // all before it have left at least once
	posted serial // all before it belong to a request
	asked  serial // an answer has been asked for all before it, since the end last went back

	fetchesOut int // reads and atomics that have left and not completed
	fenceNext  bool

	recovery
}

func (e *End) psnOf(s serial) wire.PSN { return e.sending.PSN.Add(int(s)) }

// requestAt returns the request that has a PSN, which must be outstanding.
func (e *End) requestAt(s serial) *request {
	return e.requests.At(sort.Search(e.requests.Len(), func(i int) bool { return e.requests.At(i).end > s }))
}

func (e *End) isDrained() bool {
	return e.acked == e.sent && (e.requests.Len() == 0 || e.requests.At(0).first == e.sent)
}

func (e *End) noteIfDrained() {
	if e.state == rc.SQD && e.isDrained() {
		e.events[rc.Drained] = true
	}
}

// obstacle says why no request may leave, or is empty.
func (e *End) obstacle() string {
	switch {
	case e.requests.Len() == 0:
		return "no request is posted"
	case e.mode == paused:
		return "an RNR NAK has asked for a pause"
	case e.mode == halted:
		return "its next request is faulty, and waits for those before it to complete"
	case e.mode == probing && e.next > e.acked:
		return "after a timeout only one packet is resent, until that is acknowledged"
	case e.next == e.posted:
		return "all its requests have left, and nothing has called for a resend"
	case e.disorder.isAllowed() && e.next-e.acked >= sprayWindow:
		return "a sprayed connection runs at most 4,096 PSNs ahead"
	}
	r := e.requestAt(e.next)
	hasBegun := r.first < e.sent
	switch {
	case !hasBegun && e.state == rc.SQD:
		return "in SQD no further request may begin"
	case !hasBegun && r.fenced && e.fetchesOut > 0:
		return "its next request is fenced, and a read or an atomic before it has not completed"
	case !hasBegun && r.isFetch() && e.fetchesOut >= max(e.sending.InitiatorDepth, 1):
		return "as many reads and atomics are in flight as max_rd_atomic allows"
	case !hasBegun && r.isFetch() && r.end-e.acked > halfOfPSNs, e.next-e.acked >= halfOfPSNs:
		return "half of all PSNs are outstanding"
	}
	return ""
}

// requestDue returns from when on the next request must be offered to the port, or vtime.Never.
func (e *End) requestDue() vtime.Time {
	if e.obstacle() != "" {
		return vtime.Never
	}
	return e.requestAt(e.next).ready
}

// localFault returns the status of a request that this end cannot carry out, or Success.
func (e *End) localFault(r *request) verbs.Status {
	switch {
	case r.isFetch() && e.sending.InitiatorDepth == 0:
		return verbs.LocalOperationError
	case !e.host.Memory.Holds(r.work.Vector):
		return verbs.LocalProtectionError
	}
	return verbs.Success
}

// sendRequest works out the request packet that is due.
func (e *End) sendRequest() {
	r := e.requestAt(e.next)
	fault := e.localFault(r)
	switch {
	case fault != verbs.Success && r.first <= e.acked:
		e.meetAsRequester("the turn of a faulty request", "fails the queue pair, if its memory is not registered or max_rd_atomic is 0")
		e.fail(fault)
		return
	case fault != verbs.Success:
		e.meetAsRequester("the turn of a faulty request behind others", "halts the send queue until those have completed")
		e.mode = halted
		return
	}

	var cause wirefmt.ResendCause
	if e.next < e.sent {
		cause = e.cause
	}
	if r.isFetch() {
		e.sendFetch(r)
	} else {
		e.sendSegment(r)
		e.countData(cause)
	}
	p := &e.step.packet
	p.Operands = &r.operands
	if r.isFetch() && p.Part.Offset > 0 {
		p.Operands = tailOf(r.operands.Remote[0], int(p.Part.Offset))
	}
	private := wirefmt.PrivateOf(p)
	private.Resend, private.MayReorder = cause, e.disorder.isAllowed()
	e.sent = max(e.sent, e.next)
	if p.AckReq {
		e.ask()
	}
}

func tailOf(s wire.Span, offset int) *wire.Operands {
	return &wire.Operands{Remote: []wire.Span{{Addr: s.Addr + wire.VirtAddr(offset), Len: s.Len - offset, Key: s.Key}}}
}

func (e *End) sendSegment(r *request) {
	index, isLast := int(e.next-r.first), e.next+1 == r.end
	switch {
	case e.mode == probing:
		e.meetAsRequester("the resend after a timeout", "is the oldest packet not acknowledged, and asks for an ACK")
	case isLast:
		e.meetAsRequester("a message's last packet", "asks for an ACK")
	default:
		e.meetAsRequester("a packet within a message", "is a full MTU, and asks for an ACK at each multiple of ack_every")
	}
	shape := segment{isWrite: r.op == verbs.Write, isFirst: index == 0, isLast: isLast, hasImmediate: isLast && r.operands.HasImmediate}
	p := e.expectPacket(shape.opcode(), e.psnOf(e.next))
	e.expectPayload(&r.work, index)

	// A sprayed connection asks twice in a window, or a full one would never open.
	count := index + 1
	p.AckReq = isLast || e.mode == probing || count%e.config.AckEvery == 0 || e.disorder.isAllowed() && count%(sprayWindow/2) == 0
	e.next++
}

// expectPayload has the expected packet carry a message's bytes from the packet of an index on.
func (e *End) expectPayload(m *workq.Posted, index int) {
	p, offset := &e.step.packet, index*e.receiving.MTU
	p.Len = uint16(min(int(m.Len)-offset, e.receiving.MTU))
	p.Part = wire.Part{ID: m.ID, Posted: m.At, Offset: uint32(offset), Total: m.Len}
	e.step.source = m.Vector
}

var fetchOpcodes = [...]wire.Opcode{verbs.Read: wire.RCReadRequest, verbs.CompareSwap: wire.RCCompareSwap, verbs.FetchAdd: wire.RCFetchAdd}

func (e *End) sendFetch(r *request) {
	arrived := int(e.next-r.first) * e.receiving.MTU
	if arrived > 0 {
		e.meetAsRequester("the resend of a read that has arrived in part", "asks only for the rest")
	} else {
		e.meetAsRequester("the turn of a read or an atomic", "is one packet, and takes a PSN for each response")
	}
	p := e.expectPacket(fetchOpcodes[r.op], e.psnOf(e.next))
	p.AckReq = true
	p.Part = wire.Part{ID: r.work.ID, Posted: r.work.At, Offset: uint32(arrived), Total: r.work.Len}
	if e.next == e.sent {
		e.fetchesOut++
	}
	e.next = r.end
}

// AskedForAck judges the wish of a congestion control that the request which is leaving be answered.
func (e *End) AskedForAck(p *wire.Packet) {
	e.meetAsRequester("a packet under a congestion window", "asks for an ACK")
	if !p.AckReq {
		e.breachf(packets, "%v does not ask for an ACK", headerOf(p))
	}
	e.ask()
	e.judge(nil)
}

// ask notes that an answer is due for all that has left. That starts the ACK timer, unless it runs.
func (e *End) ask() {
	e.asked = e.next
	if e.timerStart == vtime.Never {
		e.startTimer("a packet asked for an answer")
	}
}

func (e *End) countData(cause wirefmt.ResendCause) {
	s := &e.step.stats
	s.DataPackets++
	switch cause {
	case 0:
		return
	case wirefmt.AfterGap:
		s.AfterGap++
	case wirefmt.AfterTimeout:
		s.AfterTimeout++
	case wirefmt.AfterRNR:
		s.AfterRNR++
	}
	s.Retransmits++
}

func (e *End) completeOldest(status verbs.Status) {
	r := e.requests.Pop()
	e.expectCompletion(&r, status)
}

func (e *End) expectCompletion(r *request, status verbs.Status) *verbs.Completion {
	return e.expect(verbs.Completion{Op: r.op, Status: status, ID: r.work.ID, Len: int(r.work.Len), Posted: r.work.At})
}

// expect has the input call for a completion. The result holds until the next call.
func (e *End) expect(c verbs.Completion) *verbs.Completion {
	c.Peer, c.At = e.receiving.Peer, e.step.now
	e.step.completions = append(e.step.completions, c)
	return &e.step.completions[len(e.step.completions)-1]
}
