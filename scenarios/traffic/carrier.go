package traffic

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/ud"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
)

// carrier hides the differences between the transports.
type carrier interface {
	connect(id flowID, ends pair)
	send(id flowID, ends pair, m verbs.Message) (accepted bool)
	failed(id flowID)
	promisesOrder() bool // of the messages that it delivers, if it is reliable
}

// endpoints opens a host's endpoint when a flow first needs it.
type endpoints[E any] struct {
	byHost []*E
	open   func(hostIndex) *E
}

func newEndpoints[E any](u carrierUser, open func(hostIndex) *E) endpoints[E] {
	return endpoints[E]{make([]*E, len(u.hosts)), open}
}

func (e endpoints[E]) connect(_ flowID, ends pair) {
	for _, host := range []hostIndex{ends.from, ends.to} {
		if e.byHost[host] == nil {
			e.byHost[host] = e.open(host)
		}
	}
}

func (endpoints[E]) failed(flowID) {}

func (endpoints[E]) promisesOrder() bool { return true }

// carrierUser is what a carrier knows of the traffic that it carries.
type carrierUser struct {
	hosts    []*script.Host
	sl       wire.SL
	receiver verbs.Receiver
	complete func(hostIndex) func(verbs.Completion)
	claim    func(hostIndex, *script.Endpoint)
	retry    func(flowID) // called when a flow that was refused may send again
	confined bool         // complete and retry are confined to their hosts
}

// adopt takes over a host's new endpoint.
func (u carrierUser) adopt(host hostIndex, e *script.Endpoint) {
	u.claim(host, e)
	u.setCallback(host, func() { e.OnCompletion(u.complete(host)) })
}

// setCallback calls set as the code that the callback is to be: the host's, or the scenario's.
func (u carrierUser) setCallback(host hostIndex, set func()) {
	if !u.confined {
		set()
		return
	}
	world.HostOf(u.hosts[host]).Confine(set)
}

func (f *Flows) newCarrier() carrier {
	retry := func(id flowID) { f.fill(f.senderOf(id)) }
	u := carrierUser{f.spec.Hosts, f.spec.SL, f.spec.Receiver, f.completeAt, f.claim, retry, f.confined}
	switch {
	case f.spec.Transport == UD:
		f.datagrams = f.followDatagrams()
		return u.newUDCarrier(f.datagrams)
	case f.spec.Rendezvous > 0:
		return f.newMPICarrier()
	}
	return u.reliableCarrier(f.spec.Transport)
}

func (u carrierUser) reliableCarrier(t Transport) carrier {
	switch t {
	case RDM:
		return u.newRDMCarrier()
	case RC:
		return u.newRCCarrier()
	}
	return u.newOwnCarrier(t)
}

type rdmCarrier struct {
	endpoints[script.RDM]
	refusals []refusals // by host
}

// refusals is the flows of one host that have got EAGAIN. Its maps are nil until one has.
type refusals struct {
	waiting map[wire.Address][]flowID // by peer, in the order of their first refusal
	refused map[flowID]bool           // whether each waiting flow has been refused since it was last retried
}

func (u carrierUser) newRDMCarrier() carrier {
	c := &rdmCarrier{refusals: make([]refusals, len(u.hosts))}
	c.endpoints = newEndpoints(u, func(i hostIndex) *script.RDM {
		e := u.hosts[i].OpenRDM(func(c *rdm.Config) { c.Receiver, c.SL = u.receiver, u.sl })
		u.adopt(i, &e.Endpoint)
		u.setCallback(i, func() { e.OnReady(func(peer wire.Address) { c.refusals[i].resume(peer, u.retry) }) })
		return e
	})
	return c
}

func (c *rdmCarrier) send(id flowID, ends pair, m verbs.Message) bool {
	peer := c.byHost[ends.to].Address()
	accepted := c.byHost[ends.from].TrySend(peer, m)
	if !accepted {
		c.refusals[ends.from].add(peer, id)
	}
	return accepted
}

func (r *refusals) add(peer wire.Address, id flowID) {
	if r.refused == nil {
		*r = refusals{map[wire.Address][]flowID{}, map[flowID]bool{}}
	}
	if _, waits := r.refused[id]; !waits {
		r.waiting[peer] = append(r.waiting[peer], id)
	}
	r.refused[id] = true
}

// resume retries the flows that wait for a peer, until one is refused again.
func (r *refusals) resume(peer wire.Address, retry func(flowID)) {
	for ; len(r.waiting[peer]) > 0; r.waiting[peer] = r.waiting[peer][1:] {
		id := r.waiting[peer][0]
		r.refused[id] = false
		retry(id)
		if r.refused[id] {
			return
		}
		delete(r.refused, id)
	}
	delete(r.waiting, peer)
}

type rcCarrier struct {
	endpoints[script.RC]
	world       *world.World
	connections []rcConnection // by flow
}

type rcConnection struct {
	near, far script.QP
	broken    bool
}

func (u carrierUser) newRCCarrier() carrier {
	return &rcCarrier{world: world.HostOf(u.hosts[0]).World(), endpoints: newEndpoints(u, func(i hostIndex) *script.RC {
		e := u.hosts[i].OpenRC(func(c *rc.Config) { c.Receiver, c.SL = u.receiver, u.sl })
		u.adopt(i, &e.Endpoint)
		return e
	})}
}

func (c *rcCarrier) connect(id flowID, ends pair) {
	c.endpoints.connect(id, ends)
	near, far := c.byHost[ends.from].Connect(c.byHost[ends.to])
	setAt(&c.connections, id, rcConnection{near: near, far: far})
}

// setAt lengthens a slice as far as it needs to.
func setAt[T any](byFlow *[]T, id flowID, value T) {
	*byFlow = queues.Extend(*byFlow, max(len(*byFlow), int(id)+1))
	(*byFlow)[id] = value
}

func (c *rcCarrier) send(id flowID, _ pair, m verbs.Message) bool {
	c.connections[id].near.Send(m)
	return true
}

// failed tears the connection down, or half a message would hold a receive buffer for ever. The far end takes a while to hear of that.
func (c *rcCarrier) failed(id flowID) {
	if conn := &c.connections[id]; !conn.broken {
		conn.broken = true
		c.world.Programs.After(world.LongestWindow, conn.far.Close)
	}
}

// ownCarrier runs one of the scenario's own transports, with a connection for each flow.
type ownCarrier struct {
	endpoints[script.Transport]
	connections []script.Connection
	unordered   bool
}

func (u carrierUser) newOwnCarrier(t Transport) carrier {
	c := new(ownCarrier)
	c.endpoints = newEndpoints(u, func(i hostIndex) *script.Transport {
		e := u.hosts[i].OpenTransport(string(t), func(c *ud.Config) { c.Receiver, c.SL = u.receiver, u.sl })
		u.adopt(i, &e.Endpoint)
		c.unordered = c.unordered || e.Unordered()
		return e
	})
	return c
}

func (c *ownCarrier) connect(id flowID, ends pair) {
	c.endpoints.connect(id, ends)
	setAt(&c.connections, id, c.byHost[ends.from].Connect(c.byHost[ends.to]))
}

func (c *ownCarrier) send(id flowID, _ pair, m verbs.Message) bool {
	c.connections[id].Send(m)
	return true
}

func (c *ownCarrier) promisesOrder() bool { return !c.unordered }
