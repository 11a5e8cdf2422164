package traffic

import (
	"github.com/ibsim/ibsim/internal/quantile"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// clocks is what is known of times. Latencies are kept only where messages have arrival times.
type clocks struct {
	began   vtime.Time
	waited  map[messageID]vtime.Duration // from arrival to post, of those under way that did wait
	latency tally
	records []record // by flow, if the Spec keeps times
}

type record struct {
	start, lastDelivery, lastSend vtime.Time
	sent, failed, delivered, lost uint32
	firstFailure                  verbs.Status
}

type tally struct {
	count   int
	sum     float64
	longest vtime.Duration
}

func (t *tally) add(d vtime.Duration) {
	t.count, t.sum, t.longest = t.count+1, t.sum+d.Microseconds(), max(t.longest, d)
}

func (f *Flows) timePost(m messageID, arrived vtime.Time) {
	if wait := f.run.Now().Sub(arrived); wait > 0 {
		f.waited[m] = wait
	}
	if f.spec.KeepTimes && m.number() == 0 {
		f.records[m.flow()].start = arrived
	}
}

func (f *Flows) timeSend(m messageID, c *verbs.Completion) {
	if c.Status != verbs.Success && f.spec.Transport == RC { // over RDM, it may yet arrive
		delete(f.waited, m)
	}
	if !f.spec.KeepTimes {
		return
	}
	r := &f.records[m.flow()]
	r.sent, r.lastSend = r.sent+1, c.At
	if c.Status != verbs.Success {
		if r.failed++; r.failed == 1 {
			r.firstFailure = c.Status
		}
	}
}

func (f *Flows) timeDelivery(m messageID, c *verbs.Completion) {
	if f.due != nil {
		took := f.waited[m] + c.At.Sub(c.Posted)
		f.latency.add(took)
		f.run.Latency(took)
		delete(f.waited, m)
	}
	if f.spec.KeepTimes {
		r := &f.records[m.flow()]
		r.delivered, r.lastDelivery = r.delivered+1, c.At
	}
}

func (f *Flows) timeLoss(m messageID) {
	if delete(f.waited, m); f.spec.KeepTimes {
		f.records[m.flow()].lost++
	}
}

// Report adds to the run's metrics what traffic with a Load or a List has measured so far.
// Its latencies count from a message's arrival.
func (f *Flows) Report() {
	if f.due == nil {
		return
	}
	f.reportTally("latency", &f.latency)
	if f.spec.List == nil {
		f.reportLoad()
		return
	}
	var times tally
	var spread quantile.Sketch
	for id, r := range f.records {
		if f.statusOf(flowID(id)) == delivered {
			times.add(r.lastDelivery.Sub(r.start))
			spread.Add(r.lastDelivery.Sub(r.start))
		}
	}
	f.reportTally("fct", &times)
	if times.count > 0 {
		f.run.Metric("fct_p50_us", spread.Percentile(50).Microseconds())
		f.run.Metric("fct_p99_us", spread.Percentile(99).Microseconds())
	}
	f.run.Metric("flows_listed", float64(len(f.records)))
	f.run.Metric("flows_delivered", float64(times.count))
}

func (f *Flows) reportTally(name string, t *tally) {
	if t.count == 0 {
		return
	}
	f.run.Metric(name+"_mean_us", t.sum/float64(t.count))
	f.run.Metric(name+"_max_us", t.longest.Microseconds())
}
