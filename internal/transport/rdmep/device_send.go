package rdmep

import (
	"math"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// sender is the device's state while it has packets for a peer. It fills one cache line.
type sender struct {
	flight
	controls    packetQueue // to go ahead of all fresh packets
	resendAt    vtime.Time
	retryAt     vtime.Time // the end of the first RNR pause
	silentSince vtime.Time // vtime.Never unless an answer is owed
	expiries    uint16     // of the resend timer, since the last progress
	missed      uint16     // answers that have been lost, which the resender has yet to hear of
	probeDue    bool
	givenUp     bool // the device has given the peer up, and the provider does not know yet
}

func idleSender() sender { return sender{resendAt: never, retryAt: never, silentSince: never} }

// needSender returns the peer's sender, which stays at least until the peer is rescheduled.
func (e *Endpoint) needSender(p *peer) *sender {
	if p.sender == nil {
		p.sender = e.spareSenders.take()
		*p.sender = idleSender()
	}
	return p.sender
}

// shedSender takes a sender back that has nothing to remember.
func (e *Endpoint) shedSender(p *peer) {
	if p.sender != nil && *p.sender == idleSender() {
		e.spareSenders.put(p.sender)
		p.sender = nil
	}
}

func (p *peer) hasFlight() bool { return p.sender != nil && p.sender.first != nil }

func (p *peer) isGivenUp() bool { return p.sender != nil && p.sender.givenUp }

// maxLag bounds how far new PSNs may run ahead of one that is stuck.
const maxLag = math.MaxUint16

// hasNext reports whether the peer has a probe or a packet that at most the rate of its flow holds back.
func (e *Endpoint) hasNext(p *peer) bool {
	s := p.sender
	hasNew := p.has(reposts) || p.hasFresh()
	switch {
	case s == nil:
		return hasNew && e.flowAdmits(p, 0)
	case s.hasResend() || s.probeDue:
		return true
	case s.givenUp || !hasNew && !p.hasControl():
		return false
	}
	inFlight := s.count()
	return inFlight < e.config.Window && (inFlight == 0 || p.nextPSN.Since(s.first.psn) <= maxLag) && e.flowAdmits(p, inFlight)
}

// hasControl reports whether a peer with a sender has a control packet that may go.
func (p *peer) hasControl() bool { return !p.sender.controls.isEmpty() && !p.backingOff }

func (e *Endpoint) canSend(p *peer) bool { return e.hasNext(p) && !e.isPaced(p) }

// transmit sends what canSend promised: a probe, else a resend, else a new packet.
func (e *Endpoint) transmit(p *peer, out *wire.Packet) {
	s := e.needSender(p)
	if !p.history.started {
		e.startResender(p)
	}
	if s.probeDue {
		e.sendProbe(p, out)
	} else {
		e.sendPacket(p, out)
	}
	if s.resendAt == never {
		e.startTimer(p)
	}
	s.silentSince = min(s.silentSince, e.now)
}

func (e *Endpoint) address(p *peer, path uint8, out *wire.Packet) {
	out.DLID, out.DestQP, out.SL = p.address.LID+wire.LID(path), p.address.QPN, e.config.SL
	h := wirefmt.RDM(out)
	h.From, h.To, out.AckReq = uint16(e.connID), uint16(p.address.ConnID), true
	wirefmt.PrivateOf(out).MayReorder = e.context.Reorders
}

func (e *Endpoint) sendPacket(p *peer, out *wire.Packet) {
	s := p.sender
	var k *packet
	if s.hasResend() {
		k = s.oldestResend()
		k.attempt++
		k.path++ // its last path may be dead
		s.move(k, unanswered)
	} else {
		k = e.assignPSN(p)
		k.path = uint8(k.psn)
	}
	p.sent++
	k.order, k.at, k.path = p.sent, e.now, k.path&(1<<e.lmc-1)

	e.fill(p, k, out)
	e.address(p, k.path, out)
	private := wirefmt.PrivateOf(out)
	out.PSN, private.Resend = k.psn, k.resend
	private.RDM.Attempt, private.RDM.Lag = k.attempt, uint16(k.psn.Since(s.first.psn))
	if e.context.Reorders {
		k.inOrder = p.suspectsLoss()
		private.RDM.AnswerInOrder = k.inOrder
	}
	if k.resend == 0 && k.metRNR {
		private.Resend = wirefmt.AfterRNR
	}
	if !out.IsControl() {
		e.context.Stats.CountData(out)
	}
	if e.context.Congestion != nil {
		e.tellSent(p, out)
	}
}

// assignPSN gives the provider's next packet a PSN.
func (e *Endpoint) assignPSN(p *peer) *packet {
	var k *packet
	switch {
	case p.has(reposts):
		k = p.pop(reposts)
	case p.hasControl():
		k = p.sender.controls.pop()
	default:
		k = e.nextSegment(p)
	}
	k.psn, p.nextPSN = p.nextPSN, p.nextPSN.Add(1)
	k.attempt, k.resend, k.rnrRetries = 0, 0, uint8(e.config.RNRRetry)
	p.sender.add(k)
	return k
}

func (e *Endpoint) handleAnswer(p *peer, answer *wire.Packet) {
	s, flow := e.needSender(p), e.flow(p)
	if e.context.Reorders && !answer.MayReorder() && answer.Syndrome != resetNak {
		p.countMissed(answer)
	}
	if answer.BECN() && flow != nil {
		flow.Marked(e.now)
	}
	if wirefmt.RDM(answer).Kind == wirefmt.RDMProbe {
		e.handleProbeAnswer(p, answer)
		return
	}
	k, previous := s.find(answer.PSN)
	syndrome := answer.Syndrome
	if k == nil {
		e.judgeLateAnswer(p, answer)
		return
	}
	if syndrome == resetNak || syndrome == unknownPeerNak {
		e.reach(transition.RDMPeerReset)
		e.giveUp(p, verbs.PeerReset, syndrome == resetNak)
		return
	}
	// Only the answer to the last transmission tells the round trip, and only its NAK is news.
	latest := wirefmt.RDM(answer).Attempt == k.attempt && (k.state == unanswered || k.state == lost)
	if latest {
		e.judgeOvertaken(p, k)
	} else {
		e.reach(transition.RDMEarlierAttempt)
		e.tellAnswered(p, rdm.ToEarlier, e.recallLoss(p, answer), nil)
	}
	if flow != nil && syndrome.IsAck() {
		e.tellAcked(flow, k, latest)
	}
	end := func(status verbs.Status) {
		s.remove(k, previous)
		e.reportOutcome(outcome{peer: p, packet: k, status: status})
	}
	switch {
	case syndrome.IsAck():
		end(verbs.Success)
	case !latest:
	case syndrome == wire.RemoteAccessNak:
		end(verbs.RemoteAccessError)
	case k.rnrRetries == 0:
		end(verbs.RNRRetryExceeded)
	default:
		if k.rnrRetries != rdm.RetryForEver {
			k.rnrRetries--
		}
		e.reach(transition.RDMPaused)
		s.move(k, paused)
		k.at = e.now.Add(e.config.RNRDelay)
		s.retryAt = min(s.retryAt, k.at)
	}

	p.answered = true
	s.probeDue, s.resendAt, s.silentSince = false, never, never
	if s.states[unanswered] > 0 {
		e.startTimer(p)
	}
	if s.states[unanswered]+s.states[lost] > 0 {
		s.silentSince = e.now
	}
}

// deviceDeadline returns when expireDeviceTimers is due, or vtime.Never.
func (e *Endpoint) deviceDeadline(p *peer) vtime.Time {
	s := p.sender
	if s == nil {
		return never
	}
	return min(s.resendAt, s.retryAt, s.silentSince.Add(e.config.GiveUp))
}

func (e *Endpoint) expireDeviceTimers(p *peer) {
	s, now := p.sender, e.now
	if s == nil {
		return
	}
	if s.silentSince.Add(e.config.GiveUp) <= now {
		e.context.Stats.Timeouts++
		if p.answered {
			e.reach(transition.RDMUnresponsive)
			e.giveUp(p, verbs.Unresponsive, false)
		} else {
			e.reach(transition.RDMUnreachable)
			e.giveUp(p, verbs.Unreachable, false)
		}
		return
	}
	if s.resendAt <= now {
		e.expireResendTimer(p)
	}
	if s.retryAt <= now {
		s.resume(now)
	}
}

func (s *sender) resume(now vtime.Time) {
	s.retryAt = vtime.Never
	for k := s.first; k != nil; k = k.next {
		if k.state == paused && k.at <= now {
			s.move(k, resumed)
			k.resend = wirefmt.AfterRNR
		} else if k.state == paused {
			s.retryAt = min(s.retryAt, k.at)
		}
	}
}

// giveUp lets go of all packets to a peer, and tells the provider.
func (e *Endpoint) giveUp(p *peer, status verbs.Status, gone bool) {
	e.abandon(p)
	p.gone = p.gone || gone
	e.reportOutcome(outcome{peer: p, status: status, gone: gone})
}

// abandon leaves the packets in flight among the reposts. The PSNs go on, so that the peer can tell old from new.
func (e *Endpoint) abandon(p *peer) {
	s := e.needSender(p)
	for k := s.first; k != nil; k = s.first {
		s.remove(k, nil)
		p.push(reposts, k)
	}
	controls := s.controls
	*s = idleSender()
	s.controls, s.givenUp = controls, true
	p.sent, p.history = 0, history{}
	if x := p.extras(); x != nil {
		x.flow, x.resender = flow{}, nil
	}
}
