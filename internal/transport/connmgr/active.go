package connmgr

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/sim/vtime"
)

func checkRequest(r cm.Request, message string, privateBytes int) error {
	if !r.To.LID.IsUnicast() {
		return fmt.Errorf("cannot send a %s to LID %d, which no port can have", message, r.To.LID)
	}
	return errors.Join(checkService(r.Service, r.Turnaround), checkPrivate(r.Private, message, privateBytes))
}

func checkService(service mad.ServiceID, turnaround vtime.Duration) error {
	switch {
	case service == 0:
		return errors.New("a service ID must not be 0")
	case turnaround < 0 || turnaround > vtime.Hour:
		return fmt.Errorf("a turnaround must be from 0 to %v, not %v", vtime.Hour, turnaround)
	}
	return nil
}

func (m *Manager) newActiveEndpoint(r cm.Request) *Endpoint {
	return &Endpoint{service: r.Service, peerLID: r.To.LID, turnaround: r.Turnaround, byHand: r.ByHand, maxResends: m.config.RequestRetries}
}

// start admits an endpoint that is about to ask, or ends it.
func (m *Manager) start(now vtime.Time, e *Endpoint) bool {
	if !m.register(now, e) {
		m.fail(e, cm.NoResources)
		return false
	}
	e.tid = mad.TID(e.ids.Local) << 8
	return true
}

// Connect sends a REQ. An error means a mistake in the request; a lack of means is an Outcome.
func (m *Manager) Connect(now vtime.Time, r cm.Request, offer Offer) (*Endpoint, error) {
	if err := checkRequest(r, "REQ", REQPrivateBytes); err != nil {
		return nil, err
	}
	e := m.newActiveEndpoint(r)
	if m.byQPN[offer.QPN] != nil {
		m.fail(e, cm.QPInUse)
		return e, nil
	}
	if !m.start(now, e) {
		return e, nil
	}
	e.qpn, e.sl, m.byQPN[offer.QPN] = offer.QPN, offer.SL, e
	e.peer = Offer{MTU: offer.MTU, SL: offer.SL, Timeout: offer.Timeout, Retry: offer.Retry}

	local := encode(m.turnaround(e) + m.roundTrip())
	e.remoteCMTimeout, e.responseTimeout = encode(m.turnaround(e)), timer(local)
	e.timeWait = timer(max(offer.Timeout, encode(m.roundTrip())))
	req := REQ{
		LocalID: e.ids.Local, Service: r.Service, CA: m.self.GID.GUID, QPN: offer.QPN, StartPSN: offer.StartPSN,
		ResponderResources: uint8(offer.ResponderResources), InitiatorDepth: uint8(offer.InitiatorDepth),
		RemoteCMTimeout: e.remoteCMTimeout, LocalCMTimeout: local, MaxCMRetries: uint8(e.maxResends),
		Retry: uint8(offer.Retry), RNRRetry: uint8(offer.RNRRetry), AckTimeout: offer.Timeout,
		MTU: offer.MTU, SL: offer.SL, Traits: offer.Traits,
		LocalLID: m.self.LID, RemoteLID: r.To.LID, LocalGID: m.self.GID, Private: bytes.Clone(r.Private),
	}
	m.findPath(now, e, r, func(now vtime.Time, to mad.GID) {
		req.RemoteGID, req.PKey = to, e.pkey
		m.ask(now, e, cm.RequestSent, req)
	})
	return e, nil
}

func (m *Manager) handleREP(in arrival, rep REP) {
	e := m.find(in, rep.CommIDs)
	switch {
	case e == nil || e.listener != nil || e.state == cm.TimeWait || e.state == cm.LookupSent:
		m.transitions.Reach(transition.CMReplyUnknown)
		m.refuseREP(in, 0, rep, mad.RejectCommID)
	case e.state == cm.RequestSent:
		m.takeREP(in, e, rep)
	case e.state == cm.ReplyReceived:
		m.transitions.Reach(transition.CMReplyRepeatedEarly)
		m.stats.Duplicates++
		m.noteEarlyRepeat(in.now, e)
		m.sendMRA(in.now, e, OfREP)
	case e.state == cm.Established:
		m.transitions.Reach(transition.CMReplyRepeated)
		m.stats.Duplicates++
		m.send(e, e.last) // the RTU
	default:
		m.stats.Duplicates++
	}
}

func (m *Manager) takeREP(in arrival, e *Endpoint, rep REP) {
	key := peerQP{rep.CA, rep.QPN}
	if m.byPeer[key] != nil {
		m.transitions.Reach(transition.CMReplyStale)
		m.stats.Stale++
		m.refuseREP(in, e.sl, rep, mad.RejectStale)
		return
	}
	m.byPeer[key] = e
	e.state, e.arrived, e.due, e.acknowledged = cm.ReplyReceived, in.now, vtime.Never, false
	e.ids.Remote, e.peerCA, e.private = rep.Local, rep.CA, rep.Private
	e.peer.QPN, e.peer.StartPSN, e.peer.RNRRetry = rep.QPN, rep.StartPSN, int(rep.RNRRetry)
	e.peer.InitiatorDepth, e.peer.ResponderResources = int(rep.InitiatorDepth), int(rep.ResponderResources)
	e.peer.Traits, e.peer.AckDelay = rep.Traits, rep.TargetAckDelay
	if e.byHand {
		m.raise(e, cm.Replied)
	} else {
		m.confirm(in.now, e, nil)
	}
}

func (m *Manager) refuseREP(in arrival, sl wire.SL, rep REP, reason mad.Reason) {
	m.sendUnowned(in, sl, REJ{CommIDs: mad.CommIDs{Local: rep.Remote, Remote: rep.Local}, Of: OfREP, Reason: reason})
}

// Confirm accepts a REP with an RTU, which establishes this end.
func (m *Manager) Confirm(now vtime.Time, e *Endpoint, private []byte) error {
	if err := errors.Join(e.mustBe("confirm", cm.ReplyReceived), checkPrivate(private, "RTU", RTUPrivateBytes)); err != nil {
		return err
	}
	m.confirm(now, e, private)
	return nil
}

func (m *Manager) confirm(now vtime.Time, e *Endpoint, private []byte) {
	m.sampleTurnaround(now.Sub(e.arrived))
	e.last = RTU{CommIDs: e.ids, Private: bytes.Clone(private)}
	m.send(e, e.last)
	m.establish(e)
}
