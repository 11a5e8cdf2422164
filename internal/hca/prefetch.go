package hca

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/network"
	"github.com/ibsim/ibsim/internal/transport/rdmep"
)

// prefetcher reads the state of adapters and queue pairs for the events to come into the cache. The network's prefetcher calls it.
type prefetcher struct {
	rdms []rdmVisit
	rdm  rdmep.Prefetcher
}

type rdmVisit struct {
	endpoint *RDM
	packet   *wire.Packet
}

func (s *prefetcher) prefetch(visits []network.Visit) (sum queues.Prefetched) {
	for _, v := range visits {
		if at, isOurs := v.Endpoint.(*attachment); isOurs {
			sum += queues.PrefetchLine(at)
		}
	}
	s.rdms = s.rdms[:0]
	for _, v := range visits {
		at, _ := v.Endpoint.(*attachment)
		switch qp := at.nextQP(v.Packet).(type) {
		case *RDM:
			s.rdms = append(s.rdms, rdmVisit{qp, v.Packet})
		case *QP:
			sum += queues.PrefetchWhole(qp)
		}
	}
	for _, v := range s.rdms {
		sum += queues.PrefetchWhole(v.endpoint)
	}
	for _, v := range s.rdms {
		sum += queues.PrefetchLine(v.endpoint.timer)
		s.rdm.Add(&v.endpoint.machine, v.packet)
	}
	return sum + s.rdm.Prefetch()
}

// nextQP returns the queue pair that a packet is for, or an adapter's only one; or nil.
func (at *attachment) nextQP(p *wire.Packet) queuePair {
	switch {
	case at == nil || len(at.qps) == 0:
	case len(at.qps) == 1:
		return at.qps[0]
	case p != nil && p.DestQP >= firstQPN && int(p.DestQP-firstQPN) < len(at.qps):
		return at.qps[p.DestQP-firstQPN]
	}
	return nil
}
