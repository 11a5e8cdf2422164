package connmgr

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Listener takes the requests for a service.
type Listener struct {
	service cm.Service
	backlog int
}

// Backlog returns how many requests await the program's answer.
func (l *Listener) Backlog() int { return l.backlog }

// Listen starts to take requests.
func (m *Manager) Listen(s cm.Service) (*Listener, error) {
	if err := checkService(s.ID, s.Turnaround); err != nil {
		return nil, err
	}
	if m.listeners[s.ID] != nil {
		return nil, fmt.Errorf("%v already has a listener", s.ID)
	}
	m.listeners[s.ID] = &Listener{service: s}
	return m.listeners[s.ID], nil
}

// Unlisten stops a listener, and cancels its backlog without a word to the peers.
func (m *Manager) Unlisten(l *Listener) {
	if m.listeners[l.service.ID] != l {
		return
	}
	delete(m.listeners, l.service.ID)
	for _, e := range m.endpoints() {
		if e.listener == l && e.inBacklog() && !e.likeLinux {
			m.fail(e, cm.Cancelled)
		}
	}
}

func (e *Endpoint) inBacklog() bool {
	return e.state == cm.RequestReceived || e.state == cm.LookupReceived
}

func (m *Manager) joinBacklog(e *Endpoint, state cm.State) {
	e.state = state
	e.listener.backlog++
	m.stats.PeakBacklog = max(m.stats.PeakBacklog, e.listener.backlog)
	m.raise(e, cm.Requested)
}

func (m *Manager) leaveBacklog(e *Endpoint) {
	if e.inBacklog() {
		e.listener.backlog--
	}
	if e.state == cm.LookupReceived {
		delete(m.lookups, lookupKey{e.peerLID, e.ids.Remote})
	}
}

func (m *Manager) handleREQ(in arrival, req REQ) {
	switch known := m.byPeer[peerQP{req.CA, req.QPN}]; {
	case req.Transport != 0:
		m.refuseREQ(in, req, mad.RejectTransport)
	case known == nil:
		if reason := m.takeREQ(in, req); reason != 0 {
			m.transitions.Reach(transition.CMRequestRefused)
			m.refuseREQ(in, req, reason)
		}
	case known.ids.Remote == req.LocalID:
		m.handleDuplicateREQ(in.now, known)
	default:
		m.handleStaleREQ(in, req, known)
	}
}

func (m *Manager) refuseREQ(in arrival, req REQ, reason mad.Reason) {
	m.sendUnowned(in, req.SL, REJ{CommIDs: mad.CommIDs{Remote: req.LocalID}, Of: OfREQ, Reason: reason})
}

// takeREQ puts a new request in its listener's backlog, or says why not.
func (m *Manager) takeREQ(in arrival, req REQ) mad.Reason {
	l, validate := m.listeners[req.Service], !m.config.SkipValidation
	switch {
	case l == nil || l.service.Datagrams != 0:
		return mad.RejectService
	case l.backlog >= m.config.Backlog:
		return mad.RejectNoResources
	case validate && req.RemoteGID != m.self.GID:
		return mad.RejectGID
	case validate && !m.self.PKeys.Own(req.PKey).Admits(req.PKey):
		return mad.RejectUnsupported
	case req.MTU == 0:
		return mad.RejectMTU
	}
	e := &Endpoint{
		ids: mad.CommIDs{Remote: req.LocalID}, tid: in.tid, service: req.Service, listener: l,
		sl: req.SL, pkey: req.PKey, peerLID: in.from, peerCA: req.CA, private: req.Private,
		peer: Offer{
			QPN: req.QPN, StartPSN: req.StartPSN, RNRRetry: int(req.RNRRetry),
			InitiatorDepth: int(req.InitiatorDepth), ResponderResources: int(req.ResponderResources),
			MTU: req.MTU, SL: req.SL, Timeout: req.AckTimeout, Retry: int(req.Retry), Traits: req.Traits,
		},
		maxResends: min(m.config.ReplyRetries, int(req.MaxCMRetries)), arrived: in.now,
		turnaround: l.service.Turnaround, remoteCMTimeout: req.RemoteCMTimeout, responseTimeout: timer(req.LocalCMTimeout),
		timeWait: timer(max(req.AckTimeout, encode(m.roundTrip()+m.config.AckDelay.Duration()))),
	}
	if !m.register(in.now, e) {
		return mad.RejectNoResources
	}
	m.byPeer[peerQP{req.CA, req.QPN}] = e
	m.joinBacklog(e, cm.RequestReceived)
	m.sendMRAIfSlow(in.now, e)
	return 0
}

