package rdmep

import (
	"errors"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
)

type receive struct {
	workq.Posted
	rdm.Match
}

// matcher pairs messages with receives. Both lists are oldest first.
type matcher struct {
	matches    uint64
	receives   []*receive
	unexpected []*transfer
}

// Recv posts a receive, or returns ErrAgain if RxSize are posted.
func (e *Endpoint) Recv(buffer workq.Posted, m rdm.Match) error {
	switch {
	case !e.config.PostedReceives:
		return errors.New("this endpoint takes every message as it comes: open it with PostedReceives")
	case !m.Tagged && m.Tag|m.Ignore != 0:
		return errors.New("a receive has a Tag or Ignore, but Tagged is not set")
	}
	if err := e.checkLocal(buffer.Vector); err != nil {
		return err
	}
	r := &receive{buffer, m}
	e.now = buffer.At
	if i := slices.IndexFunc(e.unexpected, r.takes); i >= 0 {
		t := e.unexpected[i]
		p := t.peer
		e.unexpected = without(e.unexpected, t)
		e.bind(t, r)
		e.reschedule(p)
		return nil
	}
	if len(e.receives) == e.config.RxSize {
		return rdm.ErrAgain
	}
	e.receives = append(e.receives, r)
	return nil
}

// match gives a message that is next in order to the earliest receive that takes it.
func (e *Endpoint) match(t *transfer) {
	if e.context.Seam.Wants(seam.Matched) {
		work := t.Message.Complete(e.now, verbs.Recv, verbs.Success, t.peer.address)
		e.announce(seam.Matched, t.message, &work)
	}
	if !e.config.PostedReceives {
		e.matches++
		t.stage, t.recvID = matched, e.matches
	} else if i := slices.IndexFunc(e.receives, func(r *receive) bool { return r.takes(t) }); i >= 0 {
		r := e.receives[i]
		e.receives = without(e.receives, r)
		e.bind(t, r)
		return
	} else {
		e.reach(transition.RDMUnexpected)
		t.stage = unexpected
		e.unexpected = append(e.unexpected, t)
	}
	e.advance(t)
}

func (e *Endpoint) bind(t *transfer, r *receive) {
	t.stage, t.recvID, t.room = matched, r.ID, int(r.Len)
	t.Into(r.Vector)
	e.advance(t)
}

func (e *Endpoint) completeReceive(t *transfer, status verbs.Status) {
	c := t.Complete(e.now, verbs.Recv, status, t.peer.address)
	if status == verbs.Success {
		e.announce(seam.Assembled, t.message, &c)
	}
	c.RecvID = t.recvID
	if status == verbs.Success && t.room >= 0 && c.Len > t.room {
		c.Status, c.Overflow = verbs.Truncated, c.Len-t.room
	}
	e.context.Completions.Push(c)
}

func (e *Endpoint) flushReceives() {
	for _, r := range e.receives {
		e.context.Completions.Push(verbs.Completion{Op: verbs.Recv, Status: verbs.Flushed, RecvID: r.ID, Posted: r.At, At: e.now})
	}
}

func (r *receive) takes(t *transfer) bool {
	var sent wire.Operands
	if t.Message.Operands != nil {
		sent = *t.Message.Operands
	}
	return r.Tagged == sent.Tagged && r.Tag|r.Ignore == sent.Tag|r.Ignore && (r.From == wire.Address{} || r.From == t.peer.address)
}
