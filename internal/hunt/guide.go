package hunt

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/internal/draw"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/sim/vtime"
)

// A feature is something that a run can reach: a pair of state and event so many times, or one pair straight after another.
// The guide counts the runs that have reached each, and has those mutated that have reached the rarest.

// featureKey has the numbers of two pairs; or that of one, and the negated length in bits of its count.
type featureKey struct{ first, second int32 }

type feature struct {
	runs     int // that have reached it
	tries    int // mutations of those
	cheapest sighting
	latest   sighting
}

// sighting is a run that has reached a feature, and when and where it first did.
type sighting struct {
	*entry
	sinceUp    vtime.Duration
	port, peer string // may be empty
}

// entry is a run that is kept.
type entry struct {
	input
	number   int // in the order of the runs
	cost     int // in steps of the engine
	workload draw.Record
}

type guide struct {
	ignoresSM bool // its transitions would draw the hunt away from the protocols above it
	pairs     map[oracle.Pair]int32
	byKey     map[featureKey]*feature
	features  []*feature // in the order in which they were found
	runs      int
	totalCost int
}

func newGuide(ignoresSM bool) *guide {
	return &guide{ignoresSM: ignoresSM, pairs: map[oracle.Pair]int32{}, byKey: map[featureKey]*feature{}}
}

func (g *guide) numberOf(p oracle.Pair) int32 {
	n, known := g.pairs[p]
	if !known {
		n = int32(len(g.pairs))
		g.pairs[p] = n
	}
	return n
}

// learn takes a run that has passed.
func (g *guide) learn(in input, result Played) {
	report := result.Probe
	g.runs++
	g.totalCost += report.Steps
	e := &entry{input: in, number: g.runs, cost: report.Steps, workload: report.Workload}
	at := func(m observe.Moment) sighting {
		name := func(host int) string {
			if host == 0 {
				return ""
			}
			return report.Coverage.Hosts[host-1]
		}
		return sighting{e, m.At.Sub(report.Up), name(m.Port), name(m.Peer)}
	}
	numbers := make([]int32, len(report.Coverage.Visits))
	for i, v := range report.Coverage.Visits {
		numbers[i] = g.numberOf(v.Pair)
		g.countTimes(numbers[i], v.Count, at(v.Moment))
	}
	for _, s := range report.Coverage.Successions {
		g.count(featureKey{numbers[s.From], numbers[s.To]}, at(s.Moment))
	}
	var taken []string
	for name, count := range result.Transitions {
		if count > 0 && !(g.ignoresSM && strings.HasPrefix(name, "SM: ")) {
			taken = append(taken, name)
		}
	}
	slices.Sort(taken)
	for _, name := range taken {
		g.countTimes(g.numberOf(oracle.Pair{Event: name}), result.Transitions[name], sighting{entry: e})
	}
}

// countTimes makes features of once, twice, 4 and 8 times or more. Higher counts would reward runs for their length.
func (g *guide) countTimes(pair int32, times int, s sighting) {
	for length := 1; length <= min(bits.Len(uint(times)), 4); length++ {
		g.count(featureKey{pair, int32(-length)}, s)
	}
}

func (g *guide) count(key featureKey, s sighting) {
	f := g.byKey[key]
	if f == nil {
		f = &feature{cheapest: s}
		g.byKey[key], g.features = f, append(g.features, f)
	}
	f.runs++
	f.latest = s
	if s.cost < f.cheapest.cost {
		f.cheapest = s
	}
}

// choose returns a sighting of a rare feature, or none if there are no features.
func (g *guide) choose(d random) (best sighting) {
	const rivals = 8
	if len(g.features) == 0 {
		return best
	}
	var winner *feature
	least := 0.0
	for range rivals {
		f := pick(d, g.features...)
		s := pick(d, f.cheapest, f.latest)
		dearness := max(1, float64(s.cost)*float64(g.runs)/float64(g.totalCost))
		if score := float64(f.runs+f.tries) * dearness; winner == nil || score < least {
			winner, best, least = f, s, score
		}
	}
	winner.tries++
	return best
}

// corpus returns few runs that reach all features between them, in the order in which they were played.
func (g *guide) corpus() (inputs []input) {
	var entries []*entry
	isKept := map[*entry]bool{}
	for _, f := range g.features {
		if e := f.cheapest.entry; !isKept[e] {
			isKept[e], entries = true, append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b *entry) int { return a.number - b.number })
	for _, e := range entries {
		inputs = append(inputs, e.input)
	}
	return inputs
}
