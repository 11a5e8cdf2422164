package rcoracle

import (
	"cmp"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

const atomicBytes = 8

// fetch is a read or an atomic that the responder has accepted.
type fetch struct {
	opcode wire.Opcode
	psn    wire.PSN
	bytes  int

	// Its responses are counted from psn.
	responses int
	from      int // where the latest request for it starts
	next      int // is to leave next
	sent      int // all before it have left at least once

	request workq.Posted // the latest
	cause   wirefmt.ResendCause
	result  *wire.Operands // of an atomic, once that has left
}

func (f *fetch) isDue() bool { return f.next < f.responses }

func (e *End) owesReply() bool { return e.fetchesDue > 0 || e.waiting != 0 }

// replyDue returns from when on the next reply must be offered to the port, or vtime.Never.
func (e *End) replyDue() vtime.Time {
	switch {
	case e.fetchesDue > 0:
		return e.oldestDue().request.Ready
	case e.waiting != 0:
		return 0
	}
	return vtime.Never
}

func (e *End) oldestDue() *fetch {
	i := 0
	for !e.fetches.At(i).isDue() {
		i++
	}
	return e.fetches.At(i)
}

// setNext says which of a fetch's responses is to leave next.
func (e *End) setNext(f *fetch, next int) {
	if f.isDue() {
		e.fetchesDue--
	}
	f.next = next
	if f.isDue() {
		e.fetchesDue++
	}
}

func (e *End) forgetReplies() {
	for e.fetches.Len() > 0 {
		e.fetches.Pop()
	}
	e.fetchesDue, e.waiting = 0, 0
}

func (e *End) firstFetchAfter(psn wire.PSN) *fetch {
	for i := range e.fetches.Len() {
		if f := e.fetches.At(i); f.psn.Since(psn) > 0 && f.psn.Since(e.expected) < 0 {
			return f
		}
	}
	return nil
}

// takeFetch takes the expected read or atomic.
func (e *End) takeFetch(p *wire.Packet) wire.Syndrome {
	span, right, event := p.Operands.Remote[0], verbs.AllowAtomic, "the expected atomic"
	if p.Opcode == wire.RCReadRequest {
		right, event = verbs.AllowRead, "the expected read"
	}
	isFull := e.fetches.Len() >= e.receiving.ResponderResources
	switch {
	case e.message.isUnderWay:
		return e.refuse(wire.InvalidRequestNak, "a read or an atomic in the middle of a message")
	case e.access&right == 0:
		return e.refuse(wire.InvalidRequestNak, "a read or an atomic on a queue pair that allows none")
	case right == verbs.AllowAtomic && span.Addr%atomicBytes != 0:
		return e.refuse(wire.InvalidRequestNak, "a misaligned atomic")
	case isFull && (e.fetches.Len() == 0 || e.fetches.At(0).sent < e.fetches.At(0).responses):
		return e.refuse(wire.InvalidRequestNak, "one more unanswered read or atomic than max_dest_rd_atomic allows")
	case isFull:
		e.meetAsResponder("a read or an atomic beyond max_dest_rd_atomic", "takes the place of the oldest, which has been answered in full")
		e.setNext(e.fetches.At(0), e.fetches.At(0).responses)
		e.fetches.Pop()
	}
	if !e.allows(p.Operands.Remote, right) {
		return e.refuse(wire.RemoteAccessNak, "a read or an atomic with a wrong key, range or right")
	}

	e.meetAsResponder(event, "is remembered, and its responses stand for any answer that was waiting")
	f := fetch{opcode: p.Opcode, psn: p.PSN, bytes: span.Len, responses: e.packetsFor(span.Len), request: e.requestIn(p)}
	e.moveOn(f.responses)
	e.fetches.Push(f)
	e.fetchesDue++
	e.waiting = 0
	return wire.Ack
}

// requestIn returns what a packet asks for, and when the adapter has read the first of that from memory.
func (e *End) requestIn(p *wire.Packet) workq.Posted {
	bytes := uint32(p.Operands.Remote[0].Len)
	ready := e.step.now.Add(e.host.Core.FetchTime(bytes))
	return workq.Posted{ID: p.Part.ID, At: p.Part.Posted, Ready: ready, Len: bytes, Operands: p.Operands}
}

// remembered returns the newest fetch that a duplicate asks for, whole or from some response on; or nil.
func (e *End) remembered(p *wire.Packet) *fetch {
	for i := e.fetches.Len() - 1; i >= 0; i-- {
		f := e.fetches.At(i)
		from := p.PSN.Since(f.psn)
		if f.opcode == p.Opcode && 0 <= from && from < f.responses && p.Operands.Remote[0].Len == f.bytes-from*e.receiving.MTU {
			return f
		}
	}
	return nil
}

// repeatFetch takes a duplicate of a read or an atomic.
func (e *End) repeatFetch(p *wire.Packet) {
	f := e.remembered(p)
	switch {
	case f == nil:
		e.meetAsResponder("a duplicate read or atomic that is not among the last max_dest_rd_atomic", "gets no answer")
		return
	case p.Opcode != wire.RCReadRequest:
		e.meetAsResponder("a duplicate atomic", "is not carried out again, but gets its saved result")
	case !e.allows(p.Operands.Remote, verbs.AllowRead):
		e.meetAsResponder("a duplicate read whose region has gone", "gets no answer")
		return
	case p.PSN == f.psn:
		e.meetAsResponder("a duplicate read", "is carried out again")
	default:
		e.meetAsResponder("a request for the rest of a read", "is answered from its PSN on")
	}
	f.request, f.from = e.requestIn(p), p.PSN.Since(f.psn)
	f.cause = cmp.Or(wirefmt.PrivateOf(p).Resend, wirefmt.AfterGap)
	e.setNext(f, f.from)
	e.sendResultAtOnce(p)
}

// sendResultAtOnce lets an atomic's result go as an ACK would, if it has nothing to wait for.
func (e *End) sendResultAtOnce(request *wire.Packet) {
	if request.Opcode != wire.RCReadRequest && e.fetchesDue == 1 && e.replyDue() <= e.step.now {
		e.sendReply()
	}
}

// sendReply works out the reply that is due: the oldest response, or else the answer that has waited behind those.
func (e *End) sendReply() {
	for e.fetchesDue > 0 {
		f := e.oldestDue()
		switch {
		case f.opcode != wire.RCReadRequest || e.allows(f.request.Operands.Remote, verbs.AllowRead):
			e.sendResponse(f)
			return
		case f.sent < f.responses:
			nak := e.refuse(wire.RemoteAccessNak, "the rest of a read whose region has gone")
			e.expected = f.psn.Add(f.next)
			e.forgetReplies()
			e.fail(verbs.Flushed)
			e.expectAnswer(nak)
			return
		}
		e.meetAsResponder("the repetition of a read whose region has gone", "ends in silence")
		e.setNext(f, f.responses)
	}
	if e.waiting != 0 {
		e.meetAsResponder("an answer that has waited", "leaves after the last response, with the PSN that holds by then")
		e.expectAnswer(e.waiting)
		e.waiting = 0
	}
}

func (e *End) sendResponse(f *fetch) {
	psn := f.psn.Add(f.next)
	if f.opcode == wire.RCReadRequest {
		e.meetAsResponder("the turn of a read response", "comes in the order of the PSNs, and before this end's own requests")
		e.expectPacket(responseOpcode(f.next == f.from, f.next+1 == f.responses), psn)
		f.request.Vector, _ = e.host.Memory.Resolve(f.request.Operands.Remote, verbs.AllowRead)
		e.expectPayload(&f.request, f.next-f.from)
		private := wirefmt.PrivateOf(&e.step.packet)
		private.MayReorder = e.disorder.isAllowed()
		if f.next < f.sent {
			private.Resend = f.cause
		}
		e.countData(private.Resend)
	} else {
		e.meetAsResponder("the turn of an atomic's result", "comes in the order of the PSNs, with the same value each time")
		e.expectPacket(wire.RCAtomicAck, psn).Operands = f.result
		e.step.atomic = f
	}
	e.step.packet.Syndrome = wire.Ack
	e.setNext(f, f.next+1)
	f.sent = max(f.sent, f.next)
}
