package script

import (
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Run is one play of a scenario, and its handle on the simulated world.
type Run struct {
	world   *world.World
	hosts   map[*topo.Port]*Host // so that a host or an SM is the same pointer each time
	sms     map[*world.SM]*SM
	lastTID mad.TID
	idled   vtime.Duration // by Draws.Idle

	// What it was started with, for PlayAgain.
	scenario Scenario
	options  Options
}

func newRun(w *world.World) *Run {
	return &Run{world: w, hosts: map[*topo.Port]*Host{}, sms: map[*world.SM]*SM{}}
}

// Now returns the virtual time.
func (r *Run) Now() vtime.Time { return r.records().Now() }

// Seed returns the run's seed.
func (r *Run) Seed() uint64 { return r.world.Seed }

// Random returns the run's stream of that name. Give each purpose its own, so that
// a change to one leaves the draws of the others alone.
func (r *Run) Random(name string) *sim.Stream { return r.whole().Random(name) }

// Observe calls fn at each happening in what, from now on. It must only look.
func (r *Run) Observe(what fabric.Happening, fn func(fabric.Event)) {
	r.whole().Threads.Tie()
	r.whole().Subnet.Observe(seam.OnPackets(what, fn))
}

// Stopf ends the run as bad input, with a message.
func (r *Run) Stopf(format string, args ...any) { world.Stopf(format, args...) }

// Check records whether something held, with a detail in the manner of Printf. The run
// goes on either way. Checks of one name count as one, which shows the first failure.
func (r *Run) Check(name string, holds bool, detail string, args ...any) bool {
	r.records().Journal.Check(name, holds, detail, args...)
	return holds
}

// Invariant adds a check that is tried after every event and every turn of a program, from now on. The first
// error fails it, with the time, and ends the run there. try must only look, and should be cheap.
func (r *Run) Invariant(name string, try func() error) {
	if name == "" || try == nil {
		r.Stopf("an invariant needs a name and a function")
	}
	r.whole().Invariants.Add(name, try)
}

// Metric sets a figure of the scenario's own in the result. A time, whose
// name ends in _us, is +Inf if what it waits for never happened.
func (r *Run) Metric(name string, value float64) { r.records().Journal.Metric(name, value) }

// Ceiling states the most that one of the scenario's metrics could be with any seed, such as the rate of a link.
// A sweep ends the metric's confidence intervals there.
func (r *Run) Ceiling(metric string, most float64) { r.records().Journal.Ceiling(metric, most) }

// Latency records how long a message took by the scenario's own clock, which may start before the post.
// A run that records any has its latencies from these alone, and from its own RC and RDM sends that never arrived.
func (r *Run) Latency(d vtime.Duration) {
	if d < 0 {
		r.Stopf("a latency cannot be negative, as %v is", d)
	}
	r.records().Ledger().AddOwn(d)
}

// Logf adds a line, with the virtual time, to the result's log.
func (r *Run) Logf(format string, args ...any) { r.records().Journal.Logf(format, args...) }

// Warnf adds a warning to the result, once however often it is given. It does not fail the run.
func (r *Run) Warnf(format string, args ...any) { r.records().Journal.Warnf(format, args...) }

// Reach counts one of the scenario's Transitions.
func (r *Run) Reach(name string) { r.records().Journal.Reach(name) }

// must returns a value, or stops the run over the error that came with it.
func must[T any](value T, err error) T {
	world.Must(err)
	return value
}

// convert applies a function to each item.
func convert[From, To any](items []From, to func(From) To) (converted []To) {
	converted = slices.Grow(converted, len(items))
	for _, item := range items {
		converted = append(converted, to(item))
	}
	return converted
}
