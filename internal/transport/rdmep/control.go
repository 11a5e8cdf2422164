package rdmep

import (
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/sim/vtime"
)

// handshakeState is a set of facts about the handshake with a peer.
type handshakeState uint8

const (
	handshakeSent    handshakeState = 1 << iota // we have posted our handshake
	handshakeDelayed                            // it has met RNR, and goes again at handshakeAt
	handshakeAsked                              // we have posted a packet that makes the peer send its own
	handshakeReceived
	bothRead  // both devices can read remote memory
	bothWrite // both can write it
)

func (h handshakeState) has(fact handshakeState) bool { return h&fact != 0 }

func (h *handshakeState) set(fact handshakeState, holds bool) {
	*h &^= fact
	if holds {
		*h |= fact
	}
}

// handshakeAt returns when a handshake that met RNR goes again, or vtime.Never.
func (p *peer) handshakeAt() vtime.Time {
	if !p.handshake.has(handshakeDelayed) {
		return never
	}
	return p.cold.handshakeAt
}

func (e *Endpoint) newControl(kind wirefmt.RDMKind, about subject) *packet {
	k := e.takePacket()
	k.kind, k.subject = kind, about
	return k
}

func (e *Endpoint) postControl(p *peer, k *packet) {
	if k.direct(k.kind) {
		p.push(reposts, k)
	} else {
		e.needSender(p).controls.push(k)
	}
}

// unpark posts the parked packets, some of which the peer may have had already.
func (e *Endpoint) unpark(p *peer) {
	for p.has(parked) && !p.removed {
		e.reach(transition.RDMUnparked)
		e.postControl(p, p.pop(parked))
	}
}

// sendHandshake answers a peer's first packet with a handshake.
func (e *Endpoint) sendHandshake(p *peer) {
	if !p.handshake.has(handshakeSent) {
		p.handshake.set(handshakeSent, true)
		e.postControl(p, e.newControl(wirefmt.RDMHandshake, subject{}))
		e.supersede(p)
	}
}

// retryHandshake follows the RNR of a handshake, which is not queued but made anew. libfabric does so
// in every pass. We pace it like a back-off, but one that holds up nothing else.
func (e *Endpoint) retryHandshake(p *peer, k *packet) {
	e.reach(transition.RDMGreetedAgain)
	e.freePacket(k)
	cold := p.needCold()
	p.handshake.set(handshakeDelayed, true)
	cold.handshakeAt = e.now.Add(cold.handshakeWait)
	if cold.handshakeWait == 0 {
		e.markResendable(p)
	}
	if !e.config.ImmediateResend {
		cold.handshakeWait = e.nextBackoff(cold.handshakeWait)
	}
}

// parkHandshake has a handshake that waits after RNR go at the next contact instead, so that a removed peer keeps no timer.
func (e *Endpoint) parkHandshake(p *peer) {
	if p.handshake.has(handshakeDelayed) {
		p.handshake.set(handshakeDelayed, false)
		p.push(parked, e.newControl(wirefmt.RDMHandshake, subject{}))
	}
}

func (e *Endpoint) askForHandshake(p *peer) {
	e.unpark(p)
	if !p.handshake.has(handshakeAsked) {
		p.handshake.set(handshakeAsked, true)
		e.postControl(p, e.newControl(wirefmt.RDMHello, subject{}))
	}
}

func (e *Endpoint) handleHandshake(p *peer, h *wirefmt.RDMHeader) {
	p.handshake.set(handshakeReceived, true)
	p.handshake.set(bothRead, h.CanRead && e.config.RDMA)
	p.handshake.set(bothWrite, h.CanWrite && e.config.RDMA && e.config.RDMAWrite)
	for op := range p.operations() {
		switch {
		case op.is(completed):
		case op.protocol == 0:
			e.awaiting--
			e.begin(p, op, e.chooseProtocol(p, op.verb, int(op.Len)))
		default:
			e.offer(p, op)
		}
	}
}

// schedulePing has a peer with no packet in flight pinged while operations wait for its word. libfabric would
// wait for ever. A ping finds a dead peer, and wakes what a live one has parked.
func (e *Endpoint) schedulePing(p *peer, hasNext bool) {
	switch o := p.outbox; {
	case o == nil:
	case o.underWay == 0 || hasNext || p.has(rnrQueue):
		o.pingAt = never
	case o.pingAt == never:
		o.pingAt = e.now.Add(e.config.GiveUp / 2)
	}
}

// pingAt returns when the peer is to be pinged, or vtime.Never. A packet in flight was once next, which called the ping off.
func (p *peer) pingAt() vtime.Time {
	if p.outbox == nil || p.hasFlight() {
		return never
	}
	return p.outbox.pingAt
}

// postDueControls is the part of a progress pass that follows the timers here.
func (e *Endpoint) postDueControls(p *peer) {
	if p.handshakeAt() <= e.now {
		p.handshake.set(handshakeDelayed, false)
		e.postControl(p, e.newControl(wirefmt.RDMHandshake, subject{}))
	}
	if p.pingAt() <= e.now {
		e.reach(transition.RDMPinged)
		p.outbox.pingAt = never
		e.postControl(p, e.newControl(wirefmt.RDMPing, subject{}))
	}
}
