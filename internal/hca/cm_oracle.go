package hca

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/cmoracle"
	"github.com/ibsim/ibsim/internal/transport/connmgr"
)

// This file shows the CM's inputs and outputs to its oracle, in the oracle's own types.

func (c *CM) startOracle() {
	a := c.adapter
	if a.subnet.oracles != nil {
		c.oracle = cmoracle.New(a.subnet.oracles, cmoracle.Settings{
			Config: c.config, Port: a.port, FirstID: c.machine.LastID() + 1, MonitorAt: a.subnet.cmOracleAt,
		})
	}
}

// cmOracleAt returns the oracle of the latest CM that was opened on the port with a LID, or nil.
func (s *Subnet) cmOracleAt(lid wire.LID) *cmoracle.Monitor {
	if c := s.latestCM(func(a *Adapter) bool { return a.LID() == lid }); c != nil {
		return c.oracle
	}
	return nil
}

// tell calls fn if the CM has an oracle.
func (c *CM) tell(fn func(*cmoracle.Monitor)) {
	if c.oracle != nil {
		fn(c.oracle)
	}
}

// shownConn is a Conn as the oracle sees it.
type shownConn struct{ *Conn }

// View implements cmoracle.Conn.
func (c shownConn) View() cmoracle.View {
	return cmoracle.View{
		State: c.State(), Outcome: c.Outcome(), Closure: c.Closure(), Reason: c.Reason(), SIDRStatus: c.SIDRStatus(),
		HasPathError: c.PathError() != nil, IDs: c.IDs(), Service: c.Service(), PKey: c.PKey(), QKey: c.QKey(),
		PeerLID: c.Peer().LID, PeerOffer: shownOffer(c.PeerOffer()), Resends: c.Resends(),
	}
}

func shownOffer(o connmgr.Offer) cmoracle.Offer {
	return cmoracle.Offer{
		QPN: o.QPN, StartPSN: o.StartPSN, InitiatorDepth: o.InitiatorDepth, ResponderResources: o.ResponderResources,
		Retry: o.Retry, RNRRetry: o.RNRRetry, Timeout: o.Timeout, AckDelay: o.AckDelay, MTU: o.MTU, SL: o.SL,
		FlowControl: o.FlowControl, SRQ: o.SRQ,
	}
}

// shownQP returns a queue pair as the oracle sees it, and the offer that the oracle reads from its settings.
func shownQP(q *QP, drawn wire.PSN) (*cmoracle.QP, cmoracle.Offer) {
	shown := &cmoracle.QP{
		Config: q.owner.config, Floor: q.owner.adapter.hardware.MinTimeout,
		State: q.State, Partition: func() wire.PKey { return q.slot.partition },
	}
	return shown, shown.Offer(q.slot.qpn, drawn)
}
