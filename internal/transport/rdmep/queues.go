package rdmep

import "github.com/ibsim/ibsim/internal/base/wirefmt"

func (op *operation) pickSendQueue() queue {
	switch kind := op.nextKind(); {
	case !op.direct(kind):
		return providerQueue
	case op.is(response) || op.protocol == wirefmt.LongRead:
		return responseQueue
	}
	return deviceQueue
}

// lastOffered returns where a send queue has its last operation. The queue is a ring, so the first is that one's next.
func (e *Endpoint) lastOffered(p *peer, q queue) **operation {
	if q == providerQueue {
		return &e.needOutbox(p).lastOffered
	}
	return &p.needExtras().directQueues[q-deviceQueue]
}

func (e *Endpoint) offer(p *peer, op *operation) {
	if op.is(inSendQueue) || !p.hasPacket(op) {
		return
	}
	op.mark(inSendQueue)
	op.sendQueue, op.next = op.pickSendQueue(), op
	last := e.lastOffered(p, op.sendQueue)
	if *last != nil {
		op.next, (*last).next = (*last).next, op
	}
	*last = op
	p.occupied.add(op.sendQueue)
}

func (e *Endpoint) withdraw(p *peer, op *operation) {
	if !op.is(inSendQueue) {
		return
	}
	last := e.lastOffered(p, op.sendQueue)
	previous := *last
	for previous.next != op {
		previous = previous.next
	}
	previous.next = op.next
	op.unmark(inSendQueue)
	if previous == op {
		*last = nil
		p.occupied.remove(op.sendQueue)
	} else if *last == op {
		*last = previous
	}
}
