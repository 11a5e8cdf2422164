package exposure

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// Flows has the kinds of packet that each end port has sent to each LID.
type Flows map[flow]packetKinds

type flow struct {
	node int
	port wire.PortNum
	to   wire.LID
}

type packetKinds uint8

const (
	movable    packetKinds = 1 << iota // adaptive switches may choose its port
	pinnedData                         // a payload that keeps its order
	signal                             // an ACK, a NAK or a CNP that keeps its order
	management                         // a MAD of the CM or the SA, which takes the static route under any forwarding
)

// Add notes a packet that an end port has sent.
func (f Flows) Add(from *topo.Port, p *wire.Packet) {
	kind := pinnedData
	switch {
	case p.IsMAD():
		kind = management
	case p.MayReorder():
		kind = movable
	case p.IsAnswer() || p.Opcode == wire.CNP:
		kind = signal
	}
	f[flow{from.Node.Index, from.Num, p.DLID}] |= kind
}

// entry is a switch's way on to a LID.
type entry struct {
	node int
	lid  wire.LID
}

// ways is all that the tables and groups let a job's packets cross.
type ways struct {
	subnet  Subnet
	entries map[entry]bool // true once its group has been followed too
	ports   map[*topo.Port]bool
	hops    map[[2]*topo.Node]bool // the neighbours that a cable in use joins, in both orders
	pairs   [][2]*topo.Port        // the end ports that talk to each other

	hasPinnedData bool
	staysOnLeaves bool // no packet crosses a cable between switches
}

func followFlows(s Subnet, flows Flows) *ways {
	w := &ways{subnet: s, entries: map[entry]bool{}, ports: map[*topo.Port]bool{}, hops: map[[2]*topo.Node]bool{}, staysOnLeaves: true}
	owners := map[wire.LID]*topo.Port{}
	for _, p := range s.Topology.Ports(func(p *topo.Port) bool { return p.IsEndPort() && p.LID != 0 }) {
		for offset := range wire.LID(1) << p.LMC {
			owners[p.LID+offset] = p
		}
	}
	for f, kinds := range flows { // only sets come of it, so the map's order does not count
		from := &s.Topology.Nodes[f.node].Ports[f.port]
		if to := owners[f.to]; to != nil {
			w.pairs = append(w.pairs, [2]*topo.Port{from, to})
		}
		w.hasPinnedData = w.hasPinnedData || kinds&pinnedData != 0
		byGroups := kinds&movable != 0 || !s.IsAdaptive && kinds != management
		if from.Num == 0 {
			w.follow(from.Node, f.to, byGroups)
		} else {
			w.leave(from, f.to, byGroups)
		}
	}
	return w
}

func (w *ways) leave(out *topo.Port, lid wire.LID, byGroups bool) {
	if out.Peer != nil {
		w.use(out)
		w.follow(out.Peer.Node, lid, byGroups)
	}
}

func (w *ways) follow(sw *topo.Node, lid wire.LID, byGroups bool) {
	at := entry{sw.Index, lid}
	if withGroup, seen := w.entries[at]; sw.Type != wire.Switch || seen && (withGroup || !byGroups) {
		return
	}
	w.entries[at] = byGroups
	choices := w.subnet.Group(sw, lid)
	if !byGroups || choices == nil {
		choices = []wire.PortNum{w.subnet.Tables.Egress(sw, lid)}
	}
	for _, num := range choices {
		if int(num) <= sw.NumPorts() {
			w.leave(&sw.Ports[num], lid, byGroups)
		}
	}
}

// use marks a port's cable, in both directions.
func (w *ways) use(p *topo.Port) {
	if w.ports[p] {
		return
	}
	w.ports[p] = true
	if p.Peer == nil {
		return
	}
	w.ports[p.Peer] = true
	w.hops[[2]*topo.Node{p.Node, p.Peer.Node}], w.hops[[2]*topo.Node{p.Peer.Node, p.Node}] = true, true
	if p.Node.Type == wire.Switch && p.Peer.Node.Type == wire.Switch {
		w.staysOnLeaves = false
	}
}

func (w *ways) crosses(e Element) bool {
	if !e.isSwitch() {
		return w.ports[e.Port]
	}
	for num := range e.Node.Ports {
		if w.ports[&e.Node.Ports[num]] {
			return true
		}
	}
	return false
}

// isBeside reports whether an element is a cable that runs parallel to one in use.
func (w *ways) isBeside(e Element) bool {
	return !e.isSwitch() && w.hops[[2]*topo.Node{e.Node, e.Peer.Node}]
}

func (w *ways) sortedEntries() []entry {
	return slices.SortedFunc(maps.Keys(w.entries), func(a, b entry) int { return cmp.Or(cmp.Compare(a.node, b.node), cmp.Compare(a.lid, b.lid)) })
}
