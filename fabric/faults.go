package fabric

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// fault is one layer of a port's error profile.
type fault struct {
	judge  errprofile.Judge
	random *sim.Stream // goes on across changes of profile, so that a repeated one draws anew
}

// SetProfile sets one layer of a port's error profile; nil clears it. Layers, numbered
// from 0, keep independent sources of faults from replacing each other.
func (n *Network) SetProfile(id PortID, layer int, profile errprofile.Profile) error {
	p := &n.ports[id]
	for len(p.faults) <= layer {
		p.faults = append(p.faults, fault{})
	}
	f := &p.faults[layer]
	var judge errprofile.Judge
	if profile != nil {
		if f.random == nil {
			f.random = n.engine.Stream(fmt.Sprintf("fault %d at %v", layer, p.topo))
		}
		var err error
		if judge, err = profile.Start(f.random); err != nil {
			return fmt.Errorf("error profile of %v: %w", p.topo, err)
		}
	}
	f.judge = judge
	n.reviewGate(id)
	return nil
}

// reviewGate lets the packets of a healthy, unwatched port skip admit.
func (n *Network) reviewGate(id PortID) {
	p := &n.ports[id]
	n.channels[id].gated = p.state != wire.Active || n.observed&Sent != 0 ||
		slices.ContainsFunc(p.faults, func(f fault) bool { return f.judge != nil })
}

// admit is the one place where a leaving packet's fate is decided. A lost packet
// has used the wire all the same, and its credits come back.
func (n *Network) admit(out PortID, id packetID) bool {
	p, body := &n.ports[out], &n.packets.bodies[id]
	var cause Cause
	if p.state != wire.Active && !body.IsSMP() {
		cause = PortNotActive
	} else {
		n.report(Sent, out, body, 0)
		if n.judge(p, body) == errprofile.Pass {
			return true
		}
		cause = Injected
		n.lostHops++
	}
	n.vacate(&n.packets.transits[id], n.channels[out].freeAt+vtime.Time(n.config.LinkDelay))
	n.discard(out, id, cause)
	return false
}

func (n *Network) judge(p *port, body *wire.Packet) errprofile.Verdict {
	if len(p.faults) == 0 {
		return errprofile.Pass
	}
	view := errprofile.Packet{Time: n.engine.Now(), Kind: KindOf(body), Bytes: body.Bytes(), PSN: uint32(body.PSN)}
	if body.IsMAD() {
		view.Attribute = uint16((*mad.MAD)(body.Payload).Attribute())
	}
	verdict := errprofile.Pass
	for _, f := range p.faults {
		if f.judge != nil {
			verdict = max(verdict, f.judge(view))
		}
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
