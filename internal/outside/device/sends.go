package device

import (
	"slices"
	"syscall"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/outside/standin"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

type postArguments struct {
	Queue     handle
	Batch     wire.VirtAddr
	Words     uint64
	AllOrNone uint64
}

func (s *Session) readBatch(a postArguments) (standin.Words, syscall.Errno) {
	const mostWords = 1 << 24 // more than any queue holds
	if a.Words > mostWords {
		return nil, syscall.ENOMEM
	}
	batch := make(standin.Words, a.Words)
	if s.process.Read(batch.Bytes(), a.Batch) != nil {
		return nil, syscall.EFAULT
	}
	return batch, 0
}

func takeSpans(batch *standin.Words, count uint64) (spans []wire.Span, bytes int) {
	for range count {
		segment := standin.Take[struct{ Address, Bytes, Key uint64 }](batch)
		span := wire.Span{Addr: wire.VirtAddr(segment.Address), Len: int(uint32(segment.Bytes)), Key: wire.RKey(segment.Key)}
		spans = append(spans, span)
		bytes += span.Len
	}
	return spans, bytes
}

// sendRequest is the stand-in's struct send.
type sendRequest struct {
	ID                     uint64
	Opcode                 wrOpcode
	Flags                  sendFlags
	Immediate              uint64
	RemoteAddress          wire.VirtAddr
	RKey, CompareAdd, Swap uint64
	AH                     handle
	RemoteQPN, RemoteQKey  uint64
	Segments, InlineBytes  uint64
}

// send is a request that has passed the checks of its queue.
type send struct {
	sendRequest
	op      verbs.Op
	message workq.Posted
	ah      *addressHandle // nil on RC
}

func (w *send) remote() wire.Span {
	return wire.Span{Addr: w.RemoteAddress, Len: int(w.message.Len), Key: wire.RKey(w.RKey)}
}

func (w *send) destination() wire.Address {
	return wire.Address{LID: w.ah.lid, QPN: wire.QPN(w.RemoteQPN & lowBits)}
}

func (s *Session) postSend(words standin.Words) standin.Reply {
	a := standin.Take[postArguments](&words)
	q := find[*queuePair](s, a.Queue)
	batch, errno := s.readBatch(a)
	if q == nil || q.state() < stateRTS {
		errno = syscall.EINVAL
	}
	var sends []send
	for errno == 0 && len(batch) > 0 {
		var w send
		w, errno = q.takeSend(&batch, len(sends))
		if errno == 0 {
			sends = append(sends, w)
		}
	}
	if errno != 0 && a.AllOrNone != 0 {
		sends = nil
	}
	for i := range sends {
		w := &sends[i]
		w.message.ID = q.sends.enter(work{id: w.ID, signalled: q.signalsAll || w.Flags&signalled != 0})
		q.transport.send(w)
	}
	return standin.Reply{Errno: errno, Cost: vtime.Duration(len(sends)) * s.hardware.Host.Post, Results: standin.Words{uint64(len(sends))}}
}

// takeSend reads and checks the next request of a batch, of which so many are ahead of it.
func (q *queuePair) takeSend(batch *standin.Words, ahead int) (w send, errno syscall.Errno) {
	w.sendRequest = standin.Take[sendRequest](batch)
	switch {
	case !q.sends.hasRoom(ahead+1) || w.Segments > q.sends.segments || w.InlineBytes > q.mostInline: // as mlx5 has it
		return w, syscall.ENOMEM
	case w.Opcode >= wrOpcode(len(opOf)):
		return w, syscall.EINVAL
	}
	w.op, w.ah = opOf[w.Opcode], find[*addressHandle](q.session, w.AH)
	vector, bytes := q.takeBytes(batch, &w)
	if bytes > mostMessageBytes {
		return w, syscall.EINVAL
	}
	w.message = workq.Posted{At: q.session.fabric.Now(), Len: uint32(bytes), Vector: vector}
	if w.Opcode == wrSendWithImmediate || w.Opcode == wrWriteWithImmediate {
		w.message.Operands = &wire.Operands{Immediate: uint64(uint32(w.Immediate)), HasImmediate: true}
	}
	if w.Flags&solicited != 0 {
		w.message.Extend().Solicited = true
	}
	return w, q.transport.check(&w)
}

func (q *queuePair) takeBytes(batch *standin.Words, w *send) (vector *workq.Vector, bytes int) {
	if w.Flags&inline != 0 {
		words := min(int(w.InlineBytes+7)/8, len(*batch))
		data := slices.Clone((*batch)[:words].Bytes()[:min(int(w.InlineBytes), 8*words)])
		*batch = (*batch)[words:]
		return workq.VectorOf(iov.Of(data)), len(data)
	}
	spans, bytes := takeSpans(batch, w.Segments)
	if w.op == verbs.Send || w.op == verbs.Write {
		return q.domain.memory.Source(spans), bytes
	}
	return q.domain.memory.Sink(spans), bytes
}
