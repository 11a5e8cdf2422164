package counters

// span is the time that a count covers.
type span uint8

const (
	unread      span = iota // the count is unknown
	sinceClear              // the counter was cleared between the snapshots, so it covers the last part of the period
	lifetime                // the first snapshot lacks the counter, so it covers the period and an unknown time before
	wholePeriod             // from the first snapshot to the second; or all that a single snapshot holds
)

// count is how far a counter has moved.
type count struct {
	n     uint64
	span  span
	full  bool   // the counter stopped at its maximum, so the true count is higher
	slack uint64 // a threshold hid a reading, so the true count may differ by up to this much
}

// isKnown is false for a counter that was not read, or that was full from the start.
func (c count) isKnown() bool { return c.span != unread && (c.n > 0 || !c.full) }

// change is what happened between two snapshots.
type change struct {
	before, after *readings // before is nil for a single snapshot
	// cleared has the places whose errors or traffic were cleared in between. Each kind is cleared as a whole.
	cleared map[clearing]bool
	// allCleared is whether most ports' errors fell. Then the others were cleared too, and have since passed their old counts.
	allCleared bool
	rose, fell int // the counters that did
}

type clearing struct {
	site
	traffic, extended bool
}

func clearingOf(at site, reg register) clearing {
	return clearing{at, reg.isTraffic(), reg.extended}
}

func newChange(before, after *readings) *change {
	c := &change{before: before, after: after, cleared: map[clearing]bool{}}
	if before == nil {
		return c
	}
	hadErrors, lostErrors := map[site]bool{}, map[site]bool{}
	for _, at := range before.sites {
		for reg, was := range before.at[at].values {
			now, known := after.read(at, reg)
			if !known || !reg.isStandard() || was == 0 {
				continue
			}
			if now.value < was {
				c.fell++
				c.cleared[clearingOf(at, reg)] = true
			}
			if reg.isError() && at.port != nil {
				hadErrors[at] = true
				if now.value < was {
					lostErrors[at] = true
				}
			}
		}
	}
	c.allCleared = len(lostErrors) > 1 && 2*len(lostErrors) > len(hadErrors)
	c.countRisen()
	return c
}

func (c *change) countRisen() {
	for _, at := range c.after.sites {
		for reg, now := range c.after.at[at].values {
			if was, known := c.before.read(at, reg); known && now > was.value {
				c.rose++
			}
		}
	}
}

// count takes a counter from the attribute that tells most of it.
func (c *change) count(at site, name counter) count {
	extended, plain := c.countOf(at, register{name, true}), c.countOf(at, register{name, false})
	if !extended.isKnown() && plain.span != unread || plain.isKnown() && !plain.full && plain.span > extended.span {
		return plain
	}
	return extended
}

func (c *change) countOf(at site, reg register) count {
	now, known := c.after.read(at, reg)
	if !known {
		return count{}
	}
	moved := count{n: now.value, span: wholePeriod, full: reg.isFull(now.value), slack: now.slack}
	if c.before == nil {
		return moved
	}
	switch was, known := c.before.read(at, reg); {
	case !known:
		moved.span = lifetime
	case c.cleared[clearingOf(at, reg)] || c.allCleared && reg.isError() || now.value < was.value:
		moved.span = sinceClear
	default:
		moved.n -= was.value
		moved.slack = max(moved.slack, was.slack)
	}
	return moved
}

// total is count for the second snapshot alone.
func (c *change) total(at site, name counter) count {
	return (&change{after: c.after}).count(at, name)
}
