package fabric

import (
	"fmt"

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

	// A judge that ignores the packets is asked ahead of them, many verdicts at a time.
	// Most packets of a lossy fabric then touch none of its state.
	blind    bool
	passes   uint8 // verdicts drawn and not used yet
	thenLose bool
}

const verdictsAhead = 100

func isBlind(profile errprofile.Profile) bool {
	switch profile.(type) {
	case errprofile.Drop, errprofile.GilbertElliott:
		return true
	}
	return false
}

func (f *fault) verdict(p errprofile.Packet) errprofile.Verdict {
	if !f.blind {
		return f.judge(p)
	}
	if f.passes == 0 {
		for !f.thenLose && f.passes < verdictsAhead {
			if f.thenLose = f.judge(p) == errprofile.Lose; !f.thenLose {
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
	n.closeGate(id)
	defer n.reviewGate(id)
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
	*f = fault{judge: judge, random: f.random, blind: isBlind(profile)}
	return nil
}

// reviewGate lets the packets of a healthy, unwatched port skip admit.
func (n *Network) reviewGate(id PortID) {
	n.closeGate(id)
	p, obstacles := &n.ports[id], 0
	if p.state != wire.Active || n.observed&Sent != 0 {
		obstacles++
	}
	for i := range p.faults {
		if p.faults[i].judge != nil {
			p.sole = &p.faults[i]
			obstacles++
		}
	}
	if n.channels[id].gated = obstacles > 0; obstacles > 1 {
		p.sole = nil
	}
}

// closeGate takes back the verdicts that admit has lent to the channel.
func (n *Network) closeGate(id PortID) {
	if p, c := &n.ports[id], &n.channels[id]; p.sole != nil {
		p.sole.passes += c.quiet
		p.sole, c.quiet = nil, 0
	}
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
			if p.sole != nil {
				n.channels[out].quiet, p.sole.passes = p.sole.passes, 0
			}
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
	for i := range p.faults {
		if f := &p.faults[i]; f.judge != nil {
			verdict = max(verdict, f.verdict(view))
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
