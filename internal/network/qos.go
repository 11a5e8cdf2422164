package network

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/wire"
)

const noHighLimit = 255

// defaultQoS is OpenSM's for a link between switches, less the entries that would be skipped.
func defaultQoS() fabric.QoS {
	q := fabric.QoS{High: []fabric.Weight{{VL: 0, Blocks: 4}}, Lifetime: 18, StallCount: MaxStallCount}
	for vl := wire.VL(1); vl < wire.VL15; vl++ {
		q.SLToVL[vl] = vl
		if vl < wire.DataVLs {
			q.Low = append(q.Low, fabric.Weight{VL: vl, Blocks: 4})
		}
	}
	q.SLToVL[15] = 7
	return q
}

// policy is a QoS as ports use it. Many share one.
type policy struct {
	fabric.QoS
	high, low []fabric.Weight // without the entries that are skipped
	served    uint8           // a bit for each lane that is in them
	lanes     wire.VL         // how many are operational
}

func newPolicy(q fabric.QoS) *policy {
	p := &policy{QoS: cloneQoS(q), lanes: wire.VL(cmp.Or(q.OperationalVLs, wire.DataVLs))}
	usable := func(table []fabric.Weight) (entries []fabric.Weight) {
		for _, w := range table {
			if w.Blocks > 0 && w.VL < wire.DataVLs {
				entries = append(entries, w)
				p.served |= 1 << w.VL
			}
		}
		return entries
	}
	p.high, p.low = usable(q.High), usable(q.Low)
	return p
}

func cloneQoS(q fabric.QoS) fabric.QoS {
	q.High, q.Low = slices.Clone(q.High), slices.Clone(q.Low)
	return q
}

// QoS returns a port's settings.
func (n *Network) QoS(id PortID) fabric.QoS { return cloneQoS(n.ports[id].policy.QoS) }

// PeekQoS is QoS without a copy of the tables, which the caller must not change.
func (n *Network) PeekQoS(id PortID) fabric.QoS { return n.ports[id].policy.QoS }

// SetQoS changes a cabled port's settings. Packets that wait there keep their lanes.
// An endpoint behind the port must then Offer anew, by Lane.
func (n *Network) SetQoS(id PortID, q fabric.QoS) error {
	n.noteChange()
	p := n.ports[id].topo
	if err := CheckQoS(q); err != nil {
		return fmt.Errorf("QoS of %v: %w", p, err)
	}
	if q.Lifetime < fabric.NoLifetime && p.Node.Type != wire.Switch {
		return fmt.Errorf("QoS of %v: only a switch's port has a head-of-queue lifetime", p)
	}
	n.setPolicy(id, newPolicy(q))
	n.rescheduleExpiries(id)
	n.wake(id)
	return nil
}

func (n *Network) setPolicy(id PortID, next *policy) {
	p, served := &n.ports[id], uint8(1<<wire.DataVLs-1)
	if p.policy != nil {
		served = p.policy.served
	}
	for vl, l := range n.lanesOf(id, wire.DataVLs) {
		l.credits += withheld * (int32(next.served>>vl&1) - int32(served>>vl&1))
	}
	p.policy, p.arbiter, n.channels[id].lifetime = next, arbiter{}, next.Lifetime
	n.remaps = n.remaps || next.lanes != wire.DataVLs || next.SLToVL != n.config.QoS.SLToVL || slices.Contains(next.SLToVL[:], wire.VL15)
}

// Lane returns the data lane on which an endpoint offers the packets of a service level.
// Those that the port will drop need a lane too, to be pulled.
func (n *Network) Lane(id PortID, sl wire.SL) wire.VL {
	if !n.remaps {
		return n.config.QoS.SLToVL[sl%16] % wire.DataVLs
	}
	p := n.ports[id].policy
	switch vl := p.SLToVL[sl%16]; {
	case vl != wire.VL15:
		return vl % p.lanes
	case len(p.high) > 0:
		return p.high[0].VL
	case len(p.low) > 0:
		return p.low[0].VL
	}
	return 0
}

// remap moves a packet to its lane at a port, and reports whether it has one there.
func (n *Network) remap(out PortID, id packetID) bool {
	t, sl := &n.packets.transits[id], n.packets.body(id).SL
	if t.lane == managementLane {
		return true
	}
	t.lane = uint8(n.Lane(out, sl))
	return n.ports[out].policy.SLToVL[sl%16] != wire.VL15
}

// MaxStallCount is the most that PortInfo's field holds.
const MaxStallCount = 7

const maxWeights = 64

// CheckQoS says what no port could be set to.
func CheckQoS(q fabric.QoS) error {
	switch {
	case slices.Max(q.SLToVL[:]) > wire.VL15:
		return fmt.Errorf("an SL maps to VL %d, but VLs are 0 to 15", slices.Max(q.SLToVL[:]))
	case q.OperationalVLs > wire.DataVLs:
		return fmt.Errorf("%d VLs are to be operational, but a port has %d", q.OperationalVLs, wire.DataVLs)
	case max(len(q.High), len(q.Low)) > maxWeights:
		return fmt.Errorf("an arbitration table has at most %d entries", maxWeights)
	case slices.ContainsFunc(slices.Concat(q.High, q.Low), func(w fabric.Weight) bool { return w.VL >= wire.VL15 }):
		return fmt.Errorf("an arbitration table takes only VLs 0 to %d", wire.VL15-1)
	case q.Lifetime > 31:
		return fmt.Errorf("the lifetime code is %d, but must be from 0 to 31", q.Lifetime)
	case q.StallCount > MaxStallCount:
		return fmt.Errorf("the stall count is %d, but must be from 0 to %d", q.StallCount, MaxStallCount)
	}
	return nil
}
