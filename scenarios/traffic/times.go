package traffic

import (
	"cmp"

	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// timing is what is known of times. A message's latency counts from when it was wanted:
// from its arrival, its flow's start, or the moment at which its window had room for it.
type timing struct {
	began        vtime.Time
	freed        []queues.Ring[vtime.Time]    // by sender: when its window got room for the next messages; nil if all fit at once
	waited       map[messageID]vtime.Duration // how long a message under way waited for its post; absent if it did not, or wantedAtStart knows
	records      []record                     // by flow, if the Spec keeps times
	mishaps      map[flowID]mishap
	measured     measure.Run       // nil until there is an endpoint
	counters     []measure.Counter // of the endpoints
	controlBytes uint64            // of the RTSs and FINs that have been received, which are no payload

	warmUpEnd vtime.Time // what was wanted earlier is warm-up
	periodEnd vtime.Time // what is wanted from then on is not measured either
	posted    int
	lost      int // datagrams that were dropped
	counted   int // the posted messages that are no warm-up
	latency   measure.Times
}

type record struct {
	start, lastDelivery, lastSend vtime.Time
	sent, delivered               uint32
	way                           world.Way
}

// mishap is kept apart from the record, since few flows have one.
type mishap struct {
	failed, lost uint32
	firstFailure verbs.Status
}

// took is the completion time of a flow that has arrived.
func (r *record) took() vtime.Duration { return r.lastDelivery.Sub(r.start) }

// counts reports whether a message that was wanted at some time is among those that are measured.
func (t *timing) counts(wanted vtime.Time) bool { return wanted >= t.warmUpEnd && wanted < t.periodEnd }

// nextWanted returns when a sender's next message was or will be wanted, if its window has room.
func (f *Flows) nextWanted(index senderID) vtime.Time {
	switch {
	case f.due != nil:
		return f.due[index]
	case f.isPastFirstWindow(index):
		return *f.freed[index].At(0)
	}
	return f.began
}

func (f *Flows) isPastFirstWindow(index senderID) bool {
	return f.freed != nil && f.spec.Messages-f.senders[index].unposted >= f.spec.Window
}

// wantedAtStart knows the messages that were there when their flow began, which spares most of them a place in waited.
func (f *Flows) wantedAtStart(m messageID) (wanted vtime.Time, known bool) {
	if f.spec.List != nil {
		return f.due[m.flow()], true
	}
	return f.began, f.due == nil && (f.freed == nil || f.spec.Pattern != Uniform && int(m.number()) < f.spec.Window)
}

func (f *Flows) timePost(m messageID, wanted vtime.Time) {
	if _, known := f.wantedAtStart(m); !known && wanted < f.run.Now() {
		f.waited[m] = f.run.Now().Sub(wanted)
	}
	f.posted++
	if f.arrivals != nil {
		f.arrivals[f.senderOf(m.flow())].posted++
	}
	if f.counts(wanted) {
		f.counted++
	}
	if f.spec.KeepTimes && m.number() == 0 {
		f.records[m.flow()].start = wanted
		f.noteWay(m.flow())
	}
}

func (f *Flows) timeSend(m messageID, c *verbs.Completion) {
	if c.Status != verbs.Success {
		f.countEnd(m)
	}
	if c.Status != verbs.Success && f.spec.Transport.completesInOrder() { // over the others, it may yet arrive
		delete(f.waited, m)
	}
	if !f.spec.KeepTimes {
		return
	}
	r := &f.records[m.flow()]
	r.sent++
	r.lastSend = c.At
	if c.Status != verbs.Success {
		had := f.mishaps[m.flow()]
		f.mishaps[m.flow()] = mishap{had.failed + 1, had.lost, cmp.Or(had.firstFailure, c.Status)}
	}
}

func (f *Flows) timeDelivery(m messageID, c *verbs.Completion) {
	f.countEnd(m)
	wanted, known := f.wantedAtStart(m)
	if !known {
		wanted = c.Posted.Add(-f.waited[m])
		delete(f.waited, m)
	}
	if f.counts(wanted) {
		f.latency.Add(c.At.Sub(wanted))
	}
	if f.spec.KeepTimes {
		r := &f.records[m.flow()]
		r.delivered++
		r.lastDelivery = c.At
		if f.spec.deliveries != nil {
			*f.spec.deliveries = append(*f.spec.deliveries, r.took())
		}
		if r.way.ID == 0 {
			f.noteWay(m.flow())
		}
	}
}

func (f *Flows) timeLoss(m messageID) {
	f.lost++
	f.countEnd(m)
	delete(f.waited, m)
	if f.spec.KeepTimes {
		had := f.mishaps[m.flow()]
		had.lost++
		f.mishaps[m.flow()] = had
	}
}

// latencies returns those of the messages so far, with the ones that never arrive.
func (f *Flows) latencies(ending measure.Ending) *measure.Times {
	f.latency.Never = f.steady.abandoned
	if f.spec.Transport == UD || ending == measure.InFlight {
		return &f.latency
	}
	wanted := f.counted
	for i := range f.senders {
		wanted += f.heldBack(senderID(i), ending)
	}
	f.latency.Never += max(wanted-f.latency.Happened(), 0)
	return &f.latency
}

// heldBack returns how many messages a sender wanted to post, and did not.
func (f *Flows) heldBack(index senderID, ending measure.Ending) int {
	s := &f.senders[index]
	switch {
	case f.arrivals != nil:
		return int(min(f.queued(index, f.warmUpEnd), float64(s.unposted)))
	case !f.isMeasured(s.next.flow()):
		return 0
	case f.spec.List != nil || ending == measure.CutShort:
		return s.unposted
	}
	return min(s.unposted, f.spec.Window-int(s.open))
}

// timedFlows is Flows as the run's metrics see it.
type timedFlows Flows

func (t *timedFlows) Figures(ending measure.Ending) measure.Figures {
	f := (*Flows)(t)
	figures := measure.Figures{Latency: f.latencies(ending), Posted: f.posted}
	if p := f.periodSoFar(); p != nil && !f.hasDeadlocked() {
		figures.Steady = &p.Throughput
	} else if f.drawing != nil && ending != measure.CutShort && (f.Done() || f.run.Now() >= f.periodEnd) {
		figures.Steady = new(f.carriedInPeriod())
	}
	return figures
}

// claim leaves the timing of an endpoint's messages to the traffic.
func (f *Flows) claim(host hostIndex, e *script.Endpoint) {
	f.measured = measure.Claim(e, (*timedFlows)(f))
	f.model.hardware[host] = measure.HardwareOf(e)
	f.counters = append(f.counters, measure.CounterOf(e))
}

// intake returns what has come to the traffic's receivers so far.
func (t *timing) intake() (all measure.Intake) {
	for _, c := range t.counters {
		in := c.Intake()
		all.Accepted += in.Accepted
		all.Waiting += in.Waiting
	}
	all.Accepted -= t.controlBytes
	return all
}
