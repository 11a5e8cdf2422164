package hunt

import (
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/draw"
	"github.com/ibsim/ibsim/sim/vtime"
)

// mutation makes a new run of one that has reached a rare feature.
type mutation struct {
	input
	*mixer
	d      random
	parent sighting
	guide  *guide
}

const mostFaults = 10

func (m *mixer) mutate(d random, g *guide, parent sighting) input {
	u := &mutation{input: parent.input, mixer: m, d: d, parent: parent, guide: g}
	u.Faults, u.Pins = slices.Clone(u.Faults), u.Pins.Clone()
	changes := []func(){u.reseed}
	if len(m.kinds) > 0 {
		changes = append(changes, u.aimFault, u.aimFault, u.aimFault, u.aimFault, u.addFault, u.alterFault, u.alterFault, u.borrowFaults, u.removeFault)
	}
	if len(m.variants) > 0 {
		changes = append(changes, func() { u.Set = m.drawVariants(d) })
	}
	if len(parent.workload.Draws) > 0 {
		changes = append(changes, u.redrawSome, u.redrawSome, u.redrawSome, u.redrawPart, u.redrawPart, u.alignDraws, u.alignDraws, u.alignDraws)
	}
	for range 1 + d.IntN(4) {
		pick(d, changes...)()
	}
	for len(u.Faults) > mostFaults {
		u.removeFault()
	}
	return u.input
}

// aimFault strikes at the moment of the rare feature, where it was met.
func (u *mutation) aimFault() {
	d, at := u.d, u.parent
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

func (u *mutation) removeFault() {
	if len(u.Faults) > 0 {
		i := u.d.IntN(len(u.Faults))
		u.Faults = slices.Delete(u.Faults, i, i+1)
	}
}

// borrowFaults takes those of another run that has reached something rare.
func (u *mutation) borrowFaults() {
	for _, f := range u.guide.choose(u.d).Faults {
		if u.d.oneIn(2) {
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

// reseed keeps about half of the workload's parts, and gives all else that is random another seed.
func (u *mutation) reseed() {
	u.Seed = u.d.Uint64() >> 32
	if u.Pins.Plain {
		return
	}
	u.Pins.Ranks = map[draw.Key]int{}
	keeps := map[string]bool{}
	for _, drawn := range u.parent.workload.Draws {
		part, _ := drawn.Part()
		if _, decided := keeps[part]; !decided {
			keeps[part] = u.d.oneIn(2)
		}
		if keeps[part] {
			u.Pins.Ranks[drawn.Key] = drawn.Rank
		}
	}
}

// rank favours the ends of a range, where bugs are.
func (u *mutation) rank(of draw.Drawn) int {
	if of.Of > 8 && u.d.oneIn(4) {
		return pick(u.d, 0, 1, of.Of-1)
	}
	return u.d.IntN(of.Of)
}

func (u *mutation) redrawSome() {
	for range 1 + u.d.IntN(4) {
		drawn := pick(u.d, u.parent.workload.Draws...)
		u.Pins.Ranks[drawn.Key] = u.rank(drawn)
	}
}

func (u *mutation) redrawPart() {
	chosen, _ := pick(u.d, u.parent.workload.Draws...).Part()
	for _, drawn := range u.parent.workload.Draws {
		if part, _ := drawn.Part(); part == chosen && u.d.oneIn(2) {
			u.Pins.Ranks[drawn.Key] = u.rank(drawn)
		}
	}
}

// alignDraws gives one value to the draws of one name, in all parts or in some. Only many alike fill a window or a pool.
func (u *mutation) alignDraws() {
	nameOf := func(d draw.Drawn) string {
		_, name := d.Part()
		name, _, _ = strings.Cut(name, " #")
		return name
	}
	var firsts []draw.Drawn
	isListed := map[string]bool{}
	for _, drawn := range u.parent.workload.Draws {
		if name := nameOf(drawn); !isListed[name] {
			isListed[name], firsts = true, append(firsts, drawn)
		}
	}
	model := pick(u.d, firsts...)
	rank, oneIn := u.rank(model), pick(u.d, 1, 1, 2, 4)
	for _, drawn := range u.parent.workload.Draws {
		if nameOf(drawn) == nameOf(model) && u.d.oneIn(oneIn) {
			u.Pins.Ranks[drawn.Key] = rank
		}
	}
}
