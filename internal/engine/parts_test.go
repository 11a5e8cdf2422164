package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ibsim/ibsim/sim/vtime"
)

// playChatter has each of some places make events and timers for itself, many of them for the instant at hand, and returns their notes.
func playChatter(seed uint64, split bool) (notes []string) {
	const places, kinds, end = 6, 3, 40_000
	e := New(seed)
	parts := []*Part{e.NewPart(), e.NewPart(), e.NewPart()}
	partOf := func(place Place) *Part { return parts[int(place)%len(parts)] }
	taken := NewNotes(e, func(note string) { notes = append(notes, fmt.Sprint(e.Now(), " ", note)) })
	randoms, timers := map[Place]*rand.Rand{}, map[Place]*Timer{}
	step := func(place Place, what string) {
		p, random := partOf(place), randoms[place]
		if random.IntN(2) == 0 {
			taken.Add(p.Engine, fmt.Sprint(what, " at ", place))
		}
		next := p.Now() + vtime.Time(500*random.IntN(3))
		if kind := Handler(random.IntN(kinds + 1)); kind == 0 {
			timers[place].Set(next)
		} else {
			p.Schedule(next, kind, NewArg(place, 0))
		}
	}
	for _, each := range []*Engine{e, parts[0].Own(), parts[1].Own(), parts[2].Own()} {
		for kind := range kinds {
			each.Register(func(arg Arg) { step(arg.Place(), fmt.Sprint("kind ", kind)) })
		}
	}
	for place := Place(1); place <= places; place++ {
		randoms[place] = rand.New(rand.NewPCG(seed, uint64(place)))
		timers[place] = partOf(place).NewTimerAt(place, func() { step(place, "timer") })
		timers[place].Set(0)
	}

	e.Run(end, 25) // which stops in the middle of an instant
	if split {
		e.Split(func(_ Handler, arg Arg) (*Part, Arg) { return partOf(arg.Place()), arg })
		for until := e.Now() + 700; until < end/2; until += 1700 {
			for _, p := range parts {
				p.RunWindow(until)
			}
			e.TakeNotes()
		}
		e.Join(func(_ *Part, _ Handler, arg Arg) Arg { return arg })
	}
	e.RunWindow(end)
	return notes
}

func TestNotesComeAsFromOneEngine(t *testing.T) {
	for seed := range uint64(50) {
		want, got := playChatter(seed, false), playChatter(seed, true)
		if len(want) < 100 || !slices.Equal(got, want) {
			t.Fatalf("seed %d: the parts gave\n%q, and one engine\n%q", seed, got, want)
		}
	}
}
