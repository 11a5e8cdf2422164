package rcqp

import (
	"cmp"
	"encoding/binary"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// fetch is a read or an atomic that the responder remembers. It takes one of its resources.
type fetch struct {
	opcode wire.Opcode
	psn    wire.PSN
	bytes  uint32
	// The responses, counted from psn: how many there are, where the latest
	// request starts, which goes next, and the first never sent.
	packets, start, next, fresh int

	asked  workq.Posted        // of a read: the latest request
	cause  wirefmt.ResendCause // of that request
	result *wire.Operands      // of an atomic
}

func (f *fetch) due() bool { return f.next < f.packets }

// replies is the latest reads and atomics, oldest first, and an answer that waits behind their responses.
type replies struct {
	fetches  queues.Ring[fetch]
	due      int // how many of them have responses to send
	held     bool
	syndrome wire.Syndrome // of the answer held
}

// OwesReply reports whether a response, or an answer that could not go at once, waits to be sent.
func (q *QP) OwesReply() bool { return q.replies != nil && (q.replies.due > 0 || q.replies.held) }

// ReplyDue returns when the adapter has read the memory for the next reply, or vtime.Never if it owes none.
// An answer that waits for no read is due at 0.
func (q *QP) ReplyDue() vtime.Time {
	switch {
	case !q.OwesReply():
		return vtime.Never
	case q.replies.due == 0:
		return 0
	}
	return q.replies.oldest((*fetch).due).asked.Ready
}

// holdBack merges answers: a NAK says all that an ACK would.
func (r *replies) holdBack(syndrome wire.Syndrome) {
	if !r.held || syndrome != wire.Ack {
		r.held, r.syndrome = true, syndrome
	}
}

// seek sets which of a fetch's responses goes next.
func (r *replies) seek(f *fetch, next int) {
	if f.due() {
		r.due--
	}
	f.next = next
	if f.due() {
		r.due++
	}
}

// newest is the way to look a PSN up: an old fetch may have had the same one, a wrap ago.
func (r *replies) newest(match func(*fetch) bool) *fetch {
	for i := r.fetches.Len() - 1; i >= 0; i-- {
		if f := r.fetches.At(i); match(f) {
			return f
		}
	}
	return nil
}

func (r *replies) oldest(match func(*fetch) bool) *fetch {
	for i := 0; r != nil && i < r.fetches.Len(); i++ {
		if f := r.fetches.At(i); match(f) {
			return f
		}
	}
	return nil
}

func (r *replies) firstAfter(psn, expected wire.PSN) *fetch {
	return r.oldest(func(f *fetch) bool { return f.psn.Since(psn) > 0 && f.psn.Since(expected) < 0 })
}

// takeFetch carries out the expected atomic, or lines up the expected read's responses, or says why not.
func (q *QP) takeFetch(now vtime.Time, p *wire.Packet) wire.Syndrome {
	right, span := verbs.AllowAtomic, p.Operands.Remote[0]
	if p.Opcode == wire.RCReadRequest {
		right = verbs.AllowRead
	}
	if q.incoming.Started() || q.access&right == 0 || right == verbs.AllowAtomic && span.Addr%atomicBytes != 0 {
		return wire.InvalidRequestNak
	}
	if !q.freeResource() {
		return wire.InvalidRequestNak
	}
	memory, allowed := q.context.Memory.Resolve(p.Operands.Remote, right)
	if !allowed {
		return wire.RemoteAccessNak
	}
	f := fetch{opcode: p.Opcode, psn: p.PSN, bytes: uint32(span.Len), asked: q.askedBy(now, p)}
	f.packets = f.asked.Packets(int(q.mtu))
	if right == verbs.AllowAtomic {
		f.result = &wire.Operands{Value: applyAtomic(p, memory)}
	}
	q.accept(f.packets)
	q.replies.fetches.Push(f)
	q.replies.due++
	q.replies.held = false // the responses will acknowledge all before them
	return wire.Ack
}

func (q *QP) askedBy(now vtime.Time, p *wire.Packet) workq.Posted {
	bytes := uint32(p.Operands.Remote[0].Len)
	return workq.Posted{
		ID: p.Part.ID, At: p.Part.Posted, Ready: now.Add(q.context.Core.FetchTime(bytes)),
		Traced: wirefmt.PrivateOf(p).Traced, Len: bytes, Operands: p.Operands,
	}
}

// freeResource makes room for one more fetch, by forgetting the oldest if that has been answered in full.
func (q *QP) freeResource() bool {
	if q.replies == nil {
		q.replies = new(replies)
	}
	fetches := &q.replies.fetches
	if fetches.Len() < int(q.resources) {
		return true
	}
	if q.resources == 0 || fetches.At(0).fresh < fetches.At(0).packets {
		return false
	}
	q.replies.seek(fetches.At(0), fetches.At(0).packets)
	fetches.Pop()
	return true
}

// applyAtomic returns what the memory held. Memory of only a length holds zero.
func applyAtomic(p *wire.Packet, memory *workq.Vector) (old uint64) {
	var word [atomicBytes]byte
	memory.Gather(word[:], 0)
	old = binary.LittleEndian.Uint64(word[:])
	switch {
	case p.Opcode == wire.RCFetchAdd:
		binary.LittleEndian.PutUint64(word[:], old+p.Operands.Value)
	case old == p.Operands.Compare:
		binary.LittleEndian.PutUint64(word[:], p.Operands.Value)
	}
	memory.Scatter(0, word[:])
	return old
}

// repeatFetch reads again, or repeats an atomic's result. A duplicate that is forgotten
// or not allowed gets no answer: it may be a stray copy, which must do no harm.
func (q *QP) repeatFetch(now vtime.Time, p, reply *wire.Packet) (replied bool) {
	if q.replies == nil {
		return false
	}
	f := q.replies.newest(func(f *fetch) bool {
		skipped := p.PSN.Since(f.psn)
		return f.opcode == p.Opcode && skipped >= 0 && skipped < f.packets && skipped*int(q.mtu)+p.Operands.Remote[0].Len == int(f.bytes)
	})
	if f == nil {
		q.reach(transition.RCFetchForgotten)
		return false
	}
	if f.result == nil {
		if _, allowed := q.context.Memory.Resolve(p.Operands.Remote, verbs.AllowRead); !allowed {
			return false
		}
		q.reach(transition.RCReadRepeated)
	} else {
		q.reach(transition.RCAtomicRepeated)
	}
	f.asked, f.start = q.askedBy(now, p), p.PSN.Since(f.psn)
	f.cause = cmp.Or(wirefmt.PrivateOf(p).Resend, wirefmt.AfterGap) // a copy of the first request looks like the report of a gap
	q.replies.seek(f, f.start)
	return q.replyAtOnce(now, p, reply)
}

// replyAtOnce sends an atomic's result as promptly as an ACK, if no response is ahead of it and memory takes no time.
func (q *QP) replyAtOnce(now vtime.Time, p, reply *wire.Packet) bool {
	return p.Opcode != wire.RCReadRequest && q.replies.due == 1 && q.ReplyDue() <= now && q.nextReply(now, reply)
}

// nextReply fills in the oldest response that is due, or else the answer held back.
func (q *QP) nextReply(now vtime.Time, p *wire.Packet) bool {
	for r := q.replies; r.due > 0; {
		f := r.oldest((*fetch).due)
		if q.fillResponse(f, p) {
			r.seek(f, f.next+1)
			f.fresh = max(f.fresh, f.next)
			return true
		}
		if f.fresh < f.packets { // its region has gone before the peer can have had all of it
			q.reach(transition.RCRegionGone)
			q.expected, q.replies = f.psn.Add(f.next), nil
			q.fail(now, verbs.Flushed)
			q.fillAnswer(p, wire.RemoteAccessNak)
			return true
		}
		r.seek(f, f.packets)
	}
	if !q.replies.held {
		return false
	}
	q.replies.held = false
	q.fillAnswer(p, q.replies.syndrome)
	return true
}

// fillResponse reads memory as the packet leaves, as a device does.
func (q *QP) fillResponse(f *fetch, p *wire.Packet) (sent bool) {
	if f.result != nil {
		p.Opcode, p.Operands = wire.RCAtomicAck, f.result
	} else {
		memory, allowed := q.context.Memory.Resolve(f.asked.Operands.Remote, verbs.AllowRead)
		if !allowed {
			return false
		}
		f.asked.Vector = memory
		f.asked.Fill(p, f.next-f.start, int(q.mtu))
		p.Opcode, p.Operands = responseOpcode(f.next == f.start, f.next+1 == f.packets), nil
		if f.next < f.fresh {
			wirefmt.PrivateOf(p).Resend = f.cause
		}
		wirefmt.PrivateOf(p).MayReorder = q.sprays()
		q.context.Stats.CountData(p)
	}
	q.address(p)
	p.PSN, p.Syndrome = f.psn.Add(f.next), wire.Ack
	return true
}
