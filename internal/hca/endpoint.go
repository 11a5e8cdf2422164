package hca

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// endpoint is what all transports share: receive buffers, and a way out for completions.
type endpoint struct {
	adapter    *Adapter
	engine     *engine.Part
	context    workq.Context
	complete   func(verbs.Completion)
	news       engine.Drain
	delivering bool    // complete is running
	alarmSet   bool    // an alarm will ring by the time that the oldest completion is due
	handsBack  bool    // a send that meets RNR is for the program to post again, and is no failure
	dead       bool    // its host has died
	sl         wire.SL // that of its new flows, for a congestion control
	lastLID    wire.LID
	meter      measure.Meter
	repeats    queues.Ring[bool] // for each datagram among the completions: whether it has come before
}

func (e *endpoint) open(a *Adapter, receiver verbs.Receiver, mtu int, complete func(verbs.Completion), drain func()) {
	e.adapter, e.engine, e.complete = a, a.part(), complete
	e.context = workq.Context{Buffers: workq.NewBuffers(receiver), Memory: &a.memory}
	e.context.Core = workq.Core{Host: a.hardware.Host, MTU: mtu}
	e.meter.Ledger, e.meter.Counter = &a.subnet.totals.Latency, e
	e.meter.Link = &a.linkUse
	e.context.Seam = seam.Endpoint{Port: a.port, Number: int32(len(a.subnet.resources))}
	e.context.Reorders = a.subnet.reorders
	e.context.Buffers.Stalls = &a.stalls
	e.news = a.newDrain(drain)
	e.reportToSubnet()
}

// reportToSubnet points the transport at the counts and the observers of the Subnet that its adapter has now.
func (e *endpoint) reportToSubnet() {
	s, c := e.adapter.subnet, &e.context
	c.Stats, c.Transitions, c.Seam.Observers = &s.totals.Stats, &s.transitions, &s.observers
}

// newTimer returns a timer for the work of a queue pair, which touches nothing but its own host.
func (e *endpoint) newTimer(fn func()) *engine.Timer {
	return e.engine.NewTimerAt(engine.Place(e.adapter.id), fn)
}

// StallReceivers leaves the host's endpoints without receive buffers, until the returned function is called.
func (a *Adapter) StallReceivers() (resume func()) {
	a.stalls++
	return func() { a.stalls-- }
}

// Meter returns what times the endpoint's operations.
func (e *endpoint) Meter() *measure.Meter { return &e.meter }

// Compute keeps the endpoint's core busy, ahead of the posts and the completions to come.
func (e *endpoint) Compute(work vtime.Duration) { e.context.Occupy(e.engine.Now(), work) }

// PostRecv posts receive buffers.
func (e *endpoint) PostRecv(count int) { e.context.Buffers.Post(count) }

func (e *endpoint) countPost() {
	if !e.meter.Layered() {
		e.CountPost()
	}
}

// Intake implements measure.Counter.
func (e *endpoint) Intake() measure.Intake {
	in := measure.Intake{Accepted: e.context.Received}
	for i := range e.context.Completions.Len() {
		if c := e.context.Completions.At(i); c.Status == verbs.Success && (c.Op == verbs.Recv || c.Op == verbs.Read) {
			in.Waiting += uint64(c.Len)
		}
	}
	return in
}

// markIfCompleted has the endpoint drained when its oldest completion is due.
func (e *endpoint) markIfCompleted() {
	if e.context.Completions.Len() == 0 || e.alarmSet && !e.dead {
		return
	}
	due := e.context.CompletionDue()
	if due <= e.engine.Now() || e.dead {
		e.news.MarkDirty()
		return
	}
	e.alarmSet = true
	e.adapter.subnet.alarms.Set(due, engine.Place(e.adapter.id), e)
}

// Wake implements engine.Sleeper.
func (e *endpoint) Wake() {
	e.alarmSet = false
	e.markIfCompleted()
}

// deliverCompletions hands the program the completions that its core has taken by now. A dead host's work ends at once.
func (e *endpoint) deliverCompletions() {
	if e.dead {
		e.deliverCompletionsDue(vtime.Never)
	} else {
		e.deliverCompletionsDue(e.engine.Now())
	}
}

func (e *endpoint) deliverCompletionsDue(by vtime.Time) {
	e.delivering = true
	for left := e.context.Completions.Len(); left > 0 && e.context.CompletionDue() <= by; left-- {
		c := e.context.TakeCompletion(e.engine.Now())
		if c.Status == verbs.Flushed && e.dead {
			c.Status = verbs.HostDown
		}
		e.count(&c)
		if e.context.Seam.Wants(seam.Completed) {
			e.context.Seam.AnnounceWork(seam.Completed, &c)
		}
		e.complete(c)
	}
	e.delivering = false
	e.markIfCompleted()
}

func (e *endpoint) count(c *verbs.Completion) {
	if !e.meter.Layered() {
		e.CountCompletion(c)
	} else if c.Op == verbs.Recv {
		e.repeats.TryPop()
	}
	e.engine.Record(uint64(e.adapter.id)<<32|uint64(c.Peer.LID)<<16|uint64(c.Op)<<8|uint64(c.Status), uint64(c.Len)<<32^c.ID)
}

// withPortName puts the adapter's name before each of some waits.
func (a *Adapter) withPortName(waits []string) []string {
	for i, wait := range waits {
		waits[i] = a.port.String() + ": " + wait
	}
	return waits
}
