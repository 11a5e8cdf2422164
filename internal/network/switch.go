package network

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/sim/vtime"
)

// tieBreakerOf returns what settles a tie among a switch's inputs.
func tieBreakerOf(clock *engine.Engine, node *topo.Node) engine.TieBreaker {
	if node.Type != wire.Switch {
		return 0
	}
	return clock.TieBreaker("ties at " + node.ID)
}

// arrivingHead is a packet that is ready to cross a switch.
type arrivingHead struct {
	id     packetID
	at     PortID // the port that it came in by or, once it is routed, leaves by
	egress wire.PortNum
}

// headsArrive forwards the packets whose heads have crossed a link and one switch behind it at this instant.
func (n *Network) headsArrive(arg engine.Arg) {
	first := n.lookUp(arg)
	in := &n.inlets[first.at]
	lastPort := arg.Place() + engine.Place(in.portsAbove)
	if !n.engine.NextIsTied(n.onHead, lastPort) {
		n.forward(first)
		return
	}
	heads := append(n.tied[:0], first) //nolint:gocritic // n.tied gets the result below
	wanted, contested := first.egressBit(), uint64(0)
	for more := true; more; more = n.engine.NextIsTied(n.onHead, lastPort) {
		h := n.lookUp(n.engine.TakeTied())
		heads = append(heads, h)
		if heads[len(heads)-2].at == h.at {
			n.putRoutedLast(heads)
		}
		contested |= wanted & h.egressBit()
		wanted |= h.egressBit()
	}
	// Where several want one port, real hardware would see one of them a little sooner, so the seed picks their order.
	if n.UsesGroups() { // any two may turn out to want one port
		n.shuffle(n.tieBreakers[in.node], heads)
	} else if contested != 0 {
		n.breakTies(n.tieBreakers[in.node], heads)
	}
	for _, h := range heads {
		n.forward(h)
	}
	n.tied = heads
}

// putRoutedLast moves the last head before those that are to leave by the port that it has come in by.
// Their events have the same key but come from two nodes, so the order in which they were made must not count.
func (n *Network) putRoutedLast(heads []arrivingHead) {
	isRouted := func(h arrivingHead) bool { return n.packets.transits[h.id].marks&routed != 0 }
	for i := len(heads) - 1; i > 0 && heads[i-1].at == heads[i].at && isRouted(heads[i-1]) && !isRouted(heads[i]); i-- {
		heads[i-1], heads[i] = heads[i], heads[i-1]
	}
}

// egressBit is the same for ports that are 64 apart, which costs only a needless draw.
func (h arrivingHead) egressBit() uint64 { return 1 << (h.egress % 64) }

func (n *Network) breakTies(ties engine.TieBreaker, heads []arrivingHead) {
	rank := func(h arrivingHead) uint64 {
		input := n.inlets[h.at].num
		if t := &n.packets.transits[h.id]; t.marks&routed != 0 {
			input = t.input
		}
		return ties.Rank(n.engine.Now(), uint8(input))
	}
	slices.SortStableFunc(heads, func(a, b arrivingHead) int {
		if a.egress != b.egress {
			return cmp.Compare(a.egress, b.egress)
		}
		return cmp.Compare(rank(a), rank(b))
	})
}

func (n *Network) shuffle(ties engine.TieBreaker, heads []arrivingHead) {
	for i := 1; i < len(heads); i++ {
		j, _ := bits.Mul64(ties.Rank(n.engine.Now(), uint8(i)), uint64(i+1))
		heads[i], heads[j] = heads[j], heads[i]
	}
}

// lookUp finds a packet's port in the linear table.
func (n *Network) lookUp(arg engine.Arg) arrivingHead {
	at, id := unpack(arg)
	in, t := &n.inlets[at], &n.packets.transits[id]
	switch {
	case t.marks&routed != 0:
		return arrivingHead{id, at, in.num}
	case t.dlid == wire.PermissiveLID:
		return arrivingHead{id, at, 0}
	}
	return arrivingHead{id, at, n.tables[in.node].egress(t.dlid)}
}

func (n *Network) forward(h arrivingHead) {
	id, t := h.id, &n.packets.transits[h.id]
	if t.marks&routed != 0 {
		t.marks &^= routed
		n.submit(h.at, id)
		return
	}
	in := &n.inlets[h.at]
	n.receive(h.at, in, t)
	port0 := h.at - PortID(in.num)
	if h.egress == 0 {
		n.engine.Schedule(n.tailArrival(in, t), n.onArrival, pack(port0, id))
		return
	}
	if n.UsesGroups() {
		h.egress = n.pick(int(in.node), id, in.num, h.egress)
	}
	if h.egress == wire.NoPort || h.egress == in.num {
		n.discardArriving(h, h.at, fabric.NoRoute)
		return
	}
	out := port0 + PortID(h.egress)
	if n.remaps && !n.remap(out, id) {
		n.discardArriving(h, h.at, fabric.NoLane)
		return
	}
	switch c := &n.channels[out]; {
	case c.byteTime >= in.byteTime:
		n.submit(out, id)
	case c.peer == noPort:
		n.discardArriving(h, out, fabric.PortNotActive)
	default:
		// A faster link must start late enough not to run out of bytes.
		t.marks |= routed
		n.engine.Schedule(n.tailArrival(in, t)-vtime.Time(c.byteTime.Of(int(t.bytes))), n.onHead, pack(out, id))
	}
}

// discardArriving discards a packet whose tail has yet to come in, and counts that at some port.
func (n *Network) discardArriving(h arrivingHead, at PortID, cause fabric.Cause) {
	t := &n.packets.transits[h.id]
	n.returnCredits(t, n.tailArrival(&n.inlets[h.at], t))
	n.discard(at, h.id, cause)
}

// tailArrival returns when the last bit will be where the first one is now.
func (n *Network) tailArrival(in *inlet, t *transit) vtime.Time {
	return n.engine.Now() + vtime.Time(in.byteTime.Of(int(t.bytes)))
}

// crossing returns the channel on which the packet of a head's event is coming, or noPort if it is routed already.
func (n *Network) crossing(id packetID) PortID {
	if t := &n.packets.transits[id]; t.marks&routed == 0 {
		return t.holding
	}
	return noPort
}
