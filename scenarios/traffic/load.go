package traffic

import (
	"math"

	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// poisson draws a sender's arrivals. It draws one only when the one before has been
// posted, so a backlog takes no memory; the times are the same whenever they are drawn.
type poisson struct {
	meanGap float64 // picoseconds
	gbps    float64
	stream  *sim.Stream
	timer   sim.Timer
}

func (f *Flows) startLoad() {
	f.lastArrival = vtime.Never
	f.due, f.arrivals = make([]vtime.Time, len(f.senders)), make([]poisson, len(f.senders))
	for i, s := range f.senders {
		index, host := senderID(i), f.spec.Hosts[f.flows[s.next].from]
		gbps := f.spec.Load * host.Rate().Gbps()
		f.due[i], f.arrivals[i] = f.run.Now(), poisson{
			meanGap: 8000 * float64(f.spec.Bytes) / gbps,
			gbps:    gbps,
			stream:  f.run.Random("arrivals at " + host.String()),
			timer:   f.run.After(0, func() { f.fill(index) }),
		}
		f.drawArrival(index)
	}
}

func (f *Flows) reportLoad() {
	sum, least, most := 0.0, math.Inf(1), 0.0
	for _, p := range f.arrivals {
		sum, least, most = sum+p.gbps, min(least, p.gbps), max(most, p.gbps)
	}
	if f.run.Metric("offered_gbps", sum); least < most && f.lastArrival == vtime.Never {
		f.run.Warnf("the senders' links differ in rate, so the slowest takes %.3g times as long as the fastest to offer its messages: "+
			"offered_gbps holds only at first, while goodput_gbps and the latencies are of the whole time. Leave it out with hosts to compare them", most/least)
	}
}

func (f *Flows) drawArrival(index senderID) {
	p := &f.arrivals[index]
	gap := vtime.MaxDuration
	if drawn := -math.Log(1-p.stream.Float64()) * p.meanGap; drawn < float64(gap) {
		gap = vtime.Duration(math.Round(drawn))
	}
	if f.due[index] = f.due[index].Add(gap); f.due[index] > f.run.Now() {
		p.timer.Set(f.due[index])
	}
	f.dropIfLate(index)
}

// arrivedUnposted returns how many messages wait in a sender's queue, less those of the warm-up.
// Only the first has been drawn, so the rest are as many as are to be expected.
func (f *Flows) arrivedUnposted(index senderID) int {
	waited := min(f.run.Now(), f.lastArrival).Sub(max(f.due[index], f.from))
	if waited < 0 {
		return 0
	}
	return int(min(1+float64(waited)/f.arrivals[index].meanGap, float64(f.senders[index].unposted)))
}

// StopArrivals ends traffic with a Load early. The messages that have arrived by now are still sent.
func (f *Flows) StopArrivals() {
	if f.arrivals == nil {
		f.run.Stopf("only traffic with a Load has arrivals to stop")
	}
	f.lastArrival = min(f.lastArrival, f.run.Now())
	for i := range f.senders {
		f.dropIfLate(senderID(i))
	}
	f.reviewEnd()
}

func (f *Flows) dropIfLate(index senderID) {
	if s := &f.senders[index]; f.due[index] > f.lastArrival {
		f.total, s.unposted = f.total-s.unposted, 0
	}
}
