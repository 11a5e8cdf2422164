package rdmoracle

import (
	"fmt"

	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// This file is the manual's table for adaptive forwarding.

const (
	lossMemory = 16384 // answers
	cleanRun   = 256   // packets
)

// sprayedFabric is what the answers of all peers have shown of the fabric.
type sprayedFabric struct {
	config *rdm.Config

	longest        vtime.Duration // the longest recent round trip: the manual's R
	longestInEpoch vtime.Duration
	epochEnd       vtime.Time

	answers    int
	losses     int // less four for each needless resend
	lastLossAt int // a count of answers
}

func (f *sprayedFabric) knowsOfLoss() bool {
	return f.losses > 0 && f.answers < f.lastLossAt+lossMemory
}

func (f *sprayedFabric) countLoss() {
	const most = 16
	f.losses, f.lastLossAt = min(f.losses+1, most), f.answers
}

// sample raises R at once. After an epoch of 16 R it falls to the longest in that epoch, but by half at most.
func (f *sprayedFabric) sample(now vtime.Time, roundTrip vtime.Duration) {
	f.longestInEpoch = max(f.longestInEpoch, roundTrip)
	if roundTrip > f.longest || now >= f.epochEnd {
		f.longest = max(f.longestInEpoch, f.longest/2)
		f.longestInEpoch, f.epochEnd = 0, now.Add(16*f.longest)
	}
}

// atLeastALongCable raises a wait to the allowance for a path that no answer has shown yet.
func (f *sprayedFabric) atLeastALongCable(wait vtime.Duration) vtime.Duration {
	const halvedAfter = 256
	return max(wait, f.config.FirstTimeout/16*halvedAfter/vtime.Duration(halvedAfter+f.answers))
}

// patience is by how long a packet may be overtaken, if so many to its peer are overdue.
func (f *sprayedFabric) patience(overdue int) vtime.Duration {
	if f.knowsOfLoss() {
		return f.longest
	}
	forEach := max(2*f.longest, f.config.MinTimeout)
	return f.atLeastALongCable(3*f.longest) + min(vtime.Duration(overdue)*forEach, f.config.FirstTimeout)
}

// sprayedRule is the built-in policy for packets that switches spray.
type sprayedRule struct {
	estimate
	fabric         *sprayedFabric
	shortest       vtime.Duration
	afterACleanRun bool // the last answer has left packets in doubt, with a clean run after them
}

func (s *sprayedRule) answered(answer rdm.Answer, overtaken []*packet) []*packet {
	f, roundTrip := s.fabric, answer.RoundTrip()
	if answer.Kind == rdm.ToEarlier && !answer.To.Lost {
		return nil
	}
	f.sample(answer.Time, roundTrip)
	if answer.Kind == rdm.ToLatest {
		if s.samples == 0 || roundTrip < s.shortest {
			s.shortest = roundTrip
		}
		s.sample(roundTrip)
		f.answers++
	}
	if answer.Missed > 0 {
		f.countLoss()
	} else if answer.To.Lost {
		f.losses = max(f.losses-4, 0)
	}
	s.afterACleanRun = false
	if len(overtaken) == 0 {
		return nil
	}
	return s.judge(answer, overtaken)
}

func (s *sprayedRule) judge(answer rdm.Answer, overtaken []*packet) (found []*packet) {
	f := s.fabric
	overdue, run := s.survey(answer.To, overtaken)
	s.afterACleanRun = run > cleanRun && !f.knowsOfLoss()
	if overdue == 0 {
		return nil
	}
	patience := f.patience(overdue)
	if s.afterACleanRun {
		isPrompt := answer.Kind == rdm.ToProbe && answer.RoundTrip() <= 2*s.shortest
		patience = f.atLeastALongCable(either(isPrompt, f.longest, 3*f.longest)) + s.config.MinTimeout
	}
	for _, k := range overtaken {
		if later := answer.To.Time.Sub(k.sentAt); later >= patience {
			k.why = fmt.Sprintf("something that left %v after it has been answered, and %v allows %v", later, s, patience)
			found = append(found, k)
		}
	}
	for range found {
		f.countLoss()
		s.afterACleanRun = false
	}
	return found
}

// survey counts the packets that are overtaken by R or more. It also returns the distance from the last of those,
// or else from the last that is overtaken at all, to the next that is unanswered or the one that has been answered.
func (s *sprayedRule) survey(answered rdm.Transmission, overtaken []*packet) (overdue, run int) {
	last, lastOverdue, next := 0, 0, answered.Number
	for _, k := range overtaken {
		last = max(last, k.number)
		if answered.Time.Sub(k.sentAt) >= s.fabric.longest {
			overdue++
			lastOverdue = max(lastOverdue, k.number)
		} else {
			next = min(next, k.number)
		}
	}
	if overdue == 0 {
		return 0, answered.Number - last
	}
	return overdue, next - lastOverdue
}

func (s *sprayedRule) expired(_ vtime.Time, unanswered []*packet) []*packet {
	return oldestIf(s.fabric.knowsOfLoss(), unanswered)
}

func (s *sprayedRule) timeout(expiries int) vtime.Duration {
	if s.afterACleanRun {
		return s.doubled(s.config.MinTimeout, expiries)
	}
	return s.doubled(max(s.wait(), s.fabric.patience(1)+vtime.Nanosecond), expiries)
}

func (s *sprayedRule) String() string {
	return fmt.Sprintf("%v on a spraying fabric (longest recent round trip %v, %s%s)", &s.estimate, s.fabric.longest,
		either(s.fabric.knowsOfLoss(), "losses known", "no loss known"), either(s.afterACleanRun, ", 256 answered in a row", ""))
}
