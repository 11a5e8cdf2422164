package cm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/internal/nodes/cmmad"
	"github.com/ibsim/ibsim/internal/transition"
	"github.com/ibsim/ibsim/sim/vtime"
)

func (e *Endpoint) mustBe(verb string, states ...State) error {
	if !slices.Contains(states, e.state) {
		return fmt.Errorf("cannot %s %v, which is in state %v", verb, e, e.state)
	}
	return nil
}

// Reject refuses a REQ or a REP. The REJ is sent once.
func (m *Manager) Reject(e *Endpoint, reason mad.Reason, private []byte) error {
	if err := errors.Join(e.mustBe("reject", RequestReceived, ReplyReceived), checkPrivate(private, "REJ", cmmad.REJPrivateBytes)); err != nil {
		return err
	}
	of := cmmad.OfREQ
	if e.state == ReplyReceived {
		of = cmmad.OfREP
	}
	m.send(e, cmmad.REJ{CommIDs: e.ids, Of: of, Reason: reason, Private: private})
	e.reason = reason
	m.fail(e, Rejected)
	return nil
}

func (m *Manager) reject(now vtime.Time, e *Endpoint, of cmmad.Subject, reason mad.Reason) {
	m.sendSpare(e.envelope(now), e.sl, cmmad.REJ{CommIDs: e.ids, Of: of, Reason: reason})
}

// handleREJ leaves alone a request that the program has yet to answer, as Intel's CM does.
// If it is accepted later, its REP draws another REJ.
func (m *Manager) handleREJ(in arrival, rej cmmad.REJ) {
	switch e := m.find(in, rej.CommIDs); {
	case e == nil:
	case e.awaitsAnswerTo(rej.Of):
		m.taken.Reach(transition.CMRejected)
		e.reason, e.private = rej.Reason, rej.Private
		m.settle(e, Rejected)
		if rej.Reason == mad.RejectStale {
			m.enterTimeWait(in.now, e)
		} else {
			m.release(e)
		}
	case e.state == Established && rej.Of == cmmad.OfREQ:
		m.taken.Reach(transition.CMPeerGaveUp)
		m.disconnected(in.now, e, PeerGaveUp)
	}
}

// Disconnect sends a DREQ. It does nothing once either end has begun to close, or the connect has failed.
func (m *Manager) Disconnect(now vtime.Time, e *Endpoint) error {
	if e.outcome == Pending {
		return e.mustBe("disconnect", Established)
	}
	if e.state == Established {
		m.freeForReuse(e)
		m.ask(now, e, Disconnecting, cmmad.DREQ{CommIDs: e.ids, RemoteQPN: e.peer.QPN})
	}
	return nil
}

func (m *Manager) handleDREQ(in arrival, dreq cmmad.DREQ) {
	switch e := m.find(in, dreq.CommIDs); {
	case e == nil || dreq.RemoteQPN != e.qpn:
		m.taken.Reach(transition.CMDisconnectUnknown)
	case e.state == Established || e.state == Disconnecting:
		if e.state == Established {
			m.taken.Reach(transition.CMDisconnected)
		} else {
			m.taken.Reach(transition.CMDisconnectsCrossed)
		}
		m.post(in.from, e.sl, in.tid, cmmad.DREP{CommIDs: e.ids})
		m.disconnected(in.now, e, ByPeer)
	case e.state == TimeWait:
		m.taken.Reach(transition.CMDisconnectRepeated)
		if e.closure == ByPeer {
			m.stats.Duplicates++
		}
		m.post(in.from, e.sl, in.tid, cmmad.DREP{CommIDs: e.ids})
	}
}

func (m *Manager) disconnected(now vtime.Time, e *Endpoint, closure Closure) {
	e.closure = closure
	m.tell(e, Disconnected)
	m.enterTimeWait(now, e)
}

func (m *Manager) enterTimeWait(now vtime.Time, e *Endpoint) {
	m.freeForReuse(e)
	e.state = TimeWait
	m.arm(now, e, e.timeWait)
}

func (m *Manager) freeForReuse(e *Endpoint) {
	if m.config.ReuseQP {
		m.forgetPair(e)
	}
}

// Abandon forgets an endpoint at once and tells the peer nothing, as a crash would.
func (m *Manager) Abandon(e *Endpoint) {
	switch {
	case e.state == Idle:
		return
	case e.outcome == Pending:
		m.settle(e, Cancelled)
	case e.state != TimeWait:
		e.closure = Abandoned
		m.tell(e, Disconnected)
	}
	m.release(e)
}
