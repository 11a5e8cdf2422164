package network

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim"
)

// fault is one layer of a port's error profile.
type fault struct {
	layer  int
	judge  errprofile.Judge
	random *sim.Stream     // goes on across changes of profile, so that a repeated one draws anew
	awaits errprofile.Kind // the kinds of packet that it aims at; 0 once one has come

	// A judge that ignores the packets is asked ahead of them, many verdicts at a time.
	// Most packets of a lossy fabric then touch none of its state.
	drawsAhead bool
	passes     uint8 // verdicts of Pass that are drawn and not used yet
	thenLose   bool  // the verdict after those passes is Lose
}

const verdictsAhead = 100

func ignoresPackets(profile errprofile.Profile) bool {
	switch profile.(type) {
	case errprofile.Drop, errprofile.GilbertElliott:
		return true
	}
	return false
}

func (f *fault) verdict(p errprofile.Packet) errprofile.Verdict {
	if !f.drawsAhead {
		return f.judge(p)
	}
	if f.passes == 0 {
		for !f.thenLose && f.passes < verdictsAhead {
			f.thenLose = f.judge(p) == errprofile.Lose
			if !f.thenLose {
				f.passes++
			}
		}
	}
	if f.passes == 0 {
		f.thenLose = false
		return errprofile.Lose
	}
	f.passes--
	return errprofile.Pass
}

// SetProfile sets one layer of a port's error profile; nil clears it. Layers, numbered
// from 0, keep independent sources of faults from replacing each other.
func (n *Network) SetProfile(id PortID, layer int, profile errprofile.Profile) error {
	p := &n.ports[id]
	n.reclaimVerdicts(id)
	defer n.updateGate(id)
	i, found := p.findLayer(layer)
	if !found && profile == nil {
		return nil
	}
	if !found {
		p.faults = slices.Insert(p.faults, i, fault{layer: layer})
	}
	f := &p.faults[i]
	var judge errprofile.Judge
	if profile != nil {
		if f.random == nil {
			f.random = n.engine.Stream(fmt.Sprintf("fault %d at %v", layer, p.topo.ID()))
		}
		var err error
		judge, err = profile.Start(f.random)
		if err != nil {
			return fmt.Errorf("error profile of %v: %w", p.topo, err)
		}
	}
	*f = fault{layer: layer, judge: judge, random: f.random, drawsAhead: ignoresPackets(profile)}
	if profile != nil {
		f.awaits = aimOf(profile)
		n.mayDuplicate = n.mayDuplicate || !f.drawsAhead
		if aim := (Aim{layer, f.awaits}); !n.mishaps.aims[aim] {
			n.mishaps.aims[aim] = false
		}
	}
	return nil
}

// RemoveLayer clears a layer that will not be set again, and leaves no trace of it for packets to pass.
func (n *Network) RemoveLayer(id PortID, layer int) {
	p := &n.ports[id]
	n.reclaimVerdicts(id)
	if i, found := p.findLayer(layer); found {
		p.faults = slices.Delete(p.faults, i, i+1)
	}
	n.updateGate(id)
}

func (p *port) findLayer(layer int) (int, bool) {
	return slices.BinarySearchFunc(p.faults, layer, func(f fault, layer int) int { return f.layer - layer })
}

// OnVerdict shows fn the verdicts of a port's layers on each packet, in their order. It sees
// them all only on ports that have some profile other than Drop and GilbertElliott.
func (n *Network) OnVerdict(fn func(at *topo.Port, p *wire.Packet, layer int, v errprofile.Verdict)) {
	n.onVerdict = fn
}

// aimOf returns the kinds of packet that a profile can touch, as far as Only, Nth and EveryNth tell.
func aimOf(profile errprofile.Profile) (kinds errprofile.Kind) {
	switch p := profile.(type) {
	case errprofile.Nth:
		return cmp.Or(p.Of, errprofile.All)
	case errprofile.EveryNth:
		return cmp.Or(p.Of, errprofile.All)
	case wrapper:
		inner, shown := p.Wrapped()
		return aimOf(inner) & shown
	case errprofile.Any:
		for _, part := range p {
			kinds |= aimOf(part)
		}
		return kinds
	}
	return errprofile.All
}

// RunsOwnCode reports whether a profile calls code of the scenario's, which might share state among ports.
func RunsOwnCode(profile errprofile.Profile) bool {
	switch p := profile.(type) {
	case nil, errprofile.Verdict, errprofile.Drop, errprofile.GilbertElliott, errprofile.Nth, errprofile.EveryNth, errprofile.BitErrors, errprofile.RawBitErrors:
		return false
	case wrapper:
		inner, _ := p.Wrapped()
		return p.HasOwnCode() || RunsOwnCode(inner)
	case errprofile.Any:
		return slices.ContainsFunc(p, RunsOwnCode)
	}
	return true
}

// wrapper is a profile from Only, Window, Where or Instead.
type wrapper interface {
	// Wrapped returns the profile inside, and the kinds of packet that may reach it.
	Wrapped() (errprofile.Profile, errprofile.Kind)
	// HasOwnCode reports whether it calls a function of the scenario's.
	HasOwnCode() bool
}

// Aim stands for the profiles of one layer, on any ports, that aim at the same kinds of packet.
type Aim struct {
	Layer int
	Kinds errprofile.Kind
}

// IdleAims returns those whose profiles have never been shown a packet of their kinds.
func (n *Network) IdleAims() []Aim {
	var idle []Aim
	for aim, met := range n.mishaps.aims {
		if !met {
			idle = append(idle, aim)
		}
	}
	slices.SortFunc(idle, func(a, b Aim) int { return cmp.Or(a.Layer-b.Layer, cmp.Compare(a.Kinds, b.Kinds)) })
	return idle
}

// askProfiles asks all layers of a port, and lends the channel the verdicts that are known to follow.
func (n *Network) askProfiles(p *port, c *channel, body *wire.Packet) errprofile.Verdict {
	view := errprofile.Packet{Time: n.engine.Now(), Kind: KindOf(body), Bytes: body.Bytes(), PSN: uint32(body.PSN), Link: p.link}
	if body.IsMAD() {
		view.Attribute = uint16((*mad.MAD)(body.Payload).Attribute())
	}
	if p.onlyFault != nil {
		p.onlyFault.passes += c.knownPasses
	}
	verdict := errprofile.Pass
	for i := range p.faults {
		if f := &p.faults[i]; f.judge != nil {
			own := f.verdict(view)
			verdict = verdict.And(own)
			if n.onVerdict != nil {
				n.onVerdict(p.topo, body, f.layer, own)
			}
			if view.Kind&f.awaits != 0 {
				n.mishaps.metAims.Add(n.engine, Aim{f.layer, f.awaits})
				f.awaits = 0
			}
		}
	}
	if p.onlyFault != nil {
		c.knownPasses, p.onlyFault.passes = p.onlyFault.passes, 0
	}
	return verdict
}

// KindOf classifies a packet as error profiles do.
func KindOf(p *wire.Packet) errprofile.Kind {
	switch {
	case p.IsSMP():
		return errprofile.SMP
	case p.IsMAD():
		return errprofile.GMP
	case p.IsControl():
		return errprofile.Control
	case !p.IsAnswer():
		return errprofile.Data
	case p.Syndrome.IsAck():
		return errprofile.Ack
	case p.Syndrome.IsRNRNak():
		return errprofile.RNRNak
	default:
		return errprofile.Nak
	}
}
