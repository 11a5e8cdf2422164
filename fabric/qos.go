package fabric

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
)

// QoS is how a port shares its link among lanes, and how long a packet may hold one up.
type QoS struct {
	// SLToVL has the lane of each service level. VL15 drops the packet; VLs 8 to 14 fold onto 0 to 6.
	SLToVL [16]wire.VL
	// OperationalVLs, unless 0, is how many data lanes are in use. The others fold onto them.
	OperationalVLs uint8
	// High and Low are the arbitration tables. A lane with no weight in either never sends.
	High, Low []Weight
	// HighLimit × 4 KiB may go from High before Low sends a packet: 0 is one packet, and 255 no limit.
	HighLimit uint8
	// Lifetime is how long a packet may wait at the head of its lane; from NoLifetime up, for ever.
	Lifetime wire.Timeout
	// StallCount packets in a row that outlive it make the lane discard all for 8 lifetimes. 0 means never.
	StallCount uint8
}

// Weight is an entry of an arbitration table. Those for VLs that ports lack are skipped.
type Weight struct {
	VL     wire.VL
	Blocks uint8 // of 64 bytes, for each turn; a packet may start while any are left
}

func (w Weight) String() string { return fmt.Sprintf("%d:%d", w.VL, w.Blocks) }

// NoLifetime is the least code that turns the head-of-queue lifetime off.
const NoLifetime wire.Timeout = 20

// MaxStallCount is the most that PortInfo's field holds.
const MaxStallCount = 7

const (
	maxWeights  = 64
	noHighLimit = 255
)

// defaultQoS is OpenSM's for a link between switches, less the entries that would be skipped.
func defaultQoS() QoS {
	q := QoS{High: []Weight{{0, 4}}, Lifetime: 18, StallCount: MaxStallCount}
	for vl := wire.VL(1); vl < wire.VL15; vl++ {
		q.SLToVL[vl] = vl
		if vl < wire.DataVLs {
			q.Low = append(q.Low, Weight{vl, 4})
		}
	}
	q.SLToVL[15] = 7
	return q
}

// Validate says what no port could be set to.
func (q QoS) Validate() error {
	switch {
	case slices.Max(q.SLToVL[:]) > wire.VL15:
		return fmt.Errorf("an SL maps to VL %d, but VLs are 0 to 15", slices.Max(q.SLToVL[:]))
	case q.OperationalVLs > wire.DataVLs:
		return fmt.Errorf("%d VLs are to be operational, but a port has %d", q.OperationalVLs, wire.DataVLs)
	case max(len(q.High), len(q.Low)) > maxWeights:
		return fmt.Errorf("an arbitration table has at most %d entries", maxWeights)
	case slices.ContainsFunc(slices.Concat(q.High, q.Low), func(w Weight) bool { return w.VL >= wire.VL15 }):
		return fmt.Errorf("an arbitration table takes only VLs 0 to %d", wire.VL15-1)
	case q.Lifetime > 31:
		return fmt.Errorf("the lifetime code is %d, but must be from 0 to 31", q.Lifetime)
	case q.StallCount > MaxStallCount:
		return fmt.Errorf("the stall count is %d, but must be from 0 to %d", q.StallCount, MaxStallCount)
	}
	return nil
}

// policy is a QoS as ports use it. Many share one.
type policy struct {
	QoS
	high, low []Weight // without the entries that are skipped
	served    uint8    // a bit for each lane that is in them
	lanes     wire.VL  // how many are operational
}

func newPolicy(q QoS) *policy {
	p := &policy{QoS: q.clone(), lanes: wire.VL(cmp.Or(q.OperationalVLs, wire.DataVLs))}
	usable := func(table []Weight) (entries []Weight) {
		for _, w := range table {
			if w.Blocks > 0 && w.VL < wire.DataVLs {
				entries, p.served = append(entries, w), p.served|1<<w.VL
			}
		}
		return entries
	}
	p.high, p.low = usable(q.High), usable(q.Low)
	return p
}

func (q QoS) clone() QoS {
	q.High, q.Low = slices.Clone(q.High), slices.Clone(q.Low)
	return q
}

// QoS returns a port's settings.
func (n *Network) QoS(id PortID) QoS { return n.ports[id].policy.clone() }

// PeekQoS is QoS without a copy of the tables, which the caller must not change.
func (n *Network) PeekQoS(id PortID) QoS { return n.ports[id].policy.QoS }

// SetQoS changes a cabled port's settings. Packets that wait there keep their lanes.
// An endpoint behind the port must then Offer anew, by Lane.
func (n *Network) SetQoS(id PortID, q QoS) error {
	p := n.ports[id].topo
	if err := q.Validate(); err != nil {
		return fmt.Errorf("QoS of %v: %w", p, err)
	}
	if q.Lifetime < NoLifetime && p.Node.Type != wire.Switch {
		return fmt.Errorf("QoS of %v: only a switch's port has a head-of-queue lifetime", p)
	}
	n.setPolicy(id, newPolicy(q))
	n.rewatch(id)
	n.rouse(id)
	return nil
}

func (n *Network) setPolicy(id PortID, next *policy) {
	p, served := &n.ports[id], uint8(1<<wire.DataVLs-1)
	if p.policy != nil {
		served = p.policy.served
	}
	for vl := range uint8(wire.DataVLs) {
		n.lane(id, vl).credits += withheld * (int32(next.served>>vl&1) - int32(served>>vl&1))
	}
	p.policy, p.arbiter = next, arbiter{}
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
