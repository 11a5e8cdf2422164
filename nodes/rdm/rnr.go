package rdm

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// rnrState is the provider's software queue and back-off for one peer.
type rnrState struct {
	queue      packetList     // a message's packets together, messages in the order they joined
	backoff    vtime.Duration // the last wait. It outlives its period, so that the next one doubles
	backoffEnd vtime.Time
	backingOff bool
	listed     bool // among the resendable
}

// RNRStep is a step of the provider's RNR path.
type RNRStep uint8

// The steps.
const (
	Queued    RNRStep = iota + 1 // the device gave a packet back
	BackedOff                    // it had done so before, and a back-off starts
	Resent                       // the provider posted it again
)

// RNREvent tells of one step.
type RNREvent struct {
	Time    vtime.Time
	Step    RNRStep
	Peer    wire.Address
	ID      uint64         // the message's
	Backoff vtime.Duration // the peer's last wait, or 0
}

func (e *Endpoint) tell(now vtime.Time, step RNRStep, p *peer, k *packet) {
	if e.config.OnRNR != nil {
		e.config.OnRNR(RNREvent{now, step, p.address, p.sendOf(k).ID, p.backoff})
	}
}

// queueForRNR takes a refused packet. Its first RNR has it resent at the next pass; each later one backs off.
func (e *Endpoint) queueForRNR(now vtime.Time, p *peer, k *packet) {
	s, previous := p.sendOf(k), p.queue.last
	if s.queued > 0 && previous.message != k.message {
		for previous = p.queue.first; previous.message != k.message || previous.next.message == k.message; {
			previous = previous.next
		}
	}
	p.queue.insertAfter(previous, k)
	s.queued++
	e.queued++
	k.retransmit = true
	e.tell(now, Queued, p, k)

	switch {
	case !k.metRNR:
		k.metRNR = true
		if !p.backingOff {
			e.markResendable(p)
		}
	case p.backingOff:
		p.backoffEnd = now.Add(p.backoff)
	default:
		p.backoff = e.nextBackoff(p.backoff)
		p.backingOff, p.backoffEnd = true, now.Add(p.backoff)
		e.tell(now, BackedOff, p, k)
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
	p.backoff, p.backingOff = 0, false
	if p.queue.count > 0 {
		e.markResendable(p)
	}
}

// backoffAlarm returns when the peer must be listed for a pass, or vtime.Never.
func (r *rnrState) backoffAlarm() vtime.Time {
	if !r.backingOff || r.listed {
		return vtime.Never
	}
	return r.backoffEnd
}

func (e *Endpoint) markResendable(p *peer) {
	if !p.listed {
		p.listed = true
		e.resendable.Push(p)
	}
}

// ResendQueued is the second half of a progress pass: it ends the back-offs that have
// run their time, and reposts the queued packets of all peers that are not backing off.
func (e *Endpoint) ResendQueued(now vtime.Time) {
	e.ringAlarms(now)
	for e.resendable.Len() > 0 {
		p := e.resendable.Pop()
		p.listed, p.backingOff = false, p.backingOff && now < p.backoffEnd
		for !p.backingOff && p.queue.count > 0 {
			k := p.queue.pop()
			k.retransmit = false
			p.sendOf(k).queued--
			e.queued--
			p.reposts.push(k)
			e.tell(now, Resent, p, k)
		}
		e.review(p)
	}
}
