package device

import (
	"cmp"
	"slices"
	"syscall"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/transport/connmgr"
	"github.com/ibsim/ibsim/nodes/cm"
)

// depths is how many reads and atomics a queue pair keeps in flight, and how many of its peer's it remembers.
type depths struct{ Initiator, Responder uint64 }

// connectArguments is an rdma_conn_param, and the queue pair if the id has one.
type connectArguments struct {
	QP      handle
	Private programBytes
	depths
	FlowControl, Retry, RNRRetry, HasSRQ, QPN uint64
}

// chooseDepths checks what a program asks for. It may leave a depth to the library, which then takes the usual one.
func (s *Session) chooseDepths(asked, usual depths) (depths, syscall.Errno) {
	const asManyAsPossible = 0xff
	most := s.limits.Reads
	if asked.Initiator == asManyAsPossible {
		asked.Initiator = min(usual.Initiator, most)
	}
	if asked.Responder == asManyAsPossible {
		asked.Responder = min(usual.Responder, most)
	}
	if max(asked.Initiator, asked.Responder) > most {
		return depths{}, syscall.EINVAL
	}
	return asked, 0
}

func (id *cmID) drawPSN() {
	s := id.session
	id.psn = cmp.Or(s.fabric.RCSettings(s.host.Port).FirstPSN, id.cm.DrawPSN())
}

// offer returns what a REQ and a REP have in common.
func (id *cmID) offer(a *connectArguments) connmgr.Offer {
	const mostRetries = 7
	return connmgr.Offer{
		QPN: wire.QPN(a.QPN & lowBits), StartPSN: id.psn, Retry: int(min(a.Retry, mostRetries)), RNRRetry: int(min(a.RNRRetry, mostRetries)),
		InitiatorDepth: int(id.depths.Initiator), ResponderResources: int(id.depths.Responder),
		Traits: connmgr.Traits{FlowControl: a.FlowControl != 0, SRQ: a.HasSRQ != 0},
	}
}

func (id *cmID) connect(a connectArguments) (none, syscall.Errno) {
	if id.stage != routeKnown {
		return none{}, syscall.EINVAL
	}
	s, room := id.session, connmgr.SIDRRequestPrivateBytes
	var errno syscall.Errno
	if id.kind == typeRC {
		room = connmgr.REQPrivateBytes
		id.depths, errno = s.chooseDepths(a.depths, depths{s.limits.Reads, s.limits.Reads})
	}
	private, unreadable := s.fetch(a.Private, room-ipHeaderBytes)
	if errno = cmp.Or(errno, unreadable, id.openCM()); errno != 0 {
		return none{}, errno
	}
	id.stage = connecting
	request := cm.Request{
		To: cm.Port{LID: id.path.DLID, GID: id.path.DGID}, Service: id.space.service(id.peer.Port), PKey: id.pkey(),
		Private: append(newIPHeader(id.local, id.peer), private...), ByHand: true,
	}
	id.network().awaitServer(id, id.serverHasStarted, func() { id.ask(request, &a) })
	return none{}, 0
}

// serverHasStarted is false while the peer's host runs a program, but none there has listened yet.
func (id *cmID) serverHasStarted() bool {
	fabric := id.session.fabric
	host := fabric.HostWithGUID(id.peerGID.GUID)
	return id.network().host(host).hasListened || !fabric.RunsProgram(host) || fabric.AdapterOf(host).HasScenarioCM()
}

// ask sends the REQ or the SIDR request.
func (id *cmID) ask(request cm.Request, a *connectArguments) {
	var err error
	if id.kind == typeUD {
		id.conn, err = id.cm.LookupFor(id.handleEvent, request)
	} else {
		id.drawPSN()
		offer := id.offer(a)
		offer.MTU, offer.SL, offer.Timeout = id.path.MTU, id.path.SL, connmgr.LinuxAckTimeout(id.path.Lifetime, id.cm.AckDelay())
		id.conn, err = id.cm.ConnectFor(id.handleEvent, request, offer)
	}
	if err != nil {
		id.session.reporter.Failed("could not connect: " + err.Error())
		id.post(failure(connectError, syscall.EINVAL))
		return
	}
	id.network().noteEnd(id)
}

// isIn reports whether the id has a connection or a look-up, in one of some states.
func (id *cmID) isIn(states ...cm.State) bool {
	return id.conn != nil && slices.Contains(states, id.conn.State())
}

// establish answers a REP with an RTU, once the id's queue pair can send. 0 stands for one that the program has seen to.
func (id *cmID) establish(qp handle) (none, syscall.Errno) {
	if !id.isIn(cm.ReplyReceived) {
		return none{}, syscall.EINVAL
	}
	if errno := id.startQP(qp); errno != 0 {
		return none{}, errno
	}
	return none{}, errnoOf(id.conn.Confirm(nil))
}

// notify takes the program's word that a packet has come before the RTU.
func (id *cmID) notify(what eventType) (none, syscall.Errno) {
	switch {
	case what == established && id.isIn(cm.Established):
		return none{}, syscall.EISCONN
	case what != established || !id.isIn(cm.ReplySent):
		return none{}, syscall.EINVAL
	}
	id.conn.NoteData()
	return none{}, 0
}

func (id *cmID) disconnect(none) (none, syscall.Errno) {
	switch {
	case id.stage != connecting && id.stage != listening:
		return none{}, syscall.EINVAL
	case id.isIn(cm.Established):
		return none{}, errnoOf(id.conn.Disconnect())
	}
	return none{}, 0 // Linux has nothing to send then, and does not say so
}
