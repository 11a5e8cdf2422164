package rdmoracle

import (
	"fmt"
	"math"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/congestion"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// This file says what answers and silence mean for the packets in flight.

// The NAKs that make a sender give its peer up.
const (
	unknownPeerNak = wire.InvalidRequestNak
	resetNak       = wire.RemoteOperationNak
)

// sender is the account of the packets in flight to a peer. Giving the peer up clears it.
type sender struct {
	flight  []*packet // in the order of their PSNs
	inState [stateCount]int
	sent    int      // transmissions
	rule    lossRule // nil until the first
	missed  int      // numbered answers that are lost, and that the rule has yet to hear of

	timerFrom, resendAt   vtime.Time
	expiries              int
	probeDue              bool
	retryAt               vtime.Time // the end of the first pause after an RNR NAK
	silentSince           vtime.Time // vtime.Never unless an answer is owed
	lastLost, lastRefused *packet

	// Under congestion control.
	hasFlow                bool
	rateWait, excusedUntil vtime.Time
}

func idleSender() sender { return sender{resendAt: never, retryAt: never, silentSince: never} }

func (s *sender) move(k *packet, to packetState) {
	s.inState[k.state]--
	s.inState[to]++
	k.state = to
}

// find returns the packet in flight that has a PSN, or nil.
func (s *sender) find(psn wire.PSN) *packet {
	if i, found := slices.BinarySearchFunc(s.flight, psn, func(k *packet, psn wire.PSN) int { return k.psn.Since(psn) }); found {
		return s.flight[i]
	}
	return nil
}

// oldestIn returns the first packet in a state that some packet is in.
func (s *sender) oldestIn(state packetState) *packet {
	return s.flight[slices.IndexFunc(s.flight, func(k *packet) bool { return k.state == state })]
}

func (r *relation) startTimer() {
	r.timerFrom = r.end.input.now
	r.resendAt = r.timerFrom.Add(r.rule.timeout(r.expiries))
}

func (r *relation) hearAnswer(in *wire.Packet) {
	h := wirefmt.RDM(in)
	if r.end.Host.Reorders && !in.MayReorder() && in.Syndrome != resetNak {
		if ahead := int16(h.Lag - r.lastNumbered); ahead > 0 {
			r.missed, r.lastNumbered = r.missed+int(ahead)-1, h.Lag
		}
	}
	if in.BECN() {
		r.expectTold(congestion.Event{What: congestion.Marked})
	}
	k := r.find(in.PSN)
	switch {
	case h.Kind == wirefmt.RDMProbe:
		r.hearProbeAnswer(h)
	case k == nil:
		r.meet("an answer to no packet in flight")
		if to := r.recallLoss(in); to.Lost && r.rule != nil {
			r.judge(rdm.ToFinished, to, nil)
		}
	case in.Syndrome == resetNak:
		r.meet("a NAK: the peer has restarted")
		r.giveUp(verbs.PeerReset, true, "a NAK says that it has restarted")
	case in.Syndrome == unknownPeerNak:
		r.meet("a NAK: the peer has removed us")
		r.giveUp(verbs.PeerReset, false, "a NAK says that it has removed this address")
	default:
		r.hearAnswerTo(k, in)
		r.restartTimers()
	}
}

func (r *relation) hearAnswerTo(k *packet, in *wire.Packet) {
	isLatest := wirefmt.RDM(in).Attempt == k.attempt && (k.state == unanswered || k.state == lost)
	r.meet(answerEvent(in.Syndrome, isLatest))
	if isLatest {
		r.markLost(r.judge(rdm.ToLatest, k.described(), r.unansweredUpTo(k.number-1)), wirefmt.AfterGap)
		r.expiries = 0
	} else {
		r.judge(rdm.ToEarlier, r.recallLoss(in), nil)
	}
	switch {
	case in.Syndrome.IsAck():
		r.expectTold(congestion.Event{What: congestion.Acked, Packets: 1, RoundTrip: either(isLatest, r.end.input.now.Sub(k.sentAt), 0)})
		r.handBack(k, verbs.Success)
	case !isLatest: // a NAK that is no news
	case in.Syndrome.IsRNRNak():
		r.hearRNR(k)
	default:
		r.handBack(k, statusOfNak[in.Syndrome])
	}
}

var statusOfNak = map[wire.Syndrome]verbs.Status{
	wire.RemoteAccessNak: verbs.RemoteAccessError,
	wirefmt.TooLongNak:   verbs.RemoteInvalidRequest,
	wirefmt.FailedNak:    verbs.RemoteOperationError,
	wirefmt.DestroyedNak: verbs.PeerReset,
}

func (r *relation) hearRNR(k *packet) {
	c, now := r.end.Config, r.end.input.now
	k.refusals++
	k.refusedAt, r.lastRefused = now, k
	if k.refusals > c.RNRRetry && c.RNRRetry != rdm.RetryForEver {
		r.handBack(k, verbs.RNRRetryExceeded)
		return
	}
	r.move(k, paused)
	r.retryAt = min(r.retryAt, now.Add(c.RNRDelay))
}

func (r *relation) rnrAllowance() string {
	if retries := r.end.Config.RNRRetry; retries != rdm.RetryForEver {
		return fmt.Sprintf("exactly %d sends", retries+1)
	}
	return "any number of sends"
}

// restartTimers follows any answer for a packet in flight, which shows that the peer is there.
func (r *relation) restartTimers() {
	r.answered = true
	r.probeDue, r.resendAt, r.silentSince = false, never, never
	if r.inState[unanswered] > 0 {
		r.startTimer()
	}
	if r.inState[unanswered]+r.inState[lost] > 0 {
		r.silentSince = r.end.input.now
	}
}

// hearProbeAnswer may find a loss. It is no progress, so the silence goes on.
func (r *relation) hearProbeAnswer(h *wirefmt.RDMHeader) {
	r.answered = true
	if r.rule == nil {
		r.meet("the answer to a probe from before it was given up")
		return
	}
	now := r.end.input.now
	roundTrip := vtime.Duration(nanoseconds(now)-h.Message) * vtime.Nanosecond
	number := r.sent + int(int32(h.Operation-uint32(r.sent)))
	found := r.judge(rdm.ToProbe, rdm.Transmission{Time: now.Add(-roundTrip), Number: number, Path: int(h.Attempt)}, r.unansweredUpTo(number))
	r.meet(either(len(found) > 0, "a probe's answer that shows a loss", "a probe's answer that shows none"))
	if len(found) > 0 {
		r.markLost(found, wirefmt.AfterTimeout)
		r.expiries, r.probeDue, r.resendAt = 0, false, never
	}
}

func (r *relation) handBack(k *packet, status verbs.Status) {
	r.inState[k.state]--
	r.flight = without(r.flight, k)
	r.end.report(event{relation: r, packet: k, status: status})
}

func (r *relation) expireDevice() {
	now := r.end.input.now
	if r.giveUpAt() <= now {
		r.meet("the silence lasts rdm_give_up")
		why := fmt.Sprintf("it has been silent for rdm_give_up=%v, and has %s before", r.end.Config.GiveUp, either(r.answered, "answered", "never answered"))
		r.giveUp(either(r.answered, verbs.Unresponsive, verbs.Unreachable), false, why)
		return
	}
	if r.resendAt <= now {
		r.expireResendTimer()
	}
	if r.retryAt <= now {
		r.endPauses()
	}
}

func (r *relation) expireResendTimer() {
	r.meet("the resend timer expires")
	r.party.Notef("the resend timer expires after %v", r.resendAt.Sub(r.timerFrom))
	r.resendAt, r.expiries = never, min(r.expiries+1, math.MaxUint16-1)
	if r.inState[unanswered] == 0 {
		return
	}
	found := r.rule.expired(r.end.input.now, r.unansweredUpTo(r.sent))
	r.markLost(found, wirefmt.AfterTimeout)
	r.probeDue = r.probeDue || len(found) == 0
}

func (r *relation) endPauses() {
	r.retryAt = never
	for _, k := range r.flight {
		switch end := k.refusedAt.Add(r.end.Config.RNRDelay); {
		case k.state != paused:
		case end > r.end.input.now:
			r.retryAt = min(r.retryAt, end)
		default:
			r.move(k, resumed)
			k.cause, k.why = wirefmt.AfterRNR, "the device's pause after its RNR NAK is over"
		}
	}
}

// giveUp has the device let go of all packets to the peer, and tell the provider.
func (r *relation) giveUp(status verbs.Status, gone bool, why string) {
	r.party.Notef("must give the peer up: %s", why)
	r.abandonFlight()
	r.gone = r.gone || gone
	r.gaveUpAt, r.gaveUpFor = r.end.input.now, why
	r.end.report(event{relation: r, status: status, gone: gone})
}

func (r *relation) abandonFlight() {
	r.reposts = append(r.reposts, r.flight...)
	r.sender, r.givenUp = idleSender(), true
}
