package rc

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// responder is the receiving half.
type responder struct {
	expected wire.PSN
	nakSent  bool // and so silent about later packets, until the expected one is taken
	incoming verbs.Assembly
}

func (q *QP) handleSend(now vtime.Time, p, reply *wire.Packet) (replied bool) {
	switch ahead := p.PSN.Since(q.expected); {
	case ahead < 0:
		return p.AckReq && q.answer(reply, wire.Ack, q.expected.Add(-1))
	case ahead > 0:
		return !q.nakSent && q.refuse(reply, wire.SequenceNak)
	case !q.incoming.Started() && !q.context.Buffers.Take(now):
		q.context.Stats.RNRNaks++
		return q.refuse(reply, wire.RNRNak(q.rnrTimer))
	case p.Part.Offset != q.incoming.Arrived:
		panic(fmt.Sprintf("rc: PSN %d carries offset %d after %d bytes", p.PSN, p.Part.Offset, q.incoming.Arrived))
	}
	q.expected, q.nakSent = q.expected.Add(1), false
	if q.incoming.Add(p); q.incoming.Whole() {
		q.context.Completions.Push(q.incoming.Complete(now, verbs.Recv, verbs.Success, q.peer))
		q.context.Buffers.Release(now)
		q.incoming = verbs.Assembly{}
	}
	return p.AckReq && q.answer(reply, wire.Ack, p.PSN)
}

func (q *QP) refuse(reply *wire.Packet, syndrome wire.Syndrome) bool {
	q.nakSent = true
	return q.answer(reply, syndrome, q.expected)
}

func (q *QP) answer(reply *wire.Packet, syndrome wire.Syndrome, psn wire.PSN) bool {
	q.address(reply)
	reply.Opcode, reply.Syndrome, reply.PSN = wire.RCAck, syndrome, psn
	return true
}
