package hunt

import (
	"iter"

	"github.com/ibsim/ibsim/internal/instruments"
	"github.com/ibsim/ibsim/internal/probe"
	"github.com/ibsim/ibsim/scenarios/script"
)

func (x *hunter) mixes(from int, m *mixer) iter.Seq[trial] {
	return func(yield func(trial) bool) {
		for n := from; n < x.Seeds; n++ {
			if seed := x.Options.Seed + uint64(n); !yield(x.trial(seed, m.mix(seed), probe.Nothing)) {
				return
			}
		}
	}
}

func (x *hunter) explore() {
	const shortEnough, moreTries = 3, 4
	m, err := newMixer(instruments.Read(x.baseline).Probe, x.Kinds)
	if err != nil {
		x.err = err
		return
	}
	var best *trial
	var found int
	tries := 0
	x.each(x.mixes(0, m), func(t trial, result *script.Result) bool {
		if best == nil {
			x.tally(result, x.Seeds)
		} else if tries++; tries > 200 {
			return false
		}
		if !x.reallyFails(t, result) {
			return true
		}
		// Some failures shrink badly, and a later seed may tell a shorter story.
		if shrunk := x.shrink(t, result); best == nil || len(shrunk.faults) < len(best.faults) {
			best = &shrunk
		}
		found++
		return len(best.faults) > shortEnough && found <= moreTries
	})
	if best != nil && x.err == nil {
		*best = x.trial(best.seed, best.faults, probe.Hits)
		x.report.Failure = x.explain(*best, x.play(*best))
	}
}
