package nodes

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/fabric"
	"github.com/ibsim/ibsim/internal/nodes/rdm"
	"github.com/ibsim/ibsim/internal/warm"
)

// scout is the hosts' part in warming the cache: see the package warm.
type scout struct {
	rdms []rdmVisit
	qps  []*QP
	rdm  rdm.Scout
}

type rdmVisit struct {
	endpoint *RDM
	packet   *wire.Packet
}

func (s *scout) warm(visits []fabric.Visit) (sum warm.Sum) {
	for _, v := range visits {
		if a, isOurs := v.Endpoint.(*attachment); isOurs {
			sum += warm.Line(&a.subnet) + warm.Line(&a.senders[0]) + warm.Line(&a.qps)
		}
	}
	for _, v := range visits {
		if a, _ := v.Endpoint.(*attachment); a != nil && len(a.qps) > 0 {
			if sum += warm.Line(&a.qps[0]); a.senders[0].Len() > 0 {
				sum += warm.Line(*a.senders[0].At(0))
			}
		}
	}
	s.rdms, s.qps = s.rdms[:0], s.qps[:0]
	for _, v := range visits {
		a, _ := v.Endpoint.(*attachment)
		switch qp := a.nextQP(v.Packet).(type) {
		case *RDM:
			s.rdms = append(s.rdms, rdmVisit{qp, v.Packet})
		case *QP:
			s.qps = append(s.qps, qp)
		}
	}
	for _, q := range s.qps {
		sum += warm.Whole(q)
	}
	for _, v := range s.rdms {
		sum += warm.Whole(v.endpoint)
	}
	for _, q := range s.qps {
		sum += warm.Line(q.timer) + warm.Line(&q.owner.engine) + warm.Line(&q.owner.config.MTU) + q.machine.Warm()
	}
	for _, v := range s.rdms {
		sum += warm.Line(v.endpoint.timer)
		s.rdm.Add(&v.endpoint.machine, v.packet)
	}
	return sum + s.rdm.Warm()
}

// nextQP returns the queue pair that a packet is for or, with none, whose turn it is to send; or nil.
func (a *attachment) nextQP(p *wire.Packet) queuePair {
	switch {
	case a == nil || len(a.qps) == 0:
	case len(a.qps) == 1:
		return a.qps[0]
	case p == nil && a.senders[0].Len() > 0:
		return (*a.senders[0].At(0)).qp
	case p != nil && p.DestQP >= firstQPN && int(p.DestQP-firstQPN) < len(a.qps):
		return a.qps[p.DestQP-firstQPN]
	}
	return nil
}
