package script

import (
	"fmt"
	"iter"
	"math"
	"path"
	"reflect"
	"runtime"
	"strconv"

	"github.com/ibsim/ibsim/internal/draw"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Draws is a named part of a workload that the seed draws, such as one host's settings or one request.
//
// Each draw follows from the seed and its name alone. A hunt changes single draws to reach new states. It shrinks
// a failure's draws to their plain values, leaves out steps, and shows what remains. So any values must make a valid run.
type Draws struct {
	run  *Run
	part string
}

// Draws returns the part of that name.
func (r *Run) Draws(name string) Draws { return Draws{r, name} }

// Steps yields so many parts, named "NAME 1" and so on. A hunt may leave any of them out.
func (r *Run) Steps(name string, count int) iter.Seq[Draws] {
	return func(yield func(Draws) bool) {
		for n := 1; n <= count; n++ {
			if r.whole().Draws.Takes(name, n) && !yield(r.Draws(draw.StepName(name, n))) {
				return
			}
		}
	}
}

// String returns the part's name.
func (d Draws) String() string { return d.part }

func (d Draws) rank(r draw.Request) int {
	if r.Of < 1 {
		d.run.Stopf("there is nothing to draw %q of %q from", r.Name, d.part)
	}
	r.Part = d.part
	return d.run.whole().Draws.Rank(r)
}

// Choose draws one of some choices. The first is the plain one, and one that is listed twice is twice as likely.
func Choose[T any](d Draws, name string, choices ...T) T {
	return choices[d.rank(draw.Request{Name: name, Of: len(choices), Word: func(rank int) string { return wordChoice(choices, rank) }})]
}

// wordChoice gives a choice by its value if that reads well, and else by its place.
func wordChoice[T any](choices []T, rank int) string {
	if named, is := any(choices[rank]).(fmt.Stringer); is {
		return fmt.Sprint(named)
	}
	if kind := reflect.TypeFor[T]().Kind(); kind < reflect.Uintptr || kind == reflect.Float64 || kind == reflect.String {
		return fmt.Sprint(choices[rank])
	}
	return fmt.Sprintf("choice %d of %d", rank+1, len(choices))
}

// Pick returns one of the choices at random. A hunt may change it, and shrinks it to the first. Choose makes a better story, as its draw has a name.
func Pick[T any](r *Run, choices []T) T {
	if len(choices) == 0 {
		r.Stopf("there is nothing to pick from")
	}
	rank := r.Random("pick").IntN(len(choices))
	if source := r.whole().Draws; source.IsInUse() {
		var file string
		var line int
		if source.KeepsWords() {
			_, file, line, _ = runtime.Caller(1)
		}
		rank = source.Rank(draw.Request{
			Part: "picks", Name: "pick", Of: len(choices), Seeded: func(*sim.Stream) int { return rank },
			Word: func(rank int) string {
				return fmt.Sprintf("%s (%s:%d)", wordChoice(choices, rank), path.Base(file), line)
			},
		})
	}
	return choices[rank]
}

// Int draws a whole number from least to most. The least is plain.
func (d Draws) Int(name string, least, most int) int {
	values := most - least + 1
	if values <= 0 && least <= most { // they are too many to count
		values = math.MaxInt
	}
	return least + d.rank(draw.Request{Name: name, Of: values, Word: func(rank int) string { return strconv.Itoa(least + rank) }})
}

// OneIn draws true once in so many times. False is plain.
func (d Draws) OneIn(name string, times int) bool {
	if times <= 1 {
		return true
	}
	seeded := func(s *sim.Stream) int { return (s.IntN(times) + 1) / times }
	return d.rank(draw.Request{Name: name, Of: 2, Seeded: seeded}) == 1
}

// Duration draws whole nanoseconds, from 0 to most. 0 is plain.
func (d Draws) Duration(name string, most vtime.Duration) vtime.Duration {
	value := func(rank int) vtime.Duration { return vtime.Duration(rank) * vtime.Nanosecond }
	return value(d.rank(draw.Request{Name: name, Of: int(most/vtime.Nanosecond) + 1, Word: func(rank int) string { return value(rank).String() }}))
}

// Idle sleeps, once in 32 times, for 1, 2 or 5 times a power of ten from 1 us to 200 s. Such a spell lets timers run out and state go stale.
// A run leaves out the spells that would take it past 10 minutes of them.
func (d Draws) Idle() {
	const oneIn, spells, mostInAll = 32, 26, 10 * vtime.Minute
	value := func(rank int) vtime.Duration {
		return []vtime.Duration{1, 2, 5}[(rank-1)%3] * vtime.Duration(math.Pow10((rank-1)/3)) * vtime.Microsecond
	}
	rank := d.rank(draw.Request{
		Name: draw.Idle, Of: 1 + spells,
		Seeded: func(s *sim.Stream) int { return max(0, s.IntN(oneIn*spells)-(oneIn-1)*spells+1) },
		Word: func(rank int) string {
			if rank == 0 {
				return "0"
			}
			return value(rank).String()
		},
	})
	if rank > 0 && d.run.idled+value(rank) <= mostInAll {
		d.run.idled += value(rank)
		d.run.Sleep(value(rank))
	}
}
