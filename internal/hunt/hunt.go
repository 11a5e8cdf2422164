// Package hunt looks for seeds and faults under which a scenario fails, and shrinks what it finds.
// What it does follows from the seeds alone, on any number of cores.
package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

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

	Seeds int      // each has its own mix of faults
	Kinds []string // to mix
	// Exhaustive, if above 0, tries every way to drop up to so many packets of the classes On, in place of mixes.
	Exhaustive int
	On         []observe.Class

	// Progress, if set, is told of each run that is no part of a shrink.
	Progress func(done, of int)
	// Shrinking, if set, is told how many faults a failure has left, at the start of a shrink and after each of its steps.
	Shrinking func(faults int)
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
		return Played{result, readings.Probe}, err
	}
}

// ErrCannotPlay marks an error that says nothing of the scenario, and ends the hunt.
var ErrCannotPlay = errors.New("a run could not be played")

// ErrHung marks a run that never ended. As each try would take as long, it ends the hunt, and is not shrunk.
var ErrHung = fmt.Errorf("%w to its end", ErrCannotPlay)

// Report is the outcome of a hunt.
type Report struct {
	Runs        int // up to the first that failed
	Transitions map[string]int
	Warnings    []string // of the run without faults
	Failure     *Failure // nil if all passed
	// Unfinished is the run that hung, or that the hunt was waiting for when its context ended.
	Unfinished *script.Options
	// Shortest is the failing run with the fewest faults so far. It outlasts a hunt whose context ends before there is a Failure.
	Shortest *script.Options
}

// trial is one run to play.
type trial struct {
	seed   uint64
	faults []fault
	set    []script.Setting
	probe  *observe.ProbeRequest
}

type hunter struct {
	*Hunt
	ctx         context.Context
	report      Report
	baseline    Played
	patience    int
	raisedLimit []script.Setting // a later limit of virtual time, if the scenario's own is tight
	hang        error            // ErrHung, set aside so that a failure found earlier is still explained
	err         error            // once set, nothing more is played
}

// defaultSettings are those that every run of a hunt has, unless its Options say otherwise.
func defaultSettings() []script.Setting {
	return []script.Setting{{Key: "heal", Value: "true"}, {Key: "invariants", Value: "all"}}
}

// Run hunts up to the first failure. With an error, the report is of the runs so far.
func (h *Hunt) Run(ctx context.Context) (Report, error) {
	var err error
	h.Options, err = h.Options.ResolveFaults() // so that the hunt's own faults come after all others
	if err != nil {
		return Report{}, err
	}
	x := &hunter{Hunt: h, ctx: ctx, report: Report{Transitions: map[string]int{}}}
	first := trial{seed: h.Options.Seed, probe: &observe.ProbeRequest{Keep: observe.Hits, Patience: 100_000_000, IsBaseline: true}}
	x.baseline, err = h.Play(x.options(first), first.probe)
	if err != nil {
		return x.report, err
	}
	x.report.Warnings = x.baseline.Warnings
	if !x.baseline.Passed {
		x.countRun(x.baseline, 1)
		x.report.Failure = x.explain(first, x.baseline)
		return x.report, x.err
	}
	x.setWorkLimit()
	if h.Exhaustive > 0 {
		x.exhaust()
	} else {
		x.explore()
	}
	return x.report, cmp.Or(x.err, x.hang)
}

func (x *hunter) hasPrograms() bool { return len(x.baseline.Programs) > 0 }

// resumeAfterHang lets runs be played again after one has hung.
func (x *hunter) resumeAfterHang() {
	if errors.Is(x.err, ErrHung) {
		x.hang, x.err = x.err, nil
	}
}

func (x *hunter) options(t trial) script.Options {
	o := x.Options
	o.Seed, o.Set, o.Faults = t.seed, slices.Concat(defaultSettings(), o.Set, x.raisedLimit, t.set), slices.Clone(o.Faults)
	for _, f := range t.faults {
		o.Faults = append(o.Faults, script.Fault{Settings: f.settings()})
	}
	return o
}

func (x *hunter) trial(seed uint64, faults []fault, keep observe.Keep) trial {
	return trial{seed: seed, faults: faults, probe: &observe.ProbeRequest{Patience: x.patience, Keep: keep}}
}

// each plays trials side by side, and hands fn their results in order until it returns false.
func (x *hunter) each(trials iter.Seq[trial], fn func(trial, Played) bool) {
	type pending struct {
		trial
		result Played
		err    error
		done   chan struct{}
	}
	var queue []*pending
	cores, going := make(chan struct{}, x.Jobs), true
	takeOne := func() {
		p := queue[0]
		queue = queue[1:]
		<-p.done
		if going {
			result := x.outcome(p.trial, p.result, p.err)
			going = x.err == nil && fn(p.trial, result)
		}
	}
	for t := range trials {
		if len(queue) > 4*x.Jobs || len(queue) > 0 && isClosed(queue[0].done) {
			takeOne()
		}
		if !going || x.err != nil {
			break
		}
		p := &pending{trial: t, done: make(chan struct{})}
		queue = append(queue, p)
		cores <- struct{}{}
		go func() {
			p.result, p.err = x.Play(x.options(t), t.probe)
			close(p.done)
			<-cores
		}()
	}
	for len(queue) > 0 {
		takeOne()
	}
}

func isClosed(done chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// outcome makes a failure of a refusal, as the same input was good without the faults.
func (x *hunter) outcome(t trial, result Played, err error) Played {
	if x.err == nil && (x.ctx.Err() != nil || errors.Is(err, ErrHung)) {
		x.report.Unfinished = new(x.options(trial{seed: t.seed, faults: t.faults}))
	}
	if errors.Is(err, ErrCannotPlay) || x.ctx.Err() != nil {
		x.err = cmp.Or(x.err, x.ctx.Err(), err)
	}
	if err != nil {
		return Played{Result: &script.Result{Outcome: script.Failed, Checks: []script.Check{{Name: "the scenario went on", Detail: err.Error()}}}}
	}
	return result
}

func (x *hunter) play(t trial) Played {
	if x.err != nil {
		return x.outcome(t, Played{}, x.err)
	}
	result, err := x.Play(x.options(t), t.probe)
	return x.outcome(t, result, err)
}

func (x *hunter) countRun(result Played, of int) {
	for name, count := range result.Transitions {
		x.report.Transitions[name] += count
	}
	x.report.Runs++
	if x.Progress != nil {
		x.Progress(x.report.Runs, of)
	}
}
