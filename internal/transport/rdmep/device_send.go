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
	givenUp     bool // the device has given the peer up, and the client does not know yet
}

func idleSender() sender { return sender{resendAt: never, retryAt: never, silentSince: never} }

// needSender returns the peer's sender, which stays at least until the peer is rescheduled.
func (d *device) needSender(p *peer) *sender {
	if p.sender == nil {
		p.sender = d.spareSenders.take()
		*p.sender = idleSender()
	}
	return p.sender
}

// shedSender takes a sender back that has nothing to remember.
func (d *device) shedSender(p *peer) {
	if p.sender != nil && *p.sender == idleSender() {
		d.spareSenders.put(p.sender)
		p.sender = nil
	}
}

func (p *peer) hasFlight() bool { return p.sender != nil && p.sender.first != nil }

func (p *peer) isGivenUp() bool { return p.sender != nil && p.sender.givenUp }

// maxLag bounds how far new PSNs may run ahead of one that is stuck.
const maxLag = math.MaxUint16

// hasNext reports whether the peer has a probe or a packet that at most the rate of its flow holds back.
func (d *device) hasNext(p *peer) bool {
	s := p.sender
	hasNew := p.has(reposts) || p.hasFresh()
	switch {
	case s == nil:
		return hasNew && d.flowAdmits(p, 0)
	case s.hasResend() || s.probeDue:
		return true
	case s.givenUp || !hasNew && !p.hasControl():
		return false
	}
	inFlight := s.count()
	return inFlight < d.config.Window && (inFlight == 0 || p.nextPSN.Since(s.first.psn) <= maxLag) && d.flowAdmits(p, inFlight)
}

// hasControl reports whether a peer with a sender has a control packet that may go.
func (p *peer) hasControl() bool { return !p.sender.controls.isEmpty() && !p.backingOff }

func (d *device) canSend(p *peer) bool { return d.hasNext(p) && !d.isPaced(p) }

// transmit sends what canSend promised: a probe, else a resend, else a new packet.
func (d *device) transmit(p *peer, out *wire.Packet) {
	s := d.needSender(p)
	if !p.history.started {
		d.startResender(p)
	}
	if s.probeDue {
		d.sendProbe(p, out)
	} else {
		d.sendPacket(p, out)
	}
	if s.resendAt == never {
		d.startTimer(p)
	}
	s.silentSince = min(s.silentSince, d.now)
}

func (d *device) address(p *peer, path uint8, out *wire.Packet) {
	out.DLID, out.DestQP, out.SL = p.address.LID+wire.LID(path), p.address.QPN, d.config.SL
	h := wirefmt.RDM(out)
	h.From, h.To, out.AckReq = uint16(d.connID), uint16(p.address.ConnID), true
	wirefmt.PrivateOf(out).MayReorder = d.context.Reorders
}

func (d *device) sendPacket(p *peer, out *wire.Packet) {
	s := p.sender
	var k *packet
	if s.hasResend() {
		k = s.oldestResend()
		k.attempt++
		k.path++ // its last path may be dead
		s.move(k, unanswered)
	} else {
		k = d.assignPSN(p)
		k.path = uint8(k.psn)
	}
	p.sent++
	k.order, k.at, k.path = p.sent, d.now, k.path&(1<<d.lmc-1)

	d.client.fill(p, k, out)
	d.address(p, k.path, out)
	private := wirefmt.PrivateOf(out)
	out.PSN = k.psn
	private.RDM.Attempt, private.RDM.Lag = k.attempt, uint16(k.psn.Since(s.first.psn))
	if d.context.Reorders {
		k.inOrder = p.suspectsLoss()
		private.RDM.AnswerInOrder = k.inOrder
	}
	if k.resend != 0 {
		private.Resend = k.resend
	}
	if !out.IsControl() {
		d.context.Stats.CountData(out)
	}
	if d.context.Congestion != nil {
		d.tellSent(p, out)
	}
}

