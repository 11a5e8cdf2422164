package rdmep

import (
	"math"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
)

// hole is a PSN that the device has not taken, though it has seen that one or a later one.
type hole struct {
	psn wire.PSN
	// Once an attempt has been refused the sender may post the packet anew, under
	// another PSN. A straggling earlier copy must not be taken as well.
	refusal wire.Syndrome // 0 if there has been none
	attempt uint16
}

// holesSpilled is the holeCount of a peer whose holes have outgrown firstHoles. They are in its inbox until all have closed.
const holesSpilled = math.MaxUint8

// holes returns the peer's holes, in order.
func (p *peer) holes() []hole {
	if p.holeCount == holesSpilled {
		return p.inbox.holes
	}
	return p.firstHoles[:p.holeCount]
}

func (d *device) openHole(p *peer, psn wire.PSN) {
	if int(p.holeCount) < len(p.firstHoles) {
		p.firstHoles[p.holeCount] = hole{psn: psn}
		p.holeCount++
		return
	}
	box := d.needInbox(p)
	if p.holeCount != holesSpilled {
		box.holes = append(box.holes, p.firstHoles[:]...)
		p.holeCount = holesSpilled
	}
	box.holes = append(box.holes, hole{psn: psn})
}

// closeHoles removes the holes from one index up to another.
func (p *peer) closeHoles(from, to int) {
	left := slices.Delete(p.holes(), from, to)
	if p.holeCount == holesSpilled {
		p.inbox.holes = left
		if len(left) > 0 {
			return
		}
	}
	p.holeCount = uint8(len(left))
}

// forgetBefore closes the holes that the sender will never fill.
func (p *peer) forgetBefore(floor wire.PSN) {
	holes, closed := p.holes(), 0
	for closed < len(holes) && holes[closed].psn.Since(floor) < 0 {
		closed++
	}
	if closed > 0 {
		p.closeHoles(0, closed)
	}
	if floor.Since(p.unseen) > 0 {
		p.unseen = floor
	}
}

func (p *peer) hasHoleBefore(psn wire.PSN) bool {
	return p.holeCount > 0 && p.holes()[0].psn.Since(psn) < 0
}

// holeFor returns the index of a PSN's hole, or -1 if it has been taken. A new PSN opens holes up to itself.
func (d *device) holeFor(p *peer, psn wire.PSN) int {
	if psn.Since(p.unseen) < 0 {
		return slices.IndexFunc(p.holes(), func(h hole) bool { return h.psn == psn })
	}
	for ; psn.Since(p.unseen) >= 0; p.unseen = p.unseen.Add(1) {
		d.openHole(p, p.unseen)
	}
	return len(p.holes()) - 1
}
