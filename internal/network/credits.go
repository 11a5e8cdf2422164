package network

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Credits count blocks of 64 bytes, rounded up for each packet.
const (
	blockBytes = 64
	maxBlocks  = (wire.MaxMTU + wirefmt.MostHeaders + blockBytes - 1) / blockBytes
)

// withheld is taken off a lane's credits for each reason that it must not send,
// so that a sending port has only one thing to check. It exceeds any buffer.
const withheld = 1 << 28

func blocks(bytes uint16) int32 { return int32((uint32(bytes) + blockBytes - 1) / blockBytes) }

// bufferBlocks returns the credits that a port has on each data lane while its peer's buffer is empty.
func (n *Network) bufferBlocks(id PortID) int32 {
	if peer := n.channels[id].peer; peer != noPort {
		id = peer
	}
	return int32(n.ports[id].hardware.BufferBytes / blockBytes)
}

func (n *Network) fillCredits(id PortID) {
	for vl, l := range n.lanesOf(id, allLanes) {
		l.credits = n.fullCredits(id, vl)
	}
}

// fullCredits returns those of a lane at rest.
func (n *Network) fullCredits(id PortID, vl uint8) int32 {
	switch p := &n.ports[id]; {
	case vl == managementLane && p.topo.Node.Type != wire.Switch:
		return 1 << 30 // a host's SMPs wait in its memory
	case vl == managementLane:
		return int32(n.config.VL15Packets)
	case p.policy != nil && p.policy.served&(1<<vl) == 0:
		return n.bufferBlocks(id) - withheld
	}
	return n.bufferBlocks(id)
}

// returnCredits frees a packet's place in an input buffer at a time to come.
func (n *Network) returnCredits(t *transit, at vtime.Time) {
	back := credit{t.holding, t.heldLane, blocks(t.bytes)}
	t.holding = noPort
	switch {
	case back.lane == managementLane:
	case n.isAbroad(back.to):
		n.mailCredit(at, back)
	default:
		n.sendCredit(at, back)
	}
}

// sendCredit has a credit that leaves at some time reach its port a link delay later.
//
// Most credits need no event. If the port could not run out before this one is due,
// even by sending only the smallest packets, then having it early changes nothing.
func (n *Network) sendCredit(leaves vtime.Time, back credit) {
	c := &n.channels[back.to]
	l := n.laneOf(c, back.to, back.lane)
	due := leaves + vtime.Time(c.flight)
	spare := int(l.credits) - maxBlocks
	leastBytes := spare * wirefmt.BaseHeaders // the smallest packet is only its headers, and takes one credit
	if spare > 0 && !n.creditEvents && c.byteTime.outlasts(leastBytes, due.Sub(n.engine.Now())) {
		l.credits += back.blocks
		return
	}
	n.engine.Schedule(due, n.onCredit, back.arg())
}

// credit is room that a port's peer has made on one lane.
type credit struct {
	to     PortID
	lane   uint8
	blocks int32
}

func (c credit) arg() engine.Arg {
	return engine.NewArg(engine.Place(c.to), uint32(c.blocks)<<8|uint32(c.lane))
}

func creditOf(arg engine.Arg) credit {
	return credit{PortID(arg.Place()), uint8(arg.Detail()), int32(arg.Detail() >> 8)}
}

// creditArrives takes all of a port's credits of this instant, so that its arbiter chooses among their lanes.
func (n *Network) creditArrives(arg engine.Arg) {
	back := creditOf(arg)
	c := &n.channels[back.to]
	n.laneOf(c, back.to, back.lane).credits += back.blocks
	for n.engine.NextIsTied(n.onCredit, arg.Place()) {
		more := creditOf(n.engine.TakeTied())
		n.lane(more.to, more.lane).credits += more.blocks
	}
	if c.stalled {
		n.wake(back.to)
	}
}

func (c *channel) noteStall(stalled bool, now vtime.Time) {
	c.stalled = stalled
	if stalled {
		c.stalledFor -= vtime.Duration(now)
	} else {
		c.stalledFor += vtime.Duration(now)
	}
}
