package cmoracle

import (
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/cm"
)

// sidrAnswer is what a look-up is told.
type sidrAnswer struct {
	Status  mad.SIDRStatus
	QPN     wire.QPN
	QKey    wire.QKey
	Private []byte
}

func newSIDRReply(id mad.CommID, service mad.ServiceID, a sidrAnswer) *message {
	return newMessage(mad.AttrSIDRReply, mad.CommIDs{Local: id}).
		with(sidrStatus, uint64(a.Status)).with(sidrQPN, uint64(a.QPN)).with(sidrQKey, uint64(a.QKey)).
		with(sidrReplyService, uint64(service)).withPrivate(a.Private)
}

// LookedUp says that the program has called Lookup.
func (m *Monitor) LookedUp(conn Conn, r cm.Request) {
	e := m.newAsker(conn, r)
	m.meet(e, "a call to look up", "a SIDR request leaves as soon as the peer's GID is known")
	if !m.start(e, r) {
		return
	}
	e.forAnswer = wait{roundUp(m.settings.SIDRTimeout) + 2*roundUp(m.settings.Lifetime.Duration()), "cm_sidr_timeout and two packet lifetimes"}
	e.last = newMessage(mad.AttrSIDRRequest, e.IDs).with(sidrPKey, uint64(e.PKey)).with(sidrService, uint64(e.Service)).withPrivate(r.Private)
	e.findPath(r.To.GID)
}

func (m *Monitor) takeSIDRRequest(request *message) {
	service, from := mad.ServiceID(request.get(sidrService)), asker{request.lid, request.sender()}
	reply := func(a sidrAnswer) { m.answer(request, 0, newSIDRReply(from.id, service, a)) }
	switch l := m.listeners[service]; {
	case l == nil || l.Datagrams == 0:
		m.meet(nil, "a SIDR request with no listener", "nobody has published %v", service)
		reply(sidrAnswer{Status: mad.SIDRNoService})
	case m.lookups[from] != nil:
		m.meet(m.lookups[from], "a duplicate SIDR request", "the first is still in the backlog, so a copy is ignored")
		m.stats.Duplicates++
	case !l.ByHand:
		m.meet(nil, "a SIDR request", "the CM answers by itself, with the QP %d that is published", l.Datagrams)
		reply(sidrAnswer{QPN: l.Datagrams})
	case l.backlog >= m.settings.Backlog:
		m.meet(nil, "a SIDR request for a full backlog", "%d requests await the listener's answer, and cm_backlog is %d", l.backlog, m.settings.Backlog)
		reply(sidrAnswer{Status: mad.SIDRRejected})
	case m.stats.PoolFree == 0:
		m.meet(nil, "a SIDR request for the program to answer", "each end needs a datagram")
		m.takeDatagram()
	default:
		e := m.newEnd(service, from.lid)
		e.listener, e.IDs.Remote, e.tid, e.private = l, from.id, request.tid, request.private()
		m.meet(e, "a SIDR request for the program to answer", "it is no duplicate, and the backlog has %d of cm_backlog=%d", l.backlog, m.settings.Backlog)
		m.takeDatagram()
		m.admit(e)
		m.lookups[from] = e
		e.joinBacklog(cm.LookupReceived)
	}
}

func (m *Monitor) calledToAnswer(id mad.CommID) *end {
	return m.called(id, "a call to answer", "one SIDR reply leaves, and the end is released", cm.LookupReceived)
}

// Answered says that the program has refused a look-up, or granted it the queue pair that is published.
func (m *Monitor) Answered(id mad.CommID, grant bool, private []byte) {
	switch e := m.calledToAnswer(id); {
	case e == nil:
	case grant:
		e.answerLookup(sidrAnswer{QPN: e.listener.Datagrams, Private: private})
	default:
		e.answerLookup(sidrAnswer{Status: mad.SIDRRejected, Private: private})
	}
}

// Granted says that the program has answered a look-up with a queue pair of its choice.
func (m *Monitor) Granted(id mad.CommID, qpn wire.QPN, key wire.QKey, private []byte) {
	if e := m.calledToAnswer(id); e != nil {
		e.answerLookup(sidrAnswer{QPN: qpn, QKey: key, Private: private})
	}
}

func (e *end) answerLookup(a sidrAnswer) {
	e.send(newSIDRReply(e.IDs.Remote, e.Service, a))
	e.endLookup(a.Status)
}

func (m *Monitor) takeSIDRReply(reply *message) {
	e := m.recall(reply.sender())
	if e == nil || e.State != cm.LookupSent || e.PeerLID != reply.lid {
		m.meet(e, "a SIDR reply for no open look-up", "no end with the comm ID %d awaits one from LID %d, so it is ignored", reply.sender(), reply.lid)
		return
	}
	m.meet(e, "a SIDR reply", "it ends the look-up, which is resolved only if the status is 0")
	e.PeerOffer.QPN, e.QKey, e.private = wire.QPN(reply.get(sidrQPN)), wire.QKey(reply.get(sidrQKey)), reply.private()
	e.endLookup(mad.SIDRStatus(reply.get(sidrStatus)))
}

func (e *end) endLookup(status mad.SIDRStatus) {
	e.SIDRStatus = status
	if status == mad.SIDRValid {
		e.settle(cm.Resolved)
	} else {
		e.settle(cm.Rejected)
	}
	e.release()
}
