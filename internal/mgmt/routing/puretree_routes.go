package routing

import (
	"encoding/binary"
	"slices"

	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// route returns the tables of OpenSM's ftree, for those of the tree's switches and ports that a fabric has.
//
// Each adapter gets one main path up to a root, over the cables that have the fewest yet, and all switches are led to that.
// Leaves are filled up with dummies, so that each starts on the same cables. The switches' own LIDs come last.
func (t *pureTree) route(fabric *topo.Topology) route.Tables {
	w := newPureWalk(t, fabric)
	for _, leaf := range t.leaves {
		adapters := t.switches[leaf].adapters
		for _, a := range adapters {
			w.spread(leaf, a.port, mainPath)
			w.entries.keep(a.name)
		}
		w.isDummy = true
		for range t.fullest - len(adapters) {
			w.spread(leaf, wire.NoPort, mainPath)
			w.entries.begin() // which forgets the dummy's
		}
		w.isDummy = false
	}
	for i, s := range t.switches {
		w.spread(int32(i), 0, sidePath)
		w.entries.keep(endName{node: s.guid})
	}
	return w.entries.finish()
}

// pathKind says whether a climb counts as load.
type pathKind bool

const (
	mainPath pathKind = true
	sidePath pathKind = false
)

// noSwitch stands for the switch that a walk came from, if it has not just climbed.
const noSwitch = -1

// pureWalk spreads one destination at a time over a pureTree. It starts at the destination, so packets go the other way:
// where the walk climbs, they descend.
type pureWalk struct {
	switches    []walkSwitch
	hasSiblings bool
	entries     *entryWriter

	// The rest is for one destination.
	isDummy bool
	hops    []uint8 // by switch: how far its entry takes a packet
	// descended has, for each family, the least hops from which the walk has gone down to its children.
	// Another descent from no nearer would change nothing, and to skip those saves most of the work.
	descended []uint8
}

// walkSwitch is a treeSwitch with its loads.
type walkSwitch struct {
	up, down, siblings []*loadedBundle
	drops              []drop // in place of down, if all its children are leaves with one cable each
	family             family
	hasAdapters        bool
	isAboveLeaves      bool // the order of its children does not matter, since the walk ends at each
	// These say that a load has changed since up, or down, was sorted.
	upIsStale, downIsStale bool
}

// family is the same for all switches with the same children.
type family uint16

const childless family = 0

// families returns that of each switch, and how many there are.
func (t *pureTree) families() (of []family, count int) {
	byChildren := map[string]family{"": childless}
	for _, s := range t.switches {
		var children []byte
		for _, b := range s.down {
			children = binary.AppendUvarint(children, uint64(b.to))
		}
		f, known := byChildren[string(children)]
		if !known {
			f = family(len(byChildren))
			byChildren[string(children)] = f
		}
		of = append(of, f)
	}
	return of, len(byChildren)
}

func newPureWalk(t *pureTree, fabric *topo.Topology) *pureWalk {
	families, count := t.families()
	w := &pureWalk{hasSiblings: t.hasSiblings, entries: newEntryWriter(t, fabric), hops: make([]uint8, len(t.switches)), descended: make([]uint8, count)}
	for i, s := range t.switches {
		own := walkSwitch{
			up: t.unloaded(s.up, families), siblings: t.unloaded(s.siblings, families),
			family: families[i], hasAdapters: len(s.adapters) > 0, isAboveLeaves: s.rank+1 == t.leafRank && !t.hasSiblings,
		}
		if own.isAboveLeaves && !slices.ContainsFunc(s.down, func(b bundle) bool { return len(b.back) > 1 }) {
			own.drops = t.drops(s.down)
		} else {
			own.down = t.unloaded(s.down, families)
		}
		w.switches = append(w.switches, own)
	}
	return w
}

// drop is the only cable from a switch to a leaf. Its load decides nothing.
type drop struct {
	to          int32
	back        wire.PortNum
	hasAdapters bool
}

func (t *pureTree) drops(down []bundle) (all []drop) {
	for _, b := range down {
		all = append(all, drop{b.to, b.back[0], len(t.switches[b.to].adapters) > 0})
	}
	return all
}

// spread routes a destination that one switch sends out of a port.
func (w *pureWalk) spread(home int32, port wire.PortNum, kind pathKind) {
	fill(w.hops, unreachable)
	fill(w.descended, unreachable)
	if !w.hasSiblings {
		w.descended[childless] = 0
	}
	w.enter(home, port, 0)
	w.climb(home, noSwitch, 0, kind)
}

func (w *pureWalk) enter(at int32, port wire.PortNum, hops uint8) {
	w.hops[at] = hops
	w.entries.present[at] = port
}

// offer gives a switch that the walk climbs to an entry, unless it has one with no more hops.
// The leaf of a dummy has none, and so takes any.
func (w *pureWalk) offer(to int32, port wire.PortNum, hops uint8) (taken bool) {
	taken = hops < w.hops[to] || w.isDummy && w.entries.present[to] == wire.NoPort
	if taken {
		w.enter(to, port, hops)
	}
	return taken
}

// climb leads to a switch those below it, then those above and beside it. It reports whether the walk has reached a leaf.
func (w *pureWalk) climb(at, from int32, hops uint8, kind pathKind) (reached bool) {
	reached = w.descend(at, from, hops)
	s := &w.switches[at]
	if len(s.up) == 0 {
		return reached
	}
	if s.upIsStale {
		sortByLoad(s.up, climbing)
		s.upIsStale = false
	}

	best, sides := s.up[0], s.up
	if kind == mainPath {
		cable, back := best.lightest(climbing)
		best.load[climbing]++
		best.loadCable(cable, climbing)
		s.upIsStale, sides = true, sides[1:]
		w.offer(best.to, back, hops+1)
		reached = w.climb(best.to, at, hops+1, mainPath) || reached
	}
	for _, b := range sides {
		_, back := b.lightest(climbing)
		taken := w.offer(b.to, back, hops+1)
		if taken {
			reached = w.climb(b.to, at, hops+1, sidePath) || reached
		}
	}

	sortByLoad(s.siblings, climbing)
	for _, b := range s.siblings {
		cable, back := b.lightest(climbing)
		taken := w.offer(b.to, back, hops+1)
		if !taken {
			continue
		}
		found := w.climb(b.to, at, hops+1, sidePath)
		if found {
			best.load[climbing]++ // as in OpenSM, which loads the sibling's cable but the best bundle up
			b.loadCable(cable, climbing)
			s.upIsStale, reached = true, true
		}
	}
	return reached
}

// descend leads to a switch those below and beside it. It reports whether the walk has reached a leaf.
func (w *pureWalk) descend(at, from int32, hops uint8) (reached bool) {
	s := &w.switches[at]
	if !w.hasSiblings {
		if w.descended[s.family] <= hops {
			return s.hasAdapters
		}
		w.descended[s.family] = hops
	}
	if s.drops != nil {
		return w.dropTo(s.drops, from, hops+1)
	}
	if len(s.down) == 0 && !s.hasAdapters {
		return false
	}
	if s.downIsStale && !s.isAboveLeaves {
		sortByLoad(s.down, descending)
		s.downIsStale = false
	}
	if !w.hasSiblings {
		return w.descendOver(s.down, s, from, hops+1)
	}

	sortByLoad(s.siblings, descending)
	reached = w.descendOver(s.down, s, from, hops+1) || s.hasAdapters
	if !w.isDummy {
		reached = w.descendOver(s.siblings, s, from, hops+1) || reached
	}
	return reached
}

// descendOver gives an entry to each switch behind some bundles of s, unless it has one with no more hops, and descends from there.
func (w *pureWalk) descendOver(bundles []*loadedBundle, s *walkSwitch, from int32, hops uint8) (reached bool) {
	for _, b := range bundles {
		if hops >= w.hops[b.to] || b.to == from {
			continue
		}
		cable, back := b.lightest(descending)
		w.enter(b.to, back, hops)
		found := b.hasAdapters
		if w.descended[b.family] > hops { // as descend would find, at the cost of a call
			found = w.descend(b.to, noSwitch, hops)
		}
		if found {
			b.load[descending]++
			b.loadCable(cable, descending)
			s.downIsStale, reached = true, true
		}
	}
	return reached
}

// dropTo is descendOver for drops.
func (w *pureWalk) dropTo(drops []drop, from int32, hops uint8) (reached bool) {
	known, entries := w.hops, w.entries.present
	for _, d := range drops {
		if hops < known[d.to] && d.to != from {
			known[d.to], entries[d.to] = hops, d.back
			reached = reached || d.hasAdapters
		}
	}
	return reached
}

// fill sets all elements of a slice, by copies that double in length.
func fill[T any](all []T, value T) {
	if len(all) > 0 {
		all[0] = value
	}
	for done := 1; done < len(all); done *= 2 {
		copy(all[done:], all[:done])
	}
}
