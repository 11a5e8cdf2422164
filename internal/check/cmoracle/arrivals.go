package cmoracle

import (
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Received says that the CM is given a MAD.
func (m *Monitor) Received(from wire.LID, received *mad.MAD) {
	in := readMessage(from, 0, received)
	m.step.arrival = in
	switch in.kind {
	case mad.AttrREQ:
		m.takeREQ(in)
	case mad.AttrMRA:
		m.takeMRA(in)
	case mad.AttrREJ:
		m.takeREJ(in)
	case mad.AttrREP:
		m.takeREP(in)
	case mad.AttrRTU:
		m.takeRTU(in)
	case mad.AttrDREQ:
		m.takeDREQ(in)
	case mad.AttrDREP:
		m.takeDREP(in)
	case mad.AttrSIDRRequest:
		m.takeSIDRRequest(in)
	case mad.AttrSIDRReply:
		m.takeSIDRReply(in)
	default:
		m.meet(nil, "a MAD that it cannot read", "such a MAD is ignored")
	}
}

// isFor reports whether a message names this end and comes from its peer. Until the REP any comm ID of the peer will do.
func (e *end) isFor(in *message) bool {
	if e.State == cm.Idle || e.State == cm.PathSought || e.PeerLID != in.lid {
		return false
	}
	return e.State == cm.RequestSent || e.IDs.Remote == in.sender()
}

// addressee returns the end that a message is for. If there is none, it rules that the message is ignored, and returns nil.
func (m *Monitor) addressee(in *message, stray string) *end {
	e := m.recall(in.receiver())
	if e != nil && e.isFor(in) {
		return e
	}
	m.meet(e, stray, "no end has the comm ID %d and a peer with the comm ID %d at LID %d, so it is ignored", in.receiver(), in.sender(), in.lid)
	return nil
}

func (m *Monitor) takeMRA(mra *message) {
	switch e := m.addressee(mra, "an MRA for no open connection"); {
	case e == nil:
	case !e.awaitsAnswerTo(mra.get(subject)):
		m.meet(e, "an MRA that answers nothing", "an MRA counts only while the message that it names awaits its answer")
	case e.hasMRA:
		m.meet(e, "a second MRA", "only the first MRA for each send extends the wait")
	default:
		m.meet(e, "an MRA", "it restarts the timer with its service timeout, which is also a sample of the turnaround. The count of resends stays")
		service := wire.Timeout(mra.get(mraTimeout)).Duration()
		e.hasMRA, e.IDs.Remote = true, mra.sender()
		m.sample(service)
		e.startTimer(wait{roundUp(service) + roundUp(m.settings.Lifetime.Duration()), "the MRA's service timeout and a packet lifetime"})
	}
}

func (m *Monitor) takeREP(rep *message) {
	const duplicate = "a duplicate REP"
	e := m.recall(rep.receiver())
	switch {
	case e == nil || !e.isFor(rep) || e.listener != nil || e.State == cm.TimeWait || e.State == cm.LookupSent:
		m.meet(e, "a REP for no open request", "no open connect has the comm ID %d and a peer with the comm ID %d, so it gets REJ 6", rep.receiver(), rep.sender())
		m.refuseREP(rep, 0, mad.RejectCommID)
		return
	case e.State == cm.RequestSent:
		e.takeFirstREP(rep)
		return
	case e.State == cm.ReplyReceived:
		m.meet(e, duplicate, "while the program has yet to confirm, it gets an MRA")
		e.sampleImpatience()
		e.sendMRA(ofREP)
	case e.State == cm.Established:
		m.meet(e, duplicate, "it shows that the RTU is lost, and gets the same RTU again")
		e.send(e.last)
	default:
		m.meet(e, duplicate, "an end that is closing ignores it")
	}
	m.stats.Duplicates++
}

func (m *Monitor) refuseREP(rep *message, sl wire.SL, reason mad.Reason) {
	m.answer(rep, sl, newREJ(mad.CommIDs{Local: rep.receiver(), Remote: rep.sender()}, ofREP, reason))
}

func (e *end) takeFirstREP(rep *message) {
	m, peer := e.monitor, peerQP{wire.GUID(rep.get(repCA)), wire.QPN(rep.get(repQPN))}
	if other := m.byPeer[peer]; other != nil {
		m.meet(e, "a stale REP", "the peer's QP %d still belongs to end %d, in state %q. It gets REJ 10, and the connect goes on", peer.qpn, other.IDs.Local, other.stateName())
		m.stats.Stale++
		m.refuseREP(rep, e.sl, mad.RejectStale)
		return
	}
	if e.byHand {
		m.meet(e, "a REP for the program to confirm", "no other end has the peer's QP %d. The timer stops, and the program is told", peer.qpn)
	} else {
		m.meet(e, "a REP", "no other end has the peer's QP %d. The RTU leaves at once, and establishes this end", peer.qpn)
	}
	m.byPeer[peer] = e
	e.State, e.arrived, e.due, e.hasMRA = cm.ReplyReceived, m.now(), vtime.Never, false
	e.IDs.Remote, e.peerCA, e.private = rep.sender(), peer.ca, rep.private()
	offer := &e.PeerOffer
	offer.QPN, offer.StartPSN = peer.qpn, wire.PSN(rep.get(repPSN))
	offer.InitiatorDepth, offer.ResponderResources = int(rep.get(repInitiator)), int(rep.get(repResponder))
	offer.RNRRetry, offer.AckDelay = int(rep.get(repRNRRetry)), wire.Timeout(rep.get(repAckDelay))
	offer.FlowControl, offer.SRQ = rep.get(repFlowControl) != 0, rep.get(repSRQ) != 0
	e.linkToPeer()
	if e.byHand {
		e.raise(cm.Replied)
	} else {
		e.confirm(nil)
	}
}

func (m *Monitor) takeRTU(rtu *message) {
	if e := m.addressee(rtu, "an RTU for no open connection"); e != nil {
		m.meet(e, "an RTU", "it establishes an end that awaits it, and else means nothing")
		if e.State == cm.ReplySent {
			e.private = rtu.private()
			e.settle(cm.Connected)
		}
	}
}
