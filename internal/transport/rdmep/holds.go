package rdmep

import (
	"github.com/ibsim/ibsim/sim/vtime"
)

func (op *operation) isHeldBeforeItsStart() bool { return op.is(held) && !op.is(started) }

// holdUntil keeps an operation's next packets back.
func (e *Endpoint) holdUntil(p *peer, op *operation, ready vtime.Time) {
	if ready <= e.now || op.is(held) {
		return
	}
	op.Ready = ready
	op.mark(held)
	if !op.is(response) {
		p.outbox.underWay--
	}
	e.holds.Push(ready, hold{peer: p, op: op.id, response: op.is(response)})
}

// postFromHost posts the provider's answer to a packet of some bytes. That packet must first reach it in the host.
func (e *Endpoint) postFromHost(p *peer, k *packet, answeredBytes int) {
	ready := e.context.Core.AnswerTime(e.now, answeredBytes)
	if ready <= e.now {
		e.postControl(p, k)
		return
	}
	e.holds.Push(ready, hold{peer: p, control: k})
}

// endWait implements client.
func (e *Endpoint) endWait(h hold) {
	if h.control != nil {
		e.releaseControl(h.peer, h.control)
	} else {
		e.releaseOperation(h)
	}
}

func (e *Endpoint) releaseControl(p *peer, k *packet) {
	switch {
	case p.gone:
		e.freePacket(k)
	case p.removed:
		p.push(parked, k)
	default:
		e.postControl(p, k)
	}
}

func (e *Endpoint) releaseOperation(h hold) {
	op := h.peer.unfinishedOp(h.op)
	if h.response {
		op = h.peer.response(h.op)
	}
	if op != nil && op.is(held) && op.Ready <= e.now {
		h.peer.endHold(op)
		e.offer(h.peer, op)
	}
}

func (p *peer) endHold(op *operation) {
	if op.is(held) && !op.is(response) {
		p.outbox.underWay++
	}
	op.unmark(held)
}
