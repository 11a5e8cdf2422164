package world

import (
	"math"
	"slices"

	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/network"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// repeats is what a run knows of iterations that are repeated in place of being played.
type repeats struct {
	changes     int         // of the fabric, so far
	faultTimers []sim.Timer // those that may still fire
	skipping    *Repeater   // nil unless a skip is under way
	hops        uint64      // link crossings that were counted and not played
}

func (w *World) noteChange() {
	w.repeats.changes++
	if r := w.repeats.skipping; r != nil {
		r.cutShort()
	}
}

func (r *repeats) watch(faultTimer sim.Timer) {
	if len(r.faultTimers) == cap(r.faultTimers) {
		r.faultTimers = slices.DeleteFunc(r.faultTimers, func(t sim.Timer) bool { return t.Deadline() == vtime.Never })
	}
	r.faultTimers = append(r.faultTimers, faultTimer)
}

func (r *repeats) nextFault() vtime.Time {
	next := vtime.Never
	for _, t := range r.faultTimers {
		next = min(next, t.Deadline())
	}
	return next
}

// Repeater lets a workload skip iterations that would go as earlier ones did. All that the run sends must be that workload's.
//
// It learns what an iteration does from some that met no fault. While the fabric stays as it is and no fault is due, it lets
// the time of further ones pass, and adds their traffic to the counters. That includes the countdowns of the error profiles,
// so a fault hits the very packet that it would have hit had all been played.
type Repeater struct {
	world *World
	began mark
	usage *network.Usage // when the iteration began; nil unless it is to be learned from
	calm  bool           // the last one that was played met no fault
	known pattern

	// Of the skip that is under way.
	from  vtime.Time
	count int
	end   sim.Timer
}

// mark is the run's totals at the start or the end of an iteration.
type mark struct {
	at          vtime.Time
	changes     int
	setbacks    uint64 // all that makes an iteration unlike the others
	undelivered uint64
	smps        int
	packets     float64
	counts      [repeatedCounts]float64
}

const repeatedCounts = 6

func (w *World) repeatedCounts() [repeatedCounts]*uint64 {
	t := w.Subnet.Totals()
	return [...]*uint64{&t.Posted, &t.Delivered, &t.DeliveredBytes, &t.DataPackets, &t.OutOfOrder, &t.Probes}
}

func (w *World) mark() mark {
	n, totals := w.Network, w.Subnet.Totals()
	m := mark{at: w.Now(), changes: w.repeats.changes, smps: int(w.SMs.totals().SMPs), packets: float64(totals.DataPackets)}
	m.undelivered = totals.Posted - totals.Delivered
	m.setbacks = n.Drops() + n.Disturbed() + n.Retries() + totals.Retransmits + totals.Timeouts + totals.RNRNaks
	for i, count := range w.repeatedCounts() {
		m.counts[i] = float64(*count)
	}
	return m
}

// pattern is the sum of some iterations that met no fault, on a fabric that did not change.
type pattern struct {
	changes    int
	iterations int
	time       float64 // their mean, in picoseconds
	deviations float64 // the sum of the squares of their deviations from it
	counts     [repeatedCounts]float64
	usage      network.Usage
	packets    float64
	isByChance bool // switches have chosen among ports
	hasMADs    bool
	repeated   int
}

const (
	// precision is how well an iteration's mean time must be known, as half of its 95% interval.
	precision = 0.005
	// Where switches choose, it takes either of these to know what share of the packets each port gets.
	enoughIterations, enoughPackets = 50, 500_000
	// mostRepeatsWithMADs bounds the use of iterations that an SM's sweep ran beside, since they hold its packets too.
	mostRepeatsWithMADs = 64
)

func (p *pattern) add(from, until mark) {
	took := float64(until.at.Sub(from.at))
	deviation := took - p.time
	p.iterations++
	p.time += deviation / float64(p.iterations)
	p.deviations += float64(deviation * (took - p.time))
	for i := range p.counts {
		p.counts[i] += until.counts[i] - from.counts[i]
	}
	p.packets += until.packets - from.packets
	p.hasMADs = p.hasMADs || until.smps != from.smps
}

func (p *pattern) isPrecise() bool {
	isFew := p.isByChance && p.iterations < enoughIterations && p.packets < enoughPackets
	if p.iterations < 2 || isFew {
		return false
	}
	n := float64(p.iterations)
	return studentT(n-1)*math.Sqrt(p.deviations/(n-1)/n) <= precision*p.time
}

// studentT is a little above the 97.5% quantile, for any degrees of freedom.
func studentT(freedom float64) float64 { return 1.96 + 2.5/freedom + 8.5/(freedom*freedom) }

// NewRepeater returns one that knows no iteration.
func (w *World) NewRepeater() *Repeater { return &Repeater{world: w} }

// Begin is called before the first post of an iteration that is played.
func (r *Repeater) Begin() {
	r.began = r.world.mark()
	r.forgetIfStale()
	// The first iteration, and one after a fault, may differ from those that follow.
	if r.calm && !r.known.isPrecise() {
		r.usage = r.world.Network.Usage()
	}
}

// End is called when that iteration has ended. It reports whether the iteration now stands for the ones that are skipped.
func (r *Repeater) End() (isLearned bool) {
	ended := r.world.mark()
	r.calm = ended.changes == r.began.changes && ended.setbacks == r.began.setbacks && ended.undelivered == r.began.undelivered
	isLearned = r.calm && r.usage != nil
	if isLearned {
		r.known.add(r.began, ended)
		r.known.isByChance = r.world.Network.UsesGroups()
		r.known.usage.AddSpan(r.usage, r.world.Network.Usage())
	}
	r.usage = nil
	return isLearned
}

// Forget is End for an iteration that other traffic has run beside, or that has left sends unposted.
func (r *Repeater) Forget() {
	r.known, r.calm, r.usage = pattern{changes: r.world.repeats.changes}, false, nil
}

func (r *Repeater) forgetIfStale() {
	if changes := r.world.repeats.changes; r.known.changes != changes || r.known.hasMADs && r.known.repeated >= mostRepeatsWithMADs {
		r.known = pattern{changes: changes}
	}
}

// Skip lets up to so many iterations pass, all of which end before a time, and then calls resume with their number.
// It reports false, and does nothing, if the next one must be played.
func (r *Repeater) Skip(most int, before vtime.Time, resume func(skipped int)) bool {
	w, known := r.world, &r.known
	r.forgetIfStale()
	if !known.isPrecise() || known.time < 1 || w.served != nil || len(w.Real.all) > 0 || w.mayBeThrottled() {
		return false
	}
	if known.hasMADs {
		most = min(most, mostRepeatsWithMADs-known.repeated)
	}
	before = min(before, w.repeats.nextFault(), vtime.Time(w.Config.limit))
	count := min(float64(most), math.Floor(float64(before.Sub(w.Now())-1)/known.time))
	if count < 1 {
		return false
	}
	r.count = w.Network.QuietSpans(&known.usage, int(count))
	if r.count < 1 {
		return false
	}
	r.from, w.repeats.skipping = w.Now(), r
	r.end = w.Programs.After(r.timeOf(r.count), func() {
		w.repeats.skipping = nil
		r.repeat()
		resume(r.count)
	})
	return true
}

// mayBeThrottled reports whether a congestion control may have lowered a rate. It restores that over many iterations, and with no sign.
func (w *World) mayBeThrottled() bool {
	goesByMarks := slices.Contains([]string{"off", "ib", "dcqcn"}, w.Config.congestion.name)
	return !goesByMarks || w.Network.Marks() > 0
}

func (r *Repeater) timeOf(iterations int) vtime.Duration {
	return vtime.Duration(math.Round(float64(iterations) * r.known.time))
}

// cutShort ends the skip with the iteration that is under way, as the SM or the scenario has changed the fabric.
func (r *Repeater) cutShort() {
	begun := int(float64(r.world.Now().Sub(r.from))/r.known.time) + 1
	r.count = min(r.count, begun)
	r.end.Set(r.from.Add(r.timeOf(r.count)))
}

func (r *Repeater) repeat() {
	w, known := r.world, &r.known
	times := float64(r.count) / float64(known.iterations)
	delivered := w.Subnet.Totals().DeliveredBytes
	for i, count := range w.repeatedCounts() {
		*count += uint64(math.Round(known.counts[i] * times))
	}
	count := func() { w.repeats.hops += w.Network.Repeat(&known.usage, r.count) }
	if w.recorder != nil {
		w.recorder.NoteRepeat(r.from, w.Now(), w.Subnet.Totals().DeliveredBytes-delivered, count)
	} else {
		count()
	}
	known.repeated += r.count
	w.Engine.Record(uint64(engine.Scenario), uint64(r.count))
}

func (r *repeats) metrics() map[string]float64 {
	if r.hops == 0 {
		return nil
	}
	return map[string]float64{"packet_hops_skipped": float64(r.hops)}
}
