package device

import (
	"cmp"
	"syscall"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/transport/connmgr"
	"github.com/ibsim/ibsim/nodes/cm"
)

func (id *cmID) listen(backlog int64) (none, syscall.Errno) {
	const mostBacklog = 1024 // Linux's net.rdma_ucm.max_backlog
	if errno := id.bindIfUnbound(anyAddress); errno != 0 {
		return none{}, errno
	}
	s, service := id.session, cm.Service{ID: id.space.service(id.local.Port), ByHand: true}
	switch {
	case id.stage != bound:
		return none{}, syscall.EINVAL
	case len(id.network().host(s.host.Port).owners[service.ID]) > 1:
		return none{}, syscall.EADDRINUSE
	case id.kind == typeUD:
		service.Datagrams = wire.QP1 // any makes it a service for look-ups. Each answer names its own
	}
	if errno := id.openCM(); errno != 0 {
		return none{}, errno
	}
	conns := map[*hca.Conn]*cmID{}
	listener, err := id.cm.ListenFor(func(conn *hca.Conn, kind cm.EventKind) { id.dispatch(conns, conn, kind) }, service)
	if err != nil { // the scenario listens there
		return none{}, syscall.EADDRINUSE
	}
	id.stage, id.listener, id.reusesAddress, id.backlog = listening, listener, false, mostBacklog
	if backlog > 0 {
		id.backlog = int(min(backlog, mostBacklog))
	}
	id.network().noteListener(s.host.Port)
	return none{}, 0
}

// dispatch hands an event of one of the listener's requests to the id of that request.
func (id *cmID) dispatch(requests map[*hca.Conn]*cmID, conn *hca.Conn, kind cm.EventKind) {
	if kind == cm.Requested {
		requests[conn] = id.takeRequest(conn)
	} else if request := requests[conn]; request != nil {
		request.handleEvent(conn, kind)
	}
	if kind == cm.Released {
		delete(requests, conn)
	}
}

// takeRequest makes an id for a request and tells the program, or returns nil.
func (id *cmID) takeRequest(conn *hca.Conn) *cmID {
	s, header := id.session, ipHeader(conn.Private())
	switch {
	case id.stage == destroyed || !header.isValid():
		conn.Destroy()
		return nil
	case len(id.untaken) >= id.backlog: // the peer will ask again
		conn.Abandon()
		return nil
	}
	request := &cmID{
		session: s, space: id.space, kind: id.kind, stage: connecting, parent: id, cm: id.cm, conn: conn, hasDevice: true,
		local: socketAddress{syscall.AF_INET, header.destinationHost(), id.local.Port}, peer: header.source(),
		peerGID: s.gidOf(s.guidOf(conn.Peer().LID)),
	}
	event := cmEvent{Type: connectRequest}
	if id.kind == typeRC {
		request.takeTerms()
		event = request.describeOffer(connectRequest)
	}
	event.Request = s.add(request, nil)
	id.untaken = append(id.untaken, request)
	id.network().noteEnd(request)
	id.post(event.with(conn.Private()[ipHeaderBytes:]))
	return request
}

// takeTerms reads the path and the depths from a REQ.
func (id *cmID) takeTerms() {
	adapter, offer := id.session.host.Adapter, id.conn.PeerOffer()
	id.path = &mad.PathRecord{
		SGID: adapter.GID(), DGID: id.peerGID, SLID: adapter.LID(), DLID: id.conn.Peer().LID, PKey: id.conn.PKey(),
		SL: offer.SL, MTU: offer.MTU, Rate: mad.RateOf(adapter.Rate()), Lifetime: max(offer.Timeout, 1) - 1,
	}
	id.mirrorDepths()
	id.drawPSN()
}

// mirrorDepths remembers as many reads as the peer would send, and the other way round.
func (id *cmID) mirrorDepths() {
	offer := id.conn.PeerOffer()
	id.depths = depths{Initiator: uint64(offer.ResponderResources), Responder: uint64(offer.InitiatorDepth)}
}

func (id *cmID) accept(a connectArguments) (none, syscall.Errno) {
	switch {
	case id.isIn(cm.LookupReceived):
		private, errno := id.session.fetch(a.Private, connmgr.SIDRReplyPrivateBytes)
		if errno != 0 {
			return none{}, errno
		}
		return none{}, errnoOf(id.conn.Grant(wire.QPN(a.QPN&lowBits), datagramKey, private))
	case id.isIn(cm.RequestReceived):
		return none{}, id.reply(&a)
	}
	return none{}, syscall.EINVAL
}

// reply sends the REP. As under Linux, the queue pair can send even before that.
func (id *cmID) reply(a *connectArguments) syscall.Errno {
	chosen, errno := id.session.chooseDepths(a.depths, id.depths)
	private, unreadable := id.session.fetch(a.Private, connmgr.REPPrivateBytes)
	if errno = cmp.Or(errno, unreadable); errno != 0 {
		return errno
	}
	id.depths = chosen
	if errno := id.startQP(a.QP); errno != 0 {
		return errno
	}
	return errnoOf(id.conn.AcceptWith(id.offer(a), private))
}

type rejectArguments struct {
	Private programBytes
	Reason  uint64
}

func (id *cmID) reject(a rejectArguments) (none, syscall.Errno) {
	private, errno := id.session.fetch(a.Private, connmgr.REJPrivateBytes)
	switch {
	case errno != 0:
		return none{}, errno
	case id.isIn(cm.LookupReceived):
		return none{}, errnoOf(id.conn.Answer(false, private))
	case !id.isIn(cm.RequestReceived, cm.ReplyReceived):
		return none{}, syscall.EINVAL
	}
	id.hasRejected = true
	return none{}, errnoOf(id.conn.RejectFor(mad.Reason(a.Reason), private))
}
