package hca

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/network"
)

// prefetcher reads the hosts' state for the events to come into the cache. The network's prefetcher calls it.
type prefetcher struct {
	rdms []rdmVisit
	qps  []*QP
}

type rdmVisit struct {
	endpoint *RDM
	packet   *wire.Packet
}

func (s *prefetcher) prefetch(visits []network.Visit) (sum queues.Prefetched) {
	for _, v := range visits {
		if at, isOurs := v.Endpoint.(*attachment); isOurs {
			sum += queues.PrefetchLine(&at.subnet) + queues.PrefetchLine(&at.senders[0]) + queues.PrefetchLine(&at.agent.PKeys)
		}
	}
	for _, v := range visits {
		if at, _ := v.Endpoint.(*attachment); at != nil && len(at.qps) > 0 {
			sum += queues.PrefetchLine(&at.qps[0])
			if at.senders[0].Len() > 0 {
				sum += queues.PrefetchLine(*at.senders[0].At(0))
			}
		}
	}
	s.rdms, s.qps = s.rdms[:0], s.qps[:0]
	for _, v := range visits {
		at, _ := v.Endpoint.(*attachment)
		switch qp := at.nextQP(v.Packet).(type) {
		case *RDM:
			s.rdms = append(s.rdms, rdmVisit{qp, v.Packet})
		case *QP:
			s.qps = append(s.qps, qp)
		}
	}
	for _, q := range s.qps {
		sum += queues.PrefetchWhole(q)
	}
	for _, v := range s.rdms {
		sum += queues.PrefetchWhole(v.endpoint)
	}
	for _, q := range s.qps {
		sum += queues.PrefetchLine(q.timer) + queues.PrefetchLine(&q.owner.engine) + queues.PrefetchLine(&q.owner.config.MTU) + q.machine.Prefetch()
	}
	for _, v := range s.rdms {
		sum += queues.PrefetchLine(v.endpoint.timer)
	}
	return sum
}

// nextQP returns the queue pair that a packet is for or, with none, that sends next; or nil.
func (at *attachment) nextQP(p *wire.Packet) queuePair {
	switch {
	case at == nil || len(at.qps) == 0:
	case len(at.qps) == 1:
		return at.qps[0]
	case p == nil && at.senders[0].Len() > 0:
		return (*at.senders[0].At(0)).qp
	case p != nil && p.DestQP >= firstQPN && int(p.DestQP-firstQPN) < len(at.qps):
		return at.qps[p.DestQP-firstQPN]
	}
	return nil
}
