package network

import (
	"math"
	"math/bits"
	"slices"

	"github.com/ibsim/ibsim/fabric"
)

// arbiter is a port's place in its arbitration tables. A port that has only ever used one lane does without.
type arbiter struct {
	high, low cursor
	highBytes int32 // sent since the low table last had its chance
}

type cursor struct{ entry, spent int16 }

const highLimitUnit = 4096

func severalLanes(lanes uint8) bool { return lanes&(lanes-1) != 0 }

// arbitrate picks the next packet from the lanes with work, or none if all lack credits.
func (n *Network) arbitrate(out PortID, lanes uint8) packetID {
	p, c := &n.ports[out], &n.channels[out]
	a, policy := &p.arbiter, p.policy
	if !severalLanes(c.onlyLane) {
		if slices.ContainsFunc(policy.high, func(w fabric.Weight) bool { return c.onlyLane == 1<<w.VL }) {
			a.highBytes = 1 // the last packet was of high priority
		}
		c.onlyLane = math.MaxUint8
	}
	for idle := lanes &^ policy.served; idle != 0; idle &= idle - 1 {
		n.nextOnLane(out, c, uint8(bits.TrailingZeros8(idle))) // it yields nothing, but its head starts to age
	}
	var id packetID
	if a.highBytes > int32(policy.HighLimit)*highLimitUnit {
		a.highBytes = 0
		id = n.nextInTable(out, policy.low, &a.low, &lanes)
	}
	if id == 0 {
		id = n.nextInTable(out, policy.high, &a.high, &lanes)
		if id == 0 {
			a.highBytes = 0
			id = n.nextInTable(out, policy.low, &a.low, &lanes)
		} else if policy.HighLimit != noHighLimit {
			a.highBytes += int32(n.packets.transits[id].bytes)
		}
	}
	if id == 0 {
		return 0
	}
	for passed := uint8(c.queued) &^ c.waiting &^ (1 << n.packets.transits[id].lane); passed != 0; passed &= passed - 1 {
		n.startWaiting(out, uint8(bits.TrailingZeros8(passed)))
	}
	return id
}

// nextInTable goes once round a table, and strikes from lanes those that cannot send.
func (n *Network) nextInTable(out PortID, table []fabric.Weight, at *cursor, lanes *uint8) packetID {
	for range table {
		var id packetID
		w := table[at.entry]
		if *lanes&(1<<w.VL) != 0 {
			id = n.nextOnLane(out, &n.channels[out], uint8(w.VL))
		}
		if id == 0 {
			*lanes &^= 1 << w.VL
		} else {
			at.spent += int16(blocks(n.packets.transits[id].bytes))
			if at.spent < int16(w.Blocks) {
				return id
			}
		}
		*at = cursor{entry: (at.entry + 1) % int16(len(table))}
		if id != 0 {
			return id
		}
	}
	return 0
}
