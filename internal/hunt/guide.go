package hunt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/internal/draw"
	"github.com/ibsim/ibsim/sim/vtime"
)

// A feature is something that a run can reach: a pair of state and event, or a transition; at all, or more than once.
// The guide counts the runs that have reached each, and has those mutated that have reached the most and the rarest.

type featureKey struct {
	oracle.Pair
	isRepeated bool
}

type feature struct {
	runs             int // that have reached it
	tries            int // mutations that it has been the reason for
	cheapest, latest *entry
}

// entry is a run that is kept.
type entry struct {
	input
	number    int // in the order of the runs
	cost      int // in steps of the engine
	workload  draw.Record
	sightings []sighting
}

// sighting is when and where a run first reached a feature. Of a transition neither is known.
type sighting struct {
	*feature
	sinceUp    vtime.Duration
	port, peer string
}

type guide struct {
	ignoresSM bool // its transitions would draw the hunt away from the protocols above it
	byKey     map[featureKey]*feature
	features  []*feature // in the order in which they were found
	richest   []*entry
	runs      int

	freshRuns, freshCost int
}

func newGuide(ignoresSM bool) *guide {
	return &guide{ignoresSM: ignoresSM, byKey: map[featureKey]*feature{}}
}

// learn takes a run that has passed.
func (g *guide) learn(t trial, result Played) {
	report := result.Probe
	g.runs++
	if !t.isMutated {
		g.freshRuns++
		g.freshCost += report.Steps
	}
	e := &entry{input: t.input, number: g.runs, cost: report.Steps, workload: report.Workload}
	for _, v := range report.Visits {
		g.count(e, v.Pair, v.Count, sighting{sinceUp: v.At.Sub(report.Up), port: v.Port, peer: v.Peer})
	}
	var taken []string
	for name, count := range result.Transitions {
		if isIgnored := g.ignoresSM && strings.HasPrefix(name, "SM: "); count > 0 && !isIgnored {
			taken = append(taken, name)
		}
	}
	slices.Sort(taken)
	for _, name := range taken {
		g.count(e, oracle.Pair{Event: name}, result.Transitions[name], sighting{})
	}
	g.rank(e)
}

// count tells once from more often. Higher counts would reward runs for their length.
func (g *guide) count(e *entry, pair oracle.Pair, times int, s sighting) {
	for _, isRepeated := range []bool{false, true}[:min(times, 2)] {
		key := featureKey{pair, isRepeated}
		s.feature = g.byKey[key]
		if s.feature == nil {
			s.feature = &feature{cheapest: e}
			g.byKey[key], g.features = s.feature, append(g.features, s.feature)
		}
		s.runs, s.latest = s.runs+1, e
		if e.cost < s.cheapest.cost {
			s.cheapest = e
		}
		e.sightings = append(e.sightings, s)
	}
}

// rank keeps the few richest runs. A run's mutations make its features common, so none stays for long.
func (g *guide) rank(e *entry) {
	const kept = 4
	g.richest = append(g.richest, e)
	worth := map[*entry]float64{}
	for _, e := range g.richest {
		for _, s := range e.sightings {
			worth[e] += 1 / float64(s.runs)
		}
		worth[e] /= g.dearness(e)
	}
	slices.SortStableFunc(g.richest, func(a, b *entry) int { return cmp.Compare(worth[b], worth[a]) })
	g.richest = g.richest[:min(len(g.richest), kept)]
}

// dearness is 1 for a run that costs up to twice as much as a fresh one does on average, and grows from there.
func (g *guide) dearness(e *entry) float64 {
	return max(1, float64(e.cost)*float64(g.freshRuns)/float64(2*g.freshCost+1))
}

// rivals is how many features are drawn to find a rare one.
const rivals = 8

// choose returns a run to mutate: mostly one of the richest, and else the latest to have reached some rare feature. Without features it returns nil.
func (g *guide) choose(d random) *entry {
	if len(g.features) == 0 {
		return nil
	}
	if !d.oneIn(5) {
		return pick(d, g.richest...)
	}
	var drawn []*feature
	for range rivals {
		drawn = append(drawn, pick(d, g.features...))
	}
	wear := func(f *feature) float64 { return float64(f.runs+f.tries) * g.dearness(f.latest) }
	rarest := slices.MinFunc(drawn, func(a, b *feature) int { return cmp.Compare(wear(a), wear(b)) })
	rarest.tries++
	return rarest.latest
}

// rareMoment returns a sighting of something rare after bring-up, or the zero value if it draws none.
func (e *entry) rareMoment(d random) (rarest sighting) {
	for range min(rivals, len(e.sightings)) {
		if s := pick(d, e.sightings...); s.sinceUp > 0 && (rarest.feature == nil || s.runs < rarest.runs) {
			rarest = s
		}
	}
	return rarest
}

// corpus returns few runs that reach all features between them, in the order in which they were played.
func (g *guide) corpus() (inputs corpus) {
	var entries []*entry
	for _, f := range g.features {
		entries = append(entries, f.cheapest)
	}
	slices.SortFunc(entries, func(a, b *entry) int { return a.number - b.number })
	for _, e := range slices.Compact(entries) {
		inputs = append(inputs, e.input)
	}
	return inputs
}
