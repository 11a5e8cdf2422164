package script

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/transport/connmgr"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/nodes/cm"
)

// CM is a host's connection manager.
type CM struct {
	host      *Host
	cm        *hca.CM
	maxWait   int
	listeners map[mad.ServiceID]*Listener
	conns     map[*hca.Conn]*Conn
}

// OpenCM starts the host's one CM with the run's parameters, as changed by the functions given.
func (h *Host) OpenCM(changes ...func(*cm.Config)) *CM {
	config := configure(h, h.run.whole().Config.CM(), changes)
	c := &CM{host: h, maxWait: config.MaxWait, listeners: map[mad.ServiceID]*Listener{}, conns: map[*hca.Conn]*Conn{}}
	h.run.whole().Use("CM")
	h.run.whole().Use("SA")
	c.cm = must(h.device.OpenCM(config, c.notify))
	return c
}

// Stats returns the figures as they are now.
func (c *CM) Stats() cm.Stats { return c.cm.Stats() }

func (c *CM) request(to wire.LID, service mad.ServiceID, changes []func(*cm.Request)) cm.Request {
	request := cm.Request{To: cm.Port{LID: to}, Service: service}
	for _, change := range changes { // not by configure: on a port that has gone down, a connect times out
		change(&request)
	}
	return request
}

// Connect starts to connect a queue pair to a service, and returns at once. The queue pair is
// a new one, or one whose last connection is over. It can send once the outcome is Connected.
func (c *CM) Connect(qp QP, to wire.LID, service mad.ServiceID, changes ...func(*cm.Request)) *Conn {
	conn := c.track(must(c.cm.Connect(qp.qp, c.request(to, service, changes))))
	conn.QP = qp
	return conn
}

// Lookup starts to ask, by SIDR, which UD endpoint serves a service. If the outcome is Resolved, it is the Peer.
func (c *CM) Lookup(to wire.LID, service mad.ServiceID, changes ...func(*cm.Request)) *Conn {
	request := c.request(to, service, changes)
	request.PKey = cmp.Or(request.PKey, c.host.run.whole().Config.PKey())
	return c.track(must(c.cm.Lookup(request)))
}

func (c *CM) track(conn *hca.Conn) *Conn {
	c.conns[conn] = &Conn{run: c.host.run, conn: conn}
	return c.conns[conn]
}

func (c *CM) notify(about *hca.Conn, kind cm.EventKind) {
	c.host.run.whole().Programs.CountTurn()
	if kind == cm.Requested {
		conn := c.track(about)
		conn.latest = kind
		if about.Outcome() == cm.Pending { // or else its listener has closed
			c.listeners[about.Service()].take(conn)
		}
		return
	}
	c.conns[about].notify(kind)
	if kind == cm.Released {
		delete(c.conns, about)
	}
}

// WaitAny waits until one of the connections has an event that no WaitAny has returned and
// no OnEvent has taken. The first that has one wins. It takes at most cm_max_wait of them.
func (c *CM) WaitAny(conns ...*Conn) (*Conn, cm.EventKind) {
	if len(conns) == 0 || len(conns) > c.maxWait {
		world.Stopf("WaitAny got %d connections, but takes from 1 to cm_max_wait (%d)", len(conns), c.maxWait)
	}
	for {
		if i := slices.IndexFunc(conns, func(conn *Conn) bool { return len(conn.unread) > 0 }); i >= 0 {
			kind := conns[i].unread[0]
			conns[i].unread = conns[i].unread[1:]
			return conns[i], kind
		}
		c.host.run.awaitNews(fmt.Sprintf("an event on any of %d connections of %v", len(conns), c.host), conns...)
	}
}

// Listener takes the requests for a service.
type Listener struct {
	owner    *CM
	service  mad.ServiceID
	listener *connmgr.Listener
	closed   bool
	queue    queues.Ring[*Conn]
	callback func(*Conn)
	waiters  queues.Ring[*world.Program]
}

// Listen starts to take the connects to a service.
func (c *CM) Listen(service mad.ServiceID, changes ...func(*cm.Service)) *Listener {
	s := configure(c.host, cm.Service{ID: service}, changes)
	c.listeners[s.ID] = &Listener{owner: c, service: s.ID, listener: must(c.cm.Listen(s))}
	return c.listeners[s.ID]
}

// Publish has look-ups of a service find a UD endpoint of this host. Only if the service
// is ByHand do they reach the listener, to be answered.
func (c *CM) Publish(service mad.ServiceID, ud *UD, changes ...func(*cm.Service)) *Listener {
	if ud.host != c.host {
		world.Stopf("the CM of %v cannot publish an endpoint of %v", c.host, ud.host)
	}
	return c.Listen(service, append(slices.Clip(changes), func(s *cm.Service) { s.Datagrams = ud.Address().QPN })...)
}

func (l *Listener) take(request *Conn) {
	if l.callback != nil {
		l.callback(request)
		return
	}
	l.queue.Push(request)
	if l.waiters.Len() > 0 {
		l.waiters.Pop().Wake()
	}
}

// OnRequest hands all further requests to fn, in place of Wait. fn must not wait, but may answer later.
func (l *Listener) OnRequest(fn func(*Conn)) { l.callback = fn }

// Wait returns the oldest request that it has not returned, once there is one, or nil once the listener is closed.
func (l *Listener) Wait() *Conn {
	programs := l.owner.host.run.whole().Programs
	for !l.closed {
		if l.queue.Len() > 0 {
			return l.queue.Pop()
		}
		l.waiters.Push(programs.Self())
		programs.Block(fmt.Sprintf("a request for %v on %v", l.service, l.owner.host))
	}
	return nil
}

// Backlog returns how many requests have been neither accepted nor rejected.
func (l *Listener) Backlog() int { return l.listener.Backlog() }

// Close stops listening, and cancels the backlog without a word to the peers.
func (l *Listener) Close() {
	l.owner.cm.Unlisten(l.listener)
	l.closed = true
	for l.waiters.Len() > 0 {
		l.waiters.Pop().Wake()
	}
}
