package network

import (
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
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

// PeekTable returns a switch's entries up to its top, as far as they were ever written. The caller must not change them.
func (n *Network) PeekTable(sw *topo.Node) []wire.PortNum {
	t := &n.tables[sw.Index]
	return t.entries[:min(len(t.entries), int(t.top)+1)]
}

// TableTop returns the highest LID that a switch forwards.
func (n *Network) TableTop(sw *topo.Node) wire.LID { return n.tables[sw.Index].top }

// SetTableTop sets the highest LID that a switch forwards.
func (n *Network) SetTableTop(sw *topo.Node, top wire.LID) {
	const block = 64 // an SM goes on to write whole ones
	t := &n.tables[sw.Index]
	t.top, t.entries = top, withRoom(t.entries, int(top)+block)
	if n.UsesGroups() {
		s := &n.selectors[sw.Index]
		s.numbers = withRoom(s.numbers, int(top)+block)
	}
}

// withRoom returns a slice that can be extended to a length in place.
func withRoom[T any](s []T, length int) []T { return slices.Grow(s, max(0, length-len(s))) }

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

// WriteTable sets a switch's entries, from LID first on, and the numbers of their groups if they have any.
func (n *Network) WriteTable(sw *topo.Node, first wire.LID, entries []byte, groups ...uint8) {
	n.noteChange()
	t := &n.tables[sw.Index]
	t.ports = wire.PortNum(sw.NumPorts())
	for len(t.entries) < int(first) {
		t.entries = append(t.entries, wire.NoPort)
	}
	end := int(first) + len(entries)
	if end > len(t.entries) {
		t.entries = slices.Grow(t.entries, end-len(t.entries))[:end]
	}
	copy(wirefmt.Bytes(t.entries[first:]), entries)
	if n.UsesGroups() {
		n.writeNumbers(sw.Index, first, len(entries), groups)
	}
}

// originate routes a packet from a switch's own port 0.
func (n *Network) originate(port0 PortID, id packetID) {
	sw, dlid := n.ports[port0].topo.Node, n.packets.transits[id].dlid
	egress := n.Egress(sw, dlid)
	if n.UsesGroups() {
		egress = n.pick(sw.Index, id, 0, egress)
	}
	switch {
	case egress == 0 || n.channels[port0].answersTo(dlid):
		n.engine.Schedule(n.engine.Now(), n.onArrival, pack(port0, id))
	case egress == wire.NoPort:
		n.discard(port0, id, fabric.NoRoute)
	case n.channels[port0+PortID(egress)].peer == noPort:
		n.discard(port0+PortID(egress), id, fabric.PortNotActive)
	case !n.remap(port0+PortID(egress), id):
		n.discard(port0, id, fabric.NoLane)
	default:
		n.packets.transits[id].marks &^= unmapped // only the map of the port that it leaves by counts
		n.submit(port0+PortID(egress), id)
	}
}
