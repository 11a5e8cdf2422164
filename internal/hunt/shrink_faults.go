package hunt

import (
	"iter"
	"slices"

	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/sim/vtime"
)

// removeFaults goes on until each fault that is left is needed.
func (s *shrinker) removeFaults() {
	for before := -1; before != len(s.Faults); {
		before = len(s.Faults)
		removeStretches(s, func() []fault { return s.Faults }, func(kept []fault) iter.Seq[input] { return slices.Values([]input{s.with(kept)}) })
	}
}

// aimFaults replaces the faults that find their packets by chance or by time with one for each packet that they hit, which makes the same run.
func (s *shrinker) aimFaults() {
	const most = 2000
	isLoose := func(f fault) bool { return f.isRandom() || f.isAimed() && f.isTimed() }
	if !slices.ContainsFunc(s.Faults, isLoose) {
		return
	}
	report := s.play(s.candidate(s.input).keeping(observe.Hits)).Probe
	if report == nil {
		return
	}
	pinned := slices.DeleteFunc(slices.Clone(s.Faults), isLoose)
	for _, p := range report.Packets {
		for _, hit := range p.Hits {
			if own := hit.Fault - len(s.Options.Faults); own >= 0 && isLoose(s.Faults[own]) && len(pinned) < most {
				pinned = append(pinned, aimed(report.Ports[p.Port].Name, p, hit.Verdict))
			}
		}
	}
	s.tryFaults(slices.Values([][]fault{pinned}))
}

// singleDrops looks for the shortest story of all, if the scenario is small.
func (s *shrinker) singleDrops(yield func([]fault) bool) {
	const most = 300
	if s.baseline.Metrics["packet_hops"] > observe.MaxProbedPackets {
		return
	}
	faultless := s.candidate(s.with(nil)).keeping(observe.Everything)
	drops, _ := s.droppable(faultless, s.play(faultless).Probe) // too many is no error here
	for i := 0; i < len(drops) && len(drops) <= most && yield(drops[i:i+1]); {
		i++
	}
}

// renumbered leaves out a fault, and aims the later ones earlier: without its resends, their packets have lower numbers.
func (s *shrinker) renumbered(yield func([]fault) bool) {
	const furthest = 12
	if len(s.Faults) > 8 {
		return
	}
	for i := range len(s.Faults) - 1 {
		for by := 1; by <= furthest && slices.ContainsFunc(s.Faults[i+1:], func(f fault) bool { return f.Nth > by }); by++ {
			if !yield(aimedEarlier(slices.Delete(slices.Clone(s.Faults), i, i+1), i, by)) {
				return
			}
		}
	}
}

// aimedEarlier returns a copy in which the aimed faults from some place on have lower numbers.
func aimedEarlier(faults []fault, from, by int) []fault {
	faults = slices.Clone(faults)
	for i := from; i < len(faults); i++ {
		if faults[i].isAimed() {
			faults[i].Nth = max(1, faults[i].Nth-by)
		}
	}
	return faults
}

// milder makes one fault plainer, earlier or shorter.
func (s *shrinker) milder(yield func([]fault) bool) {
	for i, f := range s.Faults {
		for _, g := range f.milder() {
			faults := slices.Clone(s.Faults)
			faults[i] = g
			if !yield(faults) {
				return
			}
		}
	}
}

func (f fault) milder() (all []fault) {
	const least = vtime.Microsecond // below which a time is no easier to grasp
	add := func(wanted bool, change func(*fault)) {
		if wanted {
			g := f
			change(&g)
			all = append(all, g)
		}
	}
	add(f.isAimed() && f.Verb != drop, func(g *fault) { g.Verb, g.By = drop, 0 })
	add(f.Nth > 1, func(g *fault) { g.Nth = 1 })
	add(f.Nth > 3, func(g *fault) { g.Nth /= 2 })
	add(f.Verb == flap, func(g *fault) { g.Verb, g.Span = linkDown, f.Down })
	add(f.Start > vtime.Nanosecond, func(g *fault) { g.Start = vtime.Nanosecond })
	add(f.Span > 10*least, func(g *fault) { g.Span /= 10 })
	add(f.By > 10*least, func(g *fault) { g.By /= 10 })
	return all
}
