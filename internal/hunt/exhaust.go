package hunt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/internal/observe"
)

// exhaust goes level by level, so the first failure has the fewest drops.
func (x *hunter) exhaust() {
	const mostRuns = 10_000_000
	type branch struct {
		dropped []fault
		next    []fault // each packet that came after those
	}
	var level []branch
	grow := func(t trial, result Played) (ways int) {
		next, err := x.droppable(t, result.Probe)
		x.err = cmp.Or(x.err, err)
		level = append(level, branch{t.Faults, next})
		return len(next)
	}
	root := x.trial(x.Options.Seed, nil).thoroughly().keeping(observe.Everything)
	result := x.play(root)
	x.countRun(result, 1)
	ways := grow(root, result)
	estimate := 1.0
	for k := range min(x.Exhaustive, ways) {
		estimate *= float64(ways-k) / float64(k+1)
	}
	for depth := 1; depth <= x.Exhaustive && x.report.Failure == nil && x.err == nil; depth++ {
		if ways == 0 && depth == 1 {
			x.err = errors.New("the scenario sends no packet of those kinds to drop")
		} else if estimate > mostRuns || ways > mostRuns {
			x.err = fmt.Errorf("there are over 10 million ways to drop %d of the scenario's packets: make it smaller, or drop fewer", x.Exhaustive)
		}
		branches, total, keep := level, x.report.Runs+ways, observe.Everything
		level, ways = nil, 0
		if depth == x.Exhaustive {
			keep = observe.Nothing
		}
		x.each(func(yield func(trial) bool) {
			for _, b := range branches {
				for _, drop := range b.next {
					if !yield(x.trial(root.Seed, append(slices.Clip(b.dropped), drop)).keeping(keep)) {
						return
					}
				}
			}
		}, func(t trial, result Played) bool {
			t, result = x.replayIfGaveUp(t, result)
			x.countRun(result, total)
			if !result.Passed {
				t = t.forStory()
				x.report.Failure = x.explain(t, x.play(t))
			} else if keep == observe.Everything {
				ways += grow(t, result)
			}
			return x.report.Failure == nil && ways <= mostRuns
		})
	}
}

// droppable lists a drop for each packet after the trial's last. A packet that crosses many links is
// dropped on its first, but for MADs, which switches send too.
func (x *hunter) droppable(t trial, report *observe.ProbeReport) (drops []fault, err error) {
	if report == nil || report.Overflow {
		return nil, fmt.Errorf("the scenario is too large to try every drop: it has over %d link crossings", observe.MaxProbedPackets)
	}
	classes, bringUp := x.On, true
	if classes == nil {
		classes, bringUp = usualClasses(x.baseline.Probe)
	}
	for _, p := range report.Packets {
		port := report.Ports[p.Port]
		switch {
		case slices.ContainsFunc(p.Hits, func(h observe.Hit) bool { return h.Fault == len(x.Options.Faults)+len(t.Faults)-1 }) && len(t.Faults) > 0:
			drops = nil
		case slices.Contains(classes, p.Class) && (port.IsHost || p.Class == observe.MAD) && (bringUp || p.N > port.BeforeUp[p.Class]):
			drops = append(drops, aimed(port.Name, p, errprofile.Lose))
		}
	}
	return drops, nil
}

// usualClasses are those that the scenario sends after bring-up, or else the MADs of that.
func usualClasses(baseline *observe.ProbeReport) (classes []observe.Class, bringUp bool) {
	for class := range observe.Classes {
		if slices.ContainsFunc(baseline.Ports, func(p observe.ProbedPort) bool { return p.Sent[class] > p.BeforeUp[class] }) {
			classes = append(classes, class)
		}
	}
	if classes == nil {
		return []observe.Class{observe.MAD}, true
	}
	return append(classes, observe.Data, observe.Ack, observe.Control), false // some come only after a loss
}
