package network

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/sim/vtime"
)

// bus is what limits the packets between a host's port and its memory: the bandwidth of PCIe, and the
// adapter's message rate. The two directions are independent. The zero value has no limit.
//
// It costs an event only for an incoming packet that has to wait.
type bus struct {
	read, write ByteTime
	gap         vtime.Duration // the least time for a packet

	fetchedAt vtime.Time // when the bus has brought the next outgoing packet

	// The incoming direction. Packets wait in the port's input buffer, so they hold their credits.
	freeAt     vtime.Time // when the packets so far are in memory
	lastIntake vtime.Time // when the last packet that has had to wait leaves the buffer; 0 if none has
}

func (n *Network) setBus(id PortID, h *hardware.Host) {
	if h.PCIeRead == 0 && h.PCIeWrite == 0 && h.MaxMessageRate == 0 && n.buses == nil {
		return
	}
	if n.buses == nil {
		n.buses = make([]bus, len(n.channels))
	}
	b := &n.buses[id]
	b.read, b.write, b.gap = byteTimeOf(h.PCIeRead), byteTimeOf(h.PCIeWrite), h.PacketGap()
}

func byteTimeOf(b hardware.Bandwidth) ByteTime {
	const precision = 1000
	return ByteTime((b.Time(ninths*precision) + precision/2) / precision)
}

// clearBus forgets the packets that were waiting for a port's bus.
func (n *Network) clearBus(id PortID) {
	if n.buses != nil {
		n.buses[id].freeAt, n.buses[id].lastIntake = 0, 0
	}
}

// timeFor returns 0 for what the adapter makes or takes by itself.
func (b *bus) timeFor(p *wire.Packet, each ByteTime) vtime.Duration {
	if p.IsAnswer() || p.IsMAD() || p.Opcode == wire.CNP {
		return 0
	}
	return max(b.gap, each.Of(int(p.Len)))
}

// transmitFromMemory is transmit at a host's port, which stays idle until its bus has brought the next packet.
func (n *Network) transmitFromMemory(out PortID, id packetID) {
	b, c, now := &n.buses[out], &n.channels[out], n.engine.Now()
	needs := b.timeFor(n.packets.body(id), b.read)
	n.transmit(out, c, id, &n.packets.transits[id])
	if needs == 0 {
		return
	}
	// The bus works up to a packet ahead, so it loses nothing while an ACK has the port.
	if now.Sub(b.fetchedAt) >= needs {
		b.fetchedAt = now
	}
	b.fetchedAt += vtime.Time(needs)
	c.freeAt = max(c.freeAt, b.fetchedAt)
}

// queueForBus gives a packet that has arrived its turn on the bus, and reports whether it has to wait for that.
func (n *Network) queueForBus(arrival engine.Arg) (waits bool) {
	at, id := unpack(arrival)
	b, now := &n.buses[at], n.engine.Now()
	turn := max(now, b.lastIntake) // even an ACK stays behind the packets that came before it
	if needs := b.timeFor(n.packets.body(id), b.write); needs > 0 {
		turn = max(turn, b.freeAt)
		b.freeAt = turn + vtime.Time(needs)
	}
	if turn == now {
		return false
	}
	b.lastIntake = turn
	n.engine.Schedule(turn, n.onIntake, arrival)
	return true
}
