package rdmep

import (
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// The built-in resend policy takes a packet for lost only when something that left after it has been answered.
// Silence alone proves nothing: on a lossless fabric a packet may queue for thousands of round trips.
var _, _ rdm.Resender = ordered{}, sprayed{}

// history is what the built-in resenders have learnt of a peer.
type history struct {
	roundTrip roundTrip
	shortest  vtime.Duration // round trip, for sprayed
	// started says that a packet has left since the peer was last given up. It is kept under any policy.
	started bool
	// lossy tells ordered that a packet has been lost, and no resend since has turned out needless.
	lossy bool
	// leftBehind tells sprayed that the last answer showed overdue packets with a clean run after them, and that they are still in doubt.
	leftBehind bool
}

// ordered is the resender for paths that each keep their packets in order.
type ordered struct {
	limits timerLimits
	*history
}

// reorderTolerance is how many later transmissions may be answered first.
const reorderTolerance = 3

// Answered implements rdm.Resender.
func (o ordered) Answered(answer rdm.Answer, overtaken []rdm.Transmission) {
	switch answer.Kind {
	case rdm.ToLatest:
		o.roundTrip.sample(answer.RoundTrip(), o.limits)
		if len(overtaken) > 0 {
			o.judgeByPacket(answer.To, overtaken)
		}
	case rdm.ToProbe:
		for i := range overtaken {
			if overtaken[i].Path == answer.To.Path || answer.Expiries > probesOnPath {
				overtaken[i].Lost, o.lossy = true, true
			}
		}
	case rdm.ToEarlier:
		o.lossy = false
	}
}

// judgeByPacket takes for lost what left well before a packet that has been answered.
// Another path may be slower by any time. A packet there is given a whole timeout, and only once others have been lost.
func (o ordered) judgeByPacket(answered rdm.Transmission, overtaken []rdm.Transmission) {
	timeout := o.Timeout(0)
	for i, t := range overtaken {
		earlier := answered.Time.Sub(t.Time)
		passed := answered.Number-t.Number >= reorderTolerance || earlier > o.roundTrip.mean/4
		if t.Path == answered.Path && passed || o.lossy && earlier >= timeout {
			overtaken[i].Lost, o.lossy = true, true
		}
	}
}

// Timeout implements rdm.Resender.
func (o ordered) Timeout(expiries int) vtime.Duration {
	return o.limits.backOff(o.roundTrip.timeout(o.limits), expiries)
}

// Expired implements rdm.Resender. On a path that is known to lose packets it resends the oldest,
// which saves a probe's round trip, and whose answer shows as much.
func (o ordered) Expired(_ vtime.Time, unanswered []rdm.Transmission) { unanswered[0].Lost = o.lossy }

// timerLimits is the endpoint's settings for the resend timer.
type timerLimits struct{ config *rdm.Config }

func (l timerLimits) first() vtime.Duration { return l.config.FirstTimeout }
func (l timerLimits) least() vtime.Duration { return l.config.MinTimeout }

// backOff doubles a wait for each expiry.
func (l timerLimits) backOff(wait vtime.Duration, expiries int) vtime.Duration {
	for ; expiries > 0 && wait < l.config.GiveUp; expiries-- {
		wait *= 2
	}
	return wait
}

// roundTrip sets the resend timer from measured round trips, with TCP's weights.
//
// The deviation starts wide, so the timer comes down from FirstTimeout over some
// fifteen samples. One lucky sample, taken before an incast has built its queue,
// would otherwise set off resends of packets that are only waiting.
type roundTrip struct{ mean, deviation vtime.Duration }

func (r *roundTrip) sample(measured vtime.Duration, limits timerLimits) {
	if r.mean == 0 {
		r.mean, r.deviation = measured, limits.first()/4
	}
	r.deviation += (max(measured-r.mean, r.mean-measured) - r.deviation) / 4
	r.mean += (measured - r.mean) / 8
}

func (r *roundTrip) timeout(limits timerLimits) vtime.Duration {
	wait := limits.first()
	if r.mean != 0 {
		wait = r.mean + max(4*r.deviation, r.mean)
	}
	return max(wait, limits.least())
}
