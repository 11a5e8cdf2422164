package subnetmgr

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/sm"
)

// lidRange is the 2^lmc LIDs of a port. The zero value is none.
type lidRange struct {
	base wire.LID
	lmc  uint8
}

func (r lidRange) size() int { return 1 << r.lmc }

func (p *port) held() lidRange { return lidRange{p.info.LID, p.info.LMC} }

// lidSpace marks the LIDs that are taken. Those beyond its length are free, so a small subnet has a small one.
type lidSpace []bool

// fits reports whether a range is unicast, aligned and free.
func (s *lidSpace) fits(r lidRange) bool {
	if !r.base.IsUnicast() || int(r.base)%r.size() != 0 {
		return false
	}
	first, end := min(int(r.base), len(*s)), min(int(r.base)+r.size(), len(*s))
	return !slices.Contains((*s)[first:end], true)
}

func (s *lidSpace) mark(r lidRange) {
	if missing := int(r.base) + r.size() - len(*s); missing > 0 {
		*s = append(*s, make(lidSpace, missing)...)
	}
	for offset := range r.size() {
		(*s)[int(r.base)+offset] = true
	}
}

// take marks a range if it fits, and reports whether it did.
func (s *lidSpace) take(r lidRange) bool {
	fits := s.fits(r)
	if fits {
		s.mark(r)
	}
	return fits
}

// closeGapBelow gives up the free LIDs that alignment has left just below a range that is taken.
func (s *lidSpace) closeGapBelow(r lidRange) {
	for lid := r.base - 1; lid > 0 && !(*s)[lid]; lid-- {
		(*s)[lid] = true
	}
}

// CheckLIDs refuses end ports that need more LIDs than a subnet has, at that LMC.
func CheckLIDs(ends []*topo.Port, lmc uint8) error {
	need := 0
	for _, p := range ends {
		need += 1 << lmcFor(p.Node.Type, lmc)
	}
	// Alignment costs nothing: an SM that is short of LIDs fills the gaps with switches.
	if need > int(wire.MaxUnicastLID) {
		return fmt.Errorf("the fabric then needs %d LIDs, more than 49,151, the limit of one subnet", need)
	}
	return nil
}

func lmcFor(nodeType wire.NodeType, lmc uint8) uint8 {
	if nodeType == wire.Switch {
		return 0
	}
	return lmc
}

// endPorts returns the ports that take a LID, in the order that OpenSM serves them.
func (v *view) endPorts() []*port {
	var ends []*port
	for _, n := range v.nodes {
		for i := range n.ports {
			if p := &n.ports[i]; p != v.own && p.end && p.info.State != 0 {
				ends = append(ends, p)
			}
		}
	}
	slices.SortFunc(ends, func(a, b *port) int { return wirefmt.CompareGUIDs(a.guid, b.guid) })
	return slices.Insert(ends, 0, v.own)
}

// lidsOf returns the LIDs that a port has from this SM.
func (m *Manager) lidsOf(p *port) lidRange {
	if !p.end {
		return lidRange{}
	}
	return m.lids[p.guid]
}

func (m *Manager) assignLIDs() {
	ends := m.view.endPorts()
	if !m.chooseLIDs(ends, false) {
		// Scattered old LIDs and gaps can leave too few aligned ranges.
		clear(m.lids)
		if !m.chooseLIDs(ends, true) {
			m.sweepLater("there are too few LIDs for all ports")
		}
	}
	m.logLIDs(ends)
	smLID := m.lidsOf(m.view.own).base
	for _, p := range ends {
		if p.held() != m.lidsOf(p) || p.info.SMLID != smLID {
			m.setPort(p, m.lidsOf(p), smLID, 0)
		}
	}
}

func (m *Manager) logLIDs(ends []*port) {
	owners := map[wire.LID]*port{}
	for _, p := range ends {
		owners[m.lidsOf(p).base] = p
	}
	fresh, kept, moved := 0, 0, []string(nil)
	for _, p := range ends {
		switch held, lid := p.info.LID, m.lidsOf(p).base; {
		case held == lid:
			kept++
		case held == 0:
			fresh++
		case owners[held] != nil:
			moved = append(moved, fmt.Sprintf("%v from %d (which %v has) to %d", p, held, owners[held], lid))
		default:
			moved = append(moved, fmt.Sprintf("%v from %d to %d", p, held, lid))
		}
	}
	if fresh > 0 {
		m.logf(sm.LIDsAssigned, "gives LIDs to %d ports that have none; %d keep theirs", fresh, kept)
	}
	if len(moved) > 0 {
		m.logf(sm.LIDsAssigned, "changes the LIDs of %d ports: %s", len(moved), phrase.List(moved))
	}
}

// chooseLIDs gives each port the LIDs that it had from this SM, else those from the one that it
// holds, else the lowest free; as in OpenSM, a sweep never goes back into a gap that alignment
// has left. To pack is to ignore what ports hold and to fill the gaps, where OpenSM would give up.
// It reports whether there were enough.
func (m *Manager) chooseLIDs(ends []*port, pack bool) bool {
	var space lidSpace
	for _, lids := range m.lids {
		space.take(lids)
	}
	if !pack {
		m.takeListedLIDs(&space, ends)
		m.takeHeldLIDs(&space, ends)
	}
	var tried [wire.MaxLMC + 1]wire.LID // for each size of range
	for _, p := range ends {
		for lmc := lmcFor(p.node.info.Type, m.config.LMC); m.lids[p.guid].base == 0; {
			tried[lmc] += 1 << lmc
			if tried[lmc] > wire.MaxUnicastLID {
				return false
			}
			if lids := (lidRange{tried[lmc], lmc}); space.take(lids) {
				m.lids[p.guid] = lids
				if !pack {
					space.closeGapBelow(lids)
				}
			}
		}
	}
	return true
}

// takeHeldLIDs lets ports keep what they hold, first come, first served. As in OpenSM, the rest
// of a range that a port has lost to another of this sweep is not given out before the next.
func (m *Manager) takeHeldLIDs(space *lidSpace, ends []*port) {
	before := slices.Clone(*space)
	var lost []lidRange
	for _, p := range ends {
		switch held := (lidRange{p.info.LID, lmcFor(p.node.info.Type, m.config.LMC)}); {
		case m.lids[p.guid].base != 0:
		case space.take(held):
			m.lids[p.guid] = held
		case before.fits(held):
			lost = append(lost, held)
		}
	}
	for _, r := range lost {
		space.mark(r)
	}
}
