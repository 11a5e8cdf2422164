package network

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
)

// Trip is a directed route that an SMP is about to take.
type Trip struct {
	Path []wire.PortNum
	// PrefetchTrips finds the rest. Target is nil if the path leads nowhere.
	Target Endpoint
	at     PortID // the end port that it has come to
	out    PortID // the port by which it goes on, or noPort
}

// PrefetchTrips reads into the cache the ports that some SMPs and their answers will cross, and the tables of their targets.
// It takes them all one hop at a time, so that their cache misses overlap.
func (n *Network) PrefetchTrips(from PortID, trips []Trip) (sum queues.Prefetched) {
	hops := 0
	for i := range trips {
		trips[i].at = from
		hops = max(hops, len(trips[i].Path))
	}
	startsAtHost := n.ports[from].topo.Num != 0
	for hop := range hops {
		for i := range trips {
			t := &trips[i]
			t.out = n.nextPort(t, hop, startsAtHost)
			sum += queues.PrefetchLine(&n.channels[t.out])
		}
		for i := range trips {
			if t := &trips[i]; t.out != noPort {
				sum += n.prefetchHop(t)
			}
		}
	}
	for i := range trips {
		t := &trips[i]
		t.Target = n.endpoints[t.at]
		if entries := n.tables[n.inlets[t.at].node].entries; len(entries) < cap(entries) {
			sum += queues.PrefetchLine(&entries[:len(entries)+1][len(entries)]) // where a first sweep writes next
		}
	}
	return sum
}

// nextPort returns the port by which a trip takes a hop, or noPort. A wrong path may give another node's port, which does no harm.
func (n *Network) nextPort(t *Trip, hop int, startsAtHost bool) PortID {
	switch {
	case hop >= len(t.Path) || t.at == noPort:
		return noPort
	case hop == 0 && startsAtHost:
		return t.at
	}
	return min(t.at+PortID(t.Path[hop]), PortID(len(n.channels)-1))
}

// prefetchHop moves a trip over the link of its port.
func (n *Network) prefetchHop(t *Trip) queues.Prefetched {
	c := &n.channels[t.out]
	t.at = c.peer
	if c.toSwitch {
		t.at -= PortID(n.inlets[c.peer].num)
	}
	sum := n.prefetchPort(t.out) + n.prefetchPort(c.peer)
	sum += queues.PrefetchLine(&n.channels[t.at]) + queues.PrefetchLine(&n.inlets[t.at]) + queues.PrefetchLine(&n.endpoints[t.at])
	if n.buses != nil {
		sum += queues.PrefetchLine(&n.buses[t.at])
	}
	return sum
}

// prefetchPort reads what a port that is not Active needs to send an SMP, and to receive one.
func (n *Network) prefetchPort(id PortID) queues.Prefetched {
	return queues.PrefetchWhole(&n.channels[id]) + queues.PrefetchLine(&n.inlets[id])
}
