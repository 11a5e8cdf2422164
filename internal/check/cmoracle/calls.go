package cmoracle

import (
	"cmp"
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/cm"
)

// This file has the rules for the program's calls. The oracle is told only of those that returned no error.

// Listener is a program's hold on a service.
type Listener interface{ Backlog() int }

type listener struct {
	cm.Service
	handle  Listener
	backlog int
}

// Listened says that a service has a listener now.
func (m *Monitor) Listened(s cm.Service, handle Listener) {
	m.listeners[s.ID] = &listener{Service: s, handle: handle}
}

// Unlistened says that the program has closed a listener.
func (m *Monitor) Unlistened(handle Listener) {
	const event, why = "a call to close the listener", "that cancels its backlog, but for real programs' requests, without a word to the peers"
	m.meet(nil, event, why)
	for _, e := range m.allEnds() {
		if e.listener == nil || e.listener.handle != handle {
			continue
		}
		m.meet(e, event, why)
		if e.inBacklog() && !e.likeLinux {
			e.fail(cm.Cancelled)
		}
	}
	for service, l := range m.listeners {
		if l.handle == handle {
			delete(m.listeners, service)
		}
	}
}

// FollowsLinux says that an end is a real program's.
func (m *Monitor) FollowsLinux(id mad.CommID) {
	if e := m.ends[id]; e != nil {
		e.likeLinux = true
	}
}

func (m *Monitor) newAsker(conn Conn, r cm.Request) *end {
	e := m.newEnd(r.Service, r.To.LID)
	e.conn, e.turnaround, e.byHand = conn, r.Turnaround, r.ByHand
	e.budget = budget{m.settings.RequestRetries, "cm_req_retry"}
	return e
}

// start admits an end that is about to ask, or ends it.
func (m *Monitor) start(e *end, r cm.Request) bool {
	if !m.takeDatagram() {
		e.fail(cm.NoResources)
		return false
	}
	m.admit(e)
	e.tid = mad.TID(e.IDs.Local) << 8
	asked := cmp.Or(r.PKey, wire.DefaultPKey)
	e.PKey = cmp.Or(m.pkeys.Own(asked), asked)
	return true
}

// Connected says that the program has called Connect. qp is nil if the program sees to its queue pair itself.
func (m *Monitor) Connected(conn Conn, r cm.Request, own Offer, qp *QP) {
	e := m.newAsker(conn, r)
	if other := m.byQPN[own.QPN]; other != nil {
		m.meet(e, "a call to connect a queue pair that is in use", "QP %d belongs to end %d, in state %q", own.QPN, other.IDs.Local, other.stateName())
		e.fail(cm.QPInUse)
		return
	}
	m.meet(e, "a call to connect", "QP %d is free, and a REQ leaves as soon as the peer's GID is known", own.QPN)
	if !m.start(e, r) {
		return
	}
	e.qpn, e.sl, m.byQPN[own.QPN] = own.QPN, own.SL, e
	e.PeerOffer = Offer{MTU: own.MTU, SL: own.SL, Timeout: own.Timeout, Retry: own.Retry}
	e.hold(qp, own)

	localTimeout := codeFor(e.expectedTurnaround() + m.roundTrip())
	e.remoteTimeout = codeFor(e.expectedTurnaround())
	e.forAnswer = wait{roundUp(localTimeout.Duration()), "the turnaround and two packet lifetimes, as a code"}
	e.timeWait = wait{roundUp(max(own.Timeout.Duration(), codeFor(m.roundTrip()).Duration())), "the ACK timeout or two packet lifetimes"}
	e.last = e.newREQ(own).with(reqLocalTimeout, uint64(localTimeout)).withPrivate(r.Private)
	e.findPath(r.To.GID)
}

func (e *end) newREQ(own Offer) *message {
	self := e.monitor.self
	return newMessage(mad.AttrREQ, e.IDs).
		with(reqService, uint64(e.Service)).with(reqCA, uint64(self.GID.GUID)).
		with(reqQPN, uint64(own.QPN)).with(reqPSN, uint64(own.StartPSN)).
		with(reqResponder, uint64(own.ResponderResources)).with(reqInitiator, uint64(own.InitiatorDepth)).
		with(reqRemoteTimeout, uint64(e.remoteTimeout)).with(reqMaxRetries, uint64(e.budget.resends)).
		with(reqRetry, uint64(own.Retry)).with(reqRNRRetry, uint64(own.RNRRetry)).with(reqAckTimeout, uint64(own.Timeout)).
		with(reqMTU, uint64(max(slices.Index(mtuBytes[:], own.MTU), 0))).with(reqSL, uint64(own.SL)).with(reqPKey, uint64(e.PKey)).
		withFlag(reqFlowControl, own.FlowControl).withFlag(reqSRQ, own.SRQ).withFlag(reqSubnetLocal, true).
		with(reqLocalLID, uint64(self.LID)).with(reqRemoteLID, uint64(e.PeerLID)).
		with(reqLocalPrefix, self.GID.Prefix).with(reqLocalGUID, uint64(self.GID.GUID))
}

