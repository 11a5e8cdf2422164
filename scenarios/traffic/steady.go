package traffic

import (
	"fmt"
	"math"

	"github.com/ibsim/ibsim/internal/quantile"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// steadyState finds the period of a Load that is fit to be measured: after the warm-up, while all senders offer.
// Without Messages it also ends the arrivals. It then reviews the period each time the traffic's age has doubled.
type steadyState struct {
	demand     demand
	rate       float64    // of all senders, in messages a picosecond
	deadline   vtime.Time // for the arrivals, so that the run keeps within its limit
	firstFault vtime.Time // what a timed fault does must not pass for warm-up
	timer      sim.Timer
	length     vtime.Duration // from one review to the next
	start      *snapshot      // nil during the first warm-up
	reviewed   *snapshot      // at the latest review that the period outlasted, or else at its start
	measured   *period        // nil until it is over, or if it was too short
	lately     period         // its part since that review, once it is over
	over       bool
	abandoned  int // messages of the period that were never posted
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
	s.firstFault = f.whole.NextFault()
	if float64(s.firstFault.Sub(f.began)) < 2*warmUp {
		warmUp = 0
	}

	room := vtime.Time(f.run.Duration("limit")).Sub(f.began) / 2
	s.deadline = f.began.Add(room)
	s.length = vtime.Duration(math.Ceil(min(length, float64(room)/2)))
	s.timer = f.run.After(vtime.Duration(min(warmUp, float64(room)/4)), f.startPeriod)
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

// startPeriod makes a warm-up of all so far.
func (f *Flows) startPeriod() {
	s := &f.steady
	s.start = f.takeSnapshot()
	s.reviewed = s.start
	if f.spec.openEnded {
		f.from, f.counted, f.latency = f.run.Now()+1, 0, quantile.Times{}
		s.timer = f.run.After(s.length, f.reviewPeriod)
	}
}

func (f *Flows) reviewPeriod() {
	s := &f.steady
	s.length = f.run.Now().Sub(f.began)
	whole, lately := f.periodSince(s.start), f.periodSince(s.reviewed)
	saturated := lately.isSaturated() || f.isOverloaded(&whole)
	switch {
	case f.run.Now().Add(s.length) > s.deadline:
	case lately.stalled == 0 && !saturated && f.needsMoreWarmUp(&whole):
		f.startPeriod()
		return
	case !f.hasMeasuredEnough(whole, lately, saturated):
		s.reviewed = f.takeSnapshot()
		s.timer.Set(f.run.Now().Add(s.length))
		return
	}
	if saturated && f.hasLongBacklog() {
		f.abandonBacklog()
	} else {
		f.StopArrivals()
	}
}

// reviewFailure spares a broken connection the flush of a long backlog, message by message.
func (f *Flows) reviewFailure() {
	if f.spec.openEnded && !f.steady.over && f.Failed() == 1 && f.hasLongBacklog() {
		f.abandonBacklog()
	}
}

// needsMoreWarmUp reports whether ACKs have made the links busier than the first warm-up allowed for.
func (f *Flows) needsMoreWarmUp(p *period) bool {
	s := &f.steady
	noFaultYet := float64(s.firstFault.Sub(f.began)) >= 2*float64(s.length)
	return noFaultYet && float64(s.start.at.Sub(f.began)) < f.relaxation(f.busiestShare(p))/2
}

func (f *Flows) hasMeasuredEnough(whole, lately period, saturated bool) bool {
	switch {
	case lately.stalled > 0 && !f.keepsPaceWithBusiestLink(whole): // a period must span many timeouts to tell their cost, if that is not too much work
		return f.completed >= max(f.budget(), leastSaturatedPeriod*whole.senders)
	case saturated:
		return whole.expected >= leastSaturatedPeriod*float64(whole.senders)
	}
	return whole.isSteady() || whole.isConclusive()
}

// keepsPaceWithBusiestLink tells a load that one link holds back, as in an incast. Senders then wait for their turn, not for a timeout.
func (f *Flows) keepsPaceWithBusiestLink(p period) bool {
	const tolerance = 0.1
	share := f.steady.demand.share
	return share > 1+tolerance && math.Abs((p.arrived-p.growth)*share/p.expected-1) < tolerance
}

// endPeriod is called when the first sender stops.
func (f *Flows) endPeriod() {
	s := &f.steady
	if s.over {
		return
	}
	s.measured, s.over = f.periodSoFar(), true
	s.timer.Stop()
	if s.measured != nil {
		s.lately = f.periodSince(s.reviewed)
	}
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

// saturation says why the load is past it, or returns "". A backlog that has stopped growing, as after a fault, is no sign of it.
func (f *Flows) saturation(whole *period, lately period) string {
	switch {
	case f.isOverloaded(whole):
		return fmt.Sprintf("with headers it needs %.1f%% of the rate of port %v", 100*f.busiestShare(whole), f.steady.demand.busiest)
	case !lately.isSaturated():
		return ""
	case lately.behind > 0:
		return fmt.Sprintf("%d of the %d senders fall ever further behind", lately.behind+lately.stalled, lately.senders)
	}
	return "the senders fall ever further behind"
}

func (f *Flows) reportLoad() {
	var offered, saturated float64
	for _, p := range f.arrivals {
		offered += p.gbps
	}
	s := &f.steady
	whole, lately := f.periodSoFar(), s.lately
	if whole != nil && !s.over {
		lately = f.periodSince(s.reviewed)
	}
	switch why := f.saturation(whole, lately); {
	case why != "":
		saturated = 1
		f.run.Warnf("the load is past saturation: %s. Goodput is what gets through, and latencies grow with the length of the run", why)
	case whole == nil:
		f.run.Warnf("the traffic was too short for a steady state, so goodput_gbps includes its start and its tail, and cannot be compared with offered_gbps. " +
			"Without messages, and within limit, it runs as long as is needed")
	case lately.stalled > 0:
		f.run.Warnf("the load reached no steady state, as %d of the %d senders were stalled when it ended: a higher messages gives a longer run", lately.stalled, lately.senders)
	}
	if s.abandoned > 0 {
		f.run.Warnf("%d messages were still queued at their senders when the load ended. They were not sent, and count as infinitely late", s.abandoned)
	}
	f.run.Metric("offered_gbps", offered)
	f.run.Metric("saturated", saturated)
	if whole != nil {
		f.run.Metric("warmup_us", s.start.at.Sub(f.began).Microseconds())
	}
}

// progress is the share that is done, as far as is known.
func (f *Flows) progress() float64 {
	if s := &f.steady; f.spec.openEnded && !s.over {
		if s.start == nil {
			return 0
		}
		return float64(f.run.Now().Sub(f.began)) / float64(s.reviewed.at.Sub(f.began)+s.length)
	}
	return float64(f.completed) / float64(max(f.total, 1))
}
