package rdmoracle

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// This file says what is left when a peer is given up or removed, and when an endpoint restarts.

// failAll fails the endpoint's operations with a peer. What it owes for the peer's own waits for the next contact.
func (r *relation) failAll(status verbs.Status) {
	why := "the peer has been given up: " + r.gaveUpFor
	r.abandonFlight()
	r.end.queued -= len(r.refused)
	for _, k := range slices.Concat(r.refused, r.reposts, r.controls) {
		if k.op == nil && k.kind != wirefmt.RDMPing {
			k.metRNR, k.why = false, "it was not taken before the peer was given up, and there has been contact since"
			r.parked = append(r.parked, k)
		}
	}
	r.refused, r.reposts, r.controls = nil, nil, nil
	for _, op := range slices.Concat(r.responses, r.unfinished()) {
		r.party.Meet(r.stageOf(op), "its peer is given up")
		if op.isResponse {
			r.parked = append(r.parked, control(wirefmt.RDMDropped, op.subject, "the response to that read has been given up"))
		}
		op.out, op.queued = 0, 0
		r.markFailed(op, status, why)
		r.completeIfDone(op)
	}
	r.givenUp = false
	r.forgetBackoff(why + ", which must end its back-off")
}

// dropInbounds cancels what has come from the peer. A removed one may wait for a word, so it is owed one at the next contact.
func (r *relation) dropInbounds(status verbs.Status, why string, keepDeliverable bool) {
	for _, t := range r.inbounds() {
		if keepDeliverable && t.stage == unexpected && t.isWhole() {
			continue
		}
		r.party.Meet(string(t.stage), why)
		if r.removed {
			r.parked = append(r.parked, control(wirefmt.RDMDropped, t.subject, "that operation was cancelled when its initiator was removed"))
		}
		t.cancel(status, why)
	}
}

// forget follows failAll for a peer that has restarted, which is owed nothing any more.
func (r *relation) forget() {
	r.dropInbounds(verbs.PeerReset, "its sender has restarted", true)
	r.outbox = outbox{nextMessage: r.nextMessage}
	r.nextLane, r.parked, r.early, r.handshake.againAt = providerLane, nil, nil, never
}

func (r *relation) insert(got int) {
	e := r.end
	r.meet("its address is inserted")
	r.party.Notef("inserts the peer's address")
	want := slices.Index(e.vector, r)
	if want < 0 {
		want = slices.Index(e.vector, nil)
	}
	if want < 0 {
		want, e.vector = len(e.vector), append(e.vector, nil)
	}
	e.vector[want], r.removed = r, false
	if got != want {
		e.breachf(r, NothingLeft, "its address gets index %d of the address vector, but its own or the lowest free one is %d", got, want)
	}
}

func (e *End) remove(address wire.Address, err error) {
	r := e.relations[address]
	if isKnown := r != nil && !r.removed; isKnown != (err == nil) {
		e.breachf(r, RightAdmission, "the removal of %v %s, but that address is %s", address, outcomeOfCall(err), either(isKnown, "known", "not known"))
	}
	if err != nil || e.breached {
		return
	}
	r.meet("its address is removed")
	r.party.Notef("removes the peer's address")
	if i := slices.Index(e.vector, r); i >= 0 {
		e.vector[i] = nil
	}
	r.removed = true
	r.giveUp(verbs.Flushed, false, "its address has been removed")
	e.readEvents(e.events.Len())
	r.dropInbounds(verbs.Flushed, "its sender has been removed", false)
	r.failAll(verbs.Flushed)
	if r.handshake.againAt != never {
		r.handshake.againAt = never
		r.parked = append(r.parked, newHandshake("the last one met RNR before the peer was removed, and there has been contact since"))
	}
	r.review()
}

// flush ends all work, and starts a new life.
func (e *End) flush(what string) {
	for e.events.Len() > 0 {
		if ev := e.events.Pop(); ev.arrival != nil && ev.arrival.Opcode == wire.RDMSend {
			e.spent++
		}
	}
	for _, r := range e.inOrder {
		r.meet("its own endpoint ends")
		r.party.Notef("%s", what)
		r.gaveUpFor = "this endpoint has ended"
		r.failAll(verbs.Flushed)
		r.dropInbounds(verbs.Flushed, "its endpoint has ended", false)
		r.party.Leave()
	}
	for _, v := range e.receives {
		e.owe(verbs.Completion{Op: verbs.Recv, Status: verbs.Flushed, RecvID: v.id, Posted: v.postedAt}, "its endpoint has ended")
	}
	e.refill()
	e.endRefusals()
	e.auditCompletions()
	e.life, e.input.owed, e.input.completions = life{}, nil, e.Host.Completions.Len()
	e.audit()
}
