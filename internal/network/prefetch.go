package network

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/engine"
)

const (
	// prefetchPorts is the size from which a fabric and its hosts outgrow the processor's own cache.
	prefetchPorts = 2000
	// Until a loss shuffles them, hosts that are in step go through memory in an order that, up to this size, the processor foresees.
	lockstepPorts = 20_000
)

// Visit is an endpoint that is about to be given a packet or, if that is nil, pulled from.
type Visit struct {
	Endpoint Endpoint
	Packet   *wire.Packet
}

// prefetcher reads the state of events to come into the cache, so that their cache misses overlap.
//
// It only guesses: at the static route and VL0. A wrong guess costs time and nothing else, so a new feature need not show here.
type prefetcher struct {
	byKind [engine.MaxHandlers][engine.PrefetchBatch]engine.Arg
	visits []Visit
	hosts  func([]Visit) queues.Prefetched
	sum    queues.Prefetched
}

// PrefetchHosts has fn prefetch the endpoints' state for the events to come. It must only look.
func (n *Network) PrefetchHosts(fn func([]Visit) queues.Prefetched) {
	n.prefetcher.hosts = fn
	n.startPrefetching()
}

func (n *Network) startPrefetching() {
	if len(n.channels) >= prefetchPorts {
		n.engine.OnPrefetch(n.prefetchEvents)
	}
}

func (n *Network) prefetchEvents(events []engine.Event) {
	inStep := len(events) == engine.PrefetchBatch && events[0].IsTiedWith(events[len(events)-1])
	if inStep && n.mishaps.dropped == 0 && len(n.channels) < lockstepPorts {
		return
	}
	s := &n.prefetcher
	var count [engine.MaxHandlers]uint8
	for _, e := range events {
		kind := e.Handler()
		if kind == n.onCredit { // both let a port send
			kind = n.onFree
		}
		s.byKind[kind][count[kind]%engine.PrefetchBatch] = e.Arg()
		count[kind]++
	}
	of := func(kind engine.Handler) []engine.Arg { return s.byKind[kind][:count[kind]] }
	heads, arrivals, senders := of(n.onHead), of(n.onArrival), of(n.onFree)
	s.sum += n.prefetchNamed(heads, arrivals, senders)
	s.sum += n.prefetchNext(heads, senders)
	s.sum += s.hosts(s.visits)
}

// prefetchNamed reads the ports and the packets that the events name.
func (n *Network) prefetchNamed(heads, arrivals, senders []engine.Arg) (sum queues.Prefetched) {
	s, channels, transits := &n.prefetcher, n.channels, n.packets.transits
	for _, arg := range heads {
		at, id := unpack(arg)
		sum += queues.PrefetchLine(&n.inlets[at]) + queues.PrefetchLine(&transits[id])
	}
	for _, arg := range senders {
		sum += channels[arg.Place()].prefetch()
	}
	s.visits = s.visits[:0]
	for _, arg := range arrivals {
		at, id := unpack(arg)
		sum += queues.PrefetchLine(&channels[at])
		s.visits = append(s.visits, Visit{n.endpoints[at], transits[id].body})
	}
	return sum
}

// prefetchNext reads what those lead to.
func (n *Network) prefetchNext(heads, senders []engine.Arg) (sum queues.Prefetched) {
	s, channels, transits := &n.prefetcher, n.channels, n.packets.transits
	for _, v := range s.visits {
		sum += queues.PrefetchWhole(v.Packet)
	}
	for _, arg := range heads {
		at, id := unpack(arg)
		in, t := &n.inlets[at], &transits[id]
		if entries := n.tables[in.node].entries; int(t.dlid) < len(entries) && entries[t.dlid] <= in.num+wire.PortNum(in.portsAbove) {
			sum += channels[at-PortID(in.num)+PortID(entries[t.dlid])].prefetch()
		}
		if !n.isAbroad(t.holding) {
			sum += queues.PrefetchLine(&channels[t.holding])
		}
		if t.marks&n.choosesFor != 0 {
			sum += queues.PrefetchLine(t.body)
		}
	}
	for _, arg := range senders {
		c := &channels[arg.Place()]
		sum += queues.PrefetchLine(&transits[c.firstLane.first]) + queues.PrefetchLine(&n.tails[c.firstLane.tails])
		if c.offered != 0 {
			s.visits = append(s.visits, Visit{Endpoint: n.endpoints[arg.Place()]})
		}
	}
	return sum
}

func (c *channel) prefetch() queues.Prefetched {
	return queues.PrefetchLine(c) + queues.PrefetchLine(&c.firstHead)
}
