package traffic

import (
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Transport names what carries the messages.
type Transport string

// The transports.
const (
	RDM Transport = "rdm"
	RC  Transport = "rc" // a connection for each pair and direction
	UD  Transport = "ud"
)

// carrier hides the differences between the transports.
type carrier interface {
	connect(ends pair) // for each flow, in the order of their IDs
	send(id flowID, ends pair, m verbs.Message) (accepted bool)
	failed(id flowID)
}

// endpoints opens a host's endpoint when a flow first needs it.
type endpoints[E any] struct {
	byHost []*E
	open   func(hostIndex) *E
}

func (e endpoints[E]) connect(ends pair) {
	for _, host := range []hostIndex{ends.from, ends.to} {
		if e.byHost[host] == nil {
			e.byHost[host] = e.open(host)
		}
	}
}

func (endpoints[E]) failed(flowID) {}

func (f *Flows) newCarrier() carrier {
	hosts, receiver := f.spec.Hosts, f.spec.Receiver
	switch f.spec.Transport {
	case RC:
		return &rcCarrier{endpoints: endpoints[script.RC]{make([]*script.RC, len(hosts)), func(i hostIndex) *script.RC {
			e := hosts[i].OpenRC(func(c *rc.Config) { c.Receiver = receiver })
			e.OnCompletion(f.complete)
			return e
		}}}
	case UD:
		return f.newUDCarrier()
	default:
		return f.newRDMCarrier()
	}
}

type rdmCarrier struct {
	endpoints[script.RDM]
	refused map[route]flowID
}

type route struct {
	from hostIndex
	to   wire.Address
}

func (f *Flows) newRDMCarrier() carrier {
	refused := map[route]flowID{}
	return rdmCarrier{refused: refused, endpoints: endpoints[script.RDM]{make([]*script.RDM, len(f.spec.Hosts)), func(i hostIndex) *script.RDM {
		e := f.spec.Hosts[i].OpenRDM(func(c *rdm.Config) { c.Receiver = f.spec.Receiver })
		e.OnCompletion(f.complete)
		e.OnReady(func(peer wire.Address) {
			if id, waits := refused[route{i, peer}]; waits {
				delete(refused, route{i, peer})
				f.fill(f.flows[id].sender)
			}
		})
		return e
	}}}
}

func (c rdmCarrier) send(id flowID, ends pair, m verbs.Message) bool {
	to := c.byHost[ends.to].Address()
	accepted := c.byHost[ends.from].TrySend(to, m)
	if !accepted {
		c.refused[route{ends.from, to}] = id
	}
	return accepted
}

type rcCarrier struct {
	endpoints[script.RC]
	connections []struct{ near, far script.QP }
}

func (c *rcCarrier) connect(ends pair) {
	c.endpoints.connect(ends)
	near, far := c.byHost[ends.from].Connect(c.byHost[ends.to])
	c.connections = append(c.connections, struct{ near, far script.QP }{near, far})
}

func (c *rcCarrier) send(id flowID, _ pair, m verbs.Message) bool {
	c.connections[id].near.Send(m)
	return true
}

// failed tears the connection down, or half a message would hold a receive buffer for ever.
func (c *rcCarrier) failed(id flowID) { c.connections[id].far.Close() }

type udCarrier struct {
	endpoints[script.UD]
	flows *Flows
}

// newUDCarrier follows each datagram to its delivery or its loss, since no sender hears of either.
func (f *Flows) newUDCarrier() carrier {
	ours := map[wire.Address]bool{}
	land := func() {
		f.travelling--
		f.reviewEnd()
	}
	f.run.Observe(fabric.Dropped, func(e fabric.Event) {
		if ours[e.Packet.Source()] {
			land()
		}
	})
	return udCarrier{flows: f, endpoints: endpoints[script.UD]{make([]*script.UD, len(f.spec.Hosts)), func(i hostIndex) *script.UD {
		e := f.spec.Hosts[i].OpenUD(func(c *nodes.UDConfig) { c.Receiver = f.spec.Receiver })
		e.OnCompletion(func(c verbs.Completion) {
			if f.complete(c); c.Op == verbs.Recv {
				land()
			}
		})
		ours[e.Address()] = true
		return e
	}}}
}

func (c udCarrier) send(_ flowID, ends pair, m verbs.Message) bool {
	c.flows.travelling++
	c.byHost[ends.from].Send(c.byHost[ends.to].Address(), m)
	return true
}
