package rdmoracle

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/congestion"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// lossRule says which packets to one peer are lost, and sets why in each. Its String tells what its timeout follows from.
type lossRule interface {
	fmt.Stringer
	answered(answer rdm.Answer, overtaken []*packet) (lost []*packet)
	expired(now vtime.Time, unanswered []*packet) (lost []*packet)
	timeout(expiries int) vtime.Duration
}

func (e *End) newLossRule(r *relation) lossRule {
	switch {
	case e.ownPolicy != nil:
		return ownRule{r}
	case e.fabric != nil:
		return &sprayedRule{fabric: e.fabric, estimate: estimate{config: e.Config}}
	}
	return &orderedRule{estimate: estimate{config: e.Config}}
}

func (k *packet) described() rdm.Transmission {
	return rdm.Transmission{Time: k.sentAt, Number: k.number, Attempt: int(k.attempt), Path: int(k.path), Lost: k.state == lost}
}

// unansweredUpTo returns the packets whose last transmission has no answer, and is no later than a number.
func (s *sender) unansweredUpTo(number int) (found []*packet) {
	for _, k := range s.flight {
		if k.number > number && k.attempt == 0 {
			break
		}
		if k.number <= number && k.state == unanswered {
			found = append(found, k)
		}
	}
	return found
}

func (r *relation) judge(kind rdm.AnswerKind, to rdm.Transmission, overtaken []*packet) (found []*packet) {
	answer := rdm.Answer{Time: r.end.input.now, Kind: kind, To: to, Expiries: r.expiries, Missed: r.missed}
	r.missed = 0
	return r.rule.answered(answer, overtaken)
}

// loss is a transmission that has been taken for lost.
type loss struct {
	relation *relation
	psn      wire.PSN
	rdm.Transmission
}

// An endpoint remembers so many losses, and then forgets the oldest few at once.
const rememberedLosses, forgottenAtOnce = 64, 16

func (r *relation) markLost(found []*packet, cause wirefmt.ResendCause) {
	e := r.end
	for _, k := range found {
		r.party.Notef("must take PSN %d for lost: %s", k.psn, k.why)
		r.move(k, lost)
		k.cause, r.lastLost = cause, k
		if len(e.losses) == rememberedLosses {
			e.losses = slices.Delete(e.losses, 0, forgottenAtOnce)
		}
		e.losses = append(e.losses, loss{r, k.psn, k.described()})
	}
	if len(found) > 0 {
		r.expectTold(congestion.Event{What: either(cause == wirefmt.AfterGap, congestion.Lost, congestion.TimedOut)})
	}
}

// recallLoss returns the transmission that an answer is to, if that was taken for lost; else the zero value.
func (r *relation) recallLoss(answer *wire.Packet) rdm.Transmission {
	for _, l := range r.end.losses {
		if l.relation == r && l.psn == answer.PSN && l.Attempt == int(wirefmt.RDM(answer).Attempt) {
			return l.Transmission
		}
	}
	return rdm.Transmission{}
}

// estimate is the round trip to a peer, by TCP's weights.
type estimate struct {
	config          *rdm.Config
	samples         int
	mean, deviation vtime.Duration
}

func (e *estimate) sample(roundTrip vtime.Duration) {
	if e.samples == 0 {
		e.mean, e.deviation = roundTrip, e.config.FirstTimeout/4
	}
	e.samples++
	miss := roundTrip - e.mean
	e.deviation += (max(miss, -miss) - e.deviation) / 4
	e.mean += miss / 8
}

// wait is the mean plus four deviations, and at least twice the mean and the least timeout.
func (e *estimate) wait() vtime.Duration {
	if e.samples == 0 {
		return max(e.config.FirstTimeout, e.config.MinTimeout)
	}
	return max(e.mean+4*e.deviation, 2*e.mean, e.config.MinTimeout)
}

// doubled doubles a wait for each expiry, until it outlasts the peer.
func (e *estimate) doubled(wait vtime.Duration, expiries int) vtime.Duration {
	for i := 0; i < expiries && wait < e.config.GiveUp; i++ {
		wait *= 2
	}
	return wait
}

func (e *estimate) String() string {
	if e.samples == 0 {
		return fmt.Sprintf("no measured round trip (the first timeout is %v)", e.config.FirstTimeout)
	}
	return fmt.Sprintf("the measured round trip (mean %v, deviation %v, samples %d)", e.mean, e.deviation, e.samples)
}

// orderedRule is the built-in policy for paths that keep packets in order.
type orderedRule struct {
	estimate
	lossy bool // a packet has been lost, and no resend has proved needless since
}

func (o *orderedRule) answered(answer rdm.Answer, overtaken []*packet) (found []*packet) {
	switch answer.Kind {
	case rdm.ToLatest:
		o.sample(answer.RoundTrip())
	case rdm.ToEarlier:
		o.lossy = false
	}
	for _, k := range overtaken {
		if why := o.whyLost(k, answer); why != "" {
			k.why, o.lossy = why, true
			found = append(found, k)
		}
	}
	return found
}

func (o *orderedRule) whyLost(k *packet, answer rdm.Answer) string {
	const placesAllowed = 2
	samePath := int(k.path) == answer.To.Path
	places, later := answer.To.Number-k.number, answer.To.Time.Sub(k.sentAt)
	switch {
	case answer.Kind == rdm.ToProbe && samePath:
		return "a probe that followed it down its path has been answered"
	case answer.Kind == rdm.ToProbe && answer.Expiries > probesOnPath:
		return "three probes down its path have had no answer, and one down another path has"
	case answer.Kind == rdm.ToProbe:
	case samePath && places > placesAllowed:
		return fmt.Sprintf("a packet that left %d places after it has been answered first, and 3 call for a fast resend", places)
	case samePath && later > o.mean/4:
		return fmt.Sprintf("a packet that left %v after it has been answered first, and a quarter of the round trip of %v calls for a fast resend", later, o.mean)
	case o.lossy && later >= o.wait():
		return fmt.Sprintf("a packet on another path has overtaken it by %v, which is a whole timeout, and others have been lost", later)
	}
	return ""
}

func (o *orderedRule) expired(_ vtime.Time, unanswered []*packet) []*packet {
	return oldestIf(o.lossy, unanswered)
}

// oldestIf takes the oldest packet for lost at an expiry, where losses are known.
func oldestIf(lossy bool, unanswered []*packet) []*packet {
	if !lossy {
		return nil
	}
	unanswered[0].why = "the resend timer has expired, and packets have been lost before, so it goes with no probe"
	return unanswered[:1]
}

func (o *orderedRule) timeout(expiries int) vtime.Duration { return o.doubled(o.wait(), expiries) }
