package cmoracle

import (
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/cm"
)

// This file has the rules for a REQ that arrives.

func (m *Monitor) takeREQ(req *message) {
	known := m.byPeer[peerQP{wire.GUID(req.get(reqCA)), wire.QPN(req.get(reqQPN))}]
	switch {
	case req.get(reqTransport) != 0:
		m.meet(nil, "a REQ for another transport", "the CM connects only RC")
		m.refuse(req, mad.RejectTransport)
	case known == nil:
		m.takeNewREQ(req)
	case known.IDs.Remote == req.sender():
		known.takeDuplicateREQ()
	default:
		known.takeStaleREQ(req)
	}
}

func (m *Monitor) refuse(req *message, reason mad.Reason) {
	m.answer(req, wire.SL(req.get(reqSL)), newREJ(mad.CommIDs{Remote: req.sender()}, ofREQ, reason))
}

func (m *Monitor) takeNewREQ(req *message) {
	service, pkey := mad.ServiceID(req.get(reqService)), wire.PKey(req.get(reqPKey))
	gid := mad.GID{Prefix: req.get(reqRemotePrefix), GUID: wire.GUID(req.get(reqRemoteGUID))}
	switch l, validates := m.listeners[service], !m.settings.SkipValidation; {
	case l == nil || l.Datagrams != 0:
		m.meet(nil, "a REQ with no listener", "nobody takes connections to %v", service)
		m.refuse(req, mad.RejectService)
	case l.backlog >= m.settings.Backlog:
		m.meet(nil, "a REQ for a full backlog", "%d requests await the listener's answer, and cm_backlog is %d", l.backlog, m.settings.Backlog)
		m.refuse(req, mad.RejectNoResources)
	case validates && gid != m.self.GID:
		m.meet(nil, "a REQ for another GID", "it names %v, and the port has %v", gid, m.self.GID)
		m.refuse(req, mad.RejectGID)
	case validates && !m.pkeys.Own(pkey).Admits(pkey):
		m.meet(nil, "a REQ from another partition", "its P_Key is %v, and the port has %v", pkey, m.pkeys)
		m.refuse(req, mad.RejectUnsupported)
	case mtuBytes[req.get(reqMTU)] == 0:
		m.meet(nil, "a REQ with an unknown MTU", "there is no MTU with the code %d", req.get(reqMTU))
		m.refuse(req, mad.RejectMTU)
	case m.stats.PoolFree == 0:
		m.meet(nil, "a new REQ", "each end needs a datagram")
		m.takeDatagram()
		m.refuse(req, mad.RejectNoResources)
	default:
		m.queueREQ(l, req)
	}
}

// queueREQ makes the end for a REQ that nothing speaks against.
func (m *Monitor) queueREQ(l *listener, req *message) {
	e := m.newEnd(l.ID, req.lid)
	e.listener, e.turnaround = l, l.Turnaround
	e.IDs.Remote, e.tid, e.private = req.sender(), req.tid, req.private()
	e.peerCA, e.PKey, e.sl = wire.GUID(req.get(reqCA)), wire.PKey(req.get(reqPKey)), wire.SL(req.get(reqSL))
	e.PeerOffer = Offer{
		QPN: wire.QPN(req.get(reqQPN)), StartPSN: wire.PSN(req.get(reqPSN)),
		InitiatorDepth: int(req.get(reqInitiator)), ResponderResources: int(req.get(reqResponder)),
		Retry: int(req.get(reqRetry)), RNRRetry: int(req.get(reqRNRRetry)), Timeout: wire.Timeout(req.get(reqAckTimeout)),
		MTU: mtuBytes[req.get(reqMTU)], SL: e.sl, FlowControl: req.get(reqFlowControl) != 0, SRQ: req.get(reqSRQ) != 0,
	}
	e.budget = budget{m.settings.ReplyRetries, "cm_rep_retry"}
	if asked := int(req.get(reqMaxRetries)); asked < e.budget.resends {
		e.budget = budget{asked, "the REQ's max CM retries, which is less than cm_rep_retry,"}
	}
	e.remoteTimeout = wire.Timeout(req.get(reqRemoteTimeout))
	e.forAnswer = wait{roundUp(wire.Timeout(req.get(reqLocalTimeout)).Duration()), "the REQ's local CM timeout"}
	drained := codeFor(m.roundTrip() + m.settings.AckDelay.Duration())
	e.timeWait = wait{roundUp(max(e.PeerOffer.Timeout, drained).Duration()), "the REQ's ACK timeout, or two packet lifetimes and cm_ack_delay as a code"}

	m.meet(e, "a new REQ", "no end has the peer's QP %d, the backlog has %d of cm_backlog=%d, and the pool has %d datagrams free. "+mraRule,
		e.PeerOffer.QPN, l.backlog, m.settings.Backlog, m.stats.PoolFree, e.remoteTimeout, e.serviceTimeout())
	m.takeDatagram()
	m.admit(e)
	m.byPeer[peerQP{e.peerCA, e.PeerOffer.QPN}] = e
	e.joinBacklog(cm.RequestReceived)
	e.sendMRAIfSlow()
}

const mraRule = "An MRA is owed if the REQ's remote CM timeout (code %d) is below the time that the program may need (code %d)"

func (e *end) sendMRAIfSlow() {
	if e.hasMRA || e.remoteTimeout < e.serviceTimeout() {
		e.sendMRA(ofREQ)
	}
}

func (e *end) takeDuplicateREQ() {
	const event, same = "a duplicate REQ", "it has the comm ID %d and the QP %d of this end's own REQ, so it is a copy and not a stale connection. "
	m, id, qpn := e.monitor, e.IDs.Remote, e.PeerOffer.QPN
	m.stats.Duplicates++
	switch {
	case e.State == cm.RequestReceived:
		e.sampleImpatience()
		m.meet(e, event, same+mraRule+", or if it has had one", id, qpn, e.remoteTimeout, e.serviceTimeout())
		e.sendMRAIfSlow()
	case e.State == cm.ReplySent && !e.hasMRA:
		m.meet(e, event, same+"It gets the same REP again, which restarts the timer and costs no retry", id, qpn)
		e.transmit()
	default:
		m.meet(e, event, same+"The peer has the REP by now, so a late copy is ignored", id, qpn)
	}
}

func (e *end) takeStaleREQ(req *message) {
	const event, other = "a stale REQ", "it comes from this end's peer, QP %d, but with the comm ID %d in place of %d. %s"
	m := e.monitor
	rule := func(text string) { m.meet(e, event, other, e.PeerOffer.QPN, req.sender(), e.IDs.Remote, text) }
	m.stats.Stale++
	switch e.State {
	case cm.Disconnecting, cm.TimeWait:
		rule("An end that is closing already meets it with silence")
	case cm.Established:
		rule("It gets REJ 10, and the old connection is closed with one DREQ")
		m.refuse(req, mad.RejectStale)
		m.answer(req, e.sl, e.newDREQ())
		e.closeAndWait(cm.Stale)
	default:
		rule("It gets REJ 10, and the connect that is under way goes on")
		m.refuse(req, mad.RejectStale)
	}
}
