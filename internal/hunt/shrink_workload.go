package hunt

import (
	"iter"
	"maps"
	"slices"

	"github.com/ibsim/ibsim/internal/draw"
)

// pinWorkload rewrites the draws as plain ones and the exceptions, which makes the same run, and forgets those that it no longer makes.
func (s *shrinker) pinWorkload() (record draw.Record) {
	report := s.play(s.candidate(s.input).recording(draw.Ranks)).Probe
	if report == nil || report.Workload.Overflow || report.Workload.IsEmpty() {
		return record
	}
	pinned := s.input
	pinned.Pins = draw.Pins{Plain: true, Steps: s.Pins.Steps}.Clone()
	maps.Copy(pinned.Pins.Steps, report.Workload.Steps)
	for _, drawn := range report.Workload.Draws {
		if drawn.Rank > 0 {
			pinned.Pins.Ranks[drawn.Key] = drawn.Rank
		}
	}
	if !s.try(slices.Values([]input{pinned})) {
		return record
	}
	return report.Workload
}

// shrinkWorkload leaves out steps, makes draws plain, and lowers the others. It reports whether it got anywhere.
func (s *shrinker) shrinkWorkload() (shrunk bool) {
	record := s.pinWorkload()
	before := s.Pins.String()
	for _, list := range slices.Sorted(maps.Keys(record.Steps)) {
		removeStretches(s, func() []int { return s.Pins.Steps[list] }, func(kept []int) iter.Seq[input] {
			in := s.input
			in.Pins = in.Pins.Clone()
			in.Pins.Steps[list] = kept
			return withEarlierAims(in, len(s.Pins.Steps[list])-len(kept))
		})
	}
	order := s.pinWorkload().Draws
	pinned := func() []draw.Drawn {
		return slices.DeleteFunc(slices.Clone(order), func(d draw.Drawn) bool { return s.Pins.Ranks[d.Key] == 0 })
	}
	removeStretches(s, pinned, func(kept []draw.Drawn) iter.Seq[input] {
		in := s.input
		in.Pins = draw.Pins{Plain: true, Steps: s.Pins.Steps}.Clone()
		for _, drawn := range kept {
			in.Pins.Ranks[drawn.Key] = s.Pins.Ranks[drawn.Key]
		}
		return slices.Values([]input{in})
	})
	for _, drawn := range pinned() {
		for again := true; again; {
			again = s.try(s.lowered(drawn.Key))
		}
	}
	return before != s.Pins.String()
}

// withEarlierAims yields a run that has lost some steps. Without their packets the later ones have lower numbers,
// so after a single step it also yields the run with its faults aimed earlier.
func withEarlierAims(in input, stepsLost int) iter.Seq[input] {
	const furthest = 4
	return func(yield func(input) bool) {
		for by := 0; by <= furthest && yield(in); by++ {
			if stepsLost > 1 || !slices.ContainsFunc(in.Faults, func(f fault) bool { return f.Nth > 1 }) {
				return
			}
			in.Faults = aimedEarlier(in.Faults, 0, 1)
		}
	}
}

func (s *shrinker) lowered(key draw.Key) iter.Seq[input] {
	return func(yield func(input) bool) {
		rank := s.Pins.Ranks[key]
		for _, lower := range slices.Compact([]int{1, rank / 2}) {
			in := s.input
			in.Pins = in.Pins.Clone()
			in.Pins.Ranks[key] = lower
			if 0 < lower && lower < rank && !yield(in) {
				return
			}
		}
	}
}
