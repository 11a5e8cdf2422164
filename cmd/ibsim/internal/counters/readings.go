package counters

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// readings is a snapshot, by the places in a topology.
type readings struct {
	sites []site // in the order of the file
	at    map[site]*portReadings
	// checkedBy has the run of ibqueryerrors that checked each node, whether or not it listed any of its ports.
	checkedBy map[*topo.Node]*sweep
}

// portReadings is what a snapshot says of one place.
type portReadings struct {
	values   map[register]uint64
	link     *linkInfo
	listedBy *sweep // the run of ibqueryerrors that listed its errors
}

// readings merges the records of each place. Where two tools have read one counter, the later counts.
func (p *placer) readings(s *Snapshot) (*readings, error) {
	if err := p.checkLIDs(s); err != nil {
		return nil, err
	}
	r := &readings{at: map[site]*portReadings{}, checkedBy: map[*topo.Node]*sweep{}}
	type output struct {
		site
		source
	}
	first := map[output]*record{}
	for _, rec := range s.records {
		at := p.place(rec)
		if earlier := first[output{at, rec.source}]; earlier == nil {
			first[output{at, rec.source}] = rec
		} else if earlier.differsFrom(rec) {
			return nil, fmt.Errorf("%s:%d: %v has other counts on line %d: put each snapshot in a file of its own", s.path, rec.line, at, earlier.line)
		}
		r.add(at, rec)
	}
	for _, sweep := range s.sweeps {
		r.findChecked(p.fabric, sweep)
	}
	return r, nil
}

func (rec *record) differsFrom(other *record) bool {
	if rec.sweep != other.sweep {
		return !maps.Equal(rec.values, other.values)
	}
	for reg, value := range rec.values {
		if otherValue, both := other.values[reg]; both && otherValue != value {
			return true
		}
	}
	return false
}

func (r *readings) add(at site, rec *record) {
	port := r.at[at]
	if port == nil {
		port = &portReadings{values: map[register]uint64{}}
		r.at[at], r.sites = port, append(r.sites, at)
	}
	maps.Copy(port.values, rec.values)
	if rec.link != nil {
		port.link = rec.link
	}
	if rec.source == errorList {
		port.listedBy = rec.sweep
	}
}

// findChecked works out which nodes a run of ibqueryerrors has checked, as it does not print its flags.
// It takes the choice of --switch, --ca or neither whose number of nodes is nearest to that in the summary.
func (r *readings) findChecked(fabric *topo.Topology, s *sweep) {
	if s.list == trafficList || s.nodes == 0 {
		return
	}
	listed := map[wire.NodeType]bool{}
	for _, at := range r.sites {
		if r.at[at].listedBy == s && at.owner() != nil {
			r.checkedBy[at.owner()], listed[at.owner().Type] = s, true
		}
	}
	var nearest []*topo.Node
	distance := math.Abs(float64(s.nodes - 1)) // from the one node of --port-guid
	for _, types := range [][]wire.NodeType{{wire.Switch, wire.CA, wire.Router}, {wire.Switch}, {wire.CA}} {
		nodes := slices.DeleteFunc(slices.Clone(fabric.Nodes), func(n *topo.Node) bool { return !slices.Contains(types, n.Type) })
		fits := len(types) > 1 || len(listed) == 1 && listed[types[0]] || len(listed) == 0
		switch d := math.Abs(float64(s.nodes - len(nodes))); {
		case fits && d < distance:
			nearest, distance = nodes, d
		case fits && d == distance && len(listed) == 0 && len(nearest) < len(fabric.Nodes):
			nearest = nil // it may have been either
		}
	}
	for _, n := range nearest {
		r.checkedBy[n] = s
	}
}

// reading is a register's value. A count that a threshold has hidden reads 0, and may be up to slack.
type reading struct{ value, slack uint64 }

// read returns a register's value, whether a tool printed it or left it out for being low.
func (r *readings) read(at site, reg register) (_ reading, known bool) {
	s := r.checkedBy[at.owner()]
	if port := r.at[at]; port != nil {
		if value, printed := port.values[reg]; printed {
			return reading{value: value}, true
		}
		if _, printed := port.values[register{reg.counter, !reg.extended}]; printed {
			return reading{}, false
		}
		if port.listedBy != nil {
			s = port.listedBy
		}
	}
	if s == nil || !reg.isError() || s.suppressed[reg.counter] {
		return reading{}, false
	}
	return reading{slack: s.thresholds[reg.counter]}, true
}

// printed returns the counters that a tool printed for a place, by name.
func (r *readings) printed(at site) (all []counter) {
	if port := r.at[at]; port != nil {
		for reg := range port.values {
			all = append(all, reg.counter)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (r *readings) link(p *topo.Port) *linkInfo {
	if port := r.at[site{port: p}]; port != nil {
		return port.link
	}
	return nil
}
