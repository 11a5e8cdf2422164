package hunt

import (
	"math"
	"slices"
	"strconv"

	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// random is the stream of draws for one run.
type random struct{ *sim.Stream }

func pick[T any](d random, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d random) oneIn(n int) bool { return d.IntN(n) == 0 }

// seed is short enough to type.
func (d random) seed() uint64 { return uint64(d.IntN(1_000_000)) }

// between is as likely in any decade, and keeps two digits, for people to read.
func (d random) between(least, most float64) float64 {
	x, _ := strconv.ParseFloat(strconv.FormatFloat(least*math.Pow(most/least, d.Float64()), 'g', 2, 64), 64)
	return x
}

func (d random) duration(least, most vtime.Duration) vtime.Duration {
	least = max(least, vtime.Nanosecond)
	return vtime.Duration(d.between(float64(least), float64(max(least, most))))
}

// port prefers those that match.
func (d random) port(ports []observe.ProbedPort, match func(observe.ProbedPort) bool) observe.ProbedPort {
	if some := slices.DeleteFunc(slices.Clone(ports), func(p observe.ProbedPort) bool { return !match(p) }); len(some) > 0 {
		ports = some
	}
	return pick(d, ports...)
}
