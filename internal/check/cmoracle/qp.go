package cmoracle

import (
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/rc"
)

// QP is a queue pair that the CM takes through its states.
type QP struct {
	Config    rc.Config    // of its endpoint
	Floor     wire.Timeout // the adapter's least ACK timeout
	State     func() rc.State
	Partition func() wire.PKey
}

// Offer returns what the settings have the queue pair offer. The PSN that was drawn holds unless they name one.
func (q *QP) Offer(qpn wire.QPN, drawn wire.PSN) Offer {
	c := &q.Config
	offer := Offer{
		QPN: qpn, StartPSN: drawn, InitiatorDepth: c.InitiatorDepth, ResponderResources: c.ResponderResources,
		Retry: c.Retry, RNRRetry: c.RNRRetry, Timeout: c.Timeout, MTU: c.MTU, SL: c.SL,
	}
	if c.FirstPSN != 0 {
		offer.StartPSN = c.FirstPSN
	}
	return offer
}

// heldQP is the account of an end's queue pair. The methods that owe something do nothing on a nil one.
type heldQP struct {
	*QP
	end       *end
	startPSN  wire.PSN // of the peer's packets
	owed      rc.State // where this step is to leave it
	isOwed    bool
	isFlushed bool // the end has let go of it, and another may have it
}

func (e *end) hold(qp *QP, own Offer) {
	if qp != nil {
		e.qp = &heldQP{QP: qp, end: e, startPSN: own.StartPSN}
		e.qp.owe(rc.Init)
	}
}

func (q *heldQP) owe(state rc.State) {
	if q != nil && !q.isFlushed {
		q.owed, q.isOwed = state, true
	}
}

// canReceive is false if the peer has talked nonsense, which fails the queue pair.
func (q *heldQP) canReceive() bool {
	return q.end.PeerLID.IsUnicast() && q.end.PeerOffer.QPN > wire.QP1
}

func (q *heldQP) oweRTR() {
	switch {
	case q == nil:
	case q.canReceive():
		q.owe(rc.RTR)
	default:
		q.owe(rc.Error)
	}
}

// oweRTS allows for a program that has moved the queue pair meanwhile, and for a first packet that has failed it.
func (q *heldQP) oweRTS() {
	switch {
	case q == nil:
	case q.State() == rc.Init && q.canReceive(), q.State() == rc.RTR:
		q.owe(rc.RTS)
	case q.State() != rc.SQD:
		q.owe(rc.Error)
	}
}

func (q *heldQP) oweFlush() {
	if q != nil {
		q.owe(rc.Error)
		q.isFlushed = true
	}
}

func (q *heldQP) check() {
	if q == nil || !q.isOwed {
		return
	}
	q.isOwed = false
	switch e := q.end; {
	case q.State() != q.owed:
		e.party.Breachf(RuleQP, "%v, the CM left QP %d in %v. It should be in %v", e.ruling, e.qpn, q.State(), q.owed)
	case !q.isFlushed && q.Partition() != e.PKey:
		e.party.Breachf(RuleQP, "%v, the CM left QP %d in the partition %v. The REQ's is %v", e.ruling, e.qpn, q.Partition(), e.PKey)
	}
}

// ReadiedToReceive says that the CM takes an end's queue pair to RTR.
func (m *Monitor) ReadiedToReceive(id mad.CommID, got rc.Receiving) {
	e := m.recall(id)
	if e == nil || e.qp == nil {
		return
	}
	want := rc.Receiving{
		Peer: wire.Address{LID: e.PeerLID, QPN: e.PeerOffer.QPN}, PSN: e.qp.startPSN, MTU: e.PeerOffer.MTU,
		ResponderResources: e.qp.Config.ResponderResources, RNRTimer: e.qp.Config.RNRTimer,
	}
	if got != want {
		const why = "It expects the PSN that this end has offered, and has the REQ's MTU"
		e.party.Breachf(RuleQP, "%v, the CM took QP %d to RTR, but %s. %s", e.ruling, e.qpn, differenceOf(got, want), why)
	}
}

// ReadiedToSend says that the CM takes an end's queue pair to RTS.
func (m *Monitor) ReadiedToSend(id mad.CommID, got rc.Sending) {
	const timeoutWithoutFloor = 14
	e := m.recall(id)
	if e == nil || e.qp == nil {
		return
	}
	peer, own := e.PeerOffer, &e.qp.Config
	want := rc.Sending{
		PSN: peer.StartPSN, Timeout: peer.Timeout, Retry: peer.Retry, RNRRetry: peer.RNRRetry,
		InitiatorDepth: min(own.InitiatorDepth, peer.ResponderResources),
	}
	if want.Timeout == timeoutWithoutFloor {
		want.Timeout = max(want.Timeout, min(e.qp.Floor, own.Timeout))
	}
	if got != want {
		const why = "The REQ gives the timeout and the retries. The peer gives the PSN, the RNR retries and the most reads in flight"
		e.party.Breachf(RuleQP, "%v, the CM took QP %d to RTS, but %s. %s", e.ruling, e.qpn, differenceOf(got, want), why)
	}
}
