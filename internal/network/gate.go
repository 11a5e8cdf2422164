package network

import (
	"slices"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// updateGate lets the packets of a healthy, unwatched port skip passGate.
func (n *Network) updateGate(id PortID) {
	n.reclaimVerdicts(id)
	p, obstacles := &n.ports[id], 0
	stopsAll := p.state == wire.Down || n.observed&fabric.Sent != 0 || p.delayedUntil != 0 || p.expiring != 0
	if stopsAll || p.state != wire.Active {
		obstacles++
	}
	for i := range p.faults {
		if p.faults[i].judge != nil {
			p.onlyFault = &p.faults[i]
			obstacles++
		}
	}
	n.channels[id].gated, n.channels[id].gatesSMPs = obstacles > 0, stopsAll || p.onlyFault != nil
	if obstacles > 1 {
		p.onlyFault = nil
	}
}

// reclaimVerdicts takes back what has been lent to the channel, and lends no more until updateGate.
func (n *Network) reclaimVerdicts(id PortID) {
	p := &n.ports[id]
	p.takeBackPasses(&n.channels[id])
	p.onlyFault = nil
}

// passGate is the one place where a leaving packet's fate is decided: whether it crosses, and how
// late. A lost packet has used the wire all the same, and its credits come back.
func (n *Network) passGate(out PortID, id packetID) (late vtime.Duration, crosses bool) {
	p, c, t, body := &n.ports[out], &n.channels[out], &n.packets.transits[id], n.packets.body(id)
	switch {
	case p.state == wire.Down, p.state != wire.Active && !body.IsSMP():
		return 0, n.loseOnWire(out, id, fabric.PortNotActive)
	case t.marks&unmapped != 0:
		return 0, n.loseOnWire(out, id, fabric.NoLane)
	case p.expiring != 0:
		n.endExpiring(out, t.lane)
	}
	if n.observed&fabric.Sent != 0 {
		n.notify(fabric.Sent, out, body, 0)
	}
	verdict := errprofile.Pass
	if t.marks&copied == 0 && len(p.faults) > 0 {
		verdict = n.askProfiles(p, c, body)
	}
	if verdict == errprofile.Pass && t.marks&gateMarks == 0 && p.delayedUntil == 0 {
		return 0, true
	}
	t.marks &^= copied
	if verdict&errprofile.Lose != 0 {
		n.lostHops++
		n.noteSpoiled(out)
		return 0, n.loseOnWire(out, id, fabric.Injected)
	}
	if _, harm := verdict.Retries(); harm != errprofile.Pass {
		n.mishaps.disturbances.Add(n.engine, struct{}{})
	}
	retrying := n.retry(out, verdict) // first, so that a copy waits for it
	if verdict&errprofile.Duplicate != 0 {
		n.duplicate(out, id)
	}
	late = n.arrivalDelay(out, verdict)
	if verdict&errprofile.Corrupt != 0 || n.packets.transits[id].marks&corrupt != 0 {
		n.markCorrupt(out, id, verdict, late)
	}
	if c.toSwitch {
		late += retrying // a switch awaits the head. A host awaits the tail, which retry has moved already
	}
	return late, true
}

func (n *Network) loseOnWire(out PortID, id packetID, cause fabric.Cause) (crosses bool) {
	n.countUnsent(out, id)
	n.returnCredits(&n.packets.transits[id], n.channels[out].freeAt.Add(n.channels[out].flight))
	n.discard(out, id, cause)
	return false
}

// duplicate makes a copy the next packet of its lane. It needs the wire and credits as any other.
func (n *Network) duplicate(out PortID, original packetID) {
	id, body := n.packets.adopt(n.packets.transits[original]), n.packets.takeBody()
	t := &n.packets.transits[id]
	*body = *t.body
	t.body = body
	body.Payload = slices.Clone(body.Payload) // an agent writes its answer over a MAD
	t.holding = noPort
	t.marks |= copied
	if t.lane == managementLane {
		n.lane(out, managementLane).credits--
	}
	n.launched++
	n.enqueueFirst(out, id)
	n.wake(out)
	n.report(fabric.Duplicated, out, body)
}

// arrivalDelay returns how late the packet that is leaving will arrive. Packets that
// queue behind a delayed one come out of the link no faster than it carries them.
func (n *Network) arrivalDelay(out PortID, verdict errprofile.Verdict) vtime.Duration {
	p, now := &n.ports[out], n.engine.Now()
	by, overtake := verdict.Lateness()
	late, had := max(by, p.delayedUntil.Sub(now)), p.delayedUntil != 0
	switch {
	case late == 0:
		p.delayedUntil = 0
	case !overtake:
		p.delayedUntil = n.channels[out].freeAt.Add(late)
	}
	if late > 0 {
		n.heldUntil = max(n.heldUntil, now.Add(late))
	}
	if had != (p.delayedUntil != 0) {
		n.updateGate(out)
	}
	return late
}

// HeldUntil returns until when a fault holds some packet back, or 0. It knows only of the times when the run was whole.
func (n *Network) HeldUntil() vtime.Time { return n.heldUntil }

// markCorrupt counts a corrupt packet at the port that it is leaving for. The first finds a bad
// CRC. A switch that has begun to pass the packet on marks its end, and later ports see that.
func (n *Network) markCorrupt(out PortID, id packetID, verdict errprofile.Verdict, late vtime.Duration) {
	c, t := &n.channels[out], &n.packets.transits[id]
	if verdict.Garbles() {
		n.countGarbled(out)
	}
	if receiver := &n.ports[c.peer]; t.marks&corrupt == 0 || verdict.Garbles() {
		receiver.badCRCs++
	} else {
		receiver.markedBad++
	}
	t.marks |= corrupt
	n.checkedAt[id] = c.freeAt.Add(c.flight + late)
}

// failsCRC discards a corrupt packet if its tail has come in before a switch's port could start on it.
func (n *Network) failsCRC(out PortID, id packetID) bool {
	t, now := &n.packets.transits[id], n.engine.Now()
	if t.holding == noPort || now < n.checkedAt[id] {
		return false
	}
	in := n.channels[t.holding].peer
	n.channels[out].freeAt = now
	n.returnCredits(t, now)
	n.discard(in, id, fabric.Corrupted)
	return true
}
