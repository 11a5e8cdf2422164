package hca

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/rcoracle"
	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/internal/transport/rcqp"
	"github.com/ibsim/ibsim/sim/vtime"
)

// adapterOrder is what an adapter's connections share to take packets out of order.
type adapterOrder struct {
	reorderer *rcqp.Reorderer   // nil until a connection needs it
	account   *rcoracle.Adapter // what the oracles make of the same packets
}

// subnetOrder is what the setup of connections knows of the fabric, as an administrator would have configured it.
// The first connection fills it in.
type subnetOrder struct {
	known   bool
	gapWait vtime.Duration
	inOrder []*Adapter // those that cannot take packets out of order
}

func (s *Subnet) knownOrder() *subnetOrder {
	o := &s.order
	if o.known {
		return o
	}
	o.known = true
	for _, p := range s.topology.Ports(func(p *topo.Port) bool { return p.Peer != nil }) {
		switch a := s.adapters[p]; {
		case a == nil && !p.Peer.IsEndPort():
			o.gapWait = max(o.gapWait, s.longestWaitAt(p))
		case a != nil && !a.hardware.OutOfOrder:
			o.inOrder = append(o.inOrder, a)
		}
	}
	return o
}

// setRate sets a link's rate. If the link is slower than any has been, all adapters wait longer from now on,
// as if the SM had told them so before it brought the link up.
func (s *Subnet) setRate(p *topo.Port, rate wire.Rate) {
	s.network.SetRate(s.network.ID(p), rate)
	if !s.order.known || p.IsEndPort() || p.Peer.IsEndPort() {
		return
	}
	wait := max(s.longestWaitAt(p), s.longestWaitAt(p.Peer))
	if wait <= s.order.gapWait {
		return
	}
	s.order.gapWait = wait
	for _, a := range s.adapters {
		if a.order.reorderer != nil {
			a.order.reorderer.SetGapWait(wait)
		}
	}
}

// longestWaitAt returns how long a link between switches takes to carry a full buffer from each port of its switch.
// That is what one path can lose against another at one switch.
func (s *Subnet) longestWaitAt(p *topo.Port) vtime.Duration {
	id := s.network.ID(p)
	sending := hardware.Bandwidth(s.network.Rate(id).Gbps()).Time(s.network.Hardware(id).BufferBytes)
	return vtime.Duration(p.Node.NumPorts()) * (sending + s.network.CreditRoundTrip(id))
}

// canReorder is false on a single switch, where there is only one path.
func (q *QP) canReorder() bool {
	a := q.owner.adapter
	return q.owner.context.Reorders && a.hardware.OutOfOrder && a.subnet.knownOrder().gapWait > 0
}

// agreeOnOrder follows the step to RTR. A connection is sprayed only if both its adapters allow it.
func (q *QP) agreeOnOrder(peer *Adapter) {
	if q.canReorder() && peer.hardware.OutOfOrder {
		q.allowReordering()
	}
}

// agreeOnOrderWith is agreeOnOrder for a peer of which only the LID is known.
// It stands for the flag that real programs exchange along with their addresses.
func (q *QP) agreeOnOrderWith(peer wire.LID) {
	holdsLID := func(a *Adapter) bool { return (a.LID()^peer)>>a.LMC() == 0 }
	if q.canReorder() && !slices.ContainsFunc(q.owner.adapter.subnet.knownOrder().inOrder, holdsLID) {
		q.allowReordering()
	}
}

func (q *QP) allowReordering() {
	a := q.owner.adapter
	if a.order.reorderer == nil {
		a.order.reorderer = rcqp.NewReorderer(a.subnet.knownOrder().gapWait)
		a.order.account = rcoracle.NewAdapter(func() vtime.Duration { return a.subnet.order.gapWait })
	}
	q.machine.AllowReordering(&a.order)
}
