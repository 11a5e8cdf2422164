package network

import (
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// errorCounts is the packets that were lost at a port, by cause.
type errorCounts [fabric.Outage + 1]uint64

func (e *errorCounts) of(cause fabric.Cause) uint64 {
	if e == nil {
		return 0
	}
	return e[cause]
}

// traffic is what has passed a port in one direction.
type traffic struct{ packets, words uint64 }

// tally is the latest part of some traffic, in half the space.
type tally struct{ packets, words uint32 }

// count reports whether the tally must now be carried.
func (t *tally) count(bytes uint16) (full bool) {
	t.packets++
	t.words += uint32(bytes / 4) // as PktLen does, this leaves out the VCRC
	return t.words >= 1<<31
}

func (t *tally) carry(to *traffic) { *to, *t = to.plus(*t), tally{} }

func (t traffic) plus(latest tally) traffic {
	return traffic{t.packets + uint64(latest.packets), t.words + uint64(latest.words)}
}

func (n *Network) sent(id PortID) traffic { return n.ports[id].sent.plus(n.channels[id].sent) }

// Counters reads a port's counters.
func (n *Network) Counters(id PortID) fabric.Counters {
	p, lost := &n.ports[id], n.lostTowards(id)
	out, in := n.sent(id), p.received.plus(n.inlets[id].received)
	c := fabric.Counters{
		SymbolErrorCounter: p.bitErrors.received, LinkRetries: p.bitErrors.retries,
		LinkDowned: p.downed, PKeyViolations: p.errors.of(fabric.BadPKey), PortXmitWait: n.xmitWait(id),
		PortXmitDiscards: p.errors.of(fabric.Injected) + p.errors.of(fabric.PortNotActive) + p.errors.of(fabric.Expired) + p.errors.of(fabric.Outage),
		PortRcvErrors:    lost + p.badCRCs, PortRcvRemotePhysicalErrors: lost + p.markedBad,
		PortRcvSwitchRelayErrors: p.errors.of(fabric.NoRoute), VL15Dropped: p.errors.of(fabric.VL15Full),
		PortXmitPkts: out.packets, PortXmitData: out.words,
		PortRcvPkts: in.packets, PortRcvData: in.words,
	}
	if p.topo != nil && p.topo.Node.Type == wire.Switch {
		c.PortRcvSwitchRelayErrors += p.errors.of(fabric.NoLane)
	} else {
		c.PortXmitDiscards += p.errors.of(fabric.NoLane)
	}
	return c
}

func (n *Network) stalledAtThisRate(id PortID) vtime.Duration {
	c := &n.channels[id]
	if c.stalled {
		return c.stalledFor + vtime.Duration(n.engine.Now())
	}
	return c.stalledFor
}

func (n *Network) xmitWait(id PortID) uint64 {
	p, out := &n.ports[id], &n.channels[id]
	stalled := n.stalledAtThisRate(id)
	if stalled == 0 {
		return p.waited
	}
	return p.waited + uint64(stalled/out.byteTime.Of(int(p.rate.Width)))
}

// Hops returns how many times a packet was put on a link, even to be lost there.
func (n *Network) Hops() uint64 {
	hops := n.lostHops
	for id := range n.channels {
		hops += n.sent(PortID(id)).packets
	}
	return hops
}

// InFlight returns how many packets are on links or in queues.
func (n *Network) InFlight() int { return int(n.launched - n.ended) }

// Landing returns a test of whether all packets that are in flight now have been delivered or lost.
// A later call adds the packets of its time to what this test waits for.
func (n *Network) Landing() (landed func() bool) {
	if n.landing == nil {
		n.Observe(fabric.Delivered, func(e fabric.Event) { delete(n.landing, e.Packet) })
	}
	pool := &n.packets
	free := make([]bool, len(pool.transits))
	for id := pool.free; id != 0; id = pool.transits[id].next {
		free[id] = true
	}
	n.landing = map[*wire.Packet]bool{}
	for id := 1; id < len(free); id++ {
		if !free[id] {
			n.landing[pool.body(packetID(id))] = true
		}
	}
	return func() bool { return len(n.landing) == 0 }
}
