package traffic

import (
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// This file is what the hosts of an all-reduce do. It is confined to them.

// rank is what a host knows. Its flow, which has the same number, goes to the next host.
type rank struct {
	host    *world.Host
	ready   queues.Ring[hop] // those that it has yet to send
	open    int
	awaited int // hops that have yet to reach it in this iteration. It holds the latch until they have
	stopped bool
}

// hop is a message's ID: its chunk, its iteration's low byte, and the hops that the chunk has made before.
type hop uint64

func hopOf(chunk uint32, iteration int, step uint32) hop {
	return hop(chunk)<<40 | hop(uint8(iteration))<<32 | hop(step)
}

func (h hop) chunk() uint32 { return uint32(h >> 40) }
func (h hop) step() uint32  { return uint32(h) }

// ringSend is news of a post or, if it has ended, of its send's completion.
type ringSend struct {
	hop    hop
	ended  bool
	status verbs.Status
}

type ringReceipt struct {
	hop    hop
	intact bool
}

func (a *AllReduce) send(id flowID) {
	for r := &a.ranks[id]; r.ready.Len() > 0 && r.open < DefaultWindow && !r.stopped; r.ready.Pop() {
		next := *r.ready.At(0)
		from, to := a.span(next.chunk())
		m := verbs.Message{Len: to - from, ID: uint64(next)}
		if a.vectors != nil {
			m.Data = a.vectors.held[id][from:to]
		}
		if !a.carrier.send(id, a.ends(id), m) {
			return
		}
		r.open++
		a.sends.Add(r.host, ringSend{hop: next})
	}
}

func (a *AllReduce) completeAt(host hostIndex) func(verbs.Completion) {
	id, r := flowID(host), &a.ranks[host]
	return func(c verbs.Completion) {
		switch {
		case r.stopped:
		case c.Op != verbs.Recv:
			r.open--
			r.stopped = c.Status != verbs.Success
			a.sends.Add(r.host, ringSend{hop(c.ID), true, c.Status})
			a.send(id)
		case c.Status == verbs.Success: // a failure is reported by its sender
			a.receive(id, &c)
		}
	}
}

func (a *AllReduce) receive(id flowID, c *verbs.Completion) {
	r, arrived := &a.ranks[id], hop(c.ID)
	from, to := a.span(arrived.chunk())
	intact := c.Len == to-from && (a.vectors == nil || len(c.Data) == c.Len)
	a.receipts.Add(r.host, ringReceipt{arrived, intact})
	if !intact {
		return
	}
	hops := int(arrived.step()) + 1
	if a.vectors != nil && hops < len(a.ranks) {
		addInto(a.vectors.held[id][from:to], c.Data)
	} else if a.vectors != nil {
		copy(a.vectors.held[id][from:to], c.Data)
	}
	if hops < a.steps() {
		r.ready.Push(arrived + 1)
		a.send(id)
	}
	r.awaited--
	if r.awaited == 0 {
		a.latch.Release(r.host)
	}
}
