package device

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/sim/vtime"
)

// CMNetwork is what the ids of all processes of a run share. The zero value is ready to use.
type CMNetwork struct {
	hosts   []*cmHost // in the order of their first use
	waiters []*waiter
	ends    map[connectionEnd]*cmID
}

// cmHost is the ports of one host.
type cmHost struct {
	port        *topo.Port
	owners      map[mad.ServiceID][]*cmID // several only if all reuse the address
	lastPort    uint64                    // that it has chosen itself
	hasListened bool
}

// connectionEnd is how a CM's peer knows one of its ends.
type connectionEnd struct {
	lid wire.LID
	id  mad.CommID
}

func (n *CMNetwork) host(port *topo.Port) *cmHost {
	if i := slices.IndexFunc(n.hosts, func(h *cmHost) bool { return h.port == port }); i >= 0 {
		return n.hosts[i]
	}
	h := &cmHost{port: port, owners: map[mad.ServiceID][]*cmID{}}
	n.hosts = append(n.hosts, h)
	return h
}

func (h *cmHost) listens(service mad.ServiceID) bool {
	return slices.ContainsFunc(h.owners[service], func(id *cmID) bool { return id.stage == listening })
}

// localServer returns the host that localhost means for a service: the caller's if that listens, or else any that does, or nil.
func (n *CMNetwork) localServer(caller *topo.Port, service mad.ServiceID) *topo.Port {
	if n.host(caller).listens(service) {
		return caller
	}
	for _, h := range n.hosts {
		if h.listens(service) {
			return h.port
		}
	}
	return nil
}

func (n *CMNetwork) noteEnd(id *cmID) {
	if n.ends == nil {
		n.ends = map[connectionEnd]*cmID{}
	}
	n.ends[id.end()] = id
}

func (id *cmID) end() connectionEnd {
	return connectionEnd{id.session.host.Adapter.LID(), id.conn.IDs().Local}
}

// forget removes all trace of an id that is being destroyed.
func (n *CMNetwork) forget(id *cmID) {
	h, service := n.host(id.session.host.Port), id.space.service(id.local.Port)
	h.owners[service] = without(h.owners[service], id)
	if len(h.owners[service]) == 0 {
		delete(h.owners, service)
	}
	if id.conn != nil && n.ends[id.end()] == id {
		delete(n.ends, id.end())
	}
	if i := slices.IndexFunc(n.waiters, func(w *waiter) bool { return w.id == id }); i >= 0 {
		n.drop(n.waiters[i])
	}
}

// waitForListener is how long after its start a process gives a server to listen.
// All programs start within moments, where a person would start the server first.
const waitForListener = 10 * vtime.Second

// waiter is a step of a client that is put off until its server listens.
type waiter struct {
	id       *cmID
	isReady  func() bool
	proceed  func()
	patience *engine.Timer
}

// awaitServer calls proceed once isReady holds, or the process has waited long enough.
func (n *CMNetwork) awaitServer(id *cmID, isReady func() bool, proceed func()) {
	s := id.session
	until := s.opened.Add(waitForListener)
	if isReady() || s.fabric.Now() >= until {
		proceed()
		return
	}
	w := &waiter{id: id, isReady: isReady, proceed: proceed}
	w.patience = s.fabric.NewTimer(func() {
		n.drop(w)
		proceed()
	})
	w.patience.Set(until)
	n.waiters = append(n.waiters, w)
}

// noteListener lets the clients go on that have waited for it.
func (n *CMNetwork) noteListener(host *topo.Port) {
	n.host(host).hasListened = true
	for _, w := range slices.Clone(n.waiters) {
		if w.isReady() {
			n.drop(w)
			w.proceed()
		}
	}
}

func (n *CMNetwork) drop(w *waiter) {
	w.patience.Stop()
	n.waiters = slices.DeleteFunc(n.waiters, func(other *waiter) bool { return other == w })
}
