package errprofile

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/internal/base/countdown"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Nth loses one packet, counted from 1: Nth{N: 2, Of: Ack} is the second ACK on the port.
type Nth struct {
	N  int
	Of Kind // zero means All
}

// Start implements Profile.
func (n Nth) Start(random *sim.Stream) (Judge, error) {
	return n.startCounted(random, new(countdown.Set))
}

func (n Nth) startCounted(_ *sim.Stream, set *countdown.Set) (Judge, error) {
	quiet := int64(n.N - 1)
	return counting(n.N, n.Of, set.New(0, func() (int64, bool) {
		drawn := quiet
		quiet = countdown.Never
		return drawn, true
	}))
}

// EveryNth loses packets N, 2N, 3N and so on.
type EveryNth struct {
	N  int
	Of Kind // zero means All
}

// Start implements Profile.
func (n EveryNth) Start(random *sim.Stream) (Judge, error) {
	return n.startCounted(random, new(countdown.Set))
}

func (n EveryNth) startCounted(_ *sim.Stream, set *countdown.Set) (Judge, error) {
	return counting(n.N, n.Of, set.New(1/float64(n.N), func() (int64, bool) { return int64(n.N - 1), true }))
}

// counting returns a judge that counts down the packets of some kinds, and loses those that are hit.
func counting(n int, of Kind, packets *countdown.Countdown) (Judge, error) {
	if n < 1 {
		return nil, fmt.Errorf("packets are counted from 1, so there is no packet %d", n)
	}
	of = cmp.Or(of, All)
	if of&All == 0 {
		return nil, errNoKind
	}
	return func(p Packet) Verdict { return loseIf(p.Kind&of != 0 && packets.Hit(1)) }, nil
}

// Only shows a profile the packets of some kinds, and passes the others.
func Only(kinds Kind, profile Profile) Profile {
	if kinds == All && profile != nil {
		return profile
	}
	f := filter{match: func(p Packet) bool { return p.Kind&kinds != 0 }, profile: profile, kinds: kinds}
	if kinds&All == 0 {
		f.err = errNoKind
	}
	return f
}

// Window shows a profile the packets that leave from one instant up to, but not
// at, another, and passes the others.
func Window(from, until vtime.Time, profile Profile) Profile {
	f := filter{match: func(p Packet) bool { return from <= p.Time && p.Time < until }, profile: profile, kinds: All, isTimed: true}
	if until < from {
		f.err = fmt.Errorf("the window ends at %v, before it starts at %v", until, from)
	}
	return f
}

// Where shows a profile the packets that match, and passes the others.
func Where(match func(Packet) bool, profile Profile) Profile {
	return filter{match: match, profile: profile, kinds: All, isOwn: true}
}

// filter shows a profile only the packets that match.
type filter struct {
	match   func(Packet) bool
	profile Profile
	kinds   Kind  // packets of other kinds never match
	isOwn   bool  // match is the scenario's
	isTimed bool  // match goes by the time
	err     error // what is wrong with the arguments, for Start to report
}

var (
	errNoProfile = errors.New("a profile is nil")
	errNoKind    = errors.New("the profile aims at no kind of packet, so it would lose none; join kinds with |, or use All")
)

// Wrapped lets internal/network tell which kinds of packet the filter can touch.
func (f filter) Wrapped() (Profile, Kind) { return f.profile, f.kinds }

// HasOwnCode lets internal/network tell whether several threads may ask the filter.
func (f filter) HasOwnCode() bool { return f.isOwn }

func (f filter) Start(random *sim.Stream) (Judge, error) {
	return f.startCounted(random, new(countdown.Set))
}

func (f filter) startCounted(random *sim.Stream, set *countdown.Set) (Judge, error) {
	if f.err != nil {
		return nil, f.err
	}
	if f.match == nil {
		return nil, errors.New("the function given to Where is nil")
	}
	if f.profile == nil {
		return nil, errNoProfile
	}
	set.Blind = set.Blind || f.isOwn || f.isTimed
	judge, err := startInto(f.profile, random, set)
	if err != nil {
		return nil, err
	}
	return func(p Packet) Verdict {
		if !f.match(p) {
			return Pass
		}
		return judge(p)
	}, nil
}

// Any shows each packet to all of its profiles, and joins their verdicts.
type Any []Profile

// Start implements Profile.
func (profiles Any) Start(random *sim.Stream) (Judge, error) {
	return profiles.startCounted(random, new(countdown.Set))
}

func (profiles Any) startCounted(random *sim.Stream, set *countdown.Set) (Judge, error) {
	judges := make([]Judge, len(profiles))
	for i, profile := range profiles {
		if profile == nil {
			return nil, errNoProfile
		}
		var err error
		judges[i], err = startInto(profile, random, set)
		if err != nil {
			return nil, err
		}
	}
	return func(p Packet) Verdict {
		verdict := Pass
		for _, judge := range judges {
			verdict = verdict.And(judge(p))
		}
		return verdict
	}, nil
}
