package hca

import (
	"cmp"
	"fmt"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/cmoracle"
	"github.com/ibsim/ibsim/internal/transport/connmgr"
	"github.com/ibsim/ibsim/internal/transport/rcqp"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// Conn is one end of a connection that a CM manages, or of a look-up.
type Conn struct {
	*connmgr.Endpoint
	owner   *CM
	psn     wire.PSN  // where the peer's packets start
	qp      *QP       // nil unless the queue pair is in its hands
	program CMHandler // nil unless this end is a real program's
}

// offerOf has a first PSN that was drawn, unless the settings name one, so that a straggler of
// the queue pair's last connection does not pass for a packet of this one.
func offerOf(q *QP, drawn wire.PSN) connmgr.Offer {
	own := &q.owner.config
	return connmgr.Offer{
		QPN: q.slot.qpn, StartPSN: cmp.Or(own.FirstPSN, drawn), RNRRetry: own.RNRRetry,
		InitiatorDepth: own.InitiatorDepth, ResponderResources: own.ResponderResources,
		MTU: own.MTU, SL: own.SL, Timeout: own.Timeout, Retry: own.Retry,
	}
}

// checkQP leaves it to the machine to refuse a queue pair that another of its connections has.
func (c *CM) checkQP(q *QP) error {
	switch {
	case q == nil:
		return fmt.Errorf("a connection on %v needs a queue pair", c.adapter.port)
	case q.owner.adapter != c.adapter:
		return fmt.Errorf("the CM of %v cannot connect a queue pair of %v", c.adapter.port, q.owner.adapter.port)
	case c.holders[q] == nil && q.State() > rc.Init && !q.Failed():
		return fmt.Errorf("the queue pair at %v is already connected to %v", q.Address(), q.Peer())
	}
	return nil
}

// takeQP brings a queue pair to Init, also one that has been used before.
func (c *Conn) takeQP(q *QP, offer connmgr.Offer) {
	c.psn = offer.StartPSN
	c.qp, c.owner.holders[q], q.slot.partition = q, c, c.PKey()
	if q.Failed() {
		q.ToReset()
	}
	if q.State() == rc.Reset {
		c.step(q.ToInit(verbs.AllowAll))
	}
}

// step fails a queue pair that cannot take a step: the program has closed it, its first packet
// has failed it, or the peer has talked nonsense. The connection stands until an end closes it.
func (c *Conn) step(err error) {
	if err != nil {
		c.qp.Close()
	}
}

func (c *Conn) toRTR() {
	peer := c.PeerOffer()
	receiving := c.qp.owner.config.Receiving(c.Peer(), c.psn)
	receiving.MTU = peer.MTU
	c.owner.tell(func(o *cmoracle.Monitor) { o.ReadiedToReceive(c.id(), receiving) })
	c.step(c.qp.ToRTR(receiving))
}

func (c *Conn) toRTS() {
	peer := c.PeerOffer()
	sending := rc.Sending{
		PSN: peer.StartPSN, Timeout: c.ackTimeout(), Retry: peer.Retry, RNRRetry: peer.RNRRetry,
		InitiatorDepth: min(c.qp.owner.config.InitiatorDepth, peer.ResponderResources),
	}
	c.owner.tell(func(o *cmoracle.Monitor) { o.ReadiedToSend(c.id(), sending) })
	c.step(c.qp.ToRTS(sending))
}

// ackTimeout is the REQ's. The default of a peer whose adapter has no floor rises to this end's floor,
// but not above what this end's own settings say.
func (c *Conn) ackTimeout() wire.Timeout {
	asked := c.PeerOffer().Timeout
	if asked != rcqp.DefaultConfig().Timeout {
		return asked
	}
	return max(asked, min(c.owner.adapter.hardware.MinTimeout, c.qp.owner.config.Timeout))
}

// releaseQP flushes the queue pair and lets go of it.
func (c *Conn) releaseQP() {
	if c.qp != nil {
		c.qp.Close()
		delete(c.owner.holders, c.qp)
		c.qp = nil
	}
}

func (c *Conn) follow(kind cm.EventKind) {
	switch {
	case c.qp == nil:
	case kind == cm.Settled && c.Outcome() == cm.Connected:
		if c.qp.State() == rc.Init { // the accepting side is further on
			c.toRTR()
		}
		c.toRTS()
	case kind == cm.Settled, kind == cm.Disconnected:
		c.releaseQP()
	}
}

// handleData is told of the first packet on a queue pair in RTR.
func (c *CM) handleData(q *QP) {
	if conn := c.holders[q]; conn != nil {
		conn.NoteData()
	}
}

// NoteData says that a packet of the connection has come, which is as good as an RTU.
func (c *Conn) NoteData() {
	c.owner.machine.HandleData(c.Endpoint)
	c.finish(func(o *cmoracle.Monitor) { o.SawData(c.id()) })
}

func (c *Conn) id() mad.CommID { return c.IDs().Local }

// finish ends a call that the machine has taken: it tells the oracle, and carries out what follows.
func (c *Conn) finish(tell func(*cmoracle.Monitor)) {
	c.owner.tell(tell)
	c.owner.drive()
}

// finishUnless is finish for a call that the machine may have refused, which changes nothing.
func (c *Conn) finishUnless(refusal error, tell func(*cmoracle.Monitor)) error {
	if refusal == nil {
		c.finish(tell)
	}
	return refusal
}

// Accept answers a REQ with a REP. The queue pair can receive at once, and send once the connection is established.
func (c *Conn) Accept(q *QP, private []byte) error {
	if err := c.owner.checkQP(q); err != nil {
		return err
	}
	psn := c.owner.DrawPSN()
	offer := offerOf(q, psn)
	if err := c.owner.machine.Accept(c.owner.now(), c.Endpoint, offer, private); err != nil {
		return err
	}
	c.owner.tell(func(o *cmoracle.Monitor) {
		qp, own := shownQP(q, psn)
		o.Accepted(c.id(), own, qp, private)
	})
	c.takeQP(q, offer)
	c.toRTR()
	c.owner.drive()
	return nil
}

// Confirm answers a REP with an RTU.
func (c *Conn) Confirm(private []byte) error {
	err := c.owner.machine.Confirm(c.owner.now(), c.Endpoint, private)
	return c.finishUnless(err, func(o *cmoracle.Monitor) { o.Confirmed(c.id(), private) })
}

// Reject refuses a REQ or a REP, as its consumer.
func (c *Conn) Reject(private []byte) error { return c.RejectFor(mad.RejectConsumer, private) }

// RejectFor is Reject with a reason.
func (c *Conn) RejectFor(reason mad.Reason, private []byte) error {
	err := c.owner.machine.Reject(c.Endpoint, reason, private)
	return c.finishUnless(err, func(o *cmoracle.Monitor) { o.Rejected(c.id(), reason, private) })
}

// Answer grants or refuses a look-up.
func (c *Conn) Answer(grant bool, private []byte) error {
	err := c.owner.machine.Answer(c.Endpoint, grant, private)
	return c.finishUnless(err, func(o *cmoracle.Monitor) { o.Answered(c.id(), grant, private) })
}

// Disconnect flushes the queue pair and sends a DREQ.
func (c *Conn) Disconnect() error {
	if err := c.owner.machine.Disconnect(c.owner.now(), c.Endpoint); err != nil {
		return err
	}
	c.releaseQP()
	c.finish(func(o *cmoracle.Monitor) { o.Disconnected(c.id()) })
	return nil
}

// Abandon flushes the queue pair and forgets this end, without a word to the peer.
func (c *Conn) Abandon() {
	c.owner.machine.Abandon(c.Endpoint)
	c.finish(func(o *cmoracle.Monitor) { o.Abandoned(c.id()) })
}
