package survey

import (
	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/wire"
)

// entries is one block of a switch's table.
type entries [blockLIDs]wire.PortNum

// choices is what a switch that has groups does with the LIDs of one block.
type choices struct {
	ways  [blockLIDs]way
	alike [blockLIDs]lidSet // all that take the same way
}

// follow sends the LIDs of a block from all hosts, one link at a time. It returns the links on the longest way, if all ways arrive.
func (s *surveyor) follow(number int) (links int, arrived bool) {
	b := &s.blocks[number]
	if b.owned == 0 {
		return 0, true
	}
	s.load(number * blockLIDs)
	for _, at := range s.sources {
		s.arriving[at] = b.owned &^ s.switches[at].unsent(number)
	}
	// A way that crosses more switches than there are goes round in a circle.
	for crossed := range len(s.switches) + 1 {
		moved, isSound := s.step(b)
		if !isSound {
			return 0, false
		}
		if !moved {
			return links, true
		}
		links = crossed + 2 // with the links of the two hosts
	}
	return 0, false
}

// unsent returns the LIDs of a block to which none of the switch's hosts sends: those of a host that is alone there.
func (sw *crossbar) unsent(block int) (lids lidSet) {
	if sw.hosts > 1 {
		return 0
	}
	host := sw.lastHost
	for lid := int(host.LID); lid < int(host.LID)+1<<host.LMC; lid++ {
		if lid/blockLIDs == block {
			lids |= 1 << (lid % blockLIDs)
		}
	}
	return lids
}

// load reads a block of every table. The cache misses overlap in this short loop, as they would not on the way.
func (s *surveyor) load(first int) {
	for i := range s.switches {
		table := s.switches[i].table
		if first+blockLIDs <= len(table) {
			s.entries[i] = entries(table[first:])
		} else {
			s.entries[i] = padded(table[min(first, len(table)):])
		}
	}
	var byWay [allWays]lidSet
	for i := range s.choices {
		s.choices[i].load(&s.switches[i], &s.entries[i], first, &byWay)
	}
}

func padded(table route.Table) (e entries) {
	for place := copy(e[:], table); place < len(e); place++ {
		e[place] = wire.NoPort
	}
	return e
}

// load sorts a block's LIDs by their ways. byWay is scratch space, which it finds and leaves empty.
func (c *choices) load(sw *crossbar, e *entries, first int, byWay *[allWays]lidSet) {
	var numbers [blockLIDs]uint8
	copy(numbers[:], sw.groups.Numbers[min(first, len(sw.groups.Numbers)):])
	for place, number := range numbers {
		w := way(e[place])
		if number != 0 && int(number) < len(sw.masks) && sw.masks[number].Has(uint8(e[place])) { // the rule of route.GroupTable.Of
			w = firstGroup + way(number)
		}
		c.ways[place] = w
		byWay[w] |= 1 << place
	}
	for place, w := range &c.ways {
		c.alike[place] = byWay[w]
	}
	for _, w := range &c.ways {
		byWay[w] = 0
	}
}

// step takes all LIDs that are under way across one switch.
func (s *surveyor) step(b *block) (moved, isSound bool) {
	s.present, s.arriving = s.arriving, s.present
	for at, lids := range s.present {
		if lids == 0 {
			continue
		}
		s.present[at] = 0
		moved = true
		if s.choices == nil {
			isSound = s.crossByTable(at, lids, b)
		} else {
			isSound = s.crossByGroups(at, lids, b)
		}
		if !isSound {
			return moved, false
		}
	}
	return moved, true
}

// crossByTable takes one LID at a time, since an engine sends neighbouring LIDs by different ports.
func (s *surveyor) crossByTable(at int, lids lidSet, b *block) (isSound bool) {
	first, beyond, own := s.switches[at].first, s.switches[at].beyond, &s.entries[at]
	entries, arriving := s.entries, s.arriving
	for ; lids != 0; lids &= lids - 1 {
		place := lids.first()
		port := own[place]
		if int(port) >= len(beyond) {
			return false
		}
		channel, next := first+int32(port), beyond[port]
		if next != noSwitch {
			arriving[next] |= lids & -lids
			s.turns.add(channel, way(entries[next][place]))
		} else if b.exits[place] != channel {
			return false
		}
	}
	return true
}

// crossByGroups takes together all LIDs that have one way, as those of one leaf mostly do.
func (s *surveyor) crossByGroups(at int, lids lidSet, b *block) (isSound bool) {
	sw, c := &s.switches[at], &s.choices[at]
	for lids != 0 {
		place := lids.first()
		ports := s.entries[at][place:][:1]
		if w := c.ways[place]; w >= firstGroup {
			ports = sw.groups.Groups[w-firstGroup]
		}
		alike := lids & c.alike[place]
		lids &^= alike
		for _, port := range ports {
			if int(port) >= len(sw.beyond) {
				return false
			}
			channel, next := sw.first+int32(port), sw.beyond[port]
			if next != noSwitch {
				s.passOn(channel, next, alike)
			} else if !b.endsAt(channel, alike) {
				return false
			}
		}
	}
	return true
}

// passOn sends some LIDs over a channel to a switch that has groups.
func (s *surveyor) passOn(channel, next int32, lids lidSet) {
	s.arriving[next] |= lids
	c := &s.choices[next]
	for lids != 0 {
		place := lids.first()
		s.turns.add(channel, c.ways[place])
		lids &^= c.alike[place]
	}
}

// endsAt reports whether a channel leads to the host of each of some LIDs.
func (b *block) endsAt(channel int32, lids lidSet) bool {
	for ; lids != 0; lids &= lids - 1 {
		if b.exits[lids.first()] != channel {
			return false
		}
	}
	return true
}
