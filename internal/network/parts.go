package network

import (
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/sim/vtime"
)

// While a run is split, each part has a Network of its own. These share the slices of ports and tables, and each
// touches only its own ports there. Each has its own packets: Split and Join move them, and mail.go takes them over a border.

// division is how the ports are shared among the parts.
type division struct {
	views  []*Network // by part
	owners []uint8    // by PortID: the index of its part
	round  int        // counts the windows
}

// MaxParts is the most that Divide takes.
const MaxParts = 256

// Divide gives each port to a part. A host's port must be in the part of its peer.
func (n *Network) Divide(parts []*engine.Part, partOf func(*topo.Port) int) {
	d := &division{owners: make([]uint8, len(n.ports))}
	for id := range n.ports {
		if p := n.ports[id].topo; p != nil {
			d.owners[id] = uint8(partOf(p))
		}
	}
	n.division = d
	for _, part := range parts {
		view := &Network{local: local{engine: part.Own(), part: part, mail: newMail(len(parts))}}
		view.registerEvents()
		d.views = append(d.views, view)
	}
}

// View returns the Network of a part, which holds from Split to Join.
func (n *Network) View(part *engine.Part) *Network { return n.division.views[part.Index()] }

// PartOf returns the part that a port is in.
func (n *Network) PartOf(id PortID) *engine.Part {
	if n.division == nil {
		return n.engine.Whole()
	}
	return n.viewOf(id).part
}

func (n *Network) viewOf(id PortID) *Network { return n.division.views[n.division.owners[id]] }

// isAbroad reports whether another thread may be playing a port.
func (n *Network) isAbroad(id PortID) bool { return n.owners != nil && n.owners[id] != n.owner }

// Lookahead returns the least time in which anything gets from one part to another, which is that of a credit.
func (n *Network) Lookahead() vtime.Duration {
	least := vtime.MaxDuration
	for id := range PortID(len(n.channels)) {
		if c := &n.channels[id]; c.peer != noPort && n.viewOf(id) != n.viewOf(c.peer) {
			least = min(least, c.flight)
		}
	}
	return least
}

// CanSplit reports false while a MAD or a notice is under way, since those change more than one node.
// It does so too for an observer that needs the fabric just as it is at each packet.
func (n *Network) CanSplit() bool {
	switch {
	case n.observed&(fabric.Sent|fabric.Delivered) != 0, n.onVerdict != nil:
		return false
	case n.observed&fabric.Duplicated != 0 && n.mayDuplicate:
		return false
	}
	var managed bool
	isMAD := func(id packetID) bool { return n.packets.transits[id].marks&data == 0 }
	n.engine.Visit(func(h engine.Handler, arg engine.Arg) {
		managed = managed || h == n.onNotice || n.bringsPacket(h) && isMAD(packetID(arg.Detail()))
	})
	for _, l := range n.queuedLanes() {
		managed = managed || slices.ContainsFunc(slices.Collect(n.packetsOn(l)), isMAD)
	}
	return !managed
}

func (n *Network) bringsPacket(h engine.Handler) bool {
	return h == n.onHead || h == n.onArrival || h == n.onIntake
}

// Split hands each part its packets, events and timers. move deals with the events that are not the network's.
func (n *Network) Split(move func(h engine.Handler, arg engine.Arg, from, to *engine.Part) engine.Arg) {
	for i, view := range n.division.views {
		own := view.local
		*view = *n
		view.local = own
		view.owners, view.owner = n.division.owners, uint8(i)
		view.resetPackets()
		view.choice.network, view.watchBy = view, vtime.Never
		view.startPrefetching()
	}
	n.moveLanes(func(id PortID) (from, to *Network) { return n, n.viewOf(id) })
	n.engine.Split(func(h engine.Handler, arg engine.Arg) (*engine.Part, engine.Arg) {
		to := n.viewOf(PortID(arg.Place()))
		return to.part, move(h, to.adoptEvent(n, h, arg), n.engine.Whole(), to.part)
	})
	n.resetPackets()
}

// Join undoes Split, after a Gather.
func (n *Network) Join(move func(h engine.Handler, arg engine.Arg, from, to *engine.Part) engine.Arg) {
	for _, view := range n.division.views {
		view.TakeMail()
	}
	n.moveLanes(func(id PortID) (from, to *Network) { return n.viewOf(id), n })
	n.engine.Join(func(from *engine.Part, h engine.Handler, arg engine.Arg) engine.Arg {
		return move(h, n.adoptEvent(n.View(from), h, arg), from, n.engine.Whole())
	})
	for _, view := range n.division.views {
		view.resetPackets()
	}
}

// Gather ends a window. It takes over what the parts have counted, and returns when the first of their mail is due.
func (n *Network) Gather() (mailDue vtime.Time) {
	n.division.round++
	mailDue = vtime.Never
	for _, view := range n.division.views {
		n.launched += view.launched
		n.ended += view.ended
		n.lostHops += view.lostHops
		n.lastEnd = max(n.lastEnd, view.lastEnd)
		n.watch(view.watchBy)
		mailDue = min(mailDue, view.mail.due)
		view.launched, view.ended, view.lostHops = 0, 0, 0
		view.watchBy, view.mail.due = vtime.Never, vtime.Never
	}
	return mailDue
}

func (n *Network) resetPackets() {
	n.packets, n.tails, n.checkedAt = packetPool{transits: make([]transit, 1)}, make([]packetID, 1), map[packetID]vtime.Time{}
}

func (n *Network) adopt(from *Network, id packetID) packetID { return n.unwrap(from.wrap(id)) }

func (n *Network) adoptEvent(from *Network, h engine.Handler, arg engine.Arg) engine.Arg {
	if !n.bringsPacket(h) {
		return arg
	}
	at, id := unpack(arg)
	return pack(at, n.adopt(from, id))
}

func (n *Network) moveLanes(ends func(PortID) (from, to *Network)) {
	for id := range PortID(len(n.channels)) {
		for vl, l := range n.lanesOf(id, allLanes) {
			if l.tails != 0 {
				from, to := ends(id)
				to.adoptLane(from, id, vl)
			}
		}
	}
}

// adoptLane rebuilds a lane's queues, in their order, in this part's pool.
func (n *Network) adoptLane(from *Network, out PortID, vl uint8) {
	l := n.lane(out, vl)
	old := *l
	l.first, l.last, l.tails = 0, 0, 0
	for id := range from.packetsOn(&old) {
		n.link(out, l, n.adopt(from, id))
	}
}
