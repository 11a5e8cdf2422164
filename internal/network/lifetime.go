package network

import (
	"fmt"
	"math/bits"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/sim/vtime"
)

// headWait is the wait of a lane's first packet, while the lane's bit in channel.waiting is set.
//
// Nearly all waits are short, so they get no event of their own. One timer for the whole
// network looks, a lifetime after a wait began, for those that are still going on.
type headWait struct {
	since           vtime.Time
	expiryScheduled bool  // an event will come when its lifetime ends
	expired         uint8 // packets in a row
	vlStalled       bool  // the lane is in the standard's VL-stalled state
}

const stalledLifetimes = 8

func (n *Network) headOf(id PortID, vl uint8) *headWait {
	if vl == 0 {
		return &n.channels[id].firstHead
	}
	p := &n.ports[id]
	if p.heads == nil {
		p.heads = new([wire.DataVLs]headWait)
	}
	return &p.heads[vl]
}

// startWaiting notes that a lane's first packet could not leave a free port.
func (n *Network) startWaiting(out PortID, vl uint8) {
	c, h, now := &n.channels[out], n.headOf(out, vl), n.engine.Now()
	if h.vlStalled {
		for n.lane(out, vl).first != 0 {
			n.discardHead(out, vl)
		}
		return
	}
	c.waiting |= 1 << vl
	h.since, h.expiryScheduled = now, false
	if c.lifetime < fabric.NoLifetime {
		n.watch(now.Add(c.lifetime.Duration()))
	}
}

// watch has the watchdog look by some time. A part leaves that to Gather: no lifetime is as short as a window.
func (n *Network) watch(by vtime.Time) {
	if n.part != nil {
		n.watchBy = min(n.watchBy, by)
	} else if by < n.watchdog.Deadline() {
		n.watchdog.Set(by)
	}
}

// Watchdog returns the network's one timer, which only looks for packets that have waited too long.
func (n *Network) Watchdog() *engine.Timer { return n.watchdog }

func (n *Network) scheduleAllExpiries() {
	for id := range n.channels {
		n.scheduleExpiries(PortID(id))
	}
}

func (n *Network) scheduleExpiries(out PortID) {
	for lanes := n.channels[out].waiting; lanes != 0; lanes &= lanes - 1 {
		p, vl := &n.ports[out], uint8(bits.TrailingZeros8(lanes))
		if h := n.headOf(out, vl); !h.expiryScheduled && p.policy.Lifetime < fabric.NoLifetime {
			h.expiryScheduled = true
			n.engine.Schedule(max(h.since.Add(p.policy.Lifetime.Duration()), n.engine.Now()), n.onExpiry, pack(out, packetID(vl)))
		}
	}
}

// rescheduleExpiries applies a new lifetime to the packets that wait already.
func (n *Network) rescheduleExpiries(out PortID) {
	for vl := range n.lanesOf(out, wire.DataVLs) {
		n.headOf(out, vl).expiryScheduled = false
	}
	n.scheduleExpiries(out)
}

// lifetimeEnds discards a lane's first packet, unless the wait that it was called for is over.
func (n *Network) lifetimeEnds(arg engine.Arg) {
	out, lane := unpack(arg)
	p, vl, now := &n.ports[out], uint8(lane), n.engine.Now()
	h, lifetime := n.headOf(out, vl), p.policy.Lifetime
	if n.channels[out].waiting&(1<<vl) == 0 || lifetime >= fabric.NoLifetime || now < h.since.Add(lifetime.Duration()) {
		return
	}
	n.discardHead(out, vl)
	p.expiring |= 1 << vl
	n.updateGate(out)
	h.expired = min(h.expired+1, MaxStallCount)
	if p.policy.StallCount > 0 && h.expired >= p.policy.StallCount {
		h.vlStalled, h.expired = true, 0
		n.lane(out, vl).credits -= withheld
		n.engine.Schedule(now.Add(stalledLifetimes*lifetime.Duration()), n.onReopen, arg)
	}
	if n.lane(out, vl).first != 0 {
		n.startWaiting(out, vl)
	}
	n.wake(out)
}

func (n *Network) discardHead(out PortID, vl uint8) {
	n.discardBuffered(out, n.dequeue(&n.channels[out], n.lane(out, vl)), fabric.Expired)
}

func (n *Network) laneReopens(arg engine.Arg) {
	out, vl := unpack(arg)
	n.headOf(out, uint8(vl)).vlStalled = false
	n.lane(out, uint8(vl)).credits += withheld
	n.wake(out)
}

// endExpiring notes that a lane has sent a packet, which ends its run of discards.
func (n *Network) endExpiring(out PortID, vl uint8) {
	if p := &n.ports[out]; p.expiring&(1<<vl) != 0 {
		p.expiring &^= 1 << vl
		n.headOf(out, vl).expired = 0
		n.updateGate(out)
	}
}

// Stalls describes each lane whose first packet has waited for at least some time.
func (n *Network) Stalls(atLeast vtime.Duration) []string {
	var stalls []string
	for id := range n.channels {
		for lanes := n.channels[id].waiting; lanes != 0; lanes &= lanes - 1 {
			p, vl := &n.ports[id], uint8(bits.TrailingZeros8(lanes))
			since := n.headOf(PortID(id), vl).since
			if n.engine.Now().Sub(since) < atLeast {
				continue
			}
			what := fmt.Sprintf("credits from %v", p.topo.Peer)
			if p.policy.served&(1<<vl) == 0 {
				what = "a weight in its arbitration tables"
			} else if l := n.lane(PortID(id), vl); l.hasRoom(&n.packets.transits[l.first]) {
				what = "its turn in arbitration"
			}
			stalls = append(stalls, fmt.Sprintf("%v waits for %s on VL%d since %v", p.topo, what, vl, since))
		}
	}
	return stalls
}
