package counters

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// deriver accounts for every count: a fault explains it, or the report says why none does.
type deriver struct {
	*change
	placer *placer
	period vtime.Duration // 0 if it is unknown
	report *Report

	used map[tally]uint64 // how much of a count the faults explain
	left map[tally]reason // why the rest gives no fault, where more is known than the counter's name tells
}

type tally struct {
	site
	counter
}

// Derive explains what the counters of a fabric did between two snapshots. If before is nil, it explains all that they hold.
// The period is the time in which they counted that, or 0 if it is unknown.
func Derive(fabric *topo.Topology, before, after *Snapshot, period vtime.Duration) (*Report, error) {
	d := &deriver{placer: newPlacer(fabric), period: period, used: map[tally]uint64{}, left: map[tally]reason{}}
	d.report = &Report{PeriodSeconds: period.Seconds(), Faults: []Fault{}, NotDerived: []Remark{}, Warnings: []string{}, Skipped: []string{}}
	if err := d.compare(before, after); err != nil {
		return nil, err
	}
	for _, p := range fabric.Ports(isFirstEnd) {
		d.deriveCable(p)
	}
	d.nameFaults(fabric)
	d.listRest()
	d.warnOfInput(fabric)
	return d.report, nil
}

func isFirstEnd(p *topo.Port) bool {
	return p.Peer != nil && cmp.Or(cmp.Compare(p.Node.Index, p.Peer.Node.Index), cmp.Compare(p.Num, p.Peer.Num)) < 0
}

func (d *deriver) compare(before, after *Snapshot) (err error) {
	var first, second *readings
	if before != nil {
		first, err = d.take(before)
	}
	if err == nil {
		second, err = d.take(after)
	}
	if err != nil {
		return err
	}
	d.change = newChange(first, second)
	if d.fell > 10*d.rose { // a reboot in between makes a few rise, even in the wrong order
		return fmt.Errorf("from %s to %s, %s fell and %d rose: name the earlier snapshot first or, if the counters were cleared in between, only the later one",
			before.path, after.path, phrase.Count(d.fell, "counter"), d.rose)
	}
	return nil
}

// take places a snapshot in the fabric.
func (d *deriver) take(s *Snapshot) (*readings, error) {
	d.report.Warnings = append(d.report.Warnings, s.warnings...)
	for _, line := range s.skipped {
		d.report.Skipped = append(d.report.Skipped, fmt.Sprintf("%s:%d", s.path, line))
	}
	r, err := d.placer.readings(s)
	if err == nil && len(r.sites) > 0 && !slices.ContainsFunc(r.sites, func(at site) bool { return at.owner() != nil }) {
		return nil, fmt.Errorf("%s:%d: %v: %w", s.path, s.records[0].line, r.sites[0], errOtherFabric)
	}
	return r, err
}

var errOtherFabric = errors.New("the topology lacks this port, and every other in the file; is it the dump of the same fabric?")

func (d *deriver) deriveCable(p *topo.Port) {
	ends := []*topo.Port{p, p.Peer}
	if slices.ContainsFunc(ends, func(end *topo.Port) bool { return d.placer.isRecabled(end, d.after.link(end)) }) {
		d.warn("the cable from %v to %v was moved since the dump, so it gets no fault", p, p.Peer)
		for _, end := range ends {
			d.leave(site{port: end}, recabled, symbolErrors, rcvErrors, linkDowned)
		}
		return
	}
	if d.deriveState(p) {
		for _, end := range ends {
			d.leave(site{port: end}, isDown, symbolErrors, rcvErrors, linkDowned)
		}
		return
	}
	d.deriveFlaps(p)
	for _, end := range ends {
		d.deriveLosses(end)
	}
}

// add notes a fault on a port's cable, or on the packets that leave the port.
func (d *deriver) add(p *topo.Port, f Fault) {
	f.port, f.From, f.To = p, endOf(p), endOf(p.Peer)
	d.report.Faults = append(d.report.Faults, f)
}

func (d *deriver) use(at site, c counter, n uint64) { d.used[tally{at, c}] += n }

func (d *deriver) leave(at site, why reason, counters ...counter) {
	for _, c := range counters {
		d.left[tally{at, c}] = why
	}
}

func (d *deriver) warn(format string, args ...any) {
	d.report.Warnings = append(d.report.Warnings, fmt.Sprintf(format, args...))
}

func (d *deriver) nameFaults(fabric *topo.Topology) {
	r, find := d.report, &lookup.Finder{Topology: fabric}
	slices.SortStableFunc(r.Faults, func(a, b Fault) int { return cmp.Compare(b.lossPerPacket(), a.lossPerPacket()) })
	for i := range r.Faults {
		f := &r.Faults[i]
		f.Name, f.Keys = fmt.Sprint("link", i+1), map[string]string{}
		settings := f.settings(find)
		for _, s := range settings {
			f.Keys[s.Key] = s.Value
		}
		r.runFaults = append(r.runFaults, script.Fault{Settings: settings})
	}
}

// warnOfInput tells what makes the whole report less than it seems.
func (d *deriver) warnOfInput(fabric *topo.Topology) {
	for _, p := range fabric.Ports(func(p *topo.Port) bool { return p.Peer != nil }) {
		d.report.Ports++
		if at := (site{port: p}); d.count(at, rcvErrors).span != unread || d.count(at, symbolErrors).span != unread {
			d.report.PortsRead++
		}
	}
	if names := lookup.Distinct(d.placer.byName); len(names) > 0 {
		d.warn("the topology has other GUIDs for these nodes, which were found by name: %s", phrase.List(names))
	}
	var cleared, tooBusy []string
	for _, at := range d.after.sites {
		if at.port == nil {
			continue
		}
		if slices.ContainsFunc(d.after.printed(at), func(c counter) bool { return d.count(at, c).span == sinceClear }) {
			cleared = append(cleared, at.String())
		}
		words := d.count(at, rcvData)
		if d.period > 0 && words.span == wholePeriod && float64(words.n)*bitsPerWord > d.lineBits(at.port) {
			tooBusy = append(tooBusy, at.String())
		}
	}
	if cleared != nil {
		d.warn("counters were cleared between the snapshots, and count from then, at %s", phrase.List(cleared))
	}
	if tooBusy != nil {
		d.warn("the counters cover more than --period: no link carries so much in %v as %s received", d.period, phrase.List(tooBusy))
	}
	if d.report.PortsRead == 0 {
		d.warn("no cabled port's errors were read: ibqueryerrors prints them, and so does perfquery without -x")
	}
	if d.before == nil && slices.ContainsFunc(d.report.Faults, func(f Fault) bool { return !f.Kind.isOutage() }) {
		d.warn("from one snapshot, a rate holds only if errors and traffic were last cleared together, as by ibqueryerrors -k -K")
	}
	if d.before != nil && d.rose == 0 {
		d.warn("no counter that both snapshots have has changed")
	}
}
