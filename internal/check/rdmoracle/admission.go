package rdmoracle

import (
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/rdm"
)

// This file says which posts get EAGAIN, and when the program must be told to try again.

// refusals is the peers that are owed that word. Each list is served in order.
type refusals struct {
	ended                  queues.Ring[refusal] // their cause is over
	forSlots, forHandshake queues.Ring[refusal]
}

type refusal struct {
	relation *relation
	slots    int
}

func (e *End) post(to wire.Address, request *Request, err error) {
	if err != nil && !errors.Is(err, rdm.ErrAgain) && !errors.Is(err, rdm.ErrUnknownPeer) {
		return // the request is malformed
	}
	r := e.relation(to)
	r.touch()
	r.meet("a post")
	protocol, slots := r.protocolFor(request.Verb, request.Len), 1
	if protocol == wirefmt.Medium {
		slots = e.packetsFor(request.Len)
	}
	why, want := r.admitPost(protocol, slots)
	switch {
	case !errors.Is(err, want):
		e.breachf(r, RightAdmission, "a %v of %d bytes %s, but %s", request.Verb, request.Len, outcomeOfCall(err), why)
	case err != nil:
		r.party.Notef("refuses a %v with ID %d: %s", request.Verb, request.ID, why)
	default:
		r.accept(request, protocol, slots)
		r.review()
	}
}

func outcomeOfCall(err error) string {
	switch {
	case err == nil:
		return "is accepted"
	case errors.Is(err, rdm.ErrAgain):
		return "gets EAGAIN"
	}
	return fmt.Sprintf("gets the error %q", err)
}

func (r *relation) admitPost(protocol wirefmt.RDMProtocol, slots int) (why string, want error) {
	e := r.end
	switch {
	case r.removed:
		return "the peer has been removed", rdm.ErrUnknownPeer
	case r.backingOff:
		r.refusedWhen.backingOff = true
		return "the peer is in back-off", rdm.ErrAgain
	case !e.hasSlots(slots):
		r.awaitRoom(&e.refusals.forSlots, slots)
		return "rdm_tx_size has no room for it", rdm.ErrAgain
	case protocol == 0 && e.awaitingHandshake >= e.Config.HandshakeWaits:
		r.awaitRoom(&e.refusals.forHandshake, slots)
		return "as many operations wait for a handshake as may", rdm.ErrAgain
	}
	return "the peer is not in back-off, and neither rdm_tx_size nor the waits for a handshake are used up", nil
}

// hasSlots lets an idle endpoint take an operation of any size.
func (e *End) hasSlots(wanted int) bool { return e.slots == 0 || e.slots+wanted <= e.Config.TxSize }

func (r *relation) awaitRoom(list *queues.Ring[refusal], slots int) {
	r.meet(either(list == &r.end.refusals.forSlots, "a post finds no slot", "a post finds too many waiting for a handshake"))
	if !r.refusedWhen.full {
		r.refusedWhen.full = true
		list.Push(refusal{r, slots})
	}
}

// endRefusals follows a restart, after which all is worth trying again.
func (e *End) endRefusals() {
	for _, list := range []*queues.Ring[refusal]{&e.refusals.forSlots, &e.refusals.forHandshake} {
		for list.Len() > 0 {
			e.refusals.ended.Push(list.Pop())
		}
	}
}

// readyList returns the list whose first peer is worth trying again, or nil.
func (e *End) readyList() (list *queues.Ring[refusal], why string) {
	switch lists := &e.refusals; {
	case lists.ended.Len() > 0:
		return &lists.ended, "its back-off or its endpoint has ended"
	case lists.forSlots.Len() > 0 && e.hasSlots(lists.forSlots.At(0).slots):
		return &lists.forSlots, "rdm_tx_size has room again"
	case lists.forHandshake.Len() > 0 && e.awaitingHandshake < e.Config.HandshakeWaits:
		return &lists.forHandshake, "fewer operations wait for a handshake"
	}
	return nil, ""
}

func (e *End) auditReady() {
	if list, why := e.readyList(); list != nil && !e.Machine.HasReady() {
		e.breachf(list.At(0).relation, RightAdmission, "a post has got EAGAIN, and the program is not told to try again, though %s", why)
	}
}

func (e *End) checkReady(peer wire.Address) {
	list, _ := e.readyList()
	if list == nil || list.At(0).relation.address != peer {
		e.breachf(e.relations[peer], RightAdmission, "the program is told to try %v again, but that has had no EAGAIN whose cause is over, or another is first", peer)
		return
	}
	r := list.Pop().relation
	r.party.Notef("tells the program to try again")
	if list != &e.refusals.ended {
		r.refusedWhen.full = false
	}
}
