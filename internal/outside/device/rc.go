package device

import (
	"syscall"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// connected is the transport of an RC queue pair. Each has an endpoint of its own.
type connected struct {
	owner *queuePair
	qp    *hca.QP
}

func openRC(q *queuePair) (*connected, error) {
	s := q.session
	s.fabric.Use("RC")
	config := s.fabric.RCSettings(s.host.Port)
	config.Receiver = verbs.Receiver{ByHand: true}
	endpoint, err := s.host.Adapter.OpenRC(config, q.complete)
	if err != nil {
		return nil, err
	}
	endpoint.ServeProgram(q.domain.memory)
	endpoint.Meter().Reliable = true
	t := &connected{owner: q, qp: endpoint.NewQP()}
	t.qp.OnEvent(t.handleEvent)
	if q.shared != nil {
		err = t.qp.UseSRQ(q.shared.buffers)
	}
	return t, err
}

func (t *connected) address() wire.Address { return t.qp.Address() }

func (t *connected) state() qpState { return qpState(t.qp.State()) }

func (t *connected) step(to qpState, a *attributes) error {
	switch to {
	case stateReset:
		t.qp.ToReset()
	case stateInit:
		return t.qp.ToInit(a.Access.remote())
	case stateRTR:
		return t.toRTR(a)
	case stateRTS:
		return t.toRTS(a)
	case stateSQD:
		return t.qp.ToSQD()
	default:
		t.qp.Close()
		t.endReceives()
	}
	return nil
}

func (t *connected) toRTR(a *attributes) error {
	const smallestMTU = 256 // whose code is 1
	s := t.owner.session
	mtu := smallestMTU / 2 << a.MTU
	if mtu > s.fabric.MTU() {
		return syscall.EINVAL
	}
	t.qp.Route(wire.SL(a.SL), s.partition(a), mtu)
	t.qp.Amend(a.Access.remote(), wire.RNRTimer(a.RNRTimer))
	return t.qp.ToRTR(rc.Receiving{
		Peer: wire.Address{LID: wire.LID(a.PeerLID), QPN: wire.QPN(a.PeerQPN)}, PSN: wire.PSN(a.RecvPSN), MTU: mtu,
		ResponderResources: int(max(a.ResponderResources, 1)), RNRTimer: wire.RNRTimer(a.RNRTimer), // mlx5 keeps a logarithm, so 0 is 1
	})
}

func (t *connected) toRTS(a *attributes) error {
	t.qp.Amend(a.Access.remote(), wire.RNRTimer(a.RNRTimer))
	if t.state() == stateRTS {
		return nil
	}
	return t.qp.ToRTS(rc.Sending{
		PSN: wire.PSN(a.SendPSN), Timeout: t.owner.session.ackTimeout(wire.Timeout(a.Timeout)),
		Retry: int(a.Retry), RNRRetry: int(a.RNRRetry), InitiatorDepth: int(max(a.InitiatorDepth, 1)),
	})
}

// ackTimeout returns what the adapter makes of the timeout that a program asks for.
func (s *Session) ackTimeout(asked wire.Timeout) wire.Timeout {
	if asked == 0 {
		return 0
	}
	return max(asked, s.hardware.MinTimeout)
}

func (t *connected) check(w *send) syscall.Errno {
	const atomicBytes = 8
	if isAtomic := w.op == verbs.CompareSwap || w.op == verbs.FetchAdd; isAtomic && w.message.Len != atomicBytes {
		return syscall.EINVAL
	}
	return 0
}

func (t *connected) send(w *send) {
	switch w.op {
	case verbs.CompareSwap:
		w.message.Extend().Compare, w.message.Extend().Value = w.CompareAdd, w.Swap
	case verbs.FetchAdd:
		w.message.Extend().Value = w.CompareAdd
	}
	if w.Flags&fenced != 0 {
		t.qp.Fence()
	}
	_ = t.qp.Post(w.op, w.message, w.remote()) // it refuses only what has been checked
}

func (t *connected) recv(buffer workq.Posted) {
	_ = t.qp.PostBuffer(buffer) // likewise
}

func (t *connected) describe(wc *workCompletion, _ *verbs.Completion, _ work) {
	wc.SL = t.owner.attributes.SL
}

func (t *connected) destroy() {
	t.qp.OnEvent(nil)
	t.qp.Destroy()
}

func (t *connected) handleEvent(event rc.Event) {
	q := t.owner
	switch event {
	case rc.Established:
		q.raise(q.cookie, established)
	case rc.Drained:
		q.raise(q.cookie, sqDrained)
	case rc.Failed:
		t.reportRefusal()
		t.endReceives()
	}
}

// reportRefusal tells of a failure that the peer's request has caused, which may have no completion here.
func (t *connected) reportRefusal() {
	q := t.owner
	switch t.qp.Refusal() {
	case wire.RemoteAccessNak:
		q.raise(q.cookie, qpAccessError)
	case wire.InvalidRequestNak:
		q.raise(q.cookie, qpRequestError)
	}
}

// endReceives says that a queue pair in Error takes no more from its shared queue.
func (t *connected) endReceives() {
	if q := t.owner; q.shared != nil {
		q.raise(q.cookie, lastWQEReached)
	}
}
