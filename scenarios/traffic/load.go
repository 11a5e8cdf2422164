package traffic

import (
	"math"

	"github.com/ibsim/ibsim/scenarios/script"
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
	messageCounts
}

func (f *Flows) startLoad() {
	f.lastArrival = vtime.Never
	f.due, f.arrivals = make([]vtime.Time, len(f.senders)), make([]poisson, len(f.senders))
	for i := range f.senders {
		index := senderID(i)
		host := f.hostOf(index)
		if each := f.spec.pairsPerSender(); f.spec.openEnded && each > 1 {
			// Hosts drift apart in the long run. In step they would seldom send to the same peer.
			f.turnTo(index, f.run.Random("first peer of "+host.ID()).IntN(each), 0)
		}
		gbps := f.spec.Load * host.Rate().Gbps()
		f.due[i], f.arrivals[i] = f.run.Now(), poisson{
			meanGap:       8000 * float64(f.spec.Bytes) / gbps,
			gbps:          gbps,
			stream:        f.run.Random("arrivals at " + host.ID()),
			timer:         f.after(f.senders[i].from, 0, func() { f.fill(index) }),
			messageCounts: messageCounts{lastEnded: f.run.Now()},
		}
		f.drawArrival(index)
	}
	f.startSteadyState()
}

func (f *Flows) hostOf(index senderID) *script.Host {
	return f.spec.Hosts[f.senders[index].from]
}

// countEnd follows a message that has been delivered or lost, or whose send has failed.
func (f *Flows) countEnd(m messageID) {
	if f.arrivals != nil {
		p := &f.arrivals[f.senderOf(m.flow())]
		p.ended++
		p.longestGap = max(p.longestGap, f.run.Now().Sub(p.lastEnded))
		p.lastEnded = f.run.Now()
	}
}

func (f *Flows) drawArrival(index senderID) {
	p := &f.arrivals[index]
	f.due[index] = f.due[index].Add(p.drawGap(p.stream))
	if f.due[index] > f.hosts[f.senders[index].from].Now() {
		p.timer.Set(f.due[index])
	}
	f.dropIfLate(index)
}

func (p *poisson) drawGap(stream *sim.Stream) vtime.Duration {
	if drawn := -math.Log(1-stream.Float64()) * p.meanGap; drawn < float64(vtime.MaxDuration) {
		return vtime.Duration(math.Round(drawn))
	}
	return vtime.MaxDuration
}

// horizon returns the time up to which no host can make the traffic look at all hosts. See world.Latch.
// Under a Load that is when a sender posts its last message, or a send fails with a long backlog.
func (f *Flows) horizon() vtime.Time {
	switch {
	case f.arrivals == nil || f.steady.over:
		return vtime.Never
	case !f.spec.openEnded:
		return f.beforeLastPost()
	case f.Failed() == 0:
		return f.beforeLongBacklog()
	}
	return vtime.Never
}

// beforeLastPost draws ahead, on a copy of each stream, but not far.
func (f *Flows) beforeLastPost() vtime.Time {
	const furthest = 256
	first := vtime.Never
	for i := range f.arrivals {
		p := &f.arrivals[i]
		due, stream, unposted := f.due[i], *p.stream, f.senders[i].unposted
		// A sender that has fallen behind is drawn up to now as well.
		for ahead := 0; unposted > 1 && ahead < furthest && due < first; unposted-- {
			due = due.Add(p.drawGap(&stream))
			if due > f.run.Now() {
				ahead++
			}
		}
		first = min(first, due)
	}
	return first - 1
}

// StopArrivals ends traffic with a Load early. The messages that have arrived by now are still sent.
func (f *Flows) StopArrivals() {
	f.world.Whole()
	if f.arrivals == nil {
		f.run.Stopf("only traffic with a Load has arrivals to stop")
	}
	f.endPeriod()
	f.lastArrival = min(f.lastArrival, f.run.Now())
	for i := range f.senders {
		f.dropIfLate(senderID(i))
	}
	f.finishIfDone()
}

func (f *Flows) dropIfLate(index senderID) {
	if f.due[index] > f.lastArrival {
		f.dropUnposted(index)
	}
}
