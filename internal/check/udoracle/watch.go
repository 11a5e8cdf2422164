// Package udoracle follows the protocols that scenarios build on datagrams. It knows none of their rules:
// it keeps the evidence of what crossed the wire, and holds an end to what the scenario says of it.
package udoracle

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Protocol is that of the ends which no scenario has named.
const Protocol = "UD"

// mostUnnamed bounds the ends that are followed unasked, as all-to-all traffic has millions.
const mostUnnamed = 256

// Fabric is what a Watch needs of its run.
type Fabric struct {
	// After sets a timer.
	After func(vtime.Duration, func()) sim.Timer
	// HeldUntil returns until when a fault holds up a packet, or pauses one of two hosts. The second may be nil.
	HeldUntil func(a, b *topo.Port) vtime.Time
	// LMC returns that of a host.
	LMC func(*topo.Port) uint8
}

// Watch follows the datagrams of a run.
type Watch struct {
	panel  *oracle.Panel
	fabric Fabric
	ends   map[way]*End
	lmc    uint8 // an SM gives all hosts the same
}

// way is from one queue pair to another.
type way struct{ from, to wire.Address }

func (w way) back() way { return way{w.to, w.from} }

// wayOf goes by base LIDs, as a host answers from that whichever of its LIDs it was asked at.
func (w *Watch) wayOf(from, to wire.Address) way {
	base := func(a wire.Address) wire.Address { return wire.Address{LID: a.LID >> w.lmc << w.lmc, QPN: a.QPN} }
	return way{base(from), base(to)}
}

// Owner is what an end needs of the protocol that it stands for.
type Owner struct {
	State  func() string
	IsDead func() bool // its endpoint has ended with its host
}

// Happenings are those that Hear needs.
const Happenings = fabric.Sent | fabric.Delivered | fabric.Dropped

// New returns a watch that has heard nothing.
func New(panel *oracle.Panel, f Fabric) *Watch {
	return &Watch{panel: panel, fabric: f, ends: map[way]*End{}}
}

// Follow returns a new end. It takes the place of any before it between those addresses, whose duties end.
func (w *Watch) Follow(role string, port *topo.Port, own, peer wire.Address, owner Owner) *End {
	w.lmc = max(w.lmc, w.fabric.LMC(port))
	out := w.wayOf(own, peer)
	if old := w.ends[out]; old != nil {
		old.dropDuties()
		old.party.Leave()
	}
	e := &End{watch: w, state: owner.State, isDead: owner.IsDead}
	e.party = w.panel.Join(role, port, role, e)
	e.party.QPN = own.QPN
	if role == Protocol {
		e.party.Name = fmt.Sprint("QP ", own.QPN)
	}
	w.ends[out] = e
	if other := w.ends[out.back()]; other != nil {
		e.party.Peer, other.party.Peer = other.party, e.party
	}
	return e
}

// endAt returns nil if too many are followed already, unless a scenario has named the peer.
func (w *Watch) endAt(port *topo.Port, out way) *End {
	peer := w.ends[out.back()]
	isWanted := len(w.ends) < mostUnnamed || peer != nil && peer.state != nil
	if e := w.ends[out]; e != nil || !isWanted {
		return e
	}
	return w.Follow(Protocol, port, out.from, out.to, Owner{})
}

// Hear takes a happening to a packet.
func (w *Watch) Hear(seen fabric.Event) {
	p := seen.Packet
	if p.Opcode != wire.UDSend || p.IsMAD() {
		return
	}
	isAtHost := seen.Port.IsHost()
	if isAtHost {
		w.lmc = max(w.lmc, w.fabric.LMC(seen.Port))
	}
	out := w.wayOf(p.Source(), wire.Address{LID: p.DLID, QPN: p.DestQP})
	if isAtHost && (seen.What == fabric.Sent || seen.Cause == fabric.PortNotActive) {
		w.endAt(seen.Port, out).send(p)
	}
	switch seen.What {
	case fabric.Delivered:
		w.ends[out].countArrival(p, 1)
		w.endAt(seen.Port, out.back()).receive(p)
	case fabric.Dropped:
		if wasDelivered := isAtHost && (seen.Cause == fabric.NoReceiver || seen.Cause == fabric.BadPKey); wasDelivered {
			w.ends[out].countArrival(p, -1)
			w.ends[out.back()].takeBack()
		} else {
			w.ends[out].noteLoss(p, seen.Port)
		}
		w.ends[out].disturb()
		w.ends[out.back()].disturb()
	default:
	}
}
