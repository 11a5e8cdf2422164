package world

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/graph"
	"github.com/ibsim/ibsim/internal/network"
)

// Ports returns all cabled ports.
func (w *World) Ports() []*topo.Port {
	return w.Topology.Ports(func(p *topo.Port) bool { return p.Peer != nil })
}

// links returns one end of each cable.
func (w *World) links() []*topo.Port {
	return slices.DeleteFunc(w.Ports(), func(p *topo.Port) bool { return w.link(p) != p })
}

// link returns the end that stands for a port's cable.
func (w *World) link(p *topo.Port) *topo.Port {
	if p.Peer != nil && w.Network.ID(p.Peer) < w.Network.ID(p) {
		return p.Peer
	}
	return p
}

// State returns a port's logical state.
func (w *World) State(p *topo.Port) wire.PortState { return w.Network.State(w.Network.ID(p)) }

func (w *World) isUpOrTraining(p *topo.Port) bool {
	return w.State(p) != wire.Down || w.Subnet.Training(p)
}

func (w *World) onlyActive(ports []*topo.Port) []*topo.Port {
	return slices.DeleteFunc(slices.Clone(ports), func(p *topo.Port) bool { return w.State(p) != wire.Active })
}

// SetProfile sets one layer of the error profiles on the packets that leave a port. nil clears it.
func (w *World) SetProfile(p *topo.Port, layer Layer, profile errprofile.Profile) {
	if !w.Config.own.AreConfined && network.RunsOwnCode(profile) {
		w.Threads.Tie()
	}
	Must(w.Network.SetProfile(w.Network.ID(p), int(layer), profile))
}

// IsHost reports whether a port was a host's at power-on.
func (w *World) IsHost(p *topo.Port) bool { return w.hostsAtPowerOn[p] }

// OwnerOfLID returns the Active one among some hosts that has a LID, or nil.
func (w *World) OwnerOfLID(hosts []*topo.Port, lid wire.LID) *topo.Port {
	return first(hosts, func(p *topo.Port) bool {
		id := w.Network.ID(p)
		lmc := w.Network.LMC(id)
		return w.State(p) == wire.Active && w.Network.LID(id)>>lmc == lid>>lmc
	})
}

// CheckActive says why a host cannot send or receive data, if it cannot.
func (w *World) CheckActive(host *topo.Port) error {
	hasSM := func(p *topo.Port) bool { return w.SMs.at(p) != nil }
	switch state := w.State(host); {
	case state == wire.Active:
		return nil
	case len(w.SMs.all) > 0 && !slices.ContainsFunc(graph.Reachable(host), hasSM):
		return fmt.Errorf("host %v is not cabled to the subnet of the SM on %v", host, w.SMs.firstPort)
	case !w.SMs.up.Done():
		return errors.New("the subnet is not up yet: call AwaitSubnetUp first")
	case !w.Subnet.Adapter(host).Configured():
		return fmt.Errorf("host %v is %v, and no SM has configured it since it booted: wait for that, or leave it out with hosts", host, state)
	default:
		return fmt.Errorf("host %v is %v", host, state)
	}
}

// endPortName is the shortest name by which an end port is found.
func endPortName(p *topo.Port) string {
	if isFirstEndPort(p) {
		return p.Node.String()
	}
	return p.String()
}

func isFirstEndPort(p *topo.Port) bool {
	return !slices.ContainsFunc(p.Node.Ports[:p.Num], func(earlier topo.Port) bool { return earlier.IsEndPort() })
}
