package traffic

import (
	"math"

	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/sim/vtime"
)

// warmUpRoundTrips come before those that are timed. In the first, RDM shakes hands.
const warmUpRoundTrips = 2

// The flows of a PingPong. Each has a sender of the same number.
const (
	ping flowID = iota
	pong
)

// roundTrips is the progress of a PingPong.
type roundTrips struct {
	ended   int // the warm-up included
	lastEnd vtime.Time
}

func (f *Flows) startPingPong() {
	last := hostIndex(len(f.spec.Hosts) - 1)
	for _, ends := range []pair{ping: {0, last}, pong: {last, 0}} {
		f.addSender(f.addFlow(ends), ends, 0)
	}
	f.due, f.roundTrips = make([]vtime.Time, len(f.senders)), new(roundTrips)
	f.sendOne(ping)
}

// sendOne has a flow of a PingPong send its next message.
func (f *Flows) sendOne(id flowID) {
	f.due[id] = f.run.Now()
	f.senders[id].next = idOf(id, f.flows[id].posted)
	f.senders[id].unposted++
	f.total++
	f.fill(senderID(id))
}

// answer follows a delivery of a PingPong. A message that is lost gets no answer, so the traffic ends with it.
func (f *Flows) answer(arrived flowID) {
	if f.Done() {
		return // a send that had failed has arrived after all
	}
	if arrived == ping {
		f.sendOne(pong)
		return
	}
	t := f.roundTrips
	t.ended++
	t.lastEnd = f.run.Now()
	if t.ended == warmUpRoundTrips {
		f.warmUpEnd, f.counted, f.latency = f.run.Now(), 0, measure.Times{}
	}
	if t.ended < f.allRoundTrips() {
		f.sendOne(ping)
	}
}

func (f *Flows) allRoundTrips() int { return warmUpRoundTrips + f.spec.Messages }

// reportPingPong counts a round trip that never ended as infinitely long.
func (f *Flows) reportPingPong() {
	t := f.roundTrips
	if t.ended < f.allRoundTrips() {
		f.run.Metric("half_rtt_us", math.Inf(1))
		f.run.Warnf("ping %d of %d, warm-up included, never returned, so half_rtt_us is infinite", t.ended+1, f.allRoundTrips())
		return
	}
	f.run.Metric("half_rtt_us", t.lastEnd.Sub(f.warmUpEnd).Microseconds()/float64(2*f.spec.Messages))
}
