package counters

import (
	"cmp"
	"slices"
)

// Remark is a count that gives no fault.
type Remark struct {
	Port    string `json:"port"`
	Counter string `json:"counter"`
	Count   uint64 `json:"count"`
	Full    bool   `json:"full,omitempty"` // the counter is at its maximum
	Reason  string `json:"reason"`
}

// listRest lists the counts that no fault explains.
func (d *deriver) listRest() {
	ofPorts := d.sumPorts()
	for _, at := range d.after.sites {
		for _, c := range d.after.printed(at) {
			repeatsPorts := at.why == summed && d.total(at, c).n <= ofPorts[tally{site{node: at.node}, c}]
			if !c.isTraffic() && !repeatsPorts {
				d.listCount(at, c)
			}
		}
	}
	if d.before != nil {
		d.listVanished()
	}
	slices.SortStableFunc(d.report.NotDerived, func(a, b Remark) int {
		byReason := cmp.Compare(slices.Index(reasons, reason(a.Reason)), slices.Index(reasons, reason(b.Reason)))
		return cmp.Or(byReason, cmp.Compare(a.Counter, b.Counter), cmp.Compare(b.Count, a.Count))
	})
}

// sumPorts adds up the counters of each node's single ports. A sum that the node itself gave holds no news if it is no higher.
func (d *deriver) sumPorts() map[tally]uint64 {
	sums := map[tally]uint64{}
	for _, at := range d.after.sites {
		if at.why == summed {
			continue
		}
		for _, c := range d.after.printed(at) {
			sums[tally{site{node: at.owner()}, c}] += d.total(at, c).n
		}
	}
	return sums
}

func (d *deriver) listCount(at site, c counter) {
	moved := d.count(at, c)
	rest := moved.n - min(moved.n, d.used[tally{at, c}])
	why := cmp.Or(at.why, d.left[tally{at, c}], standard[c].why, otherCounter)
	switch {
	case rest > 0:
	case moved.n == 0 && moved.full:
		rest = d.total(at, c).n
		if c != xmitWait {
			why = cmp.Or(at.why, stuck)
		}
	default:
		return
	}
	d.report.NotDerived = append(d.report.NotDerived, Remark{at.String(), string(c), rest, moved.full, string(why)})
}

// listVanished lists the errors of the ports that only the first snapshot has.
func (d *deriver) listVanished() {
	first := &change{after: d.before}
	for _, at := range d.before.sites {
		if d.after.at[at] != nil || at.why == summed {
			continue
		}
		for _, c := range d.before.printed(at) {
			if was := first.count(at, c); was.n > 0 && !c.isTraffic() {
				d.report.NotDerived = append(d.report.NotDerived, Remark{at.String(), string(c), was.n, was.full, string(vanished)})
			}
		}
	}
}
