package rdmep

import (
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// operation is a send, write or read of ours, or else our response to a peer's read.
// An all-to-all posts one for each pair at once, so it is kept small.
type operation struct {
	workq.Posted
	next *operation // in its send queue, or in the pool
	subject

	segmented, granted uint32 // bytes that have been put in packets, and that may be
	open               int32  // packets that the peer has yet to take
	queued             int32  // those of them in the software queue
	slots              int32

	marks     marks
	status    verbs.Status
	sendQueue queue
}

// marks is a set of facts about an operation.
type marks uint16

const (
	response marks = 1 << iota
	held           // it is not Ready yet
	due            // a packet must go, even if empty
	started        // its first packet has been made
	inSendQueue
	immediateDue // the bytes of a device's write are in place, so its immediate can follow
	awaitsDone
	peerKnows // the peer has taken a packet of it, or its abort
	completed
	abortOwed
)

func (op *operation) is(m marks) bool { return op.marks&m != 0 }
func (op *operation) mark(m marks)    { op.marks |= m }
func (op *operation) unmark(m marks)  { op.marks &^= m }
