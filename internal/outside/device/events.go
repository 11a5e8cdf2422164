package device

import (
	"slices"
	"syscall"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/outside/process"
	"github.com/ibsim/ibsim/internal/outside/standin"
)

// eventQueue is a completion channel, or the asynchronous events of a context.
type eventQueue struct {
	base
	owner  Process
	flag   process.Flag
	events []event
}

type event struct {
	about *base // nil for one of the port
	words standin.Words
}

// cookie is the address of the program's own structure for an object.
type cookie uint64

// eventType is an ibv_event_type.
type eventType uint64

const (
	cqError        eventType = 0
	qpFatal        eventType = 1
	qpRequestError eventType = 2
	qpAccessError  eventType = 3
	established    eventType = 4
	sqDrained      eventType = 5
	portActive     eventType = 9
	portError      eventType = 10
	srqLimit       eventType = 15
	lastWQEReached eventType = 16
)

func (s *Session) newEventQueue() (*eventQueue, syscall.Errno) {
	if len(s.fds) != 1 {
		return nil, syscall.EMFILE
	}
	q := &eventQueue{owner: s.process, flag: process.Flag(s.fds[0])}
	s.fds = nil
	return q, 0
}

func (s *Session) createChannel(none) (handle, syscall.Errno) {
	q, errno := s.newEventQueue()
	if errno != 0 {
		return 0, errno
	}
	return s.add(q, nil), 0
}

func (s *Session) openDevice(none) (handle, syscall.Errno) {
	q, errno := s.newEventQueue()
	if errno != 0 {
		return 0, errno
	}
	s.contexts = append(s.contexts, q)
	return s.add(q, q), 0
}

func (q *eventQueue) release() {
	process.CloseFDs(int(q.flag))
	q.flag = -1 // a completion may be on its way here when the scenario kills the program
}

func (q *eventQueue) push(about *base, words ...uint64) {
	q.events = append(q.events, event{about, words})
	q.flag.Set(true)
	q.owner.NoteEvent()
}

// raise adds an asynchronous event of an object.
func (b *base) raise(own cookie, what eventType) { b.context.push(b, uint64(own), uint64(what)) }

// forget removes the events of an object that is being destroyed.
func (q *eventQueue) forget(about *base) {
	if len(q.events) > 0 {
		q.events = slices.DeleteFunc(q.events, func(e event) bool { return e.about == about })
		q.flag.Set(len(q.events) > 0)
	}
}

func (s *Session) nextEvent(words standin.Words) standin.Reply {
	q := find[*eventQueue](s, standin.Take[handle](&words))
	if q == nil {
		return standin.Reply{Errno: syscall.EBADF}
	}
	reply := standin.Reply{Errno: syscall.EAGAIN}
	if len(q.events) > 0 {
		reply = standin.Reply{Cost: setUpTime, Results: q.events[0].words}
		q.events = q.events[1:]
	}
	q.flag.Set(len(q.events) > 0)
	return reply
}

// PortChanged tells the program when its port becomes Active, and when it no longer is.
func (s *Session) PortChanged(state wire.PortState) {
	isActive, what := state == wire.Active, portError
	if isActive == s.wasActive {
		return
	}
	s.wasActive = isActive
	if isActive {
		what = portActive
	}
	for _, context := range s.contexts {
		context.push(nil, onlyPort, uint64(what))
	}
}
