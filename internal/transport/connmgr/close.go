package connmgr

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/sim/vtime"
)

func (e *Endpoint) mustBe(verb string, states ...cm.State) error {
	if !slices.Contains(states, e.state) {
		return fmt.Errorf("cannot %s %v, which is in state %v", verb, e, e.state)
	}
	return nil
}

// Reject refuses a REQ or a REP. The REJ is sent once.
func (m *Manager) Reject(e *Endpoint, reason mad.Reason, private []byte) error {
	if err := errors.Join(e.mustBe("reject", cm.RequestReceived, cm.ReplyReceived), checkPrivate(private, "REJ", REJPrivateBytes)); err != nil {
		return err
	}
	of := OfREQ
	if e.state == cm.ReplyReceived {
		of = OfREP
	}
	m.send(e, REJ{CommIDs: e.ids, Of: of, Reason: reason, Private: private})
	e.reason = reason
	m.fail(e, cm.Rejected)
	return nil
}

func (m *Manager) reject(now vtime.Time, e *Endpoint, of Subject, reason mad.Reason) {
	m.sendUnowned(e.envelope(now), e.sl, REJ{CommIDs: e.ids, Of: of, Reason: reason})
}

// handleREJ leaves alone a request that the program has yet to answer, as Intel's CM does.
// If it is accepted later, its REP draws another REJ.
func (m *Manager) handleREJ(in arrival, rej REJ) {
	switch e := m.find(in, rej.CommIDs); {
	case e == nil:
	case e.awaitsAnswerTo(rej.Of), e.likeLinux && e.awaitsProgram():
		m.transitions.Reach(transition.CMRejected)
		e.reason, e.private = rej.Reason, rej.Private
		m.settle(e, cm.Rejected)
		if rej.Reason == mad.RejectStale {
			m.enterTimeWait(in.now, e)
		} else {
			m.release(e)
		}
	case e.state == cm.Established && rej.Of == OfREQ:
		m.transitions.Reach(transition.CMPeerGaveUp)
		if e.likeLinux {
			e.reason, e.private = rej.Reason, rej.Private
		}
		m.disconnected(in.now, e, cm.PeerGaveUp)
	}
}

// Disconnect sends a DREQ. It does nothing once either end has begun to close, or the connect has failed.
func (m *Manager) Disconnect(now vtime.Time, e *Endpoint) error {
	if e.outcome == cm.Pending {
		return e.mustBe("disconnect", cm.Established)
	}
	if e.state == cm.Established {
		m.freeForReuse(e)
		m.ask(now, e, cm.Disconnecting, DREQ{CommIDs: e.ids, RemoteQPN: e.peer.QPN})
	}
	return nil
}

func (m *Manager) handleDREQ(in arrival, dreq DREQ) {
	switch e := m.find(in, dreq.CommIDs); {
	case e == nil || dreq.RemoteQPN != e.qpn:
		m.transitions.Reach(transition.CMDisconnectUnknown)
	case e.state == cm.Established || e.state == cm.Disconnecting:
		if e.state == cm.Established {
			m.transitions.Reach(transition.CMDisconnected)
		} else {
			m.transitions.Reach(transition.CMDisconnectsCrossed)
		}
		m.post(in.from, e.sl, in.tid, DREP{CommIDs: e.ids})
		m.disconnected(in.now, e, cm.ByPeer)
	case e.state == cm.ReplySent && e.likeLinux:
		m.post(in.from, e.sl, in.tid, DREP{CommIDs: e.ids})
		m.settle(e, cm.Cancelled)
		m.disconnected(in.now, e, cm.ByPeer)
	case e.state == cm.TimeWait:
		m.transitions.Reach(transition.CMDisconnectRepeated)
		if e.closure == cm.ByPeer {
			m.stats.Duplicates++
		}
		m.post(in.from, e.sl, in.tid, DREP{CommIDs: e.ids})
	}
}

func (m *Manager) disconnected(now vtime.Time, e *Endpoint, closure cm.Closure) {
	e.closure = closure
	m.raise(e, cm.Disconnected)
	m.enterTimeWait(now, e)
}

func (m *Manager) enterTimeWait(now vtime.Time, e *Endpoint) {
	m.freeForReuse(e)
	e.state = cm.TimeWait
	m.arm(now, e, e.timeWait)
}

func (m *Manager) freeForReuse(e *Endpoint) {
	if m.config.ReuseQP || e.likeLinux {
		m.forgetPair(e)
	}
}

// Abandon forgets an endpoint at once and tells the peer nothing, as a crash would.
func (m *Manager) Abandon(e *Endpoint) {
	switch {
	case e.state == cm.Idle:
		return
	case e.outcome == cm.Pending:
		m.settle(e, cm.Cancelled)
	case e.state != cm.TimeWait:
		e.closure = cm.Abandoned
		m.raise(e, cm.Disconnected)
	}
	m.release(e)
}

// Crash abandons all endpoints, and forgets the MADs that it had yet to hand over.
func (m *Manager) Crash() {
	for _, e := range m.endpoints() {
		m.Abandon(e)
	}
	for m.outbox.Len() > 0 {
		m.outbox.Pop()
	}
}
