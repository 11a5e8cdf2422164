package rdmep

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
)

// Prefetcher reads the state for the next step of many endpoints into the cache. It only looks.
// A step follows pointers from the table to a peer, its parts and their records. Each loop here takes all steps one pointer further.
type Prefetcher struct{ visits []visit }

type visit struct {
	endpoint *Endpoint
	packet   *wire.Packet // nil if it is to send
	peer     *peer
}

// Add names an endpoint that is about to take a packet or, with none, to send one.
func (s *Prefetcher) Add(e *Endpoint, p *wire.Packet) {
	s.visits = append(s.visits, visit{endpoint: e, packet: p})
}

// Prefetch reads what those steps will need, and forgets them.
func (s *Prefetcher) Prefetch() (sum queues.Prefetched) {
	visits := s.visits
	s.visits = s.visits[:0]
	for _, v := range visits {
		e := v.endpoint
		if v.packet != nil && e.peers.count > 0 {
			sum += queues.PrefetchLine(&e.peers.slots[e.peers.home(keyOf(v.packet.Source()))])
		}
		sum += prefetchIfAny(e.sparePacket)
		if times := e.deadlines.times; len(times) > 0 {
			sum += queues.PrefetchLine(&times[len(times)-1])
		}
	}
	known := visits[:0]
	for _, v := range visits {
		if e := v.endpoint; v.packet != nil {
			v.peer = e.peers.find(v.packet.Source())
		} else if e.senders.Len() > 0 {
			v.peer = *e.senders.At(0)
		}
		if v.peer != nil {
			known = append(known, v)
		}
	}
	for _, v := range known {
		sum += queues.PrefetchWhole(v.peer)
	}
	for _, v := range known {
		p := v.peer
		sum += queues.PrefetchLine(&v.endpoint.deadlines.times[p.index])
		sum += prefetchIfAny(p.sender) + prefetchIfAny(p.outbox) + prefetchIfAny(p.inbox) + prefetchIfAny(p.cold)
	}
	for _, v := range known {
		p := v.peer
		if p.hasFlight() {
			sum += queues.PrefetchLine(p.sender.first) + queues.PrefetchLine(p.sender.last)
		}
		if o := p.outbox; o != nil && o.firstOp != p.nextOp {
			sum += queues.PrefetchWhole(o.at(o.firstOp))
		}
	}
	return sum
}

func prefetchIfAny[T any](record *T) queues.Prefetched {
	if record == nil {
		return 0
	}
	return queues.PrefetchLine(record)
}
