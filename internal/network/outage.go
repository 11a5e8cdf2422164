package network

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/sim/vtime"
)

// TakeDown puts both ends of some ports' links into Down, until SetState ends that. The packets
// that are on those links or wait for them are lost, and their credits start afresh.
//
// A packet is on a link until its head is in the next switch, or its tail in the host.
// The data path keeps no list of them, so this searches all events: pass many ports at once.
func (n *Network) TakeDown(ports ...PortID) {
	n.noteChange()
	var ends []PortID
	goingDown := make([]bool, len(n.channels))
	for _, id := range ports {
		if peer := n.channels[id].peer; peer != noPort && n.ports[id].state != wire.Down && !goingDown[id] {
			ends = append(ends, id, peer)
			goingDown[id] = true
			goingDown[peer] = true
		}
	}
	if len(ends) == 0 {
		return
	}
	for _, id := range ends {
		n.emptyQueues(id)
	}
	n.cancelEvents(func(at vtime.Time, h engine.Handler, port PortID, id packetID) (PortID, bool) {
		switch h {
		case n.onHead:
			from := n.crossing(id)
			return from, goingDown[from] && at > n.engine.Now().Add(n.channels[from].delay-n.channels[from].flight)
		case n.onArrival:
			from := n.packets.transits[id].holding
			return from, goingDown[from] && !n.channels[from].toSwitch
		case n.onCredit, n.onReopen:
			return noPort, goingDown[port]
		}
		return noPort, false
	})
	for i := range n.packets.transits {
		if t := &n.packets.transits[i]; goingDown[t.holding] {
			t.heldLane = managementLane // it is across, and goes on with no credits to give back
		}
	}
	for _, id := range ends {
		n.ports[id].downed++
		n.resetPort(id)
		n.SetState(id, wire.Down)
	}
}

func (n *Network) emptyQueues(out PortID) {
	for c := &n.channels[out]; c.queued != 0; {
		n.discardBuffered(out, n.dequeue(c, n.lane(out, uint8(bits.TrailingZeros16(c.queued)))), fabric.Outage)
	}
}

// discardBuffered discards a packet that may still fill an input buffer.
func (n *Network) discardBuffered(at PortID, id packetID, cause fabric.Cause) {
	if t := &n.packets.transits[id]; t.holding != noPort {
		n.returnCredits(t, n.engine.Now())
	}
	n.discard(at, id, cause)
}

// cancelEvents cancels the events for which picks says so. Where it names a port too, the event's packet is lost there.
func (n *Network) cancelEvents(picks func(at vtime.Time, h engine.Handler, port PortID, id packetID) (lostAt PortID, cancel bool)) {
	type loss struct {
		due  vtime.Time
		port PortID
		id   packetID
	}
	var losses []loss
	n.engine.Cancel(func(at vtime.Time, h engine.Handler, arg engine.Arg) bool {
		port, id := unpack(arg)
		lostAt, cancel := picks(at, h, port, id)
		if cancel && lostAt != noPort {
			losses = append(losses, loss{at, lostAt, id})
		}
		return cancel
	})
	// The digest must not depend on how the engine keeps its events.
	slices.SortStableFunc(losses, func(a, b loss) int { return cmp.Or(cmp.Compare(a.due, b.due), cmp.Compare(a.port, b.port)) })
	for _, l := range losses {
		n.packets.transits[l.id].holding = noPort // its link is down, so it owes no credits
		n.discard(l.port, l.id, fabric.Outage)
	}
}

// resetPort leaves a port with empty queues as it was at power-on, but for its settings and counters.
func (n *Network) resetPort(id PortID) {
	p, c := &n.ports[id], &n.channels[id]
	if c.stalled {
		c.noteStall(false, n.engine.Now())
	}
	c.onlyLane = 0 // which also keeps packets off the short way through submit
	p.delayedUntil, c.firstHead, p.heads, p.expiring, p.arbiter = 0, headWait{}, nil, 0, arbiter{}
	n.fillCredits(id)
	if c.offered != 0 {
		n.wakeLater(id)
	}
}

// wakeLater is wake, but never pulls from an endpoint before the caller has returned.
func (n *Network) wakeLater(out PortID) {
	if c := &n.channels[out]; !c.wakeScheduled {
		c.wakeScheduled = true
		n.engine.Schedule(max(c.freeAt, n.engine.Now()), n.onFree, pack(out, 0))
	}
}

// PowerOff loses the packets inside a node whose links are down, and a switch's table.
func (n *Network) PowerOff(node *topo.Node) {
	n.cancelEvents(func(_ vtime.Time, h engine.Handler, port PortID, _ packetID) (PortID, bool) {
		return port, n.bringsPacket(h) && n.ports[port].topo.Node == node
	})
	n.tables[node.Index] = table{}
	if n.UsesGroups() {
		n.forgetGroups(node.Index)
	}
	for p := range node.Cabled() {
		n.clearBus(n.ID(p))
	}
}

// Rate returns the width and speed that a port's link has now, or will have once it is up.
func (n *Network) Rate(id PortID) wire.Rate { return n.ports[id].rate }

// CheckRate refuses a rate that the link of a cabled port cannot train to: the topology has its best.
func CheckRate(p *topo.Port, rate wire.Rate) error {
	switch {
	case !rate.Valid():
		return fmt.Errorf("the link of %v cannot train to the unknown rate %v", p, rate)
	case rate.Width > p.Rate.Width || rate.Speed > p.Rate.Speed:
		return fmt.Errorf("the link of %v cannot train to %v: its best is %v", p, rate, p.Rate)
	}
	return nil
}

// SetRate sets the rate of a link that is down or has carried nothing. It must pass CheckRate.
func (n *Network) SetRate(id PortID, rate wire.Rate) {
	n.noteChange()
	n.setEndRate(id, rate)
	n.setEndRate(n.channels[id].peer, rate)
}

func (n *Network) setEndRate(id PortID, rate wire.Rate) {
	p := &n.ports[id]
	n.closeStallCount(id)
	p.rate = rate
	n.setByteTime(id, rate)
}

func (n *Network) setByteTime(id PortID, rate wire.Rate) {
	n.channels[id].byteTime = ByteTimeAt(rate)
	n.inlets[id].byteTime = n.channels[id].byteTime
}

// TrainingTime returns how long a link takes to come up.
func (n *Network) TrainingTime() vtime.Duration { return n.config.Training }
