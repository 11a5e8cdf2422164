package rcqp

import (
	"errors"

	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// SRQ is a shared receive queue. The zero value is empty.
type SRQ struct{ buffers queues.Ring[workq.Posted] }

// Recv posts a buffer, for whichever queue pair needs one first.
func (s *SRQ) Recv(buffer workq.Posted) { s.buffers.Push(buffer) }

// Take removes the oldest buffer, if there is one.
func (s *SRQ) Take() (buffer workq.Posted, found bool) { return s.buffers.TryPop() }

// Len returns how many buffers no message has taken yet.
func (s *SRQ) Len() int { return s.buffers.Len() }

// receives is where a queue pair finds the buffers that its program has posted.
// One that has none uses its endpoint's counted buffers.
type receives struct {
	queue  *SRQ
	shared bool
	holds  bool
	held   workq.Posted // the buffer that the incoming message has taken, if holds is set
}

// Recv posts a buffer to the queue pair's own queue, which from now on is the only place
// where it looks for one. In Error the buffer completes at once, flushed.
func (q *QP) Recv(buffer workq.Posted) error {
	switch {
	case q.state == rc.Reset:
		return errors.New("a queue pair in Reset takes no receive: it must reach Init first")
	case q.receives == nil:
		q.receives = &receives{queue: new(SRQ)}
	case q.receives.shared:
		return errors.New("a queue pair that uses a shared receive queue has none of its own")
	}
	q.receives.queue.Recv(buffer)
	if q.state == rc.Error {
		q.flushReceives(buffer.At)
	}
	return nil
}

// UseSRQ has the queue pair look for buffers only in a shared queue, also after a reset.
func (q *QP) UseSRQ(s *SRQ) error {
	if q.receives != nil {
		return errors.New("the queue pair has a receive queue already")
	}
	q.receives = &receives{queue: s, shared: true}
	return nil
}

// takeReceive claims a buffer for the incoming message, if one is posted.
func (q *QP) takeReceive(now vtime.Time) bool {
	r := q.receives
	if r == nil {
		q.holdsCounted = q.context.Buffers.Take(now)
		return q.holdsCounted
	}
	r.held, r.holds = r.queue.Take()
	return r.holds
}

// Starved reports whether it has no buffer for a message, and will have none until the program posts one.
func (q *QP) Starved() bool {
	if r := q.receives; r != nil {
		return !r.holds && r.queue.Len() == 0
	}
	return !q.holdsCounted && q.context.Buffers.Exhausted()
}

// heldReceive returns the posted buffer that the incoming message has taken, or nil.
func (q *QP) heldReceive() *workq.Posted {
	if q.receives == nil || !q.receives.holds {
		return nil
	}
	return &q.receives.held
}

func (q *QP) completeReceive(now vtime.Time, c verbs.Completion) {
	if buffer := q.heldReceive(); buffer != nil {
		c.RecvID = buffer.ID
	}
	q.context.Completions.Push(c)
	q.releaseReceive(now)
}

func (q *QP) releaseReceive(now vtime.Time) {
	if q.holdsCounted {
		q.holdsCounted = false
		q.context.ReleaseBuffer(now)
	} else if r := q.receives; r != nil {
		r.holds, r.held = false, workq.Posted{}
	}
}

// abandonIncoming gives up the message under way. A counted buffer is reposted without a word.
func (q *QP) abandonIncoming(now vtime.Time, status verbs.Status) {
	if buffer := q.heldReceive(); buffer != nil {
		q.failReceive(now, *buffer, status)
	}
	q.releaseReceive(now)
	q.incoming = workq.Assembly{}
}

// flushReceives leaves a shared queue alone: others still use it.
func (q *QP) flushReceives(now vtime.Time) {
	for r := q.receives; r != nil && !r.shared && r.queue.Len() > 0; {
		q.failReceive(now, r.queue.buffers.Pop(), verbs.Flushed)
	}
}

func (q *QP) failReceive(now vtime.Time, buffer workq.Posted, status verbs.Status) {
	q.context.Completions.Push(verbs.Completion{Op: verbs.Recv, Status: status, Peer: q.peer, RecvID: buffer.ID, Posted: buffer.At, At: now})
}
