package traffic

import (
	"math"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/internal/quantile"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// steadyState finds the period of a Load that is fit to be measured: after the warm-up, while all senders offer.
// Without Messages it also ends the arrivals. It then reviews the period each time the traffic's age has doubled.
type steadyState struct {
	demand         demand
	rate           float64          // of all senders, in messages a picosecond
	deadline       vtime.Time       // for the arrivals, so that the run keeps within its limit
	firstFault     vtime.Time       // what a timed fault does must not pass for warm-up
	setbacksBefore measure.Setbacks // those of the run, when the traffic began
	timer          sim.Timer
	length         vtime.Duration // from one review to the next
	start          *snapshot      // nil during the first warm-up
	reviewed       *snapshot      // at the latest review that the period outlasted, or else at its start
	measured       *period        // nil until it is over, or if it was too short
	lately         period         // its part since that review, once it is over
	over           bool
	hadExpired     bool // some packets, when it was over
	hasStalled     bool // some sender, at some review
	abandoned      int  // messages of the period that were never posted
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

const (
	// rareTimeoutBudgets is how many times packetBudget a run may spend on waiting for timeouts that are rare.
	rareTimeoutBudgets = 4
	// settledTolerance is how far the latter half of a saturated period may differ from the whole.
	settledTolerance = 0.01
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
	s.firstFault, s.setbacksBefore = f.whole.NextFault(), f.whole.Setbacks()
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
	s.hasStalled = s.hasStalled || lately.stalled > 0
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
	if saturated && s.hasStalled && f.hasLongBacklog() {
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
	least := leastSaturatedPeriod * whole.senders
	budget := max(f.budget(), least)
	switch {
	case f.keepsPaceWithBusiestLink(whole):
		return whole.expected >= float64(least)
	case f.hasTooFewTimeouts(whole, lately) && f.completed < rareTimeoutBudgets*budget:
		return false
	case lately.stalled > 0: // a period must span many timeouts to tell their cost
		return f.completed >= budget
	case saturated: // goodput may fall as the buffers fill
		settled := lately.Over < whole.Over && math.Abs(lately.Gbps()-whole.Gbps()) <= settledTolerance*whole.Gbps()
		return settled && whole.expected >= float64(least) || whole.expected >= float64(max(budget, 2*least))
	}
	return whole.isSteady() || whole.isConclusive()
}

// hasTooFewTimeouts tells a period that is too short to meet the RC timeouts which its losses will bring, if those matter.
// About half the drops are of data, and each of those costs a timeout if the NAK or the resend is lost too.
func (f *Flows) hasTooFewTimeouts(whole, lately period) bool {
	const (
		negligibleShare = 0.001 // of the senders' time, which moves neither goodput nor the 99th percentile
		enough          = 4     // timeouts
	)
	if f.spec.Transport != RC || lately.drops == 0 {
		return false
	}
	packets := max(whole.ended(), 1) * float64(packetsOf(f.spec.Bytes, f.run.Int("mtu")))
	timeouts := float64(whole.drops) / 2 * float64(whole.drops) / packets
	stalledFor := timeouts * float64(wire.Timeout(f.run.Int("timeout")).Duration())
	return timeouts < enough && stalledFor > negligibleShare*float64(whole.Over)*float64(whole.senders)
}

// keepsPaceWithBusiestLink tells a load that one link holds back, as in an incast. Senders then wait for their turn, not for a timeout.
func (f *Flows) keepsPaceWithBusiestLink(p period) bool {
	const tolerance = 0.1
	share := f.steady.demand.share
	return share > 1+tolerance && math.Abs(p.ended()*share/p.expected-1) < tolerance
}

// endPeriod is called when the first sender stops.
func (f *Flows) endPeriod() {
	s := &f.steady
	if s.over {
		return
	}
	s.measured, s.over = f.periodSoFar(), true
	s.hadExpired = f.whole.Setbacks().Expired > 0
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

// hasSeizedUp tells a deadlock, or a stuck run, that the period ended too soon to show. Its goodput could not have been kept up.
func (f *Flows) hasSeizedUp() bool {
	s := &f.steady
	return s.over && (f.whole.Ending() == measure.CutShort || !s.hadExpired && f.whole.Setbacks().Expired > 0)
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
