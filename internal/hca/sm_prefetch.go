package hca

import (
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/network"
)

// A sweep has only a few SMPs under way, and each goes to another node. So each would wait for one cache miss after
// another, and the engine has no events to prefetch for. But the SM knows where its next SMPs will go.

const (
	// smpBatch is how many SMPs are prefetched for at once.
	smpBatch = 32
	// prefetchNodes is the size from which the nodes that a sweep goes round outgrow the processor's own cache.
	prefetchNodes = 10_000
)

// smpPrefetcher reads into the cache what an SM's next SMPs will touch.
type smpPrefetcher struct {
	covered int // the SMPs still to be sent that it has read for
	trips   []network.Trip
	targets []*attachment
	inboxes []*inbox
	sum     queues.Prefetched
}

// noteSent follows each SMP of an SM.
func (p *smpPrefetcher) noteSent(m *SM) {
	p.covered--
	s := m.adapter.subnet
	if p.covered > 0 || len(s.topology.Nodes) < prefetchNodes {
		return
	}
	p.covered = smpBatch
	p.trips = p.trips[:0]
	for i := range min(smpBatch, m.machine.Waiting()) {
		p.trips = append(p.trips, network.Trip{Path: m.machine.PathOf(i)})
	}
	p.sum += m.machine.Prefetch(len(p.trips))
	p.sum += s.network.PrefetchTrips(m.adapter.id, p.trips)
	p.sum += p.prefetchTargets(s)
}

// prefetchTargets has a loop for each step along the pointers.
func (p *smpPrefetcher) prefetchTargets(s *Subnet) (sum queues.Prefetched) {
	p.targets, p.inboxes = p.targets[:0], p.inboxes[:0]
	for _, t := range p.trips {
		if at, isOurs := t.Target.(*attachment); isOurs {
			p.targets = append(p.targets, at)
			sum += queues.PrefetchLine(at) + queues.PrefetchWhole(&at.agent)
			sum += queues.PrefetchLine(&at.powerLosses) + queues.PrefetchLine(&at.sm) + queues.PrefetchLine(&at.onMAD)
		}
	}
	for _, at := range p.targets {
		sum += queues.PrefetchLine(at.port)
		if b := s.inboxes[at.id].agent; b != nil {
			p.inboxes = append(p.inboxes, b)
		}
	}
	for _, at := range p.targets {
		sum += queues.PrefetchWhole(at.port.Node)
	}
	for _, b := range p.inboxes {
		sum += queues.PrefetchWhole(b)
	}
	for _, b := range p.inboxes {
		sum += queues.PrefetchWhole(b.timer)
	}
	return sum
}
