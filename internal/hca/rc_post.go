package hca

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/rcoracle"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/internal/transport/rcqp"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// Send posts a message. In Error, it and all other requests complete as flushed.
func (q *QP) Send(m verbs.Message) error {
	posted, err := workq.Post(q.owner.engine.Now(), m)
	if err != nil {
		return err
	}
	return q.send(posted, &m)
}

func (q *QP) send(posted workq.Posted, m *verbs.Message) error {
	err := q.machine.Send(posted)
	if err == nil && !q.Failed() && q.owner.context.Seam.Wants(seam.SendQueued) {
		q.owner.announceSend(q.Address(), q.Peer(), &posted, m, 0)
	}
	return q.requested(err)
}

// Post posts a real program's request of any kind. A send ignores remote.
func (q *QP) Post(op verbs.Op, m workq.Posted, remote wire.Span) error {
	if op != verbs.Send {
		return q.requested(q.machine.PostRemote(op, m, iov.Remote(remote)))
	}
	var contents verbs.Message
	if m.Operands != nil {
		contents.Immediate = m.Operands.Immediate
	}
	return q.send(m, &contents)
}

// Write posts an RDMA write.
func (q *QP) Write(m verbs.Message, to iov.Remote) error {
	posted, err := workq.Post(q.owner.engine.Now(), m)
	if err != nil {
		return err
	}
	return q.requested(q.machine.PostRemote(verbs.Write, posted, to))
}

// Read posts an RDMA read.
func (q *QP) Read(into verbs.Buffer, from iov.Remote) error {
	posted, err := workq.PostBuffer(q.owner.engine.Now(), into)
	if err != nil {
		return err
	}
	return q.requested(q.machine.PostRemote(verbs.Read, posted, from))
}

// CompareSwap posts an atomic that stores Value if it finds Compare.
func (q *QP) CompareSwap(a rc.Atomic) error {
	return q.requested(q.machine.PostRemote(verbs.CompareSwap, rcqp.PostAtomic(q.owner.engine.Now(), a), a.At))
}

// FetchAdd posts an atomic that adds Value.
func (q *QP) FetchAdd(a rc.Atomic) error {
	return q.requested(q.machine.PostRemote(verbs.FetchAdd, rcqp.PostAtomic(q.owner.engine.Now(), a), a.At))
}

// Fence has the next request wait until the reads and atomics before it have completed.
func (q *QP) Fence() { q.machine.Fence() }

// requested follows a request up, unless the machine has refused it.
func (q *QP) requested(refusal error) error {
	if refusal != nil {
		return refusal
	}
	q.owner.countPost()
	if q.owner.dead { // the queue pair may have been made or reset since
		q.Close()
	}
	q.reschedule()
	return nil
}

// Recv posts a buffer to this end's own queue. From then on it no longer uses the endpoint's counted buffers.
func (q *QP) Recv(b verbs.Buffer) error {
	posted, err := workq.PostBuffer(q.owner.engine.Now(), b)
	if err != nil {
		return err
	}
	return q.PostBuffer(posted)
}

// PostBuffer is Recv for a real program's memory.
func (q *QP) PostBuffer(buffer workq.Posted) error {
	defer q.owner.markIfCompleted()
	return q.machine.Recv(buffer)
}

// SRQ is a shared receive queue.
type SRQ struct {
	adapter *Adapter
	queue   rcqp.SRQ
	account *rcoracle.ReceiveQueue // nil unless the protocols are judged
}

// NewSRQ returns an empty shared receive queue, for any queue pairs of the adapter.
func (a *Adapter) NewSRQ() *SRQ {
	s := &SRQ{adapter: a}
	if a.subnet.oracles != nil {
		s.account = rcoracle.NewSharedQueue()
	}
	return s
}

// UseSRQ has this end take its receives only from a shared queue, also after a reset.
func (q *QP) UseSRQ(s *SRQ) error {
	if s.adapter != q.owner.adapter {
		return fmt.Errorf("a queue pair on %v cannot use a shared receive queue on %v", q.owner.adapter.port, s.adapter.port)
	}
	return q.machine.UseSRQ(s)
}

// Recv posts a buffer. It completes on the endpoint of the queue pair that takes it.
func (s *SRQ) Recv(b verbs.Buffer) error {
	posted, err := workq.PostBuffer(s.adapter.subnet.engine.Now(), b)
	if err == nil {
		s.Post(posted)
	}
	return err
}

// Post is Recv for a real program's memory.
func (s *SRQ) Post(buffer workq.Posted) {
	s.queue.Recv(buffer)
	s.account.Post(buffer)
}

// Take removes the oldest buffer, if there is one.
func (s *SRQ) Take() (buffer workq.Posted, found bool) {
	s.account.Withdraw()
	return s.queue.Take()
}

// Len returns how many buffers no message has taken yet.
func (s *SRQ) Len() int { return s.queue.Len() }
