package device

import (
	"fmt"
	"syscall"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// qpType is an ibv_qp_type.
type qpType uint64

const (
	typeRC  qpType = 2
	typeUD  qpType = 4
	typeSRD qpType = 0xff // the driver's own
)

// lowBits masks a PSN or a QPN. The kernel ignores the bits above.
const lowBits = 1<<24 - 1

// transport is the part of a queue pair that depends on its type.
type transport interface {
	address() wire.Address
	state() qpState
	// step takes it to a state, with attributes that have been checked.
	step(to qpState, a *attributes) error
	// check refuses a send that the driver would.
	check(*send) syscall.Errno
	send(*send)
	recv(workq.Posted)
	// describe adds what only the transport knows to a completion.
	describe(wc *workCompletion, c *verbs.Completion, w work)
	destroy()
}

type queuePair struct {
	base
	session   *Session
	cookie    cookie
	kind      qpType
	domain    *domain
	transport transport

	sendCQ, recvCQ  *completionQueue
	sends, receives *workQueue
	shared          *sharedQueue // may be nil
	signalsAll      bool
	mostInline      uint64
	unsignalled     int // sends that have succeeded since the last completion

	attributes attributes
}

type capacities struct{ SendWRs, RecvWRs, SendSegments, RecvSegments, Inline uint64 }

type createQPArguments struct {
	Domain              handle
	Cookie              cookie
	Type                qpType
	SendCQ, RecvCQ, SRQ handle
	SignalsAll          uint64
	capacities
}

type qpFacts struct {
	Handle handle
	QPN    uint64
	capacities
}

func (s *Session) allows(c capacities) bool {
	most := s.limits
	mostRecvWRs := most.WRs * (1 + bit(s.host.Kind == EFA))
	return c.SendWRs <= most.WRs && c.RecvWRs <= mostRecvWRs &&
		c.SendSegments <= most.SendSegments && c.RecvSegments <= most.RecvSegments && c.Inline <= most.Inline
}

// inlineRoom returns the inline bytes that fit a request, which is made of whole blocks.
func (s *Session) inlineRoom(segments, wanted uint64) uint64 {
	const block, segmentBytes, lengthBytes = 64, 16, 4
	if s.host.Kind == EFA {
		return s.limits.Inline
	}
	blocks := (max(segments*segmentBytes, wanted+lengthBytes) + block - 1) / block
	return blocks*block - lengthBytes
}

func (s *Session) createQP(a createQPArguments) (qpFacts, syscall.Errno) {
	q := &queuePair{
		session: s, cookie: a.Cookie, kind: a.Type, domain: find[*domain](s, a.Domain), shared: find[*sharedQueue](s, a.SRQ),
		sendCQ: find[*completionQueue](s, a.SendCQ), recvCQ: find[*completionQueue](s, a.RecvCQ), signalsAll: a.SignalsAll != 0,
	}
	if q.shared != nil {
		a.RecvWRs, a.RecvSegments = 0, 0
	}
	if q.domain == nil || q.sendCQ == nil || q.recvCQ == nil || a.SRQ != 0 && q.shared == nil || !s.allows(a.capacities) {
		return qpFacts{}, syscall.EINVAL
	}
	q.sends, q.receives = newWorkQueue(a.SendWRs, max(a.SendSegments, 1)), newWorkQueue(a.RecvWRs, max(a.RecvSegments, 1))
	q.mostInline = s.inlineRoom(q.sends.segments, a.Inline)

	var err error
	switch isEFA := s.host.Kind == EFA; {
	case a.Type == typeRC && !isEFA:
		q.transport, err = openRC(q)
	case a.Type == typeUD:
		q.transport, err = openUD(q)
	case a.Type == typeSRD && isEFA:
		q.transport, err = openSRD(q)
	default:
		return qpFacts{}, syscall.EOPNOTSUPP
	}
	if err != nil {
		s.reporter.Failed("got no queue pair: " + err.Error())
		return qpFacts{}, syscall.EINVAL
	}
	needs := []object{q.domain, q.sendCQ, q.recvCQ}
	if q.shared != nil {
		needs = append(needs, q.shared)
	}
	return qpFacts{s.add(q, q.domain.context, needs...), uint64(q.qpn()), q.capacities()}, 0
}

func (q *queuePair) qpn() wire.QPN { return q.transport.address().QPN }

func (q *queuePair) state() qpState { return q.transport.state() }

func (q *queuePair) capacities() capacities {
	return capacities{q.sends.size, q.receives.size, q.sends.segments, q.receives.segments, q.mostInline}
}

func (q *queuePair) release() {
	q.transport.destroy()
	q.forgetWork()
	q.context.forget(&q.base)
}

// forgetWork follows a reset. What was posted vanishes, and so do the completions that have not been polled.
func (q *queuePair) forgetWork() {
	q.sendCQ.forget(q)
	q.recvCQ.forget(q)
	q.sends.clear()
	q.receives.clear()
	q.unsignalled = 0
}

// fail takes the queue pair to Error, which no attribute can keep it from.
func (q *queuePair) fail() { _ = q.transport.step(stateError, &q.attributes) }

func (q *queuePair) receiveQueue() *workQueue {
	if q.shared != nil {
		return q.shared.workQueue
	}
	return q.receives
}

// complete takes a completion from the adapter.
func (q *queuePair) complete(c verbs.Completion) {
	e, cq, serial := entry{qp: q, queue: q.sends, places: 1}, q.sendCQ, c.ID
	if c.Op.IsIncoming() {
		e.queue, cq, serial = q.receiveQueue(), q.recvCQ, c.RecvID
	}
	w, known := e.queue.take(serial)
	switch {
	case !known:
		return
	case q.session.objects[q.handle] == nil: // it has been destroyed, with a buffer of a shared queue
		e.queue.used--
		return
	case c.Op.IsIncoming():
	case c.Status == verbs.Success && !w.signalled:
		q.unsignalled++
		return
	default:
		e.places, q.unsignalled = 1+q.unsignalled, 0
	}
	q.reportFailure(&c)
	e.workCompletion = q.describe(&c, w)
	cq.push(e, c.Solicited && c.Op.IsIncoming())
	if q.shared != nil {
		q.shared.checkLimit()
	}
}

func (q *queuePair) describe(c *verbs.Completion, w work) workCompletion {
	codes := statusCodes[c.Status]
	wc := workCompletion{ID: w.id, Status: codes.status, Opcode: wcOpcodeOf[c.Op], QPN: uint64(q.qpn())}
	if q.session.host.Kind == EFA {
		wc.VendorError, wc.Opcode = codes.efa, efaOpcodeOf(c.Op)
	}
	if c.Status != verbs.Success {
		return wc
	}
	wc.Bytes = uint64(c.Len)
	if c.Op.IsIncoming() {
		wc.SourceQPN, wc.SLID = uint64(c.Peer.QPN), uint64(c.Peer.LID)
		if c.HasImmediate {
			wc.Immediate, wc.Flags = c.Immediate, withImmediate
		}
		q.transport.describe(&wc, c, w)
	}
	return wc
}

// reportFailure leaves out what only follows from another failure, and EFA's RNR, which is its provider's daily work.
func (q *queuePair) reportFailure(c *verbs.Completion) {
	s := q.session
	switch c.Status {
	case verbs.Success, verbs.Flushed, verbs.HostDown:
	case verbs.RetryExceeded, verbs.Unreachable, verbs.Unresponsive:
		s.reporter.LostPeer(q.tell(c) + s.whySilent(c.Peer))
	case verbs.RNRRetryExceeded:
		if q.kind != typeSRD {
			s.reporter.Failed(q.tell(c))
		}
	default:
		s.reporter.Failed(q.tell(c))
	}
}

func (q *queuePair) tell(c *verbs.Completion) string {
	peer := c.Peer.String()
	if host := q.session.fabric.HostWithLID(c.Peer.LID); host != nil {
		peer = fmt.Sprintf("%v QP %d", host.Node, c.Peer.QPN)
	}
	return fmt.Sprintf("had a %v fail between its QP %d and %s: %v", c.Op, q.qpn(), peer, c.Status)
}

func (s *Session) whySilent(peer wire.Address) string {
	if host := s.fabric.HostWithLID(peer.LID); host != nil && s.fabric.AdapterOf(host).IsGone(peer.QPN) {
		return ". That queue pair is gone, and answers neither a new packet nor one whose ACK was lost"
	}
	return ""
}
