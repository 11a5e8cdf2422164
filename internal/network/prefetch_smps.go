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
	node   uint16
}

// PrefetchTrips reads into the cache the ports that some SMPs and their answers will cross, and the tables of their targets.
// It takes them all one hop at a time, so that their cache misses overlap.
func (n *Network) PrefetchTrips(from PortID, trips []Trip) (sum queues.Prefetched) {
	hops := 0
	for i := range trips {
		trips[i].at, trips[i].node = from, uint16(n.ports[from].topo.Node.Index)
		hops = max(hops, len(trips[i].Path))
	}
	startsAtSwitch := n.ports[from].topo.Num == 0
	for hop := range hops {
		for i := range trips {
			t := &trips[i]
			if hop >= len(t.Path) || t.at == noPort {
				continue
			}
			out := t.at
			if hop > 0 || startsAtSwitch {
				out += PortID(t.Path[hop])
			}
			sum += n.prefetchHop(t, out)
		}
	}
	for i := range trips {
		t := &trips[i]
		t.Target = n.endpoints[t.at]
		if entries := n.tables[t.node].entries; len(entries) < cap(entries) {
			sum += queues.PrefetchLine(&entries[:len(entries)+1][len(entries)]) // where a first sweep writes next
		}
	}
	return sum
}

// prefetchHop moves a trip over the link of a port. After a change of the fabric that may be another node's port, which does no harm.
func (n *Network) prefetchHop(t *Trip, out PortID) (sum queues.Prefetched) {
	if int(out) >= len(n.channels) {
		t.at = noPort
		return 0
	}
	c := &n.channels[out]
	t.at, t.node = c.peer, c.peerNode
	if c.toSwitch {
		t.at -= min(PortID(c.peerNum), c.peer)
	}
	sum = n.prefetchSender(out) + n.prefetchSender(c.peer)
	sum += queues.PrefetchLine(&n.channels[t.at]) + queues.PrefetchLine(&n.endpoints[t.at])
	if n.buses != nil {
		sum += queues.PrefetchLine(&n.buses[t.at])
	}
	return sum
}

// prefetchSender reads what a port that is not Active needs to send an SMP.
func (n *Network) prefetchSender(id PortID) queues.Prefetched {
	p := &n.ports[id]
	sum := queues.PrefetchLine(&n.channels[id]) + queues.PrefetchLine(&n.delays[id]) + queues.PrefetchLine(n.queueOffset(id))
	return sum + queues.PrefetchLine(&p.state) + queues.PrefetchLine(&p.faults) + queues.PrefetchLine(&p.delayedUntil) + queues.PrefetchLine(&p.expiring)
}
