package rdmep

// queue names one of a peer's queues.
type queue uint8

const (
	// The send queues have the operations with packets to send, in the order of their offers. They are served
	// round-robin, a packet each, so that neither a long read nor a back-off holds up the work of another.
	providerQueue queue = iota
	deviceQueue         // the device's own writes, and its requests to read
	responseQueue       // the bytes that the peer's device reads

	// The backlogs have packets.
	reposts  // from the provider, which wait for a place in flight
	rnrQueue // which met RNR: an operation's together, and operations in the order they joined
	parked   // control packets that go at the next contact

	queueCount
	sendQueueCount = responseQueue + 1
)

// queueSet has a bit for each queue that is not empty, so that asking costs no look at the queue itself.
type queueSet uint8

func (s *queueSet) add(q queue)    { *s |= 1 << q }
func (s *queueSet) remove(q queue) { *s &^= 1 << q }

func (p *peer) has(q queue) bool { return p.occupied&(1<<q) != 0 }

// hasFresh reports whether takeTurn may go ahead. A back-off stops only the provider.
func (p *peer) hasFresh() bool {
	return p.has(providerQueue) && !p.backingOff || p.has(deviceQueue) || p.has(responseQueue)
}

// takeTurn returns the send queue that the next fresh packet comes from.
func (p *peer) takeTurn() queue {
	for range sendQueueCount {
		q := p.nextQueue
		p.nextQueue = (q + 1) % sendQueueCount
		if p.has(q) && (q != providerQueue || !p.backingOff) {
			return q
		}
	}
	panic("rdmep: a peer is to get a fresh packet, but no send queue has one")
}

// backlog returns a backlog to read.
func (p *peer) backlog(q queue) packetQueue {
	if !p.has(q) {
		return packetQueue{}
	}
	return p.cold.backlogs[q-sendQueueCount]
}

// growBacklog returns a backlog that the caller adds a packet to.
func (p *peer) growBacklog(q queue) *packetQueue {
	p.occupied.add(q)
	return &p.needCold().backlogs[q-sendQueueCount]
}

func (p *peer) push(q queue, k *packet) { p.growBacklog(q).push(k) }

// pop takes the first packet of a backlog that has one.
func (p *peer) pop(q queue) *packet {
	backlog := &p.cold.backlogs[q-sendQueueCount]
	k := backlog.pop()
	if backlog.isEmpty() {
		p.occupied.remove(q)
	}
	return k
}
