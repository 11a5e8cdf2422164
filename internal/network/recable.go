package network

import (
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/sim/vtime"
)

// lostTowards returns how many packets faults have lost on their way to a port. The data path counts them at the peer.
func (n *Network) lostTowards(id PortID) uint64 {
	return n.ports[id].lostOffset + n.ports[n.channels[id].peer].errors.of(fabric.Injected)
}

// Recable follows the topology, in which these ports have got other peers or none. All must be
// Down, and their old and new peers among them. Each keeps its counters.
func (n *Network) Recable(ports ...*topo.Port) {
	ids, before := make([]PortID, len(ports)), make([]uint64, len(ports))
	for i, p := range ports {
		ids[i] = n.ID(p)
		before[i] = n.lostTowards(ids[i])
		n.equip(p)
	}
	n.forgetCrossings(ids)
	for i, id := range ids {
		n.replug(id)
		n.ports[id].lostOffset += before[i] - n.lostTowards(id)
	}
}

// forgetCrossings deals with the packets that crossed some channels just before those went down,
// and still name them. One that has yet to be routed would turn up in the new peer, so it is lost.
func (n *Network) forgetCrossings(ids []PortID) {
	n.cancelEvents(func(_ vtime.Time, h engine.Handler, _ PortID, id packetID) (PortID, bool) {
		if h != n.onHead {
			return noPort, false
		}
		from := n.crossing(id)
		return from, slices.Contains(ids, from)
	})
	for i := range n.packets.transits {
		if t := &n.packets.transits[i]; slices.Contains(ids, t.holding) {
			t.holding = noPort
		}
	}
}

// replug points a channel at its port's peer. Without one it keeps its rate, at which a host goes on sending into nothing.
func (n *Network) replug(id PortID) {
	p, c := &n.ports[id], &n.channels[id]
	if p.topo.Peer == nil {
		c.peer = noPort
		return
	}
	wasTrunk := c.toSwitch
	n.connectToPeer(id)
	n.resetPort(id) // its credits are those of its new peer's buffer
	n.setEndRate(id, p.topo.Rate)
	if p.topo.Node.Type == wire.Switch && c.toSwitch != wasTrunk {
		q := p.policy.QoS
		q.Lifetime, q.StallCount = n.config.LeafLifetime, n.config.LeafStallCount
		if c.toSwitch {
			q.Lifetime, q.StallCount = n.config.QoS.Lifetime, n.config.QoS.StallCount
		}
		n.setPolicy(id, newPolicy(q))
	}
}
