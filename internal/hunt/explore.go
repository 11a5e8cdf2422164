package hunt

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/draw"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/sim"
)

// explorer plays a corpus, and then by turns fresh seeds and mutations of the runs that have reached something rare.
type explorer struct {
	*hunter
	mixer *mixer
	guide *guide

	stored    []input  // of the corpus, not yet judged
	unfit     []input  // of the corpus, for other hunts
	asked     int      // trials so far
	unlearned []lesson // the results that the guide has yet to get, in order
	learned   int

	best     trial  // the failure with the shortest story
	ending   Played // of that; its Result is nil while there is none
	failures int
	tries    int // runs since the first failure
}

// lesson is a run, with its result if that counts.
type lesson struct {
	trial
	result Played
}

// lag is how many runs old the results are by which a run is chosen. It is the same on any number of cores, and so bounds those in use.
func (e *explorer) lag() int { return min(max(e.asked/16, 4), 256) }

func (x *hunter) explore() {
	timeout, _ := strconv.Atoi(x.baseline.Params["timeout"].Text) // a result's parameters are valid
	m, err := newMixer(x.busyBaseline(), wire.Timeout(timeout), x.Kinds, x.freeVariants())
	if err != nil {
		x.err = cmp.Or(x.err, err)
		return
	}
	m.hasPrograms = x.hasPrograms()
	x.report.How = "mixes of " + strings.Join(m.kindsInUse(x.Kinds), ", ")
	e := &explorer{hunter: x, mixer: m, guide: newGuide(m.hasTraffic)}
	for _, in := range x.corpus {
		if e.mayPlay(in) {
			e.stored = append(e.stored, in)
		} else {
			e.unfit = append(e.unfit, in)
		}
	}
	x.planned = x.Shard.share(x.Seeds) + len(e.stored)
	x.eachWithin(func() int { return min(4*x.Jobs, e.lag()-1) }, e.trials, e.judge)
	e.learnUpTo(e.asked)
	x.report.corpus = slices.Concat(x.report.corpus, e.guide.corpus(), e.stored, e.unfit)
	x.resumeAfterHang()
	if e.ending.Result != nil && x.err == nil {
		x.report.Failure = x.explain(e.best, e.ending)
	}
}

// busyBaseline is the baseline run without its idle spells, which another seed has at other times.
func (x *hunter) busyBaseline() *observe.ProbeReport {
	t := x.trial(x.Options.Seed, nil).keeping(observe.Hits)
	t.Pins = t.Pins.Clone()
	for _, drawn := range x.baseline.Probe.Workload.Draws {
		if _, name := drawn.Part(); strings.HasPrefix(name, draw.Idle) && drawn.Rank > 0 {
			t.Pins.Ranks[drawn.Key] = 0
		}
	}
	if len(t.Pins.Ranks) > len(x.givenPins.Ranks) {
		if busy := x.play(t); busy.Passed {
			return busy.Probe
		}
	}
	return x.baseline.Probe
}

// mayPlay reports whether a stored run has only the faults and variants of this hunt.
func (e *explorer) mayPlay(in input) bool {
	for _, s := range in.Set {
		if !slices.ContainsFunc(e.mixer.variants, func(v variant) bool { return v.key == s.Key && slices.Contains(v.values, s.Value) }) {
			return false
		}
	}
	return !slices.ContainsFunc(in.Faults, func(f fault) bool { return !slices.Contains(e.mixer.kinds, f.Kind) })
}

func (e *explorer) trials(yield func(trial) bool) {
	stored := e.stored
	for n := 0; n < e.planned && (n == 0 || !isClosed(e.TimeIsUp)); n++ {
		e.learnUpTo(e.asked - e.lag())
		var t trial
		if n < len(stored) {
			t = e.trialOf(stored[n])
			t.isStored = true
		} else {
			t = e.choose(n - len(stored))
		}
		e.asked++
		if !yield(t.recording(draw.Ranks)) {
			return
		}
	}
}

// choose returns a run, counted from 0. The first runs, and one in eight from then on, have a fresh seed.
func (e *explorer) choose(n int) trial {
	const freshEvery = 8
	d := random{sim.NewStream(e.Options.Seed, fmt.Sprint("hunt ", e.Shard.place(n)))}
	if !e.Blind && n%freshEvery != 0 {
		if parent := e.guide.choose(d); parent != nil {
			t := e.trialOf(e.mixer.mutate(d, e.guide, parent))
			t.isMutated = true
			return t
		}
	}
	t := e.trial(d.seed(), nil)
	t.Faults, t.Set = e.mixer.mix(d)
	return t
}

func (e *explorer) learnUpTo(runs int) {
	for ; e.learned < runs && len(e.unlearned) > 0; e.learned++ {
		if next := e.unlearned[0]; next.result.Result != nil {
			e.guide.learn(next.trial, next.result)
		}
		e.unlearned = e.unlearned[1:]
	}
}

// judge takes each result in turn, and reports whether to go on.
func (e *explorer) judge(t trial, result Played) bool {
	const mostTries = 200
	if symptomOf(result).check == wentOn && len(t.Set) > 0 { // as when a congestion control cannot govern the transport
		t.Set = nil
		result = e.play(t)
	}
	isStale := t.isStored && symptomOf(result).check == wentOn
	if t.isStored {
		e.stored = e.stored[1:]
	}
	t, result = e.replayIfGaveUp(t, result)
	e.unlearned = append(e.unlearned, lesson{trial: t})
	switch {
	case isStale:
		e.report.Stale++
		e.unfit = append(e.unfit, t.input)
		return true
	case e.ending.Result == nil:
		e.countRun(result, e.planned)
	case e.tries == mostTries:
		return false
	default:
		e.tries++
	}
	if result.Passed {
		e.unlearned[len(e.unlearned)-1].result = result
	}
	return e.err == nil && (result.Passed || e.takeFailure(t, result))
}

// takeFailure reports whether to look for another: some failures shrink badly, and a later one may tell a shorter story.
func (e *explorer) takeFailure(t trial, result Played) bool {
	const shortEnough, mostFailures = 3, 5
	if e.failures == 0 { // the next hunt with this corpus tries it first
		e.report.corpus = []input{t.input}
	}
	e.failures++
	if shrunk, result := e.shrink(t, result); e.ending.Result == nil || len(shrunk.Faults) < len(e.best.Faults) {
		e.best, e.ending = shrunk, result
	}
	return len(e.best.Faults) > shortEnough && e.failures < mostFailures && e.hang == nil
}
