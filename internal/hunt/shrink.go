package hunt

import (
	"iter"
	"slices"

	"github.com/ibsim/ibsim/internal/draw"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/scenarios/script"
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
	input
	symptom symptom
	budget  int  // the runs that may still be played
	slow    bool // the symptom shows only in a thorough run
}

// mostAimed is how many single packets a story may list. A failure that needs more, as when
// all retries must be lost, is told better by the random faults that hit them.
const mostAimed = 12

// shrink returns a trial that fails in the same way, and of which no fault, variant or step can be left out, as far as its budget goes.
// Its result is fit to be explained.
func (x *hunter) shrink(t trial, result Played) (trial, Played) {
	s := &shrinker{hunter: x, symptom: symptomOf(result), budget: max(200, min(3000, 2e9/x.patience))}
	s.slow = t.probe.Thorough && !gaveUp(result)
	if s.slow {
		s.budget = 200
	}
	if x.hasPrograms() { // to start them can cost more than all the run's events
		s.budget = min(s.budget, 600)
	}
	s.keep(t.input)
	s.removeFaults()
	removeStretches(s, func() []script.Setting { return s.Set }, func(kept []script.Setting) iter.Seq[input] {
		in := s.input
		in.Set = kept
		return slices.Values([]input{in})
	})
	s.shrinkWorkload() // first, as a fault that hits many packets outlasts a change to it
	s.shrinkFaults()
	for s.shrinkWorkload() {
		s.shrinkFaults()
	}
	x.resumeAfterHang()
	shrunk := s.candidate(s.input).forStory()
	if result := x.play(shrunk); !result.Passed {
		return shrunk, result
	}
	return t, x.play(t.forStory()) // it shrank to a run that was only slow
}

// forStory returns the trial with a probe that finds all that a story needs.
func (t trial) forStory() trial { return t.thoroughly().keeping(observe.Hits).recording(draw.Words) }

func (s *shrinker) shrinkFaults() {
	s.removeFaults()
	broad := s.input
	s.aimFaults()
	s.removeFaults()
	if len(s.Faults) > max(mostAimed, len(broad.Faults)) {
		s.keep(broad)
	}
	if len(s.Faults) > 1 || len(s.Faults) == 1 && !s.Faults[0].isAimed() && !s.hasPrograms() {
		s.tryFaults(s.singleDrops)
	}
	for s.tryFaults(s.renumbered) || s.tryFaults(s.milder) {
		s.removeFaults()
	}
}

func (s *shrinker) candidate(in input) trial {
	t := s.trialOf(in)
	t.probe.Thorough = s.slow
	return t
}

func (s *shrinker) with(faults []fault) input {
	in := s.input
	in.Faults = faults
	return in
}

// try takes the first candidate that shows the symptom, and reports whether there was one.
func (s *shrinker) try(candidates iter.Seq[input]) (found bool) {
	if s.budget <= 0 {
		return false
	}
	var winner input
	s.each(func(yield func(trial) bool) {
		for in := range candidates {
			if !yield(s.candidate(in)) {
				return
			}
		}
	}, func(t trial, result Played) bool {
		s.budget--
		winner, found = t.input, symptomOf(result) == s.symptom && (!gaveUp(result) || !result.Probe.DuringFaults)
		return !found && s.budget > 0
	})
	if found {
		s.keep(winner)
	}
	return found
}

func (s *shrinker) tryFaults(candidates iter.Seq[[]fault]) bool {
	return s.try(func(yield func(input) bool) {
		candidates(func(faults []fault) bool { return yield(s.with(faults)) })
	})
}

// keep takes an input that shows the symptom.
func (s *shrinker) keep(in input) {
	s.input = in
	options := s.options(trial{input: in})
	if s.report.Shortest == nil || len(options.Faults) <= len(s.report.Shortest.Faults) {
		s.report.Shortest = &options
	}
	if s.Shrinking != nil {
		s.Shrinking(len(in.Faults))
	}
}

// removeStretches leaves out ever smaller stretches of a list, from the end on: what comes later changes nothing before it.
// with gives the runs to try for what is left of the list.
func removeStretches[T comparable](s *shrinker, list func() []T, with func(kept []T) iter.Seq[input]) {
	for size := len(list()); size >= 1; size /= 2 {
		for again, needed := true, 0; again; {
			items := list()
			again = s.try(func(yield func(input) bool) {
				for end := len(items) - needed; end > 0; end -= size {
					for in := range with(slices.Concat(items[:max(end-size, 0)], items[end:])) {
						if !yield(in) {
							return
						}
					}
				}
			})
			needed = commonEnd(items, list())
		}
	}
}

// commonEnd counts the last items in which two lists agree.
func commonEnd[T comparable](a, b []T) (n int) {
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}
