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

// prefetcher reads the state of events to come into the cache.
type prefetcher struct {
	sum queues.Prefetched
}

// PrefetchHosts has fn prefetch the endpoints' state for the events to come. It must only look.
func (n *Network) PrefetchHosts(fn func([]Visit) queues.Prefetched) {
	n.prefetchHosts = fn
	n.startPrefetching()
}

func (n *Network) startPrefetching() {
	if len(n.channels) >= prefetchPorts {
		n.engine.OnPrefetch(n.prefetchEvents)
	}
}

func (n *Network) prefetchEvents(events []engine.Event) {
	channels, transits := n.channels, n.packets.transits
	var sum queues.Prefetched
	for _, e := range events {
		at, id := unpack(e.Arg())
		sum += queues.PrefetchLine(&channels[at])
		if int(id) < len(transits) {
			sum += queues.PrefetchLine(&transits[id].dlid)
		}
	}
	n.prefetcher.sum += sum
}
