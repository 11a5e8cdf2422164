package rdmep

import (
	"cmp"

	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Where switches spray, no probe can follow a packet, so nothing proves that it is lost and not late. It counts as lost
// once something is answered that left long after it. How long depends on whether the fabric is known to lose packets.

const (
	// Where no loss is known, a packet is given so many of the longest round trips of late, and more for each that is overdue.
	losslessRoundTrips, roundTripsForEach = 3, 2
	// cleanRun is how many packets in a row must be answered after the overdue ones, to show that no path holds packets up any more.
	cleanRun = 256
	// A probe is prompt if it takes at most so many of the peer's shortest round trip.
	promptRoundTrips = 2

	// lossMemory is for how many answers a loss makes the next one likely.
	lossMemory = 1 << 14
	// A needless resend outweighs so many losses, of which no more than mostLosses count.
	needlessWeight, mostLosses = 4, 16
	// A path that no answer has shown yet may be slower by this share of FirstTimeout: by default, by 12 km of fibre.
	// The allowance is halved after pathSamples answers, and falls further with each.
	unseenPathShare, pathSamples = 16, 256
	// peakMemory is for how many times its own length a long round trip is remembered in full.
	peakMemory = 16
)

// sprayedFabric is what an endpoint has learnt from all its peers. Their packets share the same links.
type sprayedFabric struct {
	timerLimits
	peak      vtime.Duration // the longest round trip of late
	epochPeak vtime.Duration // the longest in this epoch
	epochEnd  vtime.Time

	answers  int
	losses   int // of late, less those that needless resends have outweighed
	lastLoss int // the answers until then
}

func (f *sprayedFabric) isLossy() bool { return f.losses > 0 && f.answers-f.lastLoss < lossMemory }

func (f *sprayedFabric) noteLoss() {
	f.losses, f.lastLoss = min(f.losses+1, mostLosses), f.answers
}

// patience returns by how long packets may be overtaken, if so many to one peer are overdue.
// A slow path holds up one packet after another, so each makes a loss less likely.
func (f *sprayedFabric) patience(overdue int) vtime.Duration {
	if f.isLossy() {
		return f.peak
	}
	slowPath := min(vtime.Duration(overdue)*max(roundTripsForEach*f.peak, f.least()), f.first())
	return max(losslessRoundTrips*f.peak, f.unseenPath()) + slowPath
}

// patienceAfterCleanRun is for packets that went missing together, as they do in a switch that dies. Their number shows no slow path.
// Once the queues have drained, they need no allowance for a queue that is still growing.
func (f *sprayedFabric) patienceAfterCleanRun(drained bool) vtime.Duration {
	wait := losslessRoundTrips * f.peak
	if drained {
		wait = f.peak
	}
	return max(wait, f.unseenPath()) + f.least()
}

func (f *sprayedFabric) unseenPath() vtime.Duration {
	return f.first() / unseenPathShare * pathSamples / vtime.Duration(pathSamples+f.answers)
}

// sample notes a round trip. The peak falls by half at most in an epoch, and not at all while nothing is sent.
func (f *sprayedFabric) sample(now vtime.Time, roundTrip vtime.Duration) {
	f.epochPeak = max(f.epochPeak, roundTrip)
	if now < f.epochEnd && roundTrip <= f.peak {
		return
	}
	f.peak, f.epochPeak = max(f.epochPeak, f.peak/2), 0
	f.epochEnd = now.Add(peakMemory * f.peak)
}

// sprayed is the resender for packets that switches forward adaptively.
type sprayed struct {
	fabric *sprayedFabric
	*history
}

// Answered implements rdm.Resender.
func (s sprayed) Answered(answer rdm.Answer, overtaken []rdm.Transmission) {
	f := s.fabric
	if answer.Kind == rdm.ToEarlier && !answer.To.Lost {
		return
	}
	f.sample(answer.Time, answer.RoundTrip())
	if answer.Kind == rdm.ToLatest {
		s.shortest = min(cmp.Or(s.shortest, answer.RoundTrip()), answer.RoundTrip())
		s.roundTrip.sample(answer.RoundTrip(), f.timerLimits)
		f.answers++
	}
	switch {
	case answer.Missed > 0:
		f.noteLoss()
	case answer.To.Lost:
		f.losses = max(f.losses-needlessWeight, 0)
	}
	s.leftBehind = false
	if len(overtaken) > 0 {
		s.judge(answer, overtaken)
	}
}

// judge takes for lost what is overdue, now that something has been answered which left at a later time.
func (s sprayed) judge(answer rdm.Answer, overtaken []rdm.Transmission) {
	f, left := s.fabric, answer.To.Time
	overdue, lastOverdue, lastUnanswered, nextUnanswered := 0, 0, 0, answer.To.Number
	for _, t := range overtaken {
		lastUnanswered = max(lastUnanswered, t.Number)
		if left.Sub(t.Time) >= f.peak {
			overdue, lastOverdue = overdue+1, max(lastOverdue, t.Number)
		} else {
			nextUnanswered = min(nextUnanswered, t.Number)
		}
	}
	if overdue == 0 {
		// If the flow ends here, only a probe can make them overdue.
		s.leftBehind = answer.To.Number-lastUnanswered > cleanRun && !f.isLossy()
		return
	}
	patience := f.patience(overdue)
	if nextUnanswered-lastOverdue > cleanRun && !f.isLossy() {
		drained := answer.Kind == rdm.ToProbe && answer.RoundTrip() <= promptRoundTrips*s.shortest
		patience, s.leftBehind = f.patienceAfterCleanRun(drained), true
	}
	for i := range overtaken {
		if left.Sub(overtaken[i].Time) >= patience {
			overtaken[i].Lost = true
			f.noteLoss()
			s.leftBehind = false
		}
	}
}

// Timeout implements rdm.Resender. A probe that left before the patience is over would show nothing,
// unless its promptness can shorten that patience.
func (s sprayed) Timeout(expiries int) vtime.Duration {
	limits := s.fabric.timerLimits
	if s.leftBehind {
		return limits.backOff(limits.least(), expiries)
	}
	return limits.backOff(max(s.roundTrip.timeout(limits), s.fabric.patience(1)+vtime.Nanosecond), expiries)
}

// Expired implements rdm.Resender, as ordered does.
func (s sprayed) Expired(_ vtime.Time, unanswered []rdm.Transmission) {
	unanswered[0].Lost = s.fabric.isLossy()
}