// findPath owes the end's first message if the peer's GID is known, and else a query.
func (e *end) findPath(to mad.GID) {
	if to != (mad.GID{}) {
		e.begin(to)
		return
	}
	m := e.monitor
	e.State = cm.PathSought
	like := mad.PathRecord{SGID: m.self.GID, DLID: e.PeerLID, PKey: e.PKey, Reversible: true}
	m.step.owed = append(m.step.owed, act{id: e.IDs.Local, query: &like})
}

func (e *end) begin(to mad.GID) {
	if e.last.kind == mad.AttrSIDRRequest {
		e.ask(cm.LookupSent, e.last)
	} else {
		e.ask(cm.RequestSent, e.last.with(reqRemotePrefix, to.Prefix).with(reqRemoteGUID, uint64(to.GUID)))
	}
}

// PathFound says that a query has ended: with the peer's GID, or with an error.
func (m *Monitor) PathFound(id mad.CommID, to mad.GID, err error) {
	switch e := m.ends[id]; {
	case e == nil:
		m.meet(m.recall(id), "the end of a path query", "the end has been given up meanwhile")
	case err != nil:
		m.meet(e, "a path query that fails", "without a path nothing is sent")
		e.HasPathError = true
		e.fail(cm.NoPath)
	default:
		m.meet(e, "a path from the SA", "the first message leaves as soon as there is a path")
		e.begin(to)
	}
}

// called returns the end that a call is for. If the CM should have refused the call, that is a breach, and it returns nil.
func (m *Monitor) called(id mad.CommID, event, why string, allowed ...cm.State) *end {
	e := m.recall(id)
	m.meet(e, event, why)
	if e == nil || !slices.Contains(allowed, e.State) {
		m.step.ruling.party.Breachf(RuleCause, "%v, the CM returned no error, but that state does not allow the call", m.step.ruling)
		return nil
	}
	return e
}

// Accepted says that the program has accepted a REQ. qp is as for Connected.
func (m *Monitor) Accepted(id mad.CommID, own Offer, qp *QP, private []byte) {
	e := m.called(id, "a call to accept", "the REP leaves at once, and offers no more reads than the REQ can use", cm.RequestReceived)
	if e == nil {
		return
	}
	if other := m.byQPN[own.QPN]; other != nil {
		e.party.Breachf(RuleCause, "the CM accepts with QP %d, which still belongs to end %d, in state %q", own.QPN, other.IDs.Local, other.stateName())
	}
	m.sample(m.now().Sub(e.arrived))
	e.leaveBacklog()
	e.qpn, m.byQPN[own.QPN] = own.QPN, e
	e.hold(qp, own)
	e.qp.oweRTR()
	e.ask(cm.ReplySent, newMessage(mad.AttrREP, e.IDs).
		with(repCA, uint64(m.self.GID.GUID)).with(repQPN, uint64(own.QPN)).with(repPSN, uint64(own.StartPSN)).
		with(repResponder, uint64(min(own.ResponderResources, e.PeerOffer.InitiatorDepth))).
		with(repInitiator, uint64(min(own.InitiatorDepth, e.PeerOffer.ResponderResources))).
		with(repAckDelay, uint64(m.settings.AckDelay)).with(repRNRRetry, uint64(own.RNRRetry)).with(repFailover, failoverUnsupported).
		withFlag(repFlowControl, own.FlowControl).withFlag(repSRQ, own.SRQ).withPrivate(private))
}

// Confirmed says that the program has accepted a REP.
func (m *Monitor) Confirmed(id mad.CommID, private []byte) {
	if e := m.called(id, "a call to confirm", "the RTU leaves at once, and establishes this end", cm.ReplyReceived); e != nil {
		e.confirm(private)
	}
}

func (e *end) confirm(private []byte) {
	e.monitor.sample(e.monitor.now().Sub(e.arrived))
	e.last = newMessage(mad.AttrRTU, e.IDs).withPrivate(private)
	e.send(e.last)
	e.settle(cm.Connected)
}

// Rejected says that the program has refused a REQ or a REP.
func (m *Monitor) Rejected(id mad.CommID, reason mad.Reason, private []byte) {
	if e := m.called(id, "a call to reject", "one REJ leaves, and the end is released", cm.RequestReceived, cm.ReplyReceived); e != nil {
		e.reject(reason, private)
	}
}

func (e *end) reject(reason mad.Reason, private []byte) {
	of := uint64(ofREP)
	if e.listener != nil {
		of = ofREQ
	}
	e.send(newREJ(e.IDs, of, reason).withPrivate(private))
	e.Reason = reason
	e.fail(cm.Rejected)
}

// SawData says that a packet has reached an end's queue pair.
func (m *Monitor) SawData(id mad.CommID) {
	e := m.recall(id)
	m.meet(e, "the first data packet", "data stands for the RTU while an end awaits that, and else means nothing")
	if e != nil && e.State == cm.ReplySent {
		e.settle(cm.Connected)
	}
}
