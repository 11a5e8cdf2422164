package network

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Marking is when a switch's port sets FECN on a packet that leaves it, by the bytes that wait behind that on its lane.
// The zero value marks none.
type Marking struct {
	MinBytes, MaxBytes int     // up to MinBytes, the lane is not congested
	AtMax              float64 // the chance of a mark rises evenly from 0 at MinBytes to this at MaxBytes
	AboveMax           float64 // the chance beyond MaxBytes
	LeastBytes         int     // a shorter packet is not marked
	// RootsOnly spares the packets that were waiting when the lane last lacked credits. They are victims of congestion further on.
	RootsOnly bool
	OnMark    func(vtime.Time, *wire.Packet) // may be nil
}

func (m *Marking) chance(depth int) float64 {
	if depth > m.MaxBytes {
		return m.AboveMax
	}
	return m.AtMax * float64(depth-m.MinBytes) / float64(m.MaxBytes-m.MinBytes)
}

// marking is how switches mark the packets that meet congestion.
type marking struct {
	ports []*marker // by PortID; nil until some port marks
}

// marker is one port's marking, and what that has come to.
type marker struct {
	Marking
	random *sim.Stream // nil until the first draw

	starved     [wire.DataVLs]bool  // the lane has lacked credits since its last packet left
	victimBytes [wire.DataVLs]int32 // of the bytes that were waiting then, those that have yet to leave

	laps [wire.DataVLs]lap

	marked    uint64
	congested [wire.DataVLs]vtime.Duration
}

// SetMarking changes how a port of a switch marks.
func (n *Network) SetMarking(id PortID, m Marking) {
	n.noteChange()
	if n.marker(id) == nil {
		if m.AtMax == 0 && m.AboveMax == 0 {
			return
		}
		if n.marking.ports == nil {
			n.marking.ports = make([]*marker, len(n.channels))
		}
		n.marking.ports[id] = new(marker)
	}
	n.marking.ports[id].Marking = m
}

// marker returns nil for a port that has never been set to mark.
func (n *Network) marker(id PortID) *marker {
	if n.marking.ports == nil {
		return nil
	}
	return n.marking.ports[id]
}

// noteStarved is called when the first packet of a data lane lacks credits.
func (n *Network) noteStarved(out PortID, vl uint8) {
	if m := n.marker(out); m != nil {
		m.starved[vl] = true
	}
}

// mark judges a packet that has left its queue. One that goes straight through has none behind it, and needs no judging.
func (n *Network) mark(m *marker, out PortID, id packetID) {
	t := &n.packets.transits[id]
	if t.lane == managementLane || m.AtMax == 0 && m.AboveMax == 0 {
		return
	}
	depth := n.lane(out, t.lane).depth
	if m.RootsOnly && n.creditsComeAtOnce(&m.laps[t.lane], out, t) {
		m.starved[t.lane] = false // it lacks credits only because its link is long, which makes it a root
	}
	isVictim := m.takeVictim(t, depth)
	if int(depth) <= m.MinBytes || isVictim && m.RootsOnly {
		return
	}
	m.congested[t.lane] += n.channels[out].byteTime.Of(int(t.bytes))
	p := n.packets.body(id)
	if int(t.bytes) < m.LeastBytes || p.IsAnswer() || p.IsMAD() || p.Opcode == wire.CNP {
		return
	}
	if m.random == nil {
		m.random = n.engine.Stream("marks at " + n.ports[out].topo.ID())
	}
	if m.random.Float64() >= m.chance(int(depth)) {
		return
	}
	wirefmt.PrivateOf(p).FECN = true
	m.marked++
	n.engine.Record(uint64(out)<<32, uint64(p.SLID)<<48|uint64(p.SrcQP)<<24|uint64(p.PSN))
	if m.OnMark != nil {
		m.OnMark(n.engine.Now(), p)
	}
}

// lap is the time in which a lane spends a whole buffer's credits. It cannot be shorter than a credit's round trip.
type lap struct {
	began  vtime.Time
	blocks int32 // spent since then
	prompt bool  // the lap before took little more than that round trip
}

// creditsComeAtOnce counts a packet that leaves, and reports whether its lane sends all that the round trip of its credits allows.
// If so, nothing waits for long in the next switch. A real port knows that round trip too, as its LinkRoundTripLatency.
func (n *Network) creditsComeAtOnce(l *lap, out PortID, t *transit) bool {
	// The next switch frees a packet's room once it has passed that on, perhaps behind another or by a narrower link.
	const packetsAtPeer = 4
	roundTrip := n.CreditRoundTrip(out)
	allowed := roundTrip + roundTrip/8 + n.channels[out].byteTime.Of(packetsAtPeer*int(t.bytes))
	now := n.engine.Now()
	inTime := now.Sub(l.began) <= allowed
	l.blocks += blocks(t.bytes)
	if l.blocks > n.bufferBlocks(out) {
		*l = lap{began: now, blocks: blocks(t.bytes), prompt: inTime}
	}
	return l.prompt && inTime
}

// takeVictim reports whether a packet that leaves so many bytes behind it is a victim. Inputs take
// turns, so the victims are counted in bytes and not followed one by one.
func (m *marker) takeVictim(t *transit, depth int32) bool {
	left := &m.victimBytes[t.lane]
	if m.starved[t.lane] {
		m.starved[t.lane], *left = false, depth
		return true
	}
	isVictim := *left > 0
	*left = max(0, min(*left-int32(t.bytes), depth))
	return isVictim
}

// Marked returns how many packets a port has marked, whether or not another had before.
func (n *Network) Marked(id PortID) uint64 {
	if m := n.marker(id); m != nil {
		return m.marked
	}
	return 0
}

// Marks returns the sum of Marked over all ports.
func (n *Network) Marks() (marks uint64) {
	for id := range n.marking.ports {
		marks += n.Marked(PortID(id))
	}
	return marks
}

// CongestedTicks returns for how long each lane of a port has sent while it was congested, in the units of PortXmitWait.
func (n *Network) CongestedTicks(id PortID) (ticks [wire.DataVLs]uint64) {
	if m := n.marker(id); m != nil && n.channels[id].byteTime != 0 {
		tick := n.channels[id].byteTime.Of(int(n.ports[id].rate.Width))
		for vl, spent := range m.congested {
			ticks[vl] = uint64(spent / tick)
		}
	}
	return ticks
}