// assignPSN gives the client's next packet a PSN.
func (d *device) assignPSN(p *peer) *packet {
	var k *packet
	switch {
	case p.has(reposts):
		k = p.pop(reposts)
	case p.hasControl():
		k = p.sender.controls.pop()
	default:
		k = d.client.cut(p, p.takeTurn())
	}
	k.psn, p.nextPSN = p.nextPSN, p.nextPSN.Add(1)
	k.attempt, k.resend, k.rnrRetries = 0, 0, uint8(d.config.RNRRetry)
	p.sender.add(k)
	return k
}

func (d *device) handleAnswer(p *peer, answer *wire.Packet) {
	s, flow := d.needSender(p), d.flow(p)
	if d.context.Reorders && !answer.MayReorder() && answer.Syndrome != resetNak {
		p.countMissed(answer)
	}
	if answer.BECN() && flow != nil {
		flow.Marked(d.now)
	}
	if wirefmt.RDM(answer).Kind == wirefmt.RDMProbe {
		d.handleProbeAnswer(p, answer)
		return
	}
	k, previous := s.find(answer.PSN)
	syndrome := answer.Syndrome
	if k == nil {
		d.judgeLateAnswer(p, answer)
		return
	}
	if syndrome == resetNak || syndrome == unknownPeerNak {
		d.reach(transition.RDMPeerReset)
		d.giveUp(p, verbs.PeerReset, syndrome == resetNak)
		return
	}
	// Only the answer to the last transmission tells the round trip, and only its NAK is news.
	latest := wirefmt.RDM(answer).Attempt == k.attempt && (k.state == unanswered || k.state == lost)
	if latest {
		d.judgeOvertaken(p, k)
	} else {
		d.reach(transition.RDMEarlierAttempt)
		d.tellAnswered(p, rdm.ToEarlier, d.recallLoss(p, answer), nil)
	}
	if flow != nil && syndrome.IsAck() {
		d.tellAcked(flow, k, latest)
	}
	end := func(status verbs.Status) {
		s.remove(k, previous)
		d.client.finish(outcome{peer: p, packet: k, status: status})
	}
	switch {
	case syndrome.IsAck():
		end(verbs.Success)
	case !latest:
	case !syndrome.IsRNRNak():
		end(failureOf[syndrome])
	case k.rnrRetries == 0:
		end(verbs.RNRRetryExceeded)
	default:
		if k.rnrRetries != rdm.RetryForEver {
			k.rnrRetries--
		}
		d.reach(transition.RDMPaused)
		s.move(k, paused)
		k.at = d.now.Add(d.config.RNRDelay)
		s.retryAt = min(s.retryAt, k.at)
	}

	p.answered = true
	s.probeDue, s.resendAt, s.silentSince = false, never, never
	if s.states[unanswered] > 0 {
		d.startTimer(p)
	}
	if s.states[unanswered]+s.states[lost] > 0 {
		s.silentSince = d.now
	}
}

// deviceDeadline returns when expireDeviceTimers is due, or vtime.Never.
func (d *device) deviceDeadline(p *peer) vtime.Time {
	s := p.sender
	if s == nil {
		return never
	}
	return min(s.resendAt, s.retryAt, s.silentSince.Add(d.config.GiveUp))
}

func (d *device) expireDeviceTimers(p *peer) {
	s, now := p.sender, d.now
	if s == nil {
		return
	}
	if s.silentSince.Add(d.config.GiveUp) <= now {
		d.context.Stats.Timeouts++
		if p.answered {
			d.reach(transition.RDMUnresponsive)
			d.giveUp(p, verbs.Unresponsive, false)
		} else {
			d.reach(transition.RDMUnreachable)
			d.giveUp(p, verbs.Unreachable, false)
		}
		return
	}
	if s.resendAt <= now {
		d.expireResendTimer(p)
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

// giveUp lets go of all packets to a peer, and tells the client.
func (d *device) giveUp(p *peer, status verbs.Status, gone bool) {
	d.abandon(p)
	p.gone = p.gone || gone
	d.client.finish(outcome{peer: p, status: status, gone: gone})
}

// abandon leaves the packets in flight among the reposts. The PSNs go on, so that the peer can tell old from new.
func (d *device) abandon(p *peer) {
	s := d.needSender(p)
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

// readmit lets packets go again to a peer that has been given up, once the client has taken the old ones back.
func (p *peer) readmit() { p.sender.givenUp = false }
