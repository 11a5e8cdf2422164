package rdmep

import (
	"math"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// probesOnPath is how many probes follow the oldest packet down its path, before they try the others.
const probesOnPath = 3

// rememberedLosses is how many of the transmissions that it has taken for lost an endpoint can match with a late answer.
const rememberedLosses = 64

// suspectAfter is how many later packets may be answered before a sprayed one, until the device asks for its answers in order.
const suspectAfter = 32

// lossDetector is the device's side of a resend policy.
type lossDetector struct {
	// The transmissions that the policy is being asked about, and their packets.
	shown    []rdm.Transmission
	suspects []*packet
	losses   []loss // the latest last
}

// loss is a transmission that has been taken for lost.
type loss struct {
	peer *peer
	psn  wire.PSN
	rdm.Transmission
}

// startTimer starts the resend timer anew.
func (d *device) startTimer(p *peer) {
	p.sender.resendAt = d.now.Add(d.askTimeout(p))
}

// number unwraps a place among the transmissions.
func (p *peer) number(order uint32) int { return int(p.sent) - int(int32(p.sent-order)) }

func (p *peer) describe(k *packet) rdm.Transmission {
	return rdm.Transmission{Time: k.at, Number: p.number(k.order), Attempt: int(k.attempt), Path: int(k.path), Lost: k.state == lost}
}

// show lists for the policy the unanswered transmissions up to a place in their order.
func (d *device) show(p *peer, last uint32) []rdm.Transmission {
	shown, suspects := d.shown[:0], d.suspects[:0]
	for k := p.sender.first; k != nil; k = k.next {
		inRange := int32(last-k.order) >= 0
		if !inRange && k.attempt == 0 {
			break // all later PSNs have left later still
		}
		if inRange && k.state == unanswered {
			shown, suspects = append(shown, p.describe(k)), append(suspects, k)
		}
	}
	d.shown, d.suspects = shown, suspects
	return shown
}

// takeVerdicts queues the resends that the policy has asked for, and reports whether there are any.
func (d *device) takeVerdicts(p *peer, cause wirefmt.ResendCause) (found bool) {
	for i := range d.shown {
		if d.shown[i].Lost {
			d.markLost(p, d.suspects[i], cause)
			found = true
		}
	}
	switch flow := d.flow(p); {
	case !found || flow == nil:
	case cause == wirefmt.AfterGap:
		flow.Lost(d.now)
	default:
		flow.TimedOut(d.now)
	}
	return found
}

func (d *device) markLost(p *peer, k *packet, cause wirefmt.ResendCause) {
	p.sender.move(k, lost)
	k.resend = cause
	if len(d.losses) == rememberedLosses {
		d.losses = slices.Delete(d.losses, 0, rememberedLosses/4)
	}
	d.losses = append(d.losses, loss{peer: p, psn: k.psn, Transmission: p.describe(k)})
}

// recallLoss returns the transmission that an answer is to, if that was taken for lost; else the zero value.
func (d *device) recallLoss(p *peer, answer *wire.Packet) rdm.Transmission {
	for _, l := range d.losses {
		if l.peer == p && l.psn == answer.PSN && l.Attempt == int(wirefmt.RDM(answer).Attempt) {
			return l.Transmission
		}
	}
	return rdm.Transmission{}
}

// judgeOvertaken follows the answer to a packet's latest transmission.
func (d *device) judgeOvertaken(p *peer, answered *packet) {
	var overtaken []rdm.Transmission
	if answered != p.sender.first || answered.attempt > 0 {
		overtaken = d.show(p, answered.order-1)
	}
	d.tellAnswered(p, rdm.ToLatest, p.describe(answered), overtaken)
	p.sender.expiries = 0
	if len(overtaken) > 0 && d.takeVerdicts(p, wirefmt.AfterGap) {
		d.reach(transition.RDMOvertaken)
	}
}

// judgeLateAnswer follows the answer for a packet that is no longer in flight.
func (d *device) judgeLateAnswer(p *peer, answer *wire.Packet) {
	d.reach(transition.RDMLateAnswer)
	if to := d.recallLoss(p, answer); to.Lost && p.history.started {
		d.tellAnswered(p, rdm.ToFinished, to, nil)
	}
}

// expireResendTimer has the peer probed, unless the policy resends something.
func (d *device) expireResendTimer(p *peer) {
	s := p.sender
	s.resendAt = never
	s.expiries = min(s.expiries+1, math.MaxUint16-1)
	unanswered := d.show(p, p.sent)
	if len(unanswered) == 0 {
		return
	}
	d.tellExpired(p, unanswered)
	if d.takeVerdicts(p, wirefmt.AfterTimeout) {
		d.reach(transition.RDMTimedOut)
		d.context.Stats.Timeouts++
	} else {
		s.probeDue = true
	}
}

// stamp is a time in whole nanoseconds, as a probe carries it. It wraps after 4 s.
func stamp(t vtime.Time) uint32 { return uint32(t / vtime.Time(vtime.Nanosecond)) }

// sendProbe follows the oldest packet down its path. If that stays silent, each further probe tries the next path.
// The answer repeats the probe's place among the transmissions, its path and its time.
func (d *device) sendProbe(p *peer, out *wire.Packet) {
	d.reach(transition.RDMProbed)
	d.context.Stats.Probes++
	k := p.sender.oldestUnanswered()
	detours := max(p.sender.expiries, probesOnPath) - probesOnPath
	path := (k.path + uint8(detours)) & (1<<d.lmc - 1)
	p.sender.probeDue = false
	d.address(p, path, out)
	out.Opcode, out.PSN = wire.RDMDirect, k.psn
	h := wirefmt.RDM(out)
	h.Kind, h.Operation, h.Attempt, h.Message = wirefmt.RDMProbe, p.sent, uint16(path), stamp(d.now)
}

func answerProbe(in, reply *wire.Packet) bool {
	asked, h := wirefmt.RDM(in), wirefmt.RDM(reply)
	h.Kind, h.Operation, h.Message = wirefmt.RDMProbe, asked.Operation, asked.Message
	return answer(in, wire.Ack, reply)
}

// handleProbeAnswer has the policy judge what left before the probe. It is no progress, so it does not put off giving up.
func (d *device) handleProbeAnswer(p *peer, answer *wire.Packet) {
	p.answered = true
	if !p.history.started || !d.probeFindsLoss(p, wirefmt.RDM(answer)) {
		d.reach(transition.RDMProbeInVain)
		return
	}
	d.reach(transition.RDMProbeFindsLoss)
	d.context.Stats.Timeouts++
	p.sender.expiries = 0
	p.sender.probeDue, p.sender.resendAt = false, vtime.Never // the first resend starts the timer anew
}

func (d *device) probeFindsLoss(p *peer, h *wirefmt.RDMHeader) bool {
	roundTrip := vtime.Duration(stamp(d.now)-h.Message) * vtime.Nanosecond
	probe := rdm.Transmission{Time: d.now.Add(-roundTrip), Number: p.number(h.Operation), Path: int(h.Attempt)}
	d.tellAnswered(p, rdm.ToProbe, probe, d.show(p, h.Operation))
	return d.takeVerdicts(p, wirefmt.AfterTimeout)
}

// suspectsLoss reports whether the oldest packet is overtaken by so many that the answers should come in order.
// One whose own answer keeps to a path does not count. Sprayed answers overtake that as a matter of course, so it would hold
// the flow's answers on that path for good.
func (p *peer) suspectsLoss() bool {
	oldest := p.sender.first
	answeredAhead := p.nextPSN.Since(oldest.psn) - p.sender.count()
	return answeredAhead >= suspectAfter && !oldest.inOrder
}

// routeAnswer lets switches spray an answer, unless the peer misses a packet.
// The answers then keep their order and are numbered, so that a gap among them can prove that the fabric loses packets.
func (p *peer) routeAnswer(in, reply *wire.Packet) {
	if !wirefmt.RDM(in).AnswerInOrder {
		wirefmt.PrivateOf(reply).MayReorder = true
		return
	}
	x := p.needExtras()
	x.answersSent++
	wirefmt.RDM(reply).Lag = x.answersSent
}

// countMissed notes the gap, if any, before a numbered answer.
func (p *peer) countMissed(answer *wire.Packet) {
	x := p.needExtras()
	number := wirefmt.RDM(answer).Lag
	if ahead := int16(number - x.lastAnswer); ahead > 0 {
		p.sender.missed += uint16(ahead - 1)
		x.lastAnswer = number
	}
}
