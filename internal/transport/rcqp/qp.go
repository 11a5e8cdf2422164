// Package rcqp is the reliable-connected transport, as a state machine that knows
// nothing of the engine. Where drivers differ, it follows Linux's qib.
//
// After any input the owner drains the completions, pulls NextPacket from PacketDue on as its port
// allows, and calls HandleTimeout when Deadline comes.
//
// The sending half is in requester.go, with ACKs and resends in acks.go and the RNR back-off in rnr.go.
// The receiving half is in responder.go, with reads and atomics in replies.go.
// Packets that arrive out of order are in reorder.go, what the adapter keeps for them in reorderer.go,
// and the wait that tells loss from lateness in patience.go.
package rcqp

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// QP is one end of a connection. A run may have a million, so it is kept small.
// What sending needs lies together at the front, and the incoming message last.
type QP struct {
	config     *rc.Config
	context    *workq.Context
	reordering *reordering // nil unless switches may spray the connection's packets
	attributes
	requester
	responder
}

// New returns a queue pair in Reset.
func New(config *rc.Config, context *workq.Context) QP {
	return QP{config: config, context: context, requester: requester{deadline: vtime.Never}}
}

// Peer returns the address of the other end.
func (q *QP) Peer() wire.Address { return q.peer }

// Failed reports whether the queue pair is in the error state.
func (q *QP) Failed() bool { return q.state == rc.Error }

// PacketDue returns from when on NextPacket has something to do, which may be past; or vtime.Never.
func (q *QP) PacketDue() vtime.Time { return min(q.ReplyDue(), q.requestDue()) }

// NextPacket fills in the zeroed p, if there is something to send by now. Replies go before
// requests. It may find memory gone, and put the queue pair in Error.
func (q *QP) NextPacket(now vtime.Time, p *wire.Packet) bool {
	return q.ReplyDue() <= now && q.nextReply(now, p) || q.requestDue() <= now && q.nextRequest(now, p)
}

// HandlePacket takes a packet from the peer. If it calls for an answer at once, that is written to the zeroed reply.
func (q *QP) HandlePacket(now vtime.Time, p, reply *wire.Packet) (replied bool) {
	switch {
	case q.state < rc.RTR || q.state == rc.Error:
		q.reach(transition.RCIgnored)
		return false
	case p.Opcode >= wire.RCReadResponseFirst && p.Opcode <= wire.RCAtomicAck:
		q.handleResponse(now, p)
		return false
	default:
		return q.handleRequest(now, p, reply)
	}
}

// fail is flush for an error that the program has not asked for.
func (q *QP) fail(now vtime.Time, oldest verbs.Status) {
	if q.state != rc.Error {
		q.raise(rc.Failed)
	}
	q.flush(now, oldest)
}

// flush enters Error. The oldest request gets a status of its own; the others, and the receives, are flushed.
func (q *QP) flush(now vtime.Time, oldest verbs.Status) {
	q.state, q.deadline = rc.Error, vtime.Never
	q.giveBack()
	if q.requests.Len() > 1 || q.requests.Len() == 1 && oldest == verbs.Flushed {
		q.reach(transition.RCFlushed)
	}
	for status := oldest; q.requests.Len() > 0; status = verbs.Flushed {
		q.completeOldest(now, status)
	}
	q.abandonIncoming(now, verbs.Flushed)
	q.flushReceives(now)
}

func (q *QP) address(p *wire.Packet) { p.DLID, p.DestQP, p.SL = q.peer.LID, q.peer.QPN, q.config.SL }

func (q *QP) reach(id transition.ID) { q.context.Transitions.Reach(id) }
