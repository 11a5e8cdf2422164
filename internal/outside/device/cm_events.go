package device

import (
	"fmt"
	"syscall"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/outside/standin"
	"github.com/ibsim/ibsim/internal/transport/connmgr"
	"github.com/ibsim/ibsim/nodes/cm"
)

// cmEventType is an rdma_cm_event_type.
type cmEventType uint64

const (
	addressResolved cmEventType = iota
	addressError
	routeResolved
	routeError
	connectRequest
	connectResponse
	connectError
	unreachable
	rejected
	connectionEstablished
	disconnected
	timeWaitExit cmEventType = 15
)

// cmEvent is the stand-in's struct event_facts.
type cmEvent struct {
	Cookie  cookie
	Type    cmEventType
	Status  int64  // a negative errno, or what the peer has said
	Request handle // the new id of a connectRequest

	depths
	FlowControl, Retry, RNRRetry, HasSRQ, QPN uint64
	QKey, PeerLID, SL                         uint64 // of a datagram service

	PrivateBytes uint64
	Private      [(connmgr.REPPrivateBytes + 7) / 8]uint64
}

func failure(what cmEventType, errno syscall.Errno) cmEvent {
	return cmEvent{Type: what, Status: -int64(errno)}
}

func (e cmEvent) with(private []byte) cmEvent {
	e.PrivateBytes = uint64(copy(standin.Words(e.Private[:]).Bytes(), private))
	return e
}

func (id *cmID) post(e cmEvent) {
	e.Cookie = id.cookie
	if id.hasChannel() {
		id.channel.push(&id.base, standin.WordsOf(e)...)
	} else {
		id.early = append(id.early, e)
	}
}

// takeUnread removes the events that the program has yet to get.
func (id *cmID) takeUnread() []cmEvent {
	unread := id.early
	id.early = nil
	if !id.hasChannel() {
		return unread
	}
	for _, e := range id.channel.events {
		if e.about == &id.base {
			unread = append(unread, standin.Take[cmEvent](&e.words))
		}
	}
	id.channel.forget(&id.base)
	return unread
}

// describeOffer tells what a REQ or a REP says, from this end's point of view.
func (id *cmID) describeOffer(what cmEventType) cmEvent {
	offer := id.conn.PeerOffer()
	event := cmEvent{
		Type: what, depths: id.depths, QPN: uint64(offer.QPN), RNRRetry: uint64(offer.RNRRetry),
		FlowControl: bit(offer.FlowControl), HasSRQ: bit(offer.SRQ),
	}
	if what == connectRequest {
		event.Retry = uint64(offer.Retry)
	}
	return event
}

// handleEvent is the id's hca.CMHandler.
func (id *cmID) handleEvent(conn *hca.Conn, kind cm.EventKind) {
	switch {
	case id.stage == destroyed:
		if kind == cm.Released && conn.Closure() == cm.Abandoned {
			id.reportForsakenPeer()
		}
	case kind == cm.Replied:
		id.mirrorDepths()
		id.post(id.describeOffer(connectResponse).with(conn.Private()))
	case kind == cm.Settled:
		id.tellOutcome()
	case kind == cm.Disconnected:
		id.tellClosure()
	case kind == cm.Released && conn.Closure() != cm.NotClosed && conn.Closure() != cm.Abandoned:
		id.post(cmEvent{Type: timeWaitExit})
	}
}

// tellOutcome says nothing of what the program has done itself.
func (id *cmID) tellOutcome() {
	conn, reporter := id.conn, id.session.reporter
	isServer := conn.Listener() != nil
	switch outcome := conn.Outcome(); {
	case outcome == cm.TimedOut:
		id.reportSilence()
		id.post(failure(unreachable, syscall.ETIMEDOUT))
	case outcome == cm.NoResources:
		reporter.Failed("could not connect: the CM has no datagram left (cm_pool_max)")
		id.post(failure(connectError, syscall.ENOMEM))
	case outcome == cm.QPInUse:
		reporter.Failed("could not connect: its queue pair has another connection")
		id.post(failure(connectError, syscall.EADDRINUSE))
	case outcome == cm.Connected && isServer:
		id.post(cmEvent{Type: connectionEstablished})
	case outcome == cm.Resolved && !isServer:
		peer := conn.Peer()
		event := cmEvent{Type: connectionEstablished, QPN: uint64(peer.QPN), QKey: uint64(conn.QKey()), PeerLID: uint64(peer.LID), SL: uint64(id.path.SL)}
		id.post(event.with(conn.Private()))
	case outcome == cm.Rejected && id.kind == typeUD && !isServer:
		id.post(cmEvent{Type: unreachable, Status: int64(conn.SIDRStatus())}.with(conn.Private()))
	case outcome == cm.Rejected && id.kind == typeRC && !id.hasRejected:
		id.tellRejection()
	}
}

func (id *cmID) tellRejection() {
	reason := id.conn.Reason()
	if reason != mad.RejectConsumer {
		id.session.reporter.Failed(fmt.Sprintf("got a REJ from %s, with reason %v", id.describePeer(), reason))
	}
	id.post(cmEvent{Type: rejected, Status: int64(reason)}.with(id.conn.Private()))
}

func (id *cmID) tellClosure() {
	switch id.conn.Closure() {
	case cm.Unanswered:
		id.reportSilence()
		id.post(failure(disconnected, syscall.ETIMEDOUT))
	case cm.PeerGaveUp:
		id.tellRejection()
	case cm.Answered, cm.ByPeer, cm.Stale:
		id.post(cmEvent{Type: disconnected})
	case cm.NotClosed, cm.Abandoned: // its host has died
	}
}

func (id *cmID) reportSilence() {
	message := "REQ"
	switch {
	case id.kind == typeUD:
		message = "SIDR request"
	case id.conn.Closure() == cm.Unanswered:
		message = "DREQ"
	case id.conn.Listener() != nil:
		message = "REP"
	}
	id.session.reporter.LostPeer(fmt.Sprintf("had no answer from %s to its %s, sent %d times", id.describePeer(), message, id.conn.Resends()+1))
}

// reportForsakenPeer follows the TimeWait of a destroyed id. A DREQ that has not reached the peer by now never will.
func (id *cmID) reportForsakenPeer() {
	ids := id.conn.IDs()
	peer := id.network().ends[connectionEnd{id.conn.Peer().LID, ids.Remote}]
	if peer == nil || id.cm.IsDead() || !peer.isIn(cm.Established, cm.ReplySent) || peer.conn.IDs().Remote != ids.Local {
		return
	}
	const why = "the DREQ was lost, and is not sent again once its id is destroyed"
	peer.session.reporter.LostPeer(fmt.Sprintf("has not heard that %s has disconnected: %s", peer.describePeer(), why))
}
