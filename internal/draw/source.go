package draw

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/sim"
)

// Source makes the draws of one run.
type Source struct {
	seed  uint64
	pins  Pins
	times map[Key]int // how often each name has been drawn

	keep   Keep
	record Record
}

// Keep says how much a Source records.
type Keep uint8

// The choices.
const (
	Nothing Keep = iota
	Ranks
	Words // the values in words too
)

// Idle is the name of the draws that let time pass.
const Idle = "idle"

// mostRecorded bounds a Record, for a scenario that draws without end.
const mostRecorded = 10_000

// Record is what a run drew.
type Record struct {
	Draws    []Drawn
	Steps    map[string][]int // by list, the numbers of those that were taken
	Overflow bool             // it has only the first draws
}

// IsEmpty reports whether the run has made no draw and no list of steps.
func (r Record) IsEmpty() bool { return len(r.Draws)+len(r.Steps) == 0 }

// StepParts returns the names of the parts that are steps.
func (r Record) StepParts() map[string]bool {
	isStep := map[string]bool{}
	for list, numbers := range r.Steps {
		for _, n := range numbers {
			isStep[StepName(list, n)] = true
		}
	}
	return isStep
}

// Drawn is one draw: a rank among so many values.
type Drawn struct {
	Key      Key
	Rank, Of int
	Text     string // of the value; empty if the name says it all
}

// Part returns the name of the draw's part, and its own.
func (d Drawn) Part() (part, name string) {
	part, name, _ = strings.Cut(string(d.Key), ".")
	return part, name
}

// Name returns the draw's own name, without the number that tells it from others of that name in its part.
func (d Drawn) Name() string {
	_, name := d.Part()
	name, _, _ = strings.Cut(name, " #")
	return name
}

// NewSource returns that of a run.
func NewSource(seed uint64, pins Pins, keep Keep) *Source {
	return &Source{seed: seed, pins: pins, keep: keep, times: map[Key]int{}, record: Record{Steps: map[string][]int{}}}
}

// Record returns what has been drawn so far.
func (s *Source) Record() Record { return s.record }

// IsInUse reports whether any draw is pinned or recorded.
func (s *Source) IsInUse() bool {
	return s.keep != Nothing || s.pins.Plain || len(s.pins.Ranks)+len(s.pins.Leanings) > 0
}

// KeepsWords reports whether the record has the values in words.
func (s *Source) KeepsWords() bool { return s.keep == Words }

// StepName returns the name of a step's part.
func StepName(list string, number int) string { return fmt.Sprint(list, " ", number) }

// Takes reports whether a step, counted from 1, is part of the workload.
func (s *Source) Takes(list string, number int) bool {
	list = strings.TrimSpace(tidyName.Replace(list))
	kept, isPinned := s.pins.Steps[list]
	takes, taken := !isPinned || slices.Contains(kept, number), s.record.Steps[list]
	if takes && s.keep != Nothing && len(taken) < mostRecorded && !slices.Contains(taken, number) {
		taken = append(taken, number)
	}
	s.record.Steps[list] = taken
	return takes
}

// Unused returns the pins that name no draw or list of steps that the run has made.
func (s *Source) Unused() (names []string) {
	for key := range s.pins.Ranks {
		if s.times[key] == 0 {
			names = append(names, string(key))
		}
	}
	for list := range s.pins.Steps {
		if _, isMade := s.record.Steps[list]; !isMade {
			names = append(names, list)
		}
	}
	slices.Sort(names)
	return names
}

// Request asks for a rank among so many values.
type Request struct {
	Part, Name string
	Of         int
	// Seeded, if set, gives the rank of a draw that is not pinned. Without it all ranks are as likely.
	Seeded func(*sim.Stream) int
	// Word gives the value of a rank in words. Without it, the name says it all.
	Word func(rank int) string
}

// Rank makes a draw. One that has a name of before is another, and is numbered.
func (s *Source) Rank(r Request) int {
	name := strings.TrimSpace(tidyName.Replace(r.Name))
	key := Key(strings.TrimSpace(tidyName.Replace(r.Part)) + "." + name)
	s.times[key]++
	if n := s.times[key]; n > 1 {
		key += Key(fmt.Sprint(" #", n))
		s.times[key]++
	}
	rank, isPinned := s.pins.Ranks[key]
	if !isPinned && !s.pins.Plain {
		rank = s.seededRank(r, key, s.pins.Leanings[name])
	}
	rank %= r.Of
	s.note(Drawn{Key: key, Rank: rank, Of: r.Of}, r.Word)
	return rank
}

func (s *Source) seededRank(r Request, key Key, leaning Leaning) int {
	random := sim.NewStream(s.seed, "draw "+string(key))
	switch {
	case random.IntN(100) < leaning.Percent:
		return leaning.Rank
	case r.Seeded != nil:
		return r.Seeded(random)
	}
	return random.IntN(r.Of)
}

func (s *Source) note(d Drawn, word func(rank int) string) {
	switch {
	case s.keep == Nothing:
		return
	case len(s.record.Draws) == mostRecorded:
		s.record.Overflow = true
		return
	case s.keep == Words && word != nil:
		d.Text = word(d.Rank)
	}
	s.record.Draws = append(s.record.Draws, d)
}
