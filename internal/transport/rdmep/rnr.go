package rdmep

import (
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/sim/vtime"
)

func (e *Endpoint) reportRNR(step rdm.RNRStep, p *peer, k *packet) {
	if e.config.OnRNR != nil {
		e.config.OnRNR(rdm.RNREvent{Time: e.now, Step: step, Peer: p.address, Kind: k.kind.String(), ID: k.workID(), Backoff: p.cold.backoff})
	}
}

// queueForRNR is RDM's back-off. A packet's first RNR has it resent at the next pass; at each later one the peer backs off.
func (e *Endpoint) queueForRNR(p *peer, k *packet) {
	e.postOffered(p)
	cold := p.needCold()
	backlog := p.growBacklog(rnrQueue)
	previous := backlog.last
	if op := k.op; op != nil {
		if op.queued > 0 && previous.op != op {
			previous = backlog.last.next
			for previous.op != op || previous.next.op == op {
				previous = previous.next
			}
		}
		op.queued++
	}
	backlog.insertAfter(previous, k)
	e.queued++
	k.retransmit = true
	e.reach(transition.RDMQueued)
	e.reportRNR(rdm.Queued, p, k)

	switch {
	case !k.metRNR || e.config.ImmediateResend:
		k.metRNR = true
		if !p.backingOff {
			e.markResendable(p)
		}
	case p.backingOff:
		e.reach(transition.RDMBackoffExtended)
		cold.backoffEnd = e.now.Add(cold.backoff)
	default:
		cold.backoff = e.nextBackoff(cold.backoff)
		cold.backoffEnd = e.now.Add(cold.backoff)
		p.backingOff = true
		e.reach(transition.RDMBackedOff)
		e.reportRNR(rdm.BackedOff, p, k)
	}
}

// postOffered gives the device all the packets that the provider has offered. libfabric has posted those already,
// so no resend overtakes them and no back-off stops them. Short of RNR, it is cheaper to cut each as it leaves.
func (e *Endpoint) postOffered(p *peer) {
	for p.has(providerQueue) && !p.backingOff {
		p.push(reposts, e.cut(p, providerQueue))
	}
}

// nextBackoff doubles the last wait. As in libfabric, the cap does not apply to the first.
func (e *Endpoint) nextBackoff(last vtime.Duration) vtime.Duration {
	switch {
	case last > 0:
		return min(2*last, e.config.MaxBackoff)
	case e.config.FirstBackoff > 0:
		return e.config.FirstBackoff
	default:
		return vtime.Duration(max(40, e.random.IntN(120))) * vtime.Microsecond
	}
}

// forgetBackoff ends the back-off early and starts the doubling over.
func (e *Endpoint) forgetBackoff(p *peer) {
	p.needCold().backoff = 0
	e.endBackoff(p)
	if p.has(rnrQueue) {
		e.markResendable(p)
	}
}

func (e *Endpoint) endBackoff(p *peer) {
	p.backingOff = false
	if p.blocked&inBackoff != 0 {
		p.blocked &^= inBackoff
		e.needBlocked().backoffEnded.Push(blockedPost{peer: p})
	}
}

// providerDeadline returns when the peer needs a progress pass, or vtime.Never.
func (p *peer) providerDeadline() vtime.Time {
	switch {
	case p.resendPending:
		return vtime.Never
	case p.backingOff:
		return min(p.cold.backoffEnd, p.handshakeAt(), p.pingAt())
	}
	return min(p.handshakeAt(), p.pingAt())
}

func (e *Endpoint) markResendable(p *peer) {
	if !p.resendPending {
		p.resendPending = true
		e.resendable.Push(p)
	}
}

// ResendQueued is the second half of a progress pass: it ends the back-offs that have
// run their time, and reposts the queued packets of all peers that are not backing off.
func (e *Endpoint) ResendQueued(now vtime.Time) {
	if e.isPaused() {
		return
	}
	e.device.HandleTimeout(now)
	for e.resendable.Len() > 0 {
		p := e.resendable.Pop()
		p.resendPending = false
		if p.cold == nil || p.cold.backoffEnd <= now {
			e.endBackoff(p)
		}
		e.postDueControls(p)
		for !p.backingOff && p.has(rnrQueue) {
			k := p.pop(rnrQueue)
			k.retransmit = false
			if k.op != nil {
				k.op.queued--
			}
			e.queued--
			p.push(reposts, k)
			e.reportRNR(rdm.Resent, p, k)
		}
		e.reschedule(p)
	}
}
