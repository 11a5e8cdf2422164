package hca

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/graph"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/network"
	"github.com/ibsim/ibsim/internal/observe/seam"
)

// link is a cable that has been down at some time. Both its ports lead to it.
type link struct {
	cut       bool
	unplugged bool
	ceiling   wire.Rate // the rate of the last Retrain, if any
	training  *engine.Timer
}

func (s *Subnet) link(p *topo.Port) *link {
	if s.links[p] == nil {
		place := engine.Place(min(s.network.ID(p), s.network.ID(p.Peer)))
		l := &link{training: s.engine.NewTimerAt(place, func() { s.endTraining(p) })}
		s.links[p], s.links[p.Peer] = l, l
	}
	return s.links[p]
}

func (s *Subnet) state(p *topo.Port) wire.PortState { return s.network.State(s.network.ID(p)) }

// setState is the one place where ports change their state. For Down and Init it takes both ends of each link.
func (s *Subnet) setState(state wire.PortState, ports ...*topo.Port) {
	ports = slices.DeleteFunc(slices.Clone(ports), func(p *topo.Port) bool { return s.state(p) == state })
	ids := make([]network.PortID, len(ports))
	for i, p := range ports {
		ids[i] = s.network.ID(p)
	}
	if state == wire.Down {
		s.network.TakeDown(ids...)
	}
	for _, id := range ids {
		s.network.SetState(id, state)
	}
	if s.network.UsesGroups() && len(ids) > 0 { // switches move flows off a port that fails, and back
		s.announce(seam.Rerouted)
	}
	for _, p := range ports {
		if a := s.adapters[p]; a != nil {
			a.configured = a.configured || state == wire.Active
			a.tellWatchers(state)
		}
	}
	if state > wire.Init {
		return // the SM's own steps are no news
	}
	told := map[*topo.Node]bool{}
	for _, p := range ports {
		if node := p.Node; node.Type == wire.Switch && s.Alive(node) && !told[node] {
			told[node] = true
			s.adapters[&node.Ports[0]].linkChanged()
		}
	}
}

// bounce takes the links of some cabled ports down. Those that nothing keeps down start to train.
func (s *Subnet) bounce(ports ...*topo.Port) {
	var ends []*topo.Port
	for _, p := range ports {
		s.link(p).training.Stop()
		s.train(p)
		ends = append(ends, p, p.Peer)
	}
	s.setState(wire.Down, ends...)
}

// train starts the training of a link, unless it has begun or something keeps the link down.
func (s *Subnet) train(p *topo.Port) {
	l := s.link(p)
	if l.cut || l.unplugged || l.training.Pending() || !s.Alive(p.Node) || !s.Alive(p.Peer.Node) {
		return
	}
	if _, canTrain := s.agents.LinkRate(p); canTrain {
		l.training.Set(s.engine.Now().Add(s.network.TrainingTime()))
	}
}

// endTraining brings a link up, unless a Set has come in the way since the training began.
func (s *Subnet) endTraining(p *topo.Port) {
	rate, canTrain := s.agents.LinkRate(p)
	if !canTrain {
		return
	}
	if rate != s.network.Rate(s.network.ID(p)) {
		s.setRate(p, rate)
	}
	s.setState(wire.Init, p, p.Peer)
}

// Training reports whether a port's link is about to come up.
func (s *Subnet) Training(p *topo.Port) bool {
	return s.links[p] != nil && s.links[p].training.Pending()
}

// CutLinks takes the links of some cabled ports down, and keeps them so until MendLinks.
func (s *Subnet) CutLinks(ports ...*topo.Port) {
	ports = slices.DeleteFunc(slices.Clone(ports), func(p *topo.Port) bool { return p.Peer == nil }) // Plug may have taken their peers
	for _, p := range ports {
		s.link(p).cut = true
	}
	s.bounce(ports...)
}

// MendLinks lets links that were cut train, as soon as both their nodes are alive. They come up in Init.
func (s *Subnet) MendLinks(ports ...*topo.Port) {
	for _, p := range ports {
		if l := s.links[p]; l != nil && l.cut {
			l.cut = false
			s.train(p)
		}
	}
}

// Retrain takes a link down and has it train to a rate, which it keeps until the next Retrain.
// At time zero the link has that rate from the start.
func (s *Subnet) Retrain(p *topo.Port, rate wire.Rate) error {
	if err := network.CheckRate(p, rate); err != nil || p.Peer == nil {
		return err
	}
	if s.engine.Now() > 0 { // or else the SM would bring the subnet up without it
		s.bounce(p)
	}
	s.link(p).ceiling = rate
	s.setRate(p, rate)
	if s.state(p) == wire.Down {
		s.train(p) // its ports may agree on this rate, where they did not on the last
	}
	return nil
}

// Reachable returns the end ports that an SM on the given one could discover now, over
// the links that are up. The first is that port itself. A dead node reaches none.
func (s *Subnet) Reachable(from *topo.Port) []*topo.Port {
	if !s.Alive(from.Node) {
		return nil
	}
	return graph.ReachableOver(from, func(p *topo.Port) bool { return s.state(p) != wire.Down })
}

// Plugged reports whether a port has a cable that Unplug has not pulled.
func (s *Subnet) Plugged(p *topo.Port) bool {
	return p.Peer != nil && (s.links[p] == nil || !s.links[p].unplugged)
}

// Unplug pulls the cables of some cabled ports. MendLinks does not undo that, and the topology
// keeps each until Plug needs one of its ports for another.
func (s *Subnet) Unplug(ports ...*topo.Port) {
	for _, p := range ports {
		s.link(p).unplugged = true
	}
	s.bounce(ports...)
}

// Plug joins two sockets that are not Plugged, and changes the topology if it has no such cable, which
// then gets that valid rate. The link is in Init at once, unless a fault holds it down.
func (s *Subnet) Plug(a, b *topo.Port, rate wire.Rate) {
	if a.Peer != b {
		s.recable(a, b, rate)
	}
	l := s.link(a)
	l.unplugged = false
	s.train(a)
	if s.Training(a) {
		l.training.Stop()
		s.endTraining(a)
	}
}

func (s *Subnet) recable(a, b *topo.Port, rate wire.Rate) {
	changed := slices.DeleteFunc([]*topo.Port{a, b, a.Peer, b.Peer}, func(p *topo.Port) bool { return p == nil })
	isNewCable := a.Peer != b
	for _, p := range changed {
		if isNewCable {
			p.Delay = 0
		}
		p.Peer = nil
		delete(s.links, p)
	}
	a.Peer, a.Rate, b.Peer, b.Rate = b, rate, a, rate
	s.network.Recable(changed...)
	s.announce(seam.Rerouted)
	for _, p := range changed {
		if p.IsEndPort() && s.adapters[p] == nil {
			s.attach(p)
		} else if p.IsEndPort() {
			s.adapters[p].hardware = s.network.Hardware(s.network.ID(p))
		}
	}
}
