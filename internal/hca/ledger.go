package hca

import (
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Totals is what all transport endpoints have done.
type Totals struct {
	workq.Stats
	Posted, Delivered, Failed uint64
	DeliveredBytes            uint64
	FirstPost, LastCompletion vtime.Time
	Latency                   measure.Ledger
}

// Totals returns the running totals.
func (s *Subnet) Totals() *Totals { return &s.totals }

// Capacity returns that of the links which the messages so far have used.
func (s *Subnet) Capacity() (c measure.Capacity) {
	for _, port := range s.topology.Ports(func(p *topo.Port) bool { return s.adapters[p] != nil }) {
		c.Add(s.adapters[port].linkUse, port.Rate.Gbps())
	}
	return c
}

// ledger is the way by which messages get into the Totals.
type ledger struct {
	posts       *engine.Notes[*measure.Meter]
	completions *engine.Notes[countedCompletion]
}

type countedCompletion struct {
	meter      *measure.Meter
	repeated   bool // it is of a datagram that has come before
	handedBack bool // a real provider gets it back after RNR, to post it again
	op         verbs.Op
	status     verbs.Status
	measure.Delivery
}

func (s *Subnet) newLedger() ledger {
	return ledger{engine.NewNotes(s.engine, s.enterPost), engine.NewNotes(s.engine, s.enterCompletion)}
}

// CountPost enters a posted message in the run's totals. It implements measure.Counter.
func (e *endpoint) CountPost() {
	e.meter.Open()
	e.adapter.subnet.ledger.posts.Add(e.engine.Engine, &e.meter)
}

// CountCompletion enters a completion in the run's totals. It implements measure.Counter.
func (e *endpoint) CountCompletion(c *verbs.Completion) {
	counted := countedCompletion{meter: &e.meter, op: c.Op, status: c.Status, Delivery: measure.DeliveryOf(c)}
	counted.handedBack = e.handsBack && c.Status == verbs.RNRRetryExceeded
	if c.Op == verbs.Recv && e.repeats.Len() > 0 {
		counted.repeated = e.repeats.Pop()
	}
	if !c.Op.IsIncoming() {
		e.meter.Close()
	}
	e.adapter.subnet.ledger.completions.Add(e.engine.Engine, counted)
}

func (s *Subnet) enterPost(meter *measure.Meter) {
	now, totals := s.engine.Now(), &s.totals
	meter.Post(now)
	meter.Link.Post()
	totals.Posted++
	if totals.Posted == 1 && totals.FirstPost == 0 {
		totals.FirstPost, totals.LastCompletion = now, now
		s.network.RestartQueueTotals()
	}
}

func (s *Subnet) enterCompletion(c countedCompletion) {
	totals := &s.totals
	if c.status == verbs.Success || !c.op.IsIncoming() { // receives that are flushed at the end are no traffic
		totals.LastCompletion = c.At
	}
	switch {
	case c.handedBack:
		c.meter.Withdraw(c.Posted)
		totals.Posted--
	case c.status != verbs.Success:
		if !c.op.IsIncoming() {
			c.meter.Fail()
			totals.Failed++
		}
	case c.repeated:
	case c.op != verbs.Send && c.op != verbs.RemoteWrite: // a one-sided operation counts where it was posted
		totals.Delivered++
		totals.DeliveredBytes += uint64(c.Len)
		c.meter.Deliver(c.Delivery)
		c.meter.Link.Deliver(c.op)
	}
}

// CountCompletionsLeft enters in the totals, at the end of a run, the completions that were on their way from an adapter
// to a program. A sender can learn of its success before its receiver does, and that message must not count as lost.
// Those of a workload are left alone, since it times them itself.
func (s *Subnet) CountCompletionsLeft() {
	for inspected := range s.Endpoints() {
		e := inspected.base()
		for !e.dead && !e.meter.Claimed() && !e.meter.Layered() && e.context.Completions.Len() > 0 {
			c := e.context.TakeCompletion(e.context.CompletionDue())
			e.CountCompletion(&c)
		}
	}
}
