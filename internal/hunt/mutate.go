package hunt

import (
	"slices"

	"github.com/ibsim/ibsim/sim/vtime"
)

// mutation makes a new run of one that has reached rare features.
type mutation struct {
	input
	*mixer
	d      random
	parent *entry
	guide  *guide
}

const mostFaults = 16

func (m *mixer) mutate(d random, g *guide, parent *entry) input {
	u := &mutation{input: parent.input, mixer: m, d: d, parent: parent, guide: g}
	u.Faults, u.Pins = slices.Clone(u.Faults), u.Pins.Clone()
	if len(m.kinds) > 0 && d.oneIn(5) {
		u.dig()
	} else {
		u.roam()
	}
	for len(u.Faults) > mostFaults {
		u.removeFault()
	}
	return u.input
}

// dig keeps the run as it was up to its rare moments, and disturbs it there.
func (u *mutation) dig() {
	const mostNew = 6
	for range 1 + u.d.IntN(mostNew) {
		u.aimFault()
	}
	u.redrawEnd()
}

// roam keeps what kind of run it is, but gives it another seed. A small change would mostly reach again what its parent has.
func (u *mutation) roam() {
	const mostChanges = 10
	d := u.d
	u.reseed()
	u.lean()
	if d.oneIn(4) {
		u.Set = u.drawVariants(d)
	}
	if len(u.kinds) == 0 {
		return
	}
	for range d.IntN(mostChanges + 1) {
		pick(d, u.addFault, u.addBroadFault, u.alterFault, u.borrowFaults, u.removeFault)()
	}
}

// aimFault strikes at the moment of a rare feature, where it was met.
func (u *mutation) aimFault() {
	d, at := u.d, u.parent.rareMoment(u.d)
	f := u.draw(d, u.kind(d), u.after)
	if at.sinceUp > 0 {
		shift := pick(d, 0, 0, -d.duration(100*vtime.Nanosecond, 10*vtime.Microsecond), d.duration(100*vtime.Nanosecond, at.sinceUp))
		f.Start = max((at.sinceUp+shift)/vtime.Nanosecond, 1) * vtime.Nanosecond
	}
	isOnPackets := f.isAimed() || f.isRandom()
	if host := pick(d, at.port, at.peer); host != "" && (isOnPackets || slices.Contains([]verb{stall, pause, restart, linkDown, flap}, f.Verb)) {
		f.Target = host
	}
	if isOnPackets && at.sinceUp > 0 && f.Kind != "one-way" && (f.isAimed() || d.oneIn(2)) {
		f.Nth, f.Share, f.Burst, f.Span = pick(d, 1, 1, 2, 3), 0, 0, 0
	}
	u.Faults = append(u.Faults, f)
}

func (u *mutation) addFault() { u.Faults = append(u.Faults, u.draw(u.d, u.kind(u.d), u.phase(u.d))) }

// addBroadFault disturbs a few of all packets, all through the run, so that it meets whatever state the run has.
func (u *mutation) addBroadFault() {
	f := u.draw(u.d, u.kind(u.d), u.after)
	if f.isRandom() && f.Kind != "one-way" && u.d.oneIn(2) {
		f.Target, f.Share, f.Start, f.Span = "all", u.d.between(0.01, 0.2), 0, u.d.duration(u.after.scale(), min(max(f.Span, 10*u.after.scale()), vtime.Minute))
	}
	u.Faults = append(u.Faults, f)
}

func (u *mutation) removeFault() {
	if len(u.Faults) > 0 {
		i := u.d.IntN(len(u.Faults))
		u.Faults = slices.Delete(u.Faults, i, i+1)
	}
}

// borrowFaults takes those of another run that has reached something rare.
func (u *mutation) borrowFaults() {
	for _, f := range u.guide.choose(u.d).Faults {
		if u.d.oneIn(2) && !slices.Contains(u.Faults, f) {
			u.Faults = append(u.Faults, f)
		}
	}
}

// alterFault draws one figure of a fault anew, or repeats one that is aimed on the next packet.
func (u *mutation) alterFault() {
	if len(u.Faults) == 0 {
		u.addFault()
		return
	}
	d := u.d
	f := &u.Faults[d.IntN(len(u.Faults))]
	other := u.draw(d, f.Kind, map[bool]phase{false: u.bringUp, true: u.after}[f.AfterUp])
	switch way := d.IntN(4); {
	case way == 0 && f.By > 0:
		f.By = other.By
	case way <= 1 && f.isAimed():
		next := *f
		next.Nth++
		u.Faults = append(u.Faults, next)
	case f.isAimed():
		f.Nth = max(1, f.Nth+d.IntN(7)-3)
	case way <= 1 && f.isRandom() && other.isRandom():
		f.Share, f.Burst = other.Share, other.Burst
	case way <= 2 && f.Span > 0 && other.Span > 0 && f.Verb != flap:
		f.Span = other.Span
	default:
		f.Start = d.duration(f.Start/2, min(2*f.Start+vtime.Microsecond, 10*vtime.Minute))
	}
}
