package errprofile

import (
	"fmt"

	"github.com/ibsim/ibsim/internal/base/countdown"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Verdict is the fate of one packet. Join several with And.
// A Verdict is also the profile that gives it to every packet.
type Verdict uint64

// The verdicts, besides those of Delay and Reorder.
const (
	Pass      Verdict = 0
	Lose      Verdict = 1 // it goes no further; this overrides all else
	Corrupt   Verdict = 2 // it goes on until a CRC check can discard it
	Duplicate Verdict = 4 // the port sends it twice

	// Garble is Corrupt by a bit error on the cable, so the receiver also counts a symbol error.
	Garble Verdict = Corrupt | symbolError
)

// A Verdict has three more flags, above them a count of the link's retries, and above that a delay in picoseconds.
const (
	overtaken   Verdict = 8
	outOfRange  Verdict = 16
	symbolError Verdict = 32

	retryShift         = 6
	delayShift         = 12
	flags      Verdict = 1<<retryShift - 1
	maxRetries         = 1<<(delayShift-retryShift) - 1
)

// MaxDelay is the longest that a link holds a packet back.
const MaxDelay = vtime.Hour

// Delay makes a packet arrive later. Those behind it wait, so the order is kept.
func Delay(by vtime.Duration) Verdict {
	if by < 0 || by > MaxDelay {
		return outOfRange
	}
	return Verdict(by) << delayShift
}

// Reorder makes a packet arrive later, and lets those behind it overtake.
func Reorder(by vtime.Duration) Verdict { return Delay(by) | overtaken }

// And returns both fates together. Delays add up, and so do retries.
func (v Verdict) And(other Verdict) Verdict {
	if (v|other)&Lose != 0 {
		return Lose
	}
	mine, _ := v.Retries()
	theirs, _ := other.Retries()
	return (v|other)&flags | retried(mine+theirs) | Delay(min(v.late()+other.late(), MaxDelay))
}

func (v Verdict) late() vtime.Duration { return vtime.Duration(v >> delayShift) }

func retried(times int) Verdict { return Verdict(min(times, maxRetries)) << retryShift }

// Retries returns how many times the link goes back and resends while the packet crosses it, and the verdict without that.
func (v Verdict) Retries() (times int, rest Verdict) {
	return int(v >> retryShift & maxRetries), v &^ retried(maxRetries)
}

// Garbles reports whether the verdict includes Garble.
func (v Verdict) Garbles() bool { return v&symbolError != 0 }

// Lateness returns how long the packet is held back, and whether others may overtake it meanwhile.
// It panics over a Delay or Reorder that is out of range, which only a Func can bring this far.
func (v Verdict) Lateness() (by vtime.Duration, overtake bool) {
	if v&outOfRange != 0 {
		panic(errDelay)
	}
	return v.late(), v&overtaken != 0
}

var errDelay = fmt.Errorf("a packet's delay must be from 0 to %v", MaxDelay)

// Start implements Profile.
func (v Verdict) Start(*sim.Stream) (Judge, error) {
	if v&outOfRange != 0 {
		return nil, errDelay
	}
	return func(Packet) Verdict { return v }, nil
}

// Instead gives another verdict to the packets that a profile would lose or garble:
// Instead(Corrupt, Nth{N: 3}) corrupts the third.
func Instead(verdict Verdict, profile Profile) Profile { return instead{verdict, profile} }

type instead struct {
	verdict Verdict
	profile Profile
}

// Wrapped lets internal/network tell which kinds of packet the profile can touch.
func (i instead) Wrapped() (Profile, Kind) { return i.profile, All }

// HasOwnCode lets internal/network tell whether several threads may ask the profile.
func (instead) HasOwnCode() bool { return false }

func (i instead) Start(random *sim.Stream) (Judge, error) {
	return i.startCounted(random, new(countdown.Set))
}

func (i instead) startCounted(random *sim.Stream, set *countdown.Set) (Judge, error) {
	if i.profile == nil {
		return nil, errNoProfile
	}
	if _, err := i.verdict.Start(random); err != nil {
		return nil, err
	}
	judge, err := startInto(i.profile, random, set)
	if err != nil {
		return nil, err
	}
	return func(p Packet) Verdict {
		verdict := judge(p)
		if verdict == Lose || verdict.Garbles() {
			return i.verdict
		}
		return verdict
	}, nil
}
