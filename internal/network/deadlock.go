package network

import (
	"math/bits"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/graph"
)

// laneID is a data VL of a port.
type laneID struct {
	port PortID
	vl   uint8
}

// waiter is a lane whose first packet waits.
type waiter struct {
	laneID
	spare int32  // the blocks of its peer's buffer that waiters' packets do not fill, less what its first packet needs
	holds []hold // one for each of its packets that came from a waiter
	free  bool   // it will get its credits
}

// hold is credits that a waiter lacks until a packet moves on.
type hold struct {
	waiter int
	blocks int32
}

// Deadlock returns a ring of ports that wait for each other's credits, or nil. None of
// them can send on its VL again until a head-of-queue lifetime ends or a link goes down.
//
// A ring of waiting ports is not enough: a buffer may also hold packets that can leave by other ways.
func (n *Network) Deadlock() topo.Ring {
	waiters := n.waiters()
	var freed []int
	release := func(i int) {
		if w := &waiters[i]; !w.free && w.spare >= 0 {
			w.free = true
			freed = append(freed, i)
		}
	}
	for i := range waiters {
		release(i)
	}
	for ; len(freed) > 0; freed = freed[1:] {
		for _, h := range waiters[freed[0]].holds {
			waiters[h.waiter].spare += h.blocks
			release(h.waiter)
		}
	}
	waitsFor := make([][]int, len(waiters))
	for i, w := range waiters {
		for _, h := range w.holds {
			if !w.free && !waiters[h.waiter].free {
				waitsFor[h.waiter] = append(waitsFor[h.waiter], i)
			}
		}
	}
	var ring topo.Ring
	for _, i := range graph.FindCycle(len(waiters), func(buffer []int, i int) []int { return append(buffer, waitsFor[i]...) }) {
		ring = append(ring, n.ports[waiters[i].port].topo)
	}
	return ring
}

func (n *Network) waiters() (all []waiter) {
	number := map[laneID]int{}
	for id := range n.channels {
		for lanes := n.channels[id].waiting; lanes != 0; lanes &= lanes - 1 {
			l := laneID{PortID(id), uint8(bits.TrailingZeros8(lanes))}
			need := blocks(n.packets.transits[n.lane(l.port, l.vl).first].bytes)
			number[l] = len(all)
			all = append(all, waiter{laneID: l, spare: n.bufferBlocks(l.port) - need})
		}
	}
	for i, w := range all {
		for id := range n.packetsOn(n.lane(w.port, w.vl)) {
			t := &n.packets.transits[id]
			if sender, waits := number[laneID{t.holding, t.heldLane}]; waits {
				all[i].holds = append(all[i].holds, hold{sender, blocks(t.bytes)})
				all[sender].spare -= blocks(t.bytes)
			}
		}
	}
	return all
}
