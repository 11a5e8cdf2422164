package rcoracle

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// ReceiveQueue is the account of the buffers that a program has posted and no message has taken.
type ReceiveQueue struct {
	buffers  queues.Ring[workq.Posted]
	isShared bool
}

// NewSharedQueue returns the account of an empty shared receive queue.
func NewSharedQueue() *ReceiveQueue { return &ReceiveQueue{isShared: true} }

// Post notes a buffer. A nil queue does nothing.
func (q *ReceiveQueue) Post(buffer workq.Posted) {
	if q != nil {
		q.buffers.Push(buffer)
	}
}

// Withdraw notes that the oldest buffer, if there is one, has gone to no queue pair. A nil queue does nothing.
func (q *ReceiveQueue) Withdraw() {
	if q != nil {
		q.buffers.TryPop()
	}
}

// heldBuffer is the one that the incoming message has taken, if either flag is set.
type heldBuffer struct {
	workq.Posted
	isPosted, isCounted bool
}

// UseSRQ notes that the queue pair takes its buffers from a shared queue.
func (e *End) UseSRQ(q *ReceiveQueue) { e.queue = q }

// Recv judges the post of a buffer to the queue pair's own queue.
func (e *End) Recv(buffer workq.Posted) {
	e.party.Notef("posts receive %d", buffer.ID)
	if e.queue == nil {
		e.queue = new(ReceiveQueue)
	}
	e.queue.Post(buffer)
	if e.state == rc.Error {
		e.meet("Error", "the post of a receive", "is flushed at once in Error")
		e.flushReceives(buffer.At)
	}
	e.judge(nil)
}

// takeBuffer gives the incoming message the oldest buffer, if there is one.
func (e *End) takeBuffer() (found bool) {
	if e.queue != nil {
		e.buffer.Posted, e.buffer.isPosted = e.queue.buffers.TryPop()
		return e.buffer.isPosted
	}
	e.buffer.isCounted = e.step.buffers.Take(e.step.now)
	if r := e.config.Receiver; e.buffer.isCounted && (r.Buffers > 0 || r.ByHand) {
		e.step.buffersInStock--
	}
	return e.buffer.isCounted
}

// releaseBuffer has a counted buffer go back to the endpoint.
func (e *End) releaseBuffer() {
	if r := e.config.Receiver; e.buffer.isCounted && r.Buffers > 0 && !r.ByHand {
		e.step.buffersInStock++
	}
	e.buffer = heldBuffer{}
}

// completeReceive follows the last packet of a message that has taken a buffer.
func (e *End) completeReceive(s segment, last *wire.Packet) {
	c := verbs.Completion{Op: verbs.Recv, ID: last.Part.ID, RecvID: e.buffer.ID, Len: int(last.Part.Total), Posted: last.Part.Posted}
	if s.isWrite {
		c.Op = verbs.RemoteWrite
	}
	if o := last.Operands; o != nil {
		c.Immediate, c.HasImmediate, c.Solicited = o.Immediate, o.HasImmediate, o.Solicited
	}
	e.expect(c)
	e.releaseBuffer()
}

// abandonMessage fails the posted buffer that the incoming message holds. A counted one goes back without a completion.
func (e *End) abandonMessage(status verbs.Status) {
	if e.buffer.isPosted {
		e.failReceive(e.buffer.Posted, status)
	}
	e.releaseBuffer()
	e.message = message{}
}

func (e *End) flushReceives(at vtime.Time) {
	for q := e.queue; q != nil && !q.isShared && q.buffers.Len() > 0; {
		e.failReceive(q.buffers.Pop(), verbs.Flushed).At = at
	}
}

func (e *End) failReceive(buffer workq.Posted, status verbs.Status) *verbs.Completion {
	return e.expect(verbs.Completion{Op: verbs.Recv, Status: status, RecvID: buffer.ID, Posted: buffer.At})
}
