package rdmoracle

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// This file says in which order messages are matched, and with which receives.

type receive struct {
	rdm.Match
	id       uint64
	room     int
	postedAt vtime.Time
}

// matcher has its lists oldest first.
type matcher struct {
	receives   []*receive
	unexpected []*inbound
	matches    uint64
}

func (v *receive) takes(t *inbound) bool {
	fromAnyone := v.From == wire.Address{}
	return v.Tagged == t.operands.Tagged && (v.Tag^t.operands.Tag)&^v.Ignore == 0 && (fromAnyone || v.From == t.relation.address)
}

func (e *End) postReceive(v *receive, err error) {
	if err != nil && !errors.Is(err, rdm.ErrAgain) {
		return // the receive is malformed
	}
	i := slices.IndexFunc(e.unexpected, v.takes)
	switch isFull := i < 0 && len(e.receives) >= e.Config.RxSize; {
	case isFull != (err != nil):
		e.breachf(nil, RightAdmission, "a receive %s, with %d posted and rdm_rx_size=%d", outcomeOfCall(err), len(e.receives), e.Config.RxSize)
	case isFull:
		e.party.Meet("all receives are posted", "a receive")
	case i < 0:
		e.receives = append(e.receives, v)
	default:
		t := e.unexpected[i]
		t.relation.meet("a receive takes its unexpected message")
		e.unexpected = without(e.unexpected, t)
		t.bind(v)
		t.relation.review()
	}
}

func (r *relation) receiveMessage(in *wire.Packet) {
	h := wirefmt.RDM(in)
	r.end.kept++
	if t := r.inboundOf(subjectOf(h)); t != nil && h.Protocol == wirefmt.Medium {
		r.party.Meet(string(t.stage), "more of its bytes")
		t.arrived += uint32(in.Len)
		t.buffers++
		t.advance()
		return
	}
	t := r.newInbound(in, outOfOrder)
	t.buffers = 1
	r.track(t)
	r.order(t)
}

// order gives a message its place, and matches all that are then in order. The first to claim a place keeps it.
func (r *relation) order(t *inbound) {
	const again, early, beyond = "a message has had its place", "a message is early", "a message is beyond the reorder window"
	claim := either(t.stage == cancelled, "its abort", "its first packet")
	switch ahead := int(int32(t.message - r.expected)); {
	case ahead < 0 || r.early[t.message] != nil:
		r.party.Meet(again, claim)
		t.cancel(verbs.Aborted, "")
	case ahead > 0:
		r.party.Meet(either(ahead < r.end.Config.ReorderWindow, early, beyond), claim)
		if r.early == nil {
			r.early = map[uint32]*inbound{}
		}
		r.early[t.message] = t
		t.advance()
	default:
		for ; t != nil; t = r.early[r.expected] {
			delete(r.early, r.expected)
			r.expected++
			t.match()
		}
	}
}

func (t *inbound) match() {
	e := t.relation.end
	if t.stage == cancelled {
		return
	}
	if !e.Config.PostedReceives {
		e.matches++
		t.stage, t.recvID = matched, e.matches
		t.advance()
		return
	}
	if i := slices.IndexFunc(e.receives, func(v *receive) bool { return v.takes(t) }); i >= 0 {
		v := e.receives[i]
		e.receives = without(e.receives, v)
		t.bind(v)
		return
	}
	t.relation.party.Notef("no receive matches the peer's %v", t.subject)
	t.stage, e.unexpected = unexpected, append(e.unexpected, t)
	t.advance()
}

func (t *inbound) bind(v *receive) {
	t.relation.party.Notef("receive %d must take the peer's %v", v.id, t.subject)
	t.stage, t.receive, t.recvID = matched, v, v.id
	t.advance()
}

// hearAbort ends what has come of an operation, unless that is whole. An abort takes the place of a message that has not come.
func (r *relation) hearAbort(about subject) {
	const why = "its initiator has aborted it"
	if about.verb == wirefmt.RDMRead {
		op := r.response(about.serial)
		r.party.Meet(r.stageOf(op), "the abort of the read that it answers")
		if op != nil {
			r.fail(op, verbs.Aborted, why)
		}
		return
	}
	switch t := r.inboundOf(about); {
	case t != nil:
		r.party.Meet(string(t.stage), either(t.isWhole(), "its abort, when it is whole", "its abort"))
		if !t.isWhole() {
			t.cancel(verbs.Aborted, why)
		}
	case about.verb == wirefmt.RDMMessage:
		r.order(&inbound{subject: about, relation: r, stage: cancelled})
	}
}

// cancel ends a transfer, and the receive that it has taken. One that is early keeps its place in the order.
func (t *inbound) cancel(status verbs.Status, why string) {
	r, e := t.relation, t.relation.end
	if t.stage == unexpected {
		e.unexpected = without(e.unexpected, t)
	}
	if t.receive != nil {
		e.owe(t.completion(verbs.Recv, status), why)
	}
	t.stage, r.arriving = cancelled, without(r.arriving, t)
	t.advance()
}

// inbounds returns the peer's operations that are neither delivered nor cancelled: those under way, the early ones, and the unexpected ones.
func (r *relation) inbounds() []*inbound {
	underWay := slices.DeleteFunc(slices.Clone(r.arriving), func(t *inbound) bool { return t.stage != matched })
	early := slices.SortedFunc(maps.Values(r.early), func(a, b *inbound) int { return cmp.Compare(a.serial, b.serial) })
	return slices.DeleteFunc(slices.Concat(underWay, early, r.end.unexpected), func(t *inbound) bool { return t.relation != r || t.stage == cancelled })
}
