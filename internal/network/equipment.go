package network

import (
	"cmp"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/sim/vtime"
)

func (n *Network) equip(p *topo.Port) {
	id, profile := n.ID(p), n.config.Equipment.At(p)
	n.ports[id].hardware = profile
	if p.Node.Type != wire.Switch {
		n.setBus(id, &profile.Host)
	}
}

func (n *Network) setDelays(id PortID) {
	c := &n.channels[id]
	peer := n.ports[c.peer].hardware
	link := n.config.Equipment.For(n.ports[id].topo.Rate.Speed) // the code goes with the speed, whatever the devices
	c.flight = n.cableDelay(id) + link.FECDelay
	c.delay = c.flight + peer.Host.AdapterDelay
	if c.toSwitch {
		c.delay = c.flight + peer.SwitchDelay
	}
	n.ports[id].link = link.Link(n.cableDelay(id))
}

func (n *Network) cableDelay(id PortID) vtime.Duration {
	return cmp.Or(n.ports[id].topo.CableDelay(), n.config.LinkDelay)
}

// Hardware returns a port's profile.
func (n *Network) Hardware(id PortID) *hardware.Profile { return n.ports[id].hardware }

// Delay returns how long a packet that leaves a cabled port spends in the cable and in the node at its end, on an idle fabric.
func (n *Network) Delay(id PortID) vtime.Duration { return n.channels[id].delay }

// CreditRoundTrip returns how long a cabled port's credit is away, at the least, besides its packet's time on the wire.
func (n *Network) CreditRoundTrip(id PortID) vtime.Duration {
	return n.Delay(id) + n.channels[id].flight
}
