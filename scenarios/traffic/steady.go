package traffic

import (
	"fmt"
	"math"

	"github.com/ibsim/ibsim/internal/quantile"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// steadyState finds the period of a Load that is fit to be measured: after the warm-up, while all senders offer.
// Without Messages it also ends the arrivals. A period that is neither steady nor saturated then joins
// the warm-up, and the next one is as long as all before it.
type steadyState struct {
	demand   demand
	rate     float64    // of all senders, in messages a picosecond
	deadline vtime.Time // for the arrivals, so that the run keeps within its limit
	timer    sim.Timer
	length   vtime.Duration // of the period that is under way, or to come
	start    *snapshot      // nil during the first warm-up
	measured *period        // nil until it is over, or if it was too short
	over     bool
}

// Bounds of the warm-up and of the first period, in messages.
const (
	leastWarmUp, mostWarmUp = 20, 1000 // for each sender; a small fabric may go on up to packetBudget
	// The most has a Poisson noise of 0.6%. Long messages start with fewer, and go on if their noise proves too much.
	leastPeriod, mostPeriod = 2500, 25_000 // in all
	packetBudget            = 1 << 20
	// leastSaturatedPeriod lets the buffers fill, which can lower the goodput.
	leastSaturatedPeriod = 256 // for each sender
)

// warmUpTrips fills the fabric, and lets handshakes end.
const warmUpTrips = 4

func (f *Flows) startSteadyState() {
	s := &f.steady
	s.demand = f.findDemand()
	var fastest float64
	for _, p := range f.arrivals {
		s.rate, fastest = s.rate+1/p.meanGap, max(fastest, 1/p.meanGap)
	}
	relaxation := f.relaxation(s.demand.share)
	if !f.spec.openEnded {
		relaxation = min(relaxation, float64(f.spec.pairsPerSender()*f.spec.Messages)/fastest/5)
	}
	warmUp := max(relaxation, warmUpTrips*float64(s.demand.trip))
	messages := min(max(f.budget(), leastPeriod), mostPeriod)
	length := max(float64(messages)/s.rate, warmUp)

	room := vtime.Time(f.run.Duration("limit")).Sub(f.began) / 2
	s.deadline = f.began.Add(room)
	s.length = vtime.Duration(math.Ceil(min(length, float64(room)/2)))
	s.timer = f.run.After(vtime.Duration(min(warmUp, float64(room)/4)), f.reviewPeriod)
}

// budget returns how many messages make packetBudget.
func (f *Flows) budget() int { return packetBudget / packetsOf(f.spec.Bytes, f.run.Int("mtu")) }

// relaxation returns the picoseconds in which the queues forget that they began empty.
// One that is busy for a share ρ of the time does so over some ρ/(1-ρ)² messages.
func (f *Flows) relaxation(busy float64) float64 {
	senders, most := float64(len(f.arrivals)), float64(mostWarmUp)
	if busy < 1 {
		most = max(most, float64(f.budget())/senders)
	}
	return min(leastWarmUp+2*busy/((1-busy)*(1-busy)), most) * senders / f.steady.rate
}

// reviewPeriod is called at the end of the first warm-up, and of each period.
func (f *Flows) reviewPeriod() {
	s := &f.steady
	if s.start != nil {
		s.length = f.run.Now().Sub(f.began)
		if f.hasMeasuredEnough(f.periodSince(s.start)) || f.run.Now().Add(s.length) > s.deadline {
			f.StopArrivals()
			return
		}
	}
	s.start = f.takeSnapshot()
	if f.spec.openEnded {
		f.from, f.counted, f.latency = f.run.Now()+1, 0, quantile.Times{}
		s.timer.Set(f.run.Now().Add(s.length))
	}
}

func (f *Flows) hasMeasuredEnough(p period) bool {
	if p.isSaturated() || f.isOverloaded(&p) {
		return p.expected >= leastSaturatedPeriod*float64(p.senders)
	}
	warmedUp := float64(f.steady.start.at.Sub(f.began)) >= f.relaxation(f.busiestShare(&p))/2
	return warmedUp && (p.isSteady() || p.isConclusive())
}

// endPeriod is called when the first sender stops.
func (f *Flows) endPeriod() {
	s := &f.steady
	if s.over {
		return
	}
	s.measured, s.over = f.periodSoFar(), true
	s.timer.Stop()
	if s.demand.share > 1 {
		s.demand = f.findDemand() // a fault may have ended since
	}
}

// periodSoFar returns nil if there is none that is worth measuring.
func (f *Flows) periodSoFar() *period {
	s := &f.steady
	if s.over || s.start == nil {
		return s.measured
	}
	const fewestMessages = 100
	p := f.periodSince(s.start)
	if p.expected < fewestMessages || p.Over < warmUpTrips*s.demand.trip {
		return nil
	}
	return &p
}

// isOverloaded allows for the datagrams that were lost, perhaps before they came to the busiest port.
func (f *Flows) isOverloaded(p *period) bool {
	gone := float64(f.lost+f.Failed()) / float64(max(f.posted, 1))
	return f.busiestShare(p)*(1-gone) > 1
}

// saturation says why the load is past it, or returns "".
func (f *Flows) saturation(p *period) string {
	switch {
	case f.isOverloaded(p):
		return fmt.Sprintf("with headers it needs %.1f%% of the rate of port %v", 100*f.busiestShare(p), f.steady.demand.busiest)
	case p == nil || !p.isSaturated():
		return ""
	case p.behind > 0:
		return fmt.Sprintf("%d of the %d senders fall ever further behind", p.behind+p.stalled, p.senders)
	}
	return "the senders fall ever further behind"
}

func (f *Flows) reportLoad() {
	var offered, saturated float64
	for _, p := range f.arrivals {
		offered += p.gbps
	}
	p := f.periodSoFar()
	switch why := f.saturation(p); {
	case why != "":
		saturated = 1
		f.run.Warnf("the load is past saturation: %s. Goodput is what gets through, and latencies grow with the length of the run", why)
	case p == nil:
		f.run.Warnf("the traffic was too short for a steady state, so goodput_gbps includes its start and its tail, and cannot be compared with offered_gbps. " +
			"Without messages, and within limit, it runs as long as is needed")
	case p.stalled > 0:
		f.run.Warnf("the load reached no steady state, as %d of the %d senders were stalled when it ended: a higher messages gives a longer run", p.stalled, p.senders)
	}
	f.run.Metric("offered_gbps", offered)
	f.run.Metric("saturated", saturated)
	if p != nil {
		f.run.Metric("warmup_us", f.steady.start.at.Sub(f.began).Microseconds())
	}
}

// progress is the share that is done, as far as is known.
func (f *Flows) progress() float64 {
	if s := &f.steady; f.spec.openEnded && !s.over {
		if s.start == nil {
			return 0
		}
		return float64(f.run.Now().Sub(f.began)) / float64(s.start.at.Sub(f.began)+s.length)
	}
	return float64(f.completed) / float64(max(f.total, 1))
}
