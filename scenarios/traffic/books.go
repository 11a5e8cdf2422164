package traffic

import (
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// This file takes the hosts' notes of their posts and completions, and passes them to the audits and the timing.

type post struct {
	message messageID
	pair
	wanted vtime.Time
}

type completion struct {
	at hostIndex
	verbs.Completion
}

// flow is the messages from one host to another, which are numbered from 0.
type flow struct {
	pair
	posted                        uint32
	nextToComplete, nextToDeliver uint32    // one past the highest so far
	lastMatched                   matchRank // the rank of the message before nextToDeliver
}

// books stops the run for a caller that is confined to a host, and so might be ahead of the notes.
func (f *Flows) books() *Flows {
	f.world.Records()
	return f
}

// enterFlow may leave unused flows before it, which have no messages.
func (f *Flows) enterFlow(id flowID, ends pair) {
	count := max(len(f.flows), int(id)+1)
	f.flows = queues.Extend(f.flows, count)
	f.flows[id].pair = ends
	if f.spec.KeepTimes {
		f.records = queues.Extend(f.records, count)
	}
}

func (f *Flows) enterPost(p post) {
	m := p.message
	if m.number() == 0 {
		f.enterFlow(m.flow(), p.pair)
	}
	f.timePost(m, p.wanted)
	f.flows[m.flow()].posted++
	if f.datagrams != nil {
		f.inFlight++
	}
}

func (f *Flows) enterCompletion(c completion) {
	if f.datagrams != nil {
		f.enterDatagram(&c)
	} else {
		f.enterMessage(&c)
	}
	f.finishIfDone()
}

func (f *Flows) enterMessage(c *completion) {
	m := messageID(c.ID)
	switch {
	case c.Op != verbs.Recv:
		f.enterSend(m, &c.Completion)
	case c.Status == verbs.Success:
		f.auditAddress(m, c)
		f.auditDelivery(m, &c.Completion)
		f.timeDelivery(m, &c.Completion)
		f.followDelivery(m.flow())
		if f.roundTrips != nil {
			f.answer(m.flow())
		}
	}
}

func (f *Flows) enterSend(m messageID, c *verbs.Completion) {
	if !f.auditSend(m, c.Status) {
		return
	}
	f.timeSend(m, c)
	f.completed++
	if c.Status != verbs.Success {
		f.carrier.failed(m.flow())
		f.reviewFailure()
	}
	f.followSend(m.flow())
}

// land ends something that was in flight.
func (f *Flows) land() {
	f.inFlight--
	f.finishIfDone()
}

// isIdle reports whether nothing is under way, or will be.
func (f *Flows) isIdle() bool { return f.completed+f.untriggered == f.total && f.inFlight == 0 }

func (f *Flows) finishIfDone() {
	if f.isIdle() && len(f.undelivered) == 0 && !f.done.Done() {
		f.latch.Close()
		f.done.FinishWithInstant()
	}
}
