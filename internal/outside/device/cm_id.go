package device

import (
	"slices"
	"syscall"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/outside/standin"
	"github.com/ibsim/ibsim/internal/transport/connmgr"
)

// cmID is an rdma_cm_id. It does what Linux's cma does: it names an end by an IP address and a port, and drives the adapter's CM.
type cmID struct {
	base
	session *Session
	cookie  cookie      // 0 for a request that the program has yet to take
	channel *eventQueue // nil until then
	early   []cmEvent   // what has happened to it until then
	space   portSpace
	kind    qpType
	stage   cmStage

	local, peer   socketAddress
	hasDevice     bool
	peerGID       mad.GID
	path          *mad.PathRecord // nil until it is known
	reusesAddress bool
	ackTimeout    *wire.Timeout // nil unless the program has set one

	cm       *hca.CM // nil until it listens or connects
	listener *connmgr.Listener
	backlog  int     // the most requests that may wait to be taken
	untaken  []*cmID // those requests
	parent   *cmID   // the listener of a request, until that is taken

	conn        *hca.Conn
	hasRejected bool
	psn         wire.PSN // where the peer's packets start
	// The reads and atomics that its queue pair may have in flight, and that it must remember.
	depths depths
}

// cmStage is how far an id has come.
type cmStage uint8

const (
	unbound cmStage = iota
	bound
	listening
	seekingAddress
	addressKnown
	seekingRoute
	routeKnown
	connecting // from here on, its conn has the state
	destroyed
)

// onID makes a handler of a method. The call's first word names the id.
func onID[Arguments, Results any](do func(*cmID, Arguments) (Results, syscall.Errno)) handler {
	return func(s *Session, words standin.Words) standin.Reply {
		id := find[*cmID](s, standin.Take[handle](&words))
		if id == nil {
			return standin.Reply{Errno: syscall.EINVAL}
		}
		return setUp(func(_ *Session, a Arguments) (Results, syscall.Errno) { return do(id, a) })(s, words)
	}
}

type createIDArguments struct {
	Channel handle
	Cookie  cookie
	Space   portSpace
	Type    qpType
}

func (s *Session) createID(a createIDArguments) (handle, syscall.Errno) {
	id := &cmID{session: s, cookie: a.Cookie, channel: find[*eventQueue](s, a.Channel), space: a.Space, kind: a.Type}
	switch {
	case s.host.Kind == EFA:
		return 0, syscall.ENODEV
	case a.Space == spaceIPoIB:
		return 0, syscall.EOPNOTSUPP
	case id.channel == nil || a.Cookie == 0 || a.Space != spaceTCP && a.Space != spaceUDP && a.Space != spaceIB:
		return 0, syscall.EINVAL
	case a.Type != typeRC && a.Type != typeUD:
		return 0, syscall.EOPNOTSUPP
	}
	return s.add(id, nil), 0
}

func (id *cmID) release() {
	id.stage = destroyed
	id.network().forget(id)
	if id.listener != nil {
		id.cm.Unlisten(id.listener)
	}
	for _, request := range slices.Clone(id.untaken) {
		id.session.remove(request)
	}
	id.leaveParent()
	if id.conn != nil {
		id.conn.Destroy()
	}
	if id.hasChannel() {
		id.channel.forget(&id.base)
	}
}

func (id *cmID) network() *CMNetwork { return id.session.fabric.CMNetwork() }

// hasChannel is also false once the channel is closed.
func (id *cmID) hasChannel() bool {
	return id.channel != nil && id.session.objects[id.channel.handle] != nil
}

func (id *cmID) leaveParent() {
	if id.parent != nil {
		id.parent.untaken = without(id.parent.untaken, id)
		id.parent = nil
	}
}

func without(ids []*cmID, id *cmID) []*cmID {
	return slices.DeleteFunc(ids, func(other *cmID) bool { return other == id })
}

type migrateArguments struct {
	Channel handle
	Cookie  cookie
}

// migrate moves the id and its unread events to a channel. That is also how the program takes a request.
func (id *cmID) migrate(a migrateArguments) (none, syscall.Errno) {
	to := find[*eventQueue](id.session, a.Channel)
	if to == nil || a.Cookie == 0 {
		return none{}, syscall.EINVAL
	}
	unread := id.takeUnread()
	id.leaveParent()
	id.channel, id.cookie = to, a.Cookie
	for _, e := range unread {
		id.post(e)
	}
	return none{}, 0
}

// closeCMChannel also destroys the ids that the program has left on the channel.
func (s *Session) closeCMChannel(channel handle) (none, syscall.Errno) {
	s.destroyWhere(func(b *base) bool {
		id := find[*cmID](s, b.handle)
		return id != nil && id.channel != nil && id.channel.handle == channel
	})
	return s.destroy(channel)
}

// cmOption is a level and a name of rdma_set_option.
type cmOption struct{ Level, Name uint64 }

var (
	optionTOS          = cmOption{0, 0}
	optionReuseAddress = cmOption{0, 1}
	optionFamilyOnly   = cmOption{0, 2}
	optionAckTimeout   = cmOption{0, 3}
	optionPath         = cmOption{1, 1}

	optionBytes = map[cmOption]uint64{optionTOS: 1, optionReuseAddress: 4, optionFamilyOnly: 4, optionAckTimeout: 1}
)

type setOptionArguments struct {
	cmOption
	Value programBytes
}

// setOption takes the type of service and the choice of family, which have no effect.
func (id *cmID) setOption(a setOptionArguments) (none, syscall.Errno) {
	switch size := optionBytes[a.cmOption]; {
	case a.cmOption == optionPath:
		return none{}, syscall.EOPNOTSUPP
	case size == 0:
		return none{}, syscall.ENOSYS
	case size != a.Value.Bytes:
		return none{}, syscall.EINVAL
	}
	value, errno := id.session.fetch(a.Value, int(a.Value.Bytes))
	if errno != 0 {
		return none{}, errno
	}
	isSet := slices.Max(value) != 0
	switch a.cmOption {
	case optionReuseAddress:
		if id.stage == listening || id.stage != unbound && !isSet {
			return none{}, syscall.EINVAL
		}
		id.reusesAddress = isSet
	case optionAckTimeout:
		if id.kind != typeRC {
			return none{}, syscall.EINVAL
		}
		id.ackTimeout = new(wire.Timeout(value[0]))
	}
	return none{}, 0
}

// programBytes is some of the program's memory.
type programBytes struct {
	At    wire.VirtAddr
	Bytes uint64
}

func (s *Session) fetch(from programBytes, most int) ([]byte, syscall.Errno) {
	if from.Bytes > uint64(most) {
		return nil, syscall.EINVAL
	}
	data := make([]byte, from.Bytes)
	if len(data) > 0 && s.process.Read(data, from.At) != nil {
		return nil, syscall.EFAULT
	}
	return data, 0
}

// openCM finds the host's CM, or starts it.
func (id *cmID) openCM() syscall.Errno {
	s := id.session
	s.fabric.Use("CM")
	manager, err := s.host.Adapter.SharedCM(s.fabric.CMSettings())
	if err != nil {
		s.reporter.Failed("got no CM: " + err.Error())
		return syscall.ENODEV
	}
	id.cm = manager
	return 0
}

// errnoOf is for a call that the CM refuses, which it does for a wrong state or argument.
func errnoOf(err error) syscall.Errno {
	if err != nil {
		return syscall.EINVAL
	}
	return 0
}
