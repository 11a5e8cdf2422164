package rdm

import (
	"math"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// deviceSender is the device's state for the packets to one peer.
type deviceSender struct {
	flight  packetList // by PSN
	reposts packetList // from the provider, waiting for a place in flight
	states  [resumed + 1]uint16
	nextPSN wire.PSN
	sent    uint32 // transmissions so far

	roundTrip   roundTrip
	resendAt    vtime.Time
	retryAt     vtime.Time // the end of the first RNR pause
	silentSince vtime.Time // vtime.Never unless an answer is owed
	answered    bool       // ever
	givenUp     bool       // and the provider does not know yet
}

// maxLag bounds how far new PSNs may run ahead of one that is stuck.
const maxLag = math.MaxUint16

// reorderTolerance is how many later transmissions may be answered first.
const reorderTolerance = 3

func (d *deviceSender) move(k *packet, to packetState) {
	d.states[k.state]--
	d.states[to]++
	k.state = to
}

func (d *deviceSender) hasResend() bool { return d.states[lost]+d.states[resumed] > 0 }

func (e *Endpoint) canSend(p *peer) bool {
	if p.hasResend() {
		return true
	}
	return (p.reposts.count > 0 || p.hasFresh() && !p.backingOff) && p.flight.count < e.config.Window &&
		!p.givenUp && (p.flight.first == nil || p.nextPSN.Since(p.flight.first.psn) <= maxLag)
}

// transmit sends what canSend promised: a resend, else a repost, else a fresh packet.
func (e *Endpoint) transmit(now vtime.Time, p *peer, out *wire.Packet) {
	k := p.flight.first
	if p.hasResend() {
		for k.state != lost && k.state != resumed {
			k = k.next
		}
		k.attempt++
		k.resent = true
		p.move(k, unanswered)
	} else {
		k = e.admit(p)
	}
	p.sent++
	k.order, k.at = p.sent, now

	e.fill(p, k, out)
	out.PSN, out.AckReq = k.psn, true
	out.RDM.Attempt, out.RDM.Lag = k.attempt, uint16(k.psn.Since(p.flight.first.psn))
	e.context.Stats.DataPackets++
	if k.resent || k.metRNR {
		e.context.Stats.Retransmits++
	}
	if p.resendAt == vtime.Never {
		p.resendAt = now.Add(p.roundTrip.timeout(e.config))
	}
	p.silentSince = min(p.silentSince, now)
}

// admit gives the provider's next packet a PSN.
func (e *Endpoint) admit(p *peer) *packet {
	var k *packet
	if p.reposts.count > 0 {
		k = p.reposts.pop()
	} else {
		k = e.cutFresh(p)
	}
	k.psn, p.nextPSN = p.nextPSN, p.nextPSN.Add(1)
	k.state, k.attempt, k.resent, k.rnrRetries = unanswered, 0, false, uint8(e.config.RNRRetry)
	p.states[unanswered]++
	p.flight.push(k)
	return k
}

func (e *Endpoint) handleAnswer(now vtime.Time, p *peer, answer *wire.Packet) {
	var previous *packet
	k := p.flight.first
	for k != nil && k.psn != answer.PSN {
		previous, k = k, k.next
	}
	if k == nil {
		return
	}
	// Only the answer to the last transmission tells the round trip, and only its NAK is news.
	latest := answer.RDM.Attempt == k.attempt && (k.state == unanswered || k.state == lost)
	if latest {
		p.roundTrip.sample(now.Sub(k.at), e.config)
		p.markOvertaken(k)
	}
	taken := answer.Syndrome.IsAck()
	switch {
	case taken || latest && k.rnrRetries == 0:
		p.states[k.state]--
		e.finish(now, outcome{p, p.flight.removeAfter(previous), taken})
	case latest:
		if k.rnrRetries != forEver {
			k.rnrRetries--
		}
		p.move(k, paused)
		k.at = now.Add(e.config.RNRDelay)
		p.retryAt = min(p.retryAt, k.at)
	}

	p.answered, p.resendAt, p.silentSince = true, vtime.Never, vtime.Never
	if p.states[unanswered] > 0 {
		p.resendAt = now.Add(p.roundTrip.timeout(e.config))
	}
	if p.states[unanswered]+p.states[lost] > 0 {
		p.silentSince = now
	}
}

// markOvertaken takes for lost what left well before a packet that has been answered.
func (d *deviceSender) markOvertaken(answered *packet) {
	for k := d.flight.first; k != nil && (k != answered || answered.resent); k = k.next {
		lead := int32(answered.order - k.order)
		if k.state == unanswered && (lead >= reorderTolerance || answered.at.Sub(k.at) > d.roundTrip.mean/4) {
			d.move(k, lost)
		}
	}
}

func (e *Endpoint) expireDeviceTimers(now vtime.Time, p *peer) {
	if p.silentSince.Add(e.config.GiveUp) <= now {
		e.context.Stats.Timeouts++
		p.abandon()
		e.finish(now, outcome{peer: p})
		return
	}
	if p.resendAt <= now {
		e.context.Stats.Timeouts++
		p.probe()
	}
	if p.retryAt <= now {
		p.resume(now)
	}
}

// probe resends one packet only: its answer will show which of the others are lost.
func (d *deviceSender) probe() {
	d.resendAt = vtime.Never
	d.roundTrip.timedOut()
	for k := d.flight.first; k != nil; k = k.next {
		if k.state == unanswered {
			d.move(k, lost)
			return
		}
	}
}

func (d *deviceSender) resume(now vtime.Time) {
	d.retryAt = vtime.Never
	for k := d.flight.first; k != nil; k = k.next {
		if k.state == paused && k.at <= now {
			d.move(k, resumed)
		} else if k.state == paused {
			d.retryAt = min(d.retryAt, k.at)
		}
	}
}

// abandon forgets all packets. The PSNs go on, so that the peer can tell old from new.
func (d *deviceSender) abandon() {
	*d = deviceSender{
		nextPSN: d.nextPSN, answered: d.answered, givenUp: true,
		resendAt: vtime.Never, retryAt: vtime.Never, silentSince: vtime.Never,
	}
}
