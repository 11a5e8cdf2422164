package rcqp

import (
	"fmt"
	"math"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

const atomicBytes = 8

// Send queues a message. In Error, it and all other requests complete at once, flushed.
func (q *QP) Send(m workq.Posted) error { return q.post(verbs.Send, m) }

// PostAtomic returns an atomic for PostRemote.
func PostAtomic(now vtime.Time, a rc.Atomic) workq.Posted {
	return workq.Posted{ID: a.ID, At: now, Len: atomicBytes, Operands: &wire.Operands{Compare: a.Compare, Value: a.Value}}
}

// Fence has the next request wait until the reads and atomics before it have completed.
func (q *QP) Fence() { q.fence = true }

// PostRemote queues a write, a read or an atomic, at the start of some of the peer's memory.
func (q *QP) PostRemote(op verbs.Op, m workq.Posted, remote iov.Remote) error {
	used, err := iov.Remotes{remote}.Truncate(int(m.Len))
	if err != nil {
		return fmt.Errorf("the remote memory of a %v: %w", op, err)
	}
	m.Extend().Remote = []wire.Span{wire.Span(used[0])}
	return q.post(op, m)
}

func (q *QP) post(op verbs.Op, m workq.Posted) error {
	switch {
	case m.Operands != nil && m.Operands.Immediate > math.MaxUint32:
		return fmt.Errorf("the immediate is %#x, but RC has 32 bits for it", m.Operands.Immediate)
	case q.state < rc.RTS:
		return fmt.Errorf("a queue pair in %v takes no %v: it must reach RTS first", q.state, op)
	}
	if q.state == rc.Error {
		q.context.AcceptFlushed(&m, op, q.peer)
		return nil
	}
	q.context.Accept(&m, op, q.peer)
	first := q.unacked
	if n := q.requests.Len(); n > 0 {
		first = q.requests.At(n - 1).end()
	}
	q.requests.Push(request{m, first, uint32(m.Packets(int(q.mtu))), op, q.fence})
	q.fence = false
	return nil
}
