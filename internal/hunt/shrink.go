package hunt

import (
	"iter"
	"slices"

	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// symptom tells failures apart, so that shrinking stays with one bug.
type symptom struct {
	outcome script.Outcome
	check   string
}

func symptomOf(r Played) symptom {
	s := symptom{outcome: r.Outcome}
	if i := slices.IndexFunc(r.Checks, func(c script.Check) bool { return !c.Passed }); i >= 0 {
		s.check = r.Checks[i].Name
	}
	return s
}

type shrinker struct {
	*hunter
	seed    uint64
	faults  []fault
	symptom symptom
	budget  int  // the runs that may still be played
	slow    bool // the symptom shows only in a thorough run
}

// mostAimed is how many single packets a story may list. A failure that needs more, as when
// all retries must be lost, is told better by the random faults that hit them.
const mostAimed = 12

// shrink returns a trial that fails in the same way, and none of whose faults can be left out, as far as its budget goes.
// Its result has the hits.
func (x *hunter) shrink(t trial, result Played) (trial, Played) {
	s := &shrinker{hunter: x, seed: t.seed, faults: t.faults, symptom: symptomOf(result), budget: max(200, min(3000, 2e9/x.patience))}
	s.slow = t.probe.Thorough && !gaveUp(result)
	if s.slow {
		s.budget = 200
	}
	if x.hasPrograms() { // to start them can cost more than all the run's events
		s.budget = min(s.budget, 600)
	}
	s.keep(t.faults)
	s.removeFaults()
	broad := s.faults
	s.aimRandomFaults()
	s.removeFaults()
	if len(s.faults) > max(mostAimed, len(broad)) {
		s.keep(broad)
	}
	if len(s.faults) > 1 || len(s.faults) == 1 && !s.faults[0].isAimed() && !x.hasPrograms() {
		s.try(s.singleDrops)
	}
	for s.try(s.renumbered) || s.try(s.milder) {
		s.removeFaults()
	}
	x.resumeAfterHang()
	shrunk := s.candidate(s.faults, observe.Hits).thoroughly(observe.Hits)
	if result := x.play(shrunk); !result.Passed {
		return shrunk, result
	}
	return t, x.play(t.thoroughly(observe.Hits)) // it shrank to a run that was only slow
}

func (s *shrinker) candidate(faults []fault, keep observe.Keep) trial {
	t := s.trial(s.seed, faults, keep)
	t.probe.Thorough = s.slow
	return t
}

// try takes the first candidate that shows the symptom, and reports whether there was one.
func (s *shrinker) try(candidates iter.Seq[[]fault]) (found bool) {
	if s.budget <= 0 {
		return false
	}
	var winner []fault
	s.each(func(yield func(trial) bool) {
		for faults := range candidates {
			if !yield(s.candidate(faults, observe.Nothing)) {
				return
			}
		}
	}, func(t trial, result Played) bool {
		s.budget--
		winner, found = t.faults, symptomOf(result) == s.symptom && (!gaveUp(result) || !result.Probe.DuringFaults)
		return !found && s.budget > 0
	})
	if found {
		s.keep(winner)
	}
	return found
}

// keep takes faults that show the symptom.
func (s *shrinker) keep(faults []fault) {
	s.faults = faults
	options := s.options(trial{seed: s.seed, faults: faults})
	if s.report.Shortest == nil || len(options.Faults) <= len(s.report.Shortest.Faults) {
		s.report.Shortest = &options
	}
	if s.Shrinking != nil {
		s.Shrinking(len(faults))
	}
}

// removeFaults leaves out ever smaller stretches of faults, from the end on: what comes later changes nothing before it.
func (s *shrinker) removeFaults() {
	for size := len(s.faults); size >= 1; size /= 2 {
		for again := true; again; {
			again = s.try(func(yield func([]fault) bool) {
				for end := len(s.faults); end > 0 && yield(slices.Concat(s.faults[:max(end-size, 0)], s.faults[end:])); {
					end -= size
				}
			})
		}
	}
}

// aimRandomFaults replaces the random faults with one for each packet that they hit, which makes the same run.
func (s *shrinker) aimRandomFaults() {
	const most = 2000
	report := s.play(s.candidate(s.faults, observe.Hits)).Probe
	if report == nil || !slices.ContainsFunc(s.faults, fault.isRandom) {
		return
	}
	pinned := slices.DeleteFunc(slices.Clone(s.faults), fault.isRandom)
	for _, p := range report.Packets {
		for _, hit := range p.Hits {
			if own := hit.Fault - len(s.Options.Faults); own >= 0 && s.faults[own].isRandom() && len(pinned) < most {
				pinned = append(pinned, aimed(report.Ports[p.Port].Name, p, hit.Verdict))
			}
		}
	}
	s.try(slices.Values([][]fault{pinned}))
}

// singleDrops looks for the shortest story of all, if the scenario is small.
func (s *shrinker) singleDrops(yield func([]fault) bool) {
	const most = 300
	if s.baseline.Metrics["packet_hops"] > observe.MaxProbedPackets {
		return
	}
	faultless := s.candidate(nil, observe.Everything)
	drops, _ := s.droppable(faultless, s.play(faultless).Probe) // too many is no error here
	for i := 0; i < len(drops) && len(drops) <= most && yield(drops[i:i+1]); {
		i++
	}
}

// renumbered leaves out a fault, and aims the later ones earlier: without its resends, their packets have lower numbers.
func (s *shrinker) renumbered(yield func([]fault) bool) {
	const furthest = 12
	if len(s.faults) > 8 {
		return
	}
	for i := range len(s.faults) - 1 {
		for by := 1; by <= furthest && slices.ContainsFunc(s.faults[i+1:], fault.isAimed); by++ {
			fewer := slices.Delete(slices.Clone(s.faults), i, i+1)
			for j := i; j < len(fewer); j++ {
				if fewer[j].isAimed() {
					fewer[j].nth = max(1, fewer[j].nth-by)
				}
			}
			if !yield(fewer) {
				return
			}
		}
	}
}

// milder makes one fault plainer, earlier or shorter.
func (s *shrinker) milder(yield func([]fault) bool) {
	for i, f := range s.faults {
		for _, g := range f.milder() {
			faults := slices.Clone(s.faults)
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
	add(f.isAimed() && f.verb != drop, func(g *fault) { g.verb, g.by = drop, 0 })
	add(f.nth > 1, func(g *fault) { g.nth = 1 })
	add(f.nth > 3, func(g *fault) { g.nth /= 2 })
	add(f.verb == flap, func(g *fault) { g.verb, g.span = linkDown, f.down })
	add(f.start > vtime.Nanosecond, func(g *fault) { g.start = vtime.Nanosecond })
	add(f.span > 10*least, func(g *fault) { g.span /= 10 })
	add(f.by > 10*least, func(g *fault) { g.by /= 10 })
	return all
}
