package network

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// choice is the packet that a switch asks its chooser about. It implements forward.Choice.
//
// It shows no credits: a lane may have them before they are due (see sendCredit), which a real switch would not.
type choice struct {
	network  *Network
	channels []channel // the switch's, by port number
	lane     uint8     // the packet's, unless ports differ in their maps
	port0    PortID
	id       packetID
	static   wire.PortNum
	ports    []wire.PortNum
}

func (c *choice) offer(s *selector, id packetID, ports []wire.PortNum, static wire.PortNum) {
	n := c.network
	c.port0, c.id, c.ports, c.static = s.port0, id, ports, static
	c.channels = n.channels[s.port0:]
	c.lane = n.packets.transits[id].lane
}

func (c *choice) Now() vtime.Time       { return c.network.engine.Now() }
func (c *choice) Packet() *wire.Packet  { return c.network.packets.body(c.id) }
func (c *choice) Ports() []wire.PortNum { return c.ports }
func (c *choice) Static() wire.PortNum  { return c.static }

func (c *choice) Flow() uint64 {
	p := c.Packet()
	const odd = 0x9E3779B97F4A7C15 // spreads the 48 bits of the queue pairs over those of the LIDs
	return (uint64(p.SrcQP)<<24|uint64(p.DestQP))*odd ^ uint64(p.SLID)<<16 ^ uint64(p.DLID)
}

func (c *choice) Queued(port wire.PortNum) int {
	n, out, vl := c.network, c.port0+PortID(port), c.lane
	if n.remaps {
		vl = uint8(n.Lane(out, c.Packet().SL))
	}
	return int(n.laneOf(&c.channels[port], out, vl).depth)
}

func (c *choice) Wait(port wire.PortNum) vtime.Duration {
	out := &c.channels[port]
	wait := max(out.freeAt.Sub(c.Now()), 0)
	if out.queued != 0 {
		wait += out.byteTime.Of(c.Queued(port))
	}
	return wait
}