// sendMRAIfSlow sends an MRA if the program may take longer than the peer expects, or once seemed to.
func (m *Manager) sendMRAIfSlow(now vtime.Time, e *Endpoint) {
	if e.acknowledged || e.remoteCMTimeout < m.serviceTimeout(e) {
		m.sendMRA(now, e, OfREQ)
	}
}

func (m *Manager) handleDuplicateREQ(now vtime.Time, e *Endpoint) {
	m.stats.Duplicates++
	switch {
	case e.state == cm.RequestReceived:
		m.transitions.Reach(transition.CMRequestRepeatedEarly)
		m.noteEarlyRepeat(now, e)
		m.sendMRAIfSlow(now, e)
	case e.state == cm.ReplySent && !e.acknowledged:
		m.transitions.Reach(transition.CMRequestRepeated)
		m.transmit(now, e) // this resend costs no retry
	default:
		m.transitions.Reach(transition.CMRequestRepeatedLate)
	}
}

// handleStaleREQ meets a queue pair that has forgotten its connection with this port.
func (m *Manager) handleStaleREQ(in arrival, req REQ, old *Endpoint) {
	m.transitions.Reach(transition.CMRequestStale)
	m.stats.Stale++
	if old.state == cm.Disconnecting || old.state == cm.TimeWait {
		return
	}
	m.refuseREQ(in, req, mad.RejectStale)
	if old.state == cm.Established {
		m.sendUnowned(in, old.sl, DREQ{CommIDs: old.ids, RemoteQPN: old.peer.QPN})
		m.disconnected(in.now, old, cm.Stale)
	}
}

// Accept answers a REQ with a REP.
func (m *Manager) Accept(now vtime.Time, e *Endpoint, offer Offer, private []byte) error {
	if err := errors.Join(e.mustBe("accept", cm.RequestReceived), checkPrivate(private, "REP", REPPrivateBytes)); err != nil {
		return err
	}
	if other := m.byQPN[offer.QPN]; other != nil {
		return fmt.Errorf("cannot accept with QP %d: %v still has it, in state %v", offer.QPN, other, other.state)
	}
	m.sampleTurnaround(now.Sub(e.arrived))
	m.leaveBacklog(e)
	e.qpn, m.byQPN[offer.QPN] = offer.QPN, e
	m.ask(now, e, cm.ReplySent, REP{
		CommIDs: e.ids, CA: m.self.GID.GUID, QPN: offer.QPN, StartPSN: offer.StartPSN,
		ResponderResources: uint8(min(offer.ResponderResources, e.peer.InitiatorDepth)),
		InitiatorDepth:     uint8(min(offer.InitiatorDepth, e.peer.ResponderResources)),
		TargetAckDelay:     m.config.AckDelay, RNRRetry: uint8(offer.RNRRetry), Traits: offer.Traits, Private: bytes.Clone(private),
	})
	return nil
}

// HandleData is told of the first packet on an endpoint's queue pair, which is as good as an RTU.
func (m *Manager) HandleData(e *Endpoint) {
	if e.state == cm.ReplySent {
		m.transitions.Reach(transition.CMConfirmedByData)
		m.establish(e)
	}
}
