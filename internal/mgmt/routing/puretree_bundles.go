package routing

import "github.com/ibsim/ibsim/fabric/wire"

// heading is the way in which the walk crosses a bundle. Only one between siblings is crossed both ways.
type heading uint8

const (
	climbing heading = iota
	descending
)

// loadedBundle counts the destinations that the walk has brought over a bundle, by heading.
// It is small, and has what the walk needs of the switch that it leads to, since each destination crosses thousands.
type loadedBundle struct {
	load   [2]uint32
	label  uint64
	cables []loadedCable // nil for a single cable, which is all that most bundles have
	to     int32
	family family
	first  wire.PortNum // the port by which its first cable arrives

	hasAdapters bool
}

// loadedCable is one of several in a bundle.
type loadedCable struct {
	load [2]uint32
	back wire.PortNum // the port by which it arrives
}

// unloaded returns some bundles before the walk. families is by switch.
func (t *pureTree) unloaded(bundles []bundle, families []family) []*loadedBundle {
	all, pointers := make([]loadedBundle, len(bundles)), make([]*loadedBundle, len(bundles))
	for i, b := range bundles {
		far := &t.switches[b.to]
		all[i] = loadedBundle{to: b.to, first: b.back[0], label: far.label.number(), family: families[b.to], hasAdapters: len(far.adapters) > 0}
		if len(b.back) > 1 {
			for _, back := range b.back {
				all[i].cables = append(all[i].cables, loadedCable{back: back})
			}
		}
		pointers[i] = &all[i]
	}
	return pointers
}

// lightest returns the first of the cables with the least load, and its port at the far end.
func (b *loadedBundle) lightest(h heading) (cable int, back wire.PortNum) {
	if b.cables == nil {
		return 0, b.first
	}
	for i := range b.cables {
		if b.cables[i].load[h] < b.cables[cable].load[h] {
			cable = i
		}
	}
	return cable, b.cables[cable].back
}

func (b *loadedBundle) loadCable(cable int, h heading) {
	if b.cables != nil {
		b.cables[cable].load[h]++
	}
}

// sortByLoad breaks ties by label. Sorting by insertion is the fastest, since the bundles are nearly in order.
func sortByLoad(bundles []*loadedBundle, h heading) {
	for i, b := range bundles {
		for ; i > 0 && b.precedes(bundles[i-1], h); i-- {
			bundles[i] = bundles[i-1]
		}
		bundles[i] = b
	}
}

func (b *loadedBundle) precedes(other *loadedBundle, h heading) bool {
	return b.load[h] < other.load[h] || b.load[h] == other.load[h] && b.label < other.label
}
