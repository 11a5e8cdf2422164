package device

import (
	"maps"
	"slices"
	"syscall"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/internal/outside/standin"
	"github.com/ibsim/ibsim/sim/vtime"
)

// setUpTime is what a call takes that is not on the data path. Real ones take far longer, but no measurement times them.
const setUpTime = vtime.Microsecond

// Session is one process's use of its device.
type Session struct {
	host     *Host
	process  Process
	fabric   Fabric
	reporter Reporter
	hardware *hardware.Profile
	limits   limits

	objects    map[handle]object
	lastHandle handle
	contexts   []*eventQueue    // each open context has its asynchronous events
	known      map[wire.LID]int // how many address handles name each
	wasActive  bool
	opened     vtime.Time

	fds []int // of the request at hand, until an object takes them
}

// Open returns a session with no objects.
func Open(host *Host, process Process, fabric Fabric, reporter Reporter) *Session {
	return &Session{
		host: host, process: process, fabric: fabric, reporter: reporter, hardware: host.Adapter.Hardware(), limits: limitsOf(host.Kind),
		objects: map[handle]object{}, known: map[wire.LID]int{}, wasActive: host.Adapter.State() == wire.Active,
		opened: fabric.Now(),
	}
}

// Close destroys all objects, as the kernel does when a process ends.
func (s *Session) Close() { s.destroyWhere(func(*base) bool { return true }) }

// A handler carries out one call.
type handler func(*Session, standin.Words) standin.Reply

// setUp makes a handler of a function that takes and returns structures of words.
func setUp[Arguments, Results any](do func(*Session, Arguments) (Results, syscall.Errno)) handler {
	return func(s *Session, words standin.Words) standin.Reply {
		results, errno := do(s, standin.Take[Arguments](&words))
		if errno != 0 {
			return standin.Reply{Errno: errno}
		}
		return standin.Reply{Cost: setUpTime, Results: standin.WordsOf(results)}
	}
}

// atOnce is setUp for a call that takes no time of its own, as one that a polling loop may make.
func atOnce[Arguments, Results any](do func(*Session, Arguments) (Results, syscall.Errno)) handler {
	serve := setUp(do)
	return func(s *Session, words standin.Words) standin.Reply {
		reply := serve(s, words)
		reply.Cost = 0
		return reply
	}
}

// none is the arguments or the results of a call that has none.
type none struct{}

var handlers = [...]handler{
	standin.QueryDevice:   (*Session).queryDevice,
	standin.QueryPort:     atOnce((*Session).queryPort),
	standin.QueryPKey:     setUp((*Session).queryPKey),
	standin.OpenDevice:    setUp((*Session).openDevice),
	standin.Destroy:       setUp((*Session).destroy),
	standin.CreateChannel: setUp((*Session).createChannel),
	standin.NextEvent:     (*Session).nextEvent,
	standin.AllocPD:       setUp((*Session).allocPD),
	standin.RegMR:         setUp((*Session).regMR),
	standin.CreateAH:      setUp((*Session).createAH),
	standin.CreateCQ:      setUp((*Session).createCQ),
	standin.ResizeCQ:      setUp((*Session).resizeCQ),
	standin.NotifyCQ:      atOnce((*Session).notifyCQ),
	standin.PollCQ:        (*Session).pollCQ,
	standin.CreateSRQ:     setUp((*Session).createSRQ),
	standin.ModifySRQ:     setUp((*Session).modifySRQ),
	standin.QuerySRQ:      atOnce((*Session).querySRQ),
	standin.CreateQP:      setUp((*Session).createQP),
	standin.ModifyQP:      setUp((*Session).modifyQP),
	standin.QueryQP:       atOnce((*Session).queryQP),
	standin.PostSend:      (*Session).postSend,
	standin.PostRecv:      (*Session).postRecv,

	standin.CMCreateID:       setUp((*Session).createID),
	standin.CMMigrateID:      onID((*cmID).migrate),
	standin.CMCloseChannel:   setUp((*Session).closeCMChannel),
	standin.CMSetOption:      onID((*cmID).setOption),
	standin.CMBind:           onID((*cmID).bind),
	standin.CMListen:         onID((*cmID).listen),
	standin.CMResolveAddress: onID((*cmID).resolveAddress),
	standin.CMResolveRoute:   onID((*cmID).resolveRoute),
	standin.CMQueryRoute:     onID((*cmID).queryRoute),
	standin.CMQPAttributes:   onID((*cmID).queryQPAttributes),
	standin.CMPrepareQP:      onID((*cmID).prepareQP),
	standin.CMConnect:        onID((*cmID).connect),
	standin.CMAccept:         onID((*cmID).accept),
	standin.CMReject:         onID((*cmID).reject),
	standin.CMEstablish:      onID((*cmID).establish),
	standin.CMNotify:         onID((*cmID).notify),
	standin.CMDisconnect:     onID((*cmID).disconnect),
}

// Serve carries out a call. It takes from the request the descriptors that it keeps.
func (s *Session) Serve(r *standin.Request) standin.Reply {
	if r.Call >= standin.Call(len(handlers)) || handlers[r.Call] == nil {
		return standin.Reply{Errno: syscall.ENOSYS}
	}
	s.fds = r.FDs
	reply := handlers[r.Call](s, r.Arguments)
	r.FDs, s.fds = s.fds, nil
	return reply
}

// handle is what a program calls an object. None is used twice, and 0 is none.
type handle uint64

// object is anything that a program creates.
type object interface {
	common() *base
	release()
}

type base struct {
	handle  handle
	context *eventQueue // nil if it belongs to none
	needs   []*base
	users   int
}

func (b *base) common() *base { return b }

// add enters an object, which keeps those that it needs from being destroyed.
func (s *Session) add(o object, context *eventQueue, needs ...object) handle {
	s.lastHandle++
	b := o.common()
	b.handle, b.context = s.lastHandle, context
	for _, needed := range needs {
		needed.common().users++
		b.needs = append(b.needs, needed.common())
	}
	s.objects[b.handle] = o
	return b.handle
}

// find returns the zero T if the handle names no object of that type.
func find[T object](s *Session, h handle) T {
	found, _ := s.objects[h].(T)
	return found
}

func (s *Session) destroy(h handle) (none, syscall.Errno) {
	switch o := s.objects[h]; {
	case o == nil:
		return none{}, syscall.EINVAL
	case o.common().users > 0:
		return none{}, syscall.EBUSY
	case slices.Contains(s.contexts, find[*eventQueue](s, h)):
		s.destroyWhere(func(b *base) bool { return b.context != nil && b.context.handle == h })
	default:
		s.remove(o)
	}
	return none{}, 0
}

// destroyWhere goes from the newest to the oldest, so that each goes before what it needs.
func (s *Session) destroyWhere(match func(*base) bool) {
	for _, h := range slices.Backward(slices.Sorted(maps.Keys(s.objects))) {
		if o := s.objects[h]; o != nil && match(o.common()) {
			s.remove(o)
		}
	}
}

func (s *Session) remove(o object) {
	b := o.common()
	o.release()
	for _, needed := range b.needs {
		needed.users--
	}
	delete(s.objects, b.handle)
	s.contexts = slices.DeleteFunc(s.contexts, func(c *eventQueue) bool { return c.handle == b.handle })
}
