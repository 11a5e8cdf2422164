package network

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/countdown"
	"github.com/ibsim/ibsim/sim"
)

// fault is one layer of a port's error profile.
type fault struct {
	layer  int
	judge  errprofile.Judge
	random *sim.Stream     // goes on across changes of profile, so that a repeated one draws anew
	awaits errprofile.Kind // the kinds of packet that it aims at; 0 once one has come

	countdowns countdown.Set
	// lender is the countdown of a judge that ignores the packets, and else nil. It lends the channel
	// the verdicts that are known to be Pass, so most packets of a lossy fabric touch none of this.
	lender *countdown.Countdown
}

func ignoresPackets(profile errprofile.Profile) bool {
	switch profile.(type) {
	case errprofile.Drop, errprofile.GilbertElliott:
		return true
	}
	return false
}

// SetProfile sets one layer of a port's error profile; nil clears it. Layers, numbered
// from 0, keep independent sources of faults from replacing each other.
func (n *Network) SetProfile(id PortID, layer int, profile errprofile.Profile) error {
	p := &n.ports[id]
	n.reclaimVerdicts(id)
	defer n.updateGate(id)
	n.noteChange()
	i, found := p.findLayer(layer)
	if !found && profile == nil {
		return nil
	}
	if !found {
		p.faults = slices.Insert(p.faults, i, fault{layer: layer})
	}
	f := &p.faults[i]
	var judge errprofile.Judge
	var countdowns countdown.Set
	if profile != nil {
		if f.random == nil {
			f.random = n.engine.Stream(fmt.Sprintf("fault %d at %v", layer, p.topo.ID()))
		}
		watched, err := errprofile.Watch(profile, f.random)
		if err != nil {
			return fmt.Errorf("error profile of %v: %w", p.topo, err)
		}
		judge, countdowns = watched.Judge, *countdown.SetOf(watched)
	}
	*f = fault{layer: layer, judge: judge, random: f.random, countdowns: countdowns}
	if ignoresPackets(profile) {
		f.lender = countdowns.All[0]
	}
	if profile != nil {
		f.awaits = aimOf(profile)
		n.mayDuplicate = n.mayDuplicate || f.lender == nil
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
	p.takeBackPasses(c)
	verdict := errprofile.Pass
	for i := range p.faults {
		if f := &p.faults[i]; f.judge != nil {
			own := f.judge(view)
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
	if p.onlyFault != nil && p.onlyFault.lender != nil {
		c.knownPasses = uint8(p.onlyFault.lender.Pass(math.MaxUint8))
	}
	return verdict
}

// takeBackPasses undoes what askProfiles has lent to the port's channel.
func (p *port) takeBackPasses(c *channel) {
	if c.knownPasses > 0 {
		p.onlyFault.lender.TakeBack(int64(c.knownPasses))
		c.knownPasses = 0
	}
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
