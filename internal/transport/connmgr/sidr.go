package connmgr

import (
	"bytes"
	"errors"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// lookupKey tells a SIDR request from all others.
type lookupKey struct {
	from wire.LID
	id   mad.CommID
}

// Lookup asks which datagram queue pair serves a service. The answer is the endpoint's Peer.
func (m *Manager) Lookup(now vtime.Time, r cm.Request) (*Endpoint, error) {
	if err := checkRequest(r, "SIDR request", SIDRRequestPrivateBytes); err != nil {
		return nil, err
	}
	e := m.newActiveEndpoint(r)
	if m.start(now, e) {
		e.responseTimeout = wholeMilliseconds(m.config.SIDRTimeout) + 2*timer(m.config.Lifetime)
		private := bytes.Clone(r.Private)
		m.findPath(now, e, r, func(now vtime.Time, _ mad.GID) {
			m.ask(now, e, cm.LookupSent, SIDRRequest{ID: e.ids.Local, PKey: e.pkey, Service: r.Service, Private: private})
		})
	}
	return e, nil
}

func (m *Manager) handleSIDRRequest(in arrival, request SIDRRequest) {
	answer := func(status mad.SIDRStatus, qpn wire.QPN) {
		m.sendUnowned(in, 0, SIDRReply{ID: request.ID, Status: status, QPN: qpn, Service: request.Service})
	}
	switch l, key := m.listeners[request.Service], (lookupKey{in.from, request.ID}); {
	case l == nil || l.service.Datagrams == 0:
		answer(mad.SIDRNoService, 0)
	case m.lookups[key] != nil:
		m.stats.Duplicates++
	case !l.service.ByHand:
		answer(mad.SIDRValid, l.service.Datagrams)
	case l.backlog >= m.config.Backlog:
		answer(mad.SIDRRejected, 0)
	default:
		e := &Endpoint{
			ids: mad.CommIDs{Remote: request.ID}, tid: in.tid, service: request.Service, listener: l,
			peerLID: in.from, private: request.Private, arrived: in.now,
		}
		if m.register(in.now, e) { // or else there is no datagram for a refusal either
			m.lookups[key] = e
			m.joinBacklog(e, cm.LookupReceived)
		}
	}
}

// Answer replies to a look-up in the backlog, with the service's queue pair or a refusal.
func (m *Manager) Answer(e *Endpoint, grant bool, private []byte) error {
	reply := SIDRReply{Status: mad.SIDRRejected, Private: private}
	if grant && e.listener != nil {
		reply.Status, reply.QPN = mad.SIDRValid, e.listener.service.Datagrams
	}
	return m.answer(e, reply)
}

// Grant replies to a look-up in the backlog with a queue pair of the program's choice.
func (m *Manager) Grant(e *Endpoint, qpn wire.QPN, key wire.QKey, private []byte) error {
	return m.answer(e, SIDRReply{Status: mad.SIDRValid, QPN: qpn, QKey: uint32(key), Private: private})
}

func (m *Manager) answer(e *Endpoint, reply SIDRReply) error {
	if err := errors.Join(e.mustBe("answer", cm.LookupReceived), checkPrivate(reply.Private, "SIDR reply", SIDRReplyPrivateBytes)); err != nil {
		return err
	}
	reply.ID, reply.Service = e.ids.Remote, e.service
	m.send(e, reply)
	m.endLookup(e, reply.Status)
	return nil
}

func (m *Manager) handleSIDRReply(in arrival, reply SIDRReply) {
	if e := m.byID[reply.ID]; e != nil && e.state == cm.LookupSent && e.peerLID == in.from {
		e.peer.QPN, e.qkey, e.private = reply.QPN, wire.QKey(reply.QKey), reply.Private
		m.endLookup(e, reply.Status)
	}
}

func (m *Manager) endLookup(e *Endpoint, status mad.SIDRStatus) {
	outcome := cm.Resolved
	e.status = status
	if status != mad.SIDRValid {
		outcome = cm.Rejected
	}
	m.settle(e, outcome)
	m.release(e)
}
