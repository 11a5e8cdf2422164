// Package hunt looks for seeds and faults under which a scenario fails, and shrinks what it finds.
// What it does follows from the seeds alone, on any number of cores.
package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/draw"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Hunt is what to look for, and how.
type Hunt struct {
	// Play plays the scenario with a probe, and is called from Jobs goroutines at once.
	// Its error is the scenario's refusal, unless it wraps ErrCannotPlay.
	Play    Player
	Options script.Options // of every run, with the first seed
	Jobs    int

	Seeds int // the number of runs, besides those of a corpus
	// TimeIsUp, once closed, lets no further run start but for those of a shrink. It may be nil.
	TimeIsUp <-chan struct{}
	Shard    Shard
	Kinds    []string // to mix
	Blind    bool     // every run has a fresh seed, and none is mutated
	Required []string // the transitions that some run must reach
	// Exhaustive, if above 0, tries every way to drop up to so many packets of the classes On, in place of mixes.
	Exhaustive int
	On         []observe.Class

	// Progress, if set, is told of each run that is no part of a shrink.
	Progress func(done, of int)
	// Shrinking, if set, is told how many faults a failure has left, at the start of a shrink and after each of its steps.
	Shrinking func(faults int)

	corpus corpus // is played first
}

// Played is a run's result, and what its probe found. Probe is nil for a run that died or refused its input.
type Played struct {
	*script.Result
	Probe *observe.ProbeReport
}

// Player plays one run. The probe may be nil.
type Player func(script.Options, *observe.ProbeRequest) (Played, error)

// InProcess returns a Player that needs no worker.
func InProcess(s script.Scenario) Player {
	return func(o script.Options, probe *observe.ProbeRequest) (Played, error) {
		result, readings, err := script.ExecuteWith(s, o, world.Instruments{Probe: probe})
		return Played{result, readings.Probe}, cmp.Or(err, HangOf(result))
	}
}

// ErrCannotPlay marks an error that says nothing of the scenario, and ends the hunt.
var ErrCannotPlay = errors.New("a run could not be played")

// ErrHung marks a run that never ended. As each try would take as long, it ends the hunt, and is not shrunk.
var ErrHung = fmt.Errorf("%w to its end", ErrCannotPlay)

type hunter struct {
	*Hunt
	ctx         context.Context
	cores       chan struct{} // has a token for each run under way
	report      Report
	baseline    Played
	givenPins   draw.Pins // by the Options
	planned     int       // runs
	patience    int
	raisedLimit []script.Setting // a later limit of virtual time, if the scenario's own is tight
	hang        error            // ErrHung, set aside so that a failure found earlier is still explained
	err         error            // once set, nothing more is played
}

// Run hunts up to the first failure. With an error, the report is of the runs so far.
func (h *Hunt) Run(ctx context.Context) (Report, error) {
	var err error
	h.Options, err = h.Options.ResolveFaults() // so that the hunt's own faults come after all others
	if err != nil {
		return Report{}, err
	}
	x := &hunter{Hunt: h, ctx: ctx, cores: make(chan struct{}, h.Jobs), report: Report{Transitions: map[string]int{}, How: "mixes of " + strings.Join(h.Kinds, ", ")}}
	if h.Exhaustive > 0 { // which is no way to reach all that is required
		x.report.How = "every way to drop up to " + phrase.Count(h.Exhaustive, "packet")
	} else {
		x.report.Required = h.Required
	}
	first := trial{input: input{Seed: h.Options.Seed}, probe: &observe.ProbeRequest{Keep: observe.Hits, Draws: draw.Ranks, Patience: 100_000_000, IsBaseline: true}}
	x.baseline, err = h.Play(x.options(first), first.probe)
	if errors.Is(err, ErrHung) {
		x.report.Unfinished = new(x.options(first))
	}
	if err != nil {
		return x.report, err
	}
	x.report.Warnings = x.baseline.Warnings
	x.givenPins, _ = draw.Parse(x.baseline.Params[drawsKey].Text) // a result's parameters are valid
	if !x.baseline.Passed {
		x.failInBaseline(first)
		return x.report, x.err
	}
	if err := checkRequired(h.Required, x.baseline.Transitions); err != nil {
		return x.report, err
	}
	x.setWorkLimit()
	if h.Exhaustive > 0 {
		x.exhaust()
	} else {
		x.explore()
	}
	return x.report, cmp.Or(x.err, x.hang)
}

// failInBaseline explains a run that fails with no added fault. Only a workload that it has drawn can be shrunk.
func (x *hunter) failInBaseline(t trial) {
	result := x.baseline
	x.countRun(result, 1)
	if result.Probe != nil && !result.Probe.Workload.IsEmpty() && !gaveUp(result) && !x.hasPrograms() {
		x.setWorkLimit()
		t, result = x.shrink(x.trial(t.Seed, nil), result)
	}
	x.report.Failure = x.explain(t, result)
}

func (x *hunter) hasPrograms() bool { return len(x.baseline.Programs) > 0 }

// resumeAfterHang lets runs be played again after one has hung.
func (x *hunter) resumeAfterHang() {
	if errors.Is(x.err, ErrHung) {
		x.hang, x.err = x.err, nil
	}
}

func (x *hunter) countRun(result Played, of int) {
	for name, count := range result.Transitions {
		x.report.Transitions[name] += count
	}
	if result.Probe != nil {
		for _, visit := range result.Probe.Visits {
			x.report.meet(visit.Pair)
		}
	}
	x.report.Runs++
	if x.Progress != nil {
		x.Progress(x.report.Runs, of)
	}
}
