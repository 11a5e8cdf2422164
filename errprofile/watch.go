package errprofile

import (
	"github.com/ibsim/ibsim/internal/base/countdown"
	"github.com/ibsim/ibsim/sim"
)

// Watched is a judge with the distances to its next hits, which only internal/network can read.
type Watched struct {
	Judge Judge
	countdownSlot
}

type countdownSlot = countdown.Slot

// Watch is Start for internal/network. It is no part of what later releases keep.
func Watch(profile Profile, random *sim.Stream) (Watched, error) {
	set := new(countdown.Set)
	judge, err := startInto(profile, random, set)
	return Watched{Judge: judge, countdownSlot: countdown.NewSlot(set)}, err
}

// counted is a profile that draws the distance to each hit ahead.
type counted interface {
	startCounted(*sim.Stream, *countdown.Set) (Judge, error)
}

// startInto adds a profile's countdowns to a set. It goes by exact types, since
// a type of the user's may embed a built-in profile and have a Start of its own.
func startInto(profile Profile, random *sim.Stream, set *countdown.Set) (Judge, error) {
	switch profile.(type) {
	case Drop, GilbertElliott, BitErrors, RawBitErrors, Nth, EveryNth, Any, filter, instead:
		return profile.(counted).startCounted(random, set)
	}
	set.Blind = true
	return profile.Start(random)
}
