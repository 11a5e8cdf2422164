package fabric

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// table is a switch's linear forwarding table.
type table struct {
	entries []wire.PortNum // as far as was ever written
	top     wire.LID
	ports   wire.PortNum
}

// egress returns the port that the switch forwards a LID to, or wire.NoPort.
func (t *table) egress(lid wire.LID) wire.PortNum {
	if int(lid) >= len(t.entries) || lid > t.top || t.entries[lid] > t.ports {
		return wire.NoPort
	}
	return t.entries[lid]
}

// Egress returns the port that a switch would forward a LID to, or wire.NoPort.
func (n *Network) Egress(sw *topo.Node, lid wire.LID) wire.PortNum {
	return n.tables[sw.Index].egress(lid)
}

// TableTop returns the highest LID that a switch forwards.
func (n *Network) TableTop(sw *topo.Node) wire.LID { return n.tables[sw.Index].top }

// SetTableTop sets the highest LID that a switch forwards.
func (n *Network) SetTableTop(sw *topo.Node, top wire.LID) {
	const block = 64 // an SM goes on to write whole ones
	t := &n.tables[sw.Index]
	t.top, t.entries = top, slices.Grow(t.entries, max(0, int(top)+block-len(t.entries)))
}

// ReadTable copies a switch's entries, from LID first on.
func (n *Network) ReadTable(sw *topo.Node, first wire.LID, into []byte) {
	entries := n.tables[sw.Index].entries
	for i := range into {
		into[i] = byte(wire.NoPort)
		if lid := int(first) + i; lid < len(entries) {
			into[i] = byte(entries[lid])
		}
	}
}

// WriteTable sets a switch's entries, from LID first on.
func (n *Network) WriteTable(sw *topo.Node, first wire.LID, entries []byte) {
	t := &n.tables[sw.Index]
	t.ports = wire.PortNum(sw.NumPorts())
	for len(t.entries) < int(first)+len(entries) {
		t.entries = append(t.entries, wire.NoPort)
	}
	for i, port := range entries {
		t.entries[int(first)+i] = wire.PortNum(port)
	}
}

// headArrives routes a packet whose head has crossed a link and the switch behind it.
func (n *Network) headArrives(arg uint64) {
	from, id := unpack(arg)
	in, t := &n.channels[from], &n.packets.transits[id]
	in.received.count(t.bytes)
	t.input = in.peerNum
	port0 := in.peer - PortID(in.peerNum)

	egress := n.tables[in.peerNode].egress(t.dlid)
	if egress == 0 || t.dlid == wire.PermissiveLID {
		n.engine.Schedule(n.tailDue(in, t), n.onArrival, pack(port0, id))
		return
	}
	if egress == wire.NoPort || egress == in.peerNum {
		n.vacate(t, n.tailDue(in, t))
		n.discard(in.peer, id, NoRoute)
		return
	}
	out := port0 + PortID(egress)
	if n.remaps && !n.remap(out, id) {
		n.vacate(t, n.tailDue(in, t))
		n.discard(in.peer, id, NoLane)
		return
	}
	switch c := &n.channels[out]; {
	case c.byteTime >= in.byteTime:
		n.submit(out, id)
	case c.peer == noPort:
		n.vacate(t, n.tailDue(in, t))
		n.discard(out, id, PortNotActive)
	default:
		// A faster link must start late enough not to run out of bytes.
		n.engine.Schedule(n.tailDue(in, t)-vtime.Time(c.byteTime.Of(int(t.bytes))), n.onReady, pack(out, id))
	}
}

// tailDue returns when the last bit will be where the first one is now.
func (n *Network) tailDue(in *channel, t *transit) vtime.Time {
	return n.engine.Now() + vtime.Time(in.byteTime.Of(int(t.bytes)))
}

func (n *Network) readyToLeave(arg uint64) { n.submit(unpack(arg)) }

// originate routes a packet from a switch's own port 0.
func (n *Network) originate(port0 PortID, id packetID) {
	dlid := n.packets.transits[id].dlid
	switch egress := n.Egress(n.ports[port0].topo.Node, dlid); {
	case egress == 0 || n.channels[port0].answersTo(dlid):
		n.engine.Schedule(n.engine.Now(), n.onArrival, pack(port0, id))
	case egress == wire.NoPort:
		n.discard(port0, id, NoRoute)
	case n.channels[port0+PortID(egress)].peer == noPort:
		n.discard(port0+PortID(egress), id, PortNotActive)
	case !n.remap(port0+PortID(egress), id):
		n.discard(port0, id, NoLane)
	default:
		n.packets.transits[id].marks = 0 // only the map of the port that it leaves by counts
		n.submit(port0+PortID(egress), id)
	}
}
