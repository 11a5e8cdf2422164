package fabric

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/sim"
	"github.com/ibsim/ibsim/internal/warm"
)

const (
	// scoutedPorts is the size from which a fabric and its hosts outgrow the processor's own cache.
	scoutedPorts = 2000
	// Hosts that are in step go through memory in order, which up to this size the processor foresees by itself.
	foreseenPorts = 20_000
)

// Visit is an endpoint that is about to be given a packet or, if that is nil, pulled from.
type Visit struct {
	Endpoint Endpoint
	Packet   *wire.Packet
}

// scout warms the cache for events to come. Each of its loops reads what the loop before has made it possible to find.
type scout struct {
	roles  [256]role // by handler
	args   [roles][sim.ScoutedEvents]uint64
	outs   [sim.ScoutedEvents]PortID
	visits []Visit
	hosts  func([]Visit) warm.Sum
	sum    warm.Sum
}

type role uint8

const (
	unscouted role = iota
	headRole
	arrivalRole
	senderRole
	roles
)

// ScoutHosts has fn warm the cache for the endpoints' part in the events to come. It must only look.
func (n *Network) ScoutHosts(fn func([]Visit) warm.Sum) {
	if len(n.channels) < scoutedPorts {
		return
	}
	n.scout = &scout{hosts: fn}
	r := &n.scout.roles
	r[n.onHead], r[n.onArrival], r[n.onFree], r[n.onReady], r[n.onCredit] = headRole, arrivalRole, senderRole, senderRole, senderRole
	n.engine.Scout(n.scoutEvents)
}

func (n *Network) scoutEvents(events []sim.Event) {
	if len(events) == sim.ScoutedEvents && events[0].At() == events[len(events)-1].At() && len(n.channels) < foreseenPorts {
		return
	}
	s := n.scout
	var count [roles]int
	for _, e := range events {
		r := s.roles[e.Handler()]
		s.args[r][count[r]%sim.ScoutedEvents] = e.Arg()
		count[r]++
	}
	heads, arrivals, senders := s.args[headRole][:count[headRole]], s.args[arrivalRole][:count[arrivalRole]], s.args[senderRole][:count[senderRole]]
	channels, lanes, transits, sum := n.channels, n.lanes, n.packets.transits, s.sum // the first lanes are those of VL 0
	for _, arg := range heads {
		from, id := unpack(arg)
		sum += warm.Line(&channels[from]) + warm.Line(&transits[id].dlid) + warm.Line(&lanes[from])
	}
	s.visits = s.visits[:0]
	for _, arg := range arrivals {
		at, id := unpack(arg)
		sum += warm.Line(&channels[at]) + warm.Line(&transits[id].dlid) + warm.Line(&lanes[at]) + warm.Whole(n.packets.body(id))
		s.visits = append(s.visits, Visit{n.endpoints[at], n.packets.body(id)})
	}
	for _, arg := range senders {
		out, _ := unpack(arg)
		sum += warm.Line(&channels[out]) + warm.Line(&lanes[out])
	}
	for i, arg := range heads {
		from, id := unpack(arg)
		in := &channels[from]
		entries, lid := n.tables[in.peerNode].entries, transits[id].dlid
		if s.outs[i] = in.peer - PortID(in.peerNum); int(lid) < len(entries) {
			s.outs[i] += PortID(entries[lid])
		}
	}
	for _, arg := range arrivals {
		_, id := unpack(arg)
		from := transits[id].holding
		sum += warm.Line(&channels[from]) + warm.Line(&lanes[from])
	}
	for _, arg := range senders {
		out, _ := unpack(arg)
		if first := lanes[out].first; first != 0 {
			sum += warm.Line(&transits[first]) + warm.Line(&n.tails[lanes[out].tails])
		} else if channels[out].offered != 0 {
			s.visits = append(s.visits, Visit{Endpoint: n.endpoints[out]})
		}
	}
	for _, out := range s.outs[:len(heads)] {
		out = min(out, PortID(len(channels)-1))
		sum += warm.Line(&channels[out]) + warm.Line(&lanes[out])
	}
	s.sum = sum + s.hosts(s.visits)
}
