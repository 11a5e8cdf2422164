package rdmep

import (
	"slices"

	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// reorder takes a message whose first packet has just come, and matches all that are now in order.
func (e *Endpoint) reorder(p *peer, t *transfer) {
	switch {
	case t.message == p.expected && !p.hasHeld():
		e.matchNext(p, t)
	case p.hasOverflowed(t):
		e.discard(t)
	default:
		e.hold(p, t)
	}
	for p.hasHeld() && *p.inbox.held.At(0) != nil {
		e.matchNext(p, p.inbox.held.Pop())
	}
}

func (p *peer) hasHeld() bool { return p.inbox != nil && p.inbox.held.Len() > 0 }

// hasOverflowed reports whether a message waits beyond the window already. Only an abort,
// or the rest of a medium message that has been cancelled, can claim a place for the second time.
func (p *peer) hasOverflowed(t *transfer) bool {
	mayRepeat := t.stage == dead || t.protocol == wirefmt.Medium
	return mayRepeat && p.inbox != nil && slices.ContainsFunc(p.inbox.overflow, func(other *transfer) bool { return other.message == t.message })
}

// discard ends a transfer whose place in the order has been taken.
func (e *Endpoint) discard(t *transfer) {
	e.cancel(t, verbs.Aborted)
	e.freeTransfer(t)
}

func (e *Endpoint) hold(p *peer, t *transfer) {
	box, place := e.needInbox(p), t.message.since(p.expected)
	switch {
	case place >= e.config.ReorderWindow:
		e.reach(transition.RDMOverflowed)
		box.overflow = append(box.overflow, t)
	case place < 0 || place < box.held.Len() && *box.held.At(place) != nil: // it has been given up
		e.discard(t)
		return
	default:
		for box.held.Len() <= place {
			box.held.Push(nil)
		}
		*box.held.At(place) = t
		if place == 0 {
			return // it is matched next
		}
		e.reach(transition.RDMHeld)
	}
	e.advance(t)
}

func (e *Endpoint) matchNext(p *peer, t *transfer) {
	p.expected++
	if p.inbox != nil && len(p.inbox.overflow) > 0 && p.expected%messageID(e.config.ReorderWindow) == 0 {
		waiting := p.inbox.overflow
		p.inbox.overflow = waiting[:0]
		for _, next := range waiting {
			e.hold(p, next)
		}
	}
	if t.stage == dead {
		e.freeTransfer(t)
	} else {
		e.match(t)
	}
}

// handleAbort ends what we hold of an operation that its initiator has given up.
// A message that is whole is delivered all the same.
func (e *Endpoint) handleAbort(p *peer, about subject) {
	if about.verb == wirefmt.RDMRead {
		if op := p.response(about.id); op != nil {
			e.fail(p, op, verbs.Aborted)
		}
		return
	}
	switch t := p.transfer(about); {
	case t != nil && !t.Whole():
		e.reach(transition.RDMAbortCancels)
		e.cancel(t, verbs.Aborted)
	case t == nil && about.verb == wirefmt.RDMMessage:
		e.reach(transition.RDMAbortFills)
		filler := e.takeTransfer()
		filler.peer, filler.subject, filler.stage = p, about, dead
		e.reorder(p, filler)
	}
}

// cancel ends a transfer. One that still has its place in the order stays there, dead.
func (e *Endpoint) cancel(t *transfer, status verbs.Status) {
	was := t.stage
	t.stage = dead
	t.peer.removeArriving(t)
	e.advance(t)
	switch {
	case was == outOfOrder || was == dead:
		return
	case was == unexpected:
		e.unexpected = without(e.unexpected, t)
	case t.room >= 0:
		e.completeReceive(t, status)
	}
	e.freeTransfer(t)
}

// forgetIncoming cancels all that has come from a peer, or all but its whole, unexpected messages.
func (e *Endpoint) forgetIncoming(p *peer, status verbs.Status, keepWhole bool) {
	box := e.needInbox(p)
	ending := slices.Concat(box.overflow, slices.DeleteFunc(slices.Clone(box.arriving), func(t *transfer) bool { return t.stage != matched }))
	for i := range box.held.Len() {
		if t := *box.held.At(i); t != nil {
			ending = append(ending, t)
		}
	}
	for _, t := range e.unexpected {
		if t.peer == p && (!keepWhole || !t.Whole()) {
			ending = append(ending, t)
		}
	}
	for _, t := range ending {
		if t.stage != dead && p.removed { // its initiator may wait for our word, and be inserted again before it asks
			p.push(parked, e.newControl(wirefmt.RDMDropped, t.subject))
		}
		e.cancel(t, status)
	}
}
