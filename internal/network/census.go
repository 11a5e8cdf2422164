package network

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/engine"
)

// census is where the packets and the credits are, as found in the queues and the events.
type census struct {
	*Network
	seen  []bool // by packet
	found int
	twice packetID        // a packet that was found in two places, or 0
	away  map[*lane]int32 // credits that packets hold, or that are on their way back
}

// Census finds every packet and every credit, between two events, and says which do not add up.
// It is for checks, and changes nothing. It counts the credits only if the packets are right.
func (n *Network) Census() (packets, credits error) {
	c := census{Network: n, seen: make([]bool, len(n.packets.transits)), away: map[*lane]int32{}}
	n.engine.Visit(c.searchEvent)
	for _, l := range n.queuedLanes() {
		c.searchQueues(l)
	}
	if c.twice != 0 {
		p := n.packets.body(c.twice)
		return fmt.Errorf("a packet from LID %d to LID %d with PSN %d is in two places", p.SLID, p.DLID, p.PSN), nil
	}
	if n.launched != n.ended+uint64(c.found) || c.found != n.packets.used {
		return fmt.Errorf("%d were sent or copied and %d delivered or lost, but the links and queues have %d, and the pool has lent %d",
			n.launched, n.ended, c.found, n.packets.used), nil
	}
	return nil, c.balanceCredits()
}

func (c *census) searchEvent(h engine.Handler, arg engine.Arg) {
	switch h {
	case c.onHead, c.onArrival, c.onIntake:
		c.count(packetID(arg.Detail()))
	case c.onCredit:
		back := creditOf(arg)
		c.away[c.lane(back.to, back.lane)] += back.blocks
	}
}

func (c *census) searchQueues(l *lane) {
	for id := range c.packetsOn(l) {
		if c.twice != 0 {
			return
		}
		c.count(id)
	}
}

func (c *census) count(id packetID) {
	if c.seen[id] {
		c.twice = id
	}
	c.seen[id] = true
	c.found++
	if t := &c.packets.transits[id]; t.holding != noPort && t.heldLane != managementLane {
		c.away[c.lane(t.holding, t.heldLane)] += blocks(t.bytes)
	}
}

func (c *census) balanceCredits() error {
	for id := range PortID(len(c.channels)) {
		if c.channels[id].peer == noPort {
			continue
		}
		for vl, l := range c.lanesOf(id, wire.DataVLs) {
			p := &c.ports[id]
			free, buffer := l.credits, c.bufferBlocks(id)
			if p.policy.served&(1<<vl) == 0 {
				free += withheld
			}
			if (vl == 0 || p.heads != nil) && c.headOf(id, vl).vlStalled {
				free += withheld
			}
			if away := c.away[l]; free < 0 || free+away != buffer {
				return fmt.Errorf("%v has %d on VL%d, and %d are in use or on their way back, but its peer's buffer has %d blocks",
					p.topo, free, vl, away, buffer)
			}
		}
	}
	return nil
}
