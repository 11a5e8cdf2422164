package hunt

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"github.com/ibsim/ibsim/internal/draw"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/scenarios/script"
)

// input is all that a hunt chooses of a run. A corpus stores it.
type input struct {
	Seed   uint64           `json:"seed"`
	Faults []fault          `json:"faults,omitempty"`
	Pins   draw.Pins        `json:"draws,omitzero"`
	Set    []script.Setting `json:"set,omitempty"` // variants
}

// trial is one run to play.
type trial struct {
	input
	probe *observe.ProbeRequest
	// isStored says that it comes from a corpus, and may no longer fit the scenario.
	isStored  bool
	isMutated bool
}

func (x *hunter) trial(seed uint64, faults []fault) trial {
	return x.trialOf(input{Seed: seed, Faults: faults, Pins: x.givenPins})
}

func (x *hunter) trialOf(in input) trial {
	return trial{input: in, probe: &observe.ProbeRequest{Patience: x.patience}}
}

// keeping returns the trial with a probe that lists some packets.
func (t trial) keeping(keep observe.Keep) trial {
	t.probe = new(*t.probe)
	t.probe.Keep = keep
	return t
}

// recording returns the trial with a probe that lists its draws.
func (t trial) recording(keep draw.Keep) trial {
	t.probe = new(*t.probe)
	t.probe.Draws = keep
	return t
}

const drawsKey = "hunt_draws"

// defaultSettings are those that every run of a hunt has, unless its Options say otherwise.
func defaultSettings() []script.Setting {
	return []script.Setting{{Key: "heal", Value: "true"}, {Key: "invariants", Value: "all"}}
}

func (x *hunter) options(t trial) script.Options {
	o := x.Options
	o.Seed, o.Set, o.Faults = t.Seed, slices.Concat(defaultSettings(), o.Set, x.raisedLimit, t.Set), slices.Clone(o.Faults)
	if pins := t.Pins.String(); pins != "" {
		o.Set = append(o.Set, script.Setting{Key: drawsKey, Value: pins})
	}
	for _, f := range t.Faults {
		o.Faults = append(o.Faults, script.Fault{Settings: f.settings()})
	}
	return o
}

// each plays trials side by side, and hands fn their results in order until it returns false.
func (x *hunter) each(trials iter.Seq[trial], fn func(trial, Played) bool) {
	x.eachWithin(func() int { return 4 * x.Jobs }, trials, fn)
}

// eachWithin is each, but fn has had all results but so many whenever a trial is asked for.
func (x *hunter) eachWithin(ahead func() int, trials iter.Seq[trial], fn func(trial, Played) bool) {
	type pending struct {
		trial
		result Played
		err    error
		done   chan struct{}
	}
	var queue []*pending
	going := true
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
		for len(queue) > 0 && (len(queue) >= ahead() || isClosed(queue[0].done)) {
			takeOne()
		}
		if !going || x.err != nil {
			break
		}
		p := &pending{trial: t, done: make(chan struct{})}
		queue = append(queue, p)
		options := x.options(t)
		x.cores <- struct{}{}
		go func() {
			p.result, p.err = x.Play(options, t.probe)
			close(p.done)
			<-x.cores
		}()
	}
	for len(queue) > 0 {
		takeOne()
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// wentOn is the check that a run fails if the scenario refuses its input.
const wentOn = "the scenario went on"

// outcome makes a failure of a refusal, as the same input was good without the faults.
func (x *hunter) outcome(t trial, result Played, err error) Played {
	if x.err == nil && (x.ctx.Err() != nil || errors.Is(err, ErrHung)) {
		x.report.Unfinished, x.report.UnfinishedStory = new(x.options(t)), x.story(t.Faults, nil)
		if errors.Is(err, ErrHung) && x.planned > 0 { // the next hunt with this corpus tries it first
			x.report.corpus = append(x.report.corpus, t.input)
		}
	}
	if errors.Is(err, ErrCannotPlay) || x.ctx.Err() != nil {
		x.err = cmp.Or(x.err, x.ctx.Err(), err)
	}
	if err != nil {
		return Played{Result: &script.Result{Outcome: script.Failed, Checks: []script.Check{{Name: wentOn, Detail: err.Error()}}}}
	}
	return result
}

func (x *hunter) play(t trial) Played {
	if x.err != nil {
		return x.outcome(t, Played{}, x.err)
	}
	x.cores <- struct{}{}
	result, err := x.Play(x.options(t), t.probe)
	<-x.cores
	return x.outcome(t, result, err)
}
