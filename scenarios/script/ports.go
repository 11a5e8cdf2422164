package script

import (
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/internal/network"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Node is a switch, an HCA or a router. Equal values are the same node.
type Node struct {
	run  *Run
	node *topo.Node
}

// Node returns the node with that name, id, description, GUID or LID.
func (r *Run) Node(name string) Node { return r.node(must(lookup.One(name, r.whole().Find.Nodes))) }

// Nodes returns all nodes, in the order of the topology.
func (r *Run) Nodes() []Node { return convert(r.whole().Topology.Nodes, r.node) }

func (r *Run) node(n *topo.Node) Node { return Node{r, n} }

// String returns the node's name, by which Run.Node finds it. In a dump of a real fabric that comes from its description.
func (n Node) String() string { return n.node.String() }

// ID returns the node's id in its topology file.
func (n Node) ID() string { return n.node.ID }

// Description returns the node's description, which need not be unique.
func (n Node) Description() string { return n.node.Description }

// GUID returns the node's GUID.
func (n Node) GUID() wire.GUID { return n.node.GUID }

// IsSwitch reports whether the node is a switch.
func (n Node) IsSwitch() bool { return n.node.Type == wire.Switch }

// Port returns one of the node's ports, which must have a cable.
func (n Node) Port(num int) Port { return n.run.port(must(n.node.CabledPort(num))) }

// Ports returns the node's cabled ports.
func (n Node) Ports() []Port { return n.run.ports(slices.Collect(n.node.Cabled())) }

// Port is a cabled port. Equal values are the same port.
type Port struct {
	run  *Run
	port *topo.Port
}

// Port is short for Node(node).Port(num).
func (r *Run) Port(node string, num int) Port { return r.Node(node).Port(num) }

// Ports returns all cabled ports.
func (r *Run) Ports() []Port { return r.ports(r.whole().Ports()) }

// SelectPorts returns the cabled ports that spec describes:
//
//	all            every one
//	switches       those on links between switches
//	hosts          those on links to hosts, at both ends
//	10%            that share of all, chosen at random, and at least one
//	H0,leaf1:5     the ones named, also by a pattern, a host list such as node[01-32], a LID or @file
func (r *Run) SelectPorts(spec string) ([]Port, error) {
	ports, err := r.whole().SelectPorts(spec)
	return r.ports(ports), err
}

// SelectLinks is SelectPorts for cables: it returns one end of each, and a share counts cables.
func (r *Run) SelectLinks(spec string) ([]Port, error) {
	ports, err := r.whole().SelectLinks(spec)
	return r.ports(ports), err
}

func (r *Run) port(p *topo.Port) Port { return Port{r, p} }

func (r *Run) ports(ports []*topo.Port) []Port { return convert(ports, r.port) }

// String returns "node:number".
func (p Port) String() string { return p.port.String() }

// ID is String with the node's id.
func (p Port) ID() string { return p.port.ID() }

// Node returns the node that has the port.
func (p Port) Node() Node { return Node{p.run, p.port.Node} }

// Num returns the port's number.
func (p Port) Num() int { return int(p.port.Num) }

// Remote returns the port at the other end of the cable.
func (p Port) Remote() Port {
	if p.port.Peer == nil && p.port.Num > 0 {
		world.Stopf("%v has no cable: the console has linked its peer to another port", p)
	}
	return Port{p.run, p.port.Peer}
}

// Rate returns the link's width and speed, as last trained.
func (p Port) Rate() wire.Rate { return p.run.world.Network.Rate(p.id()) }

// Delay returns how long a packet that leaves the port spends in the cable, the FEC and the switch or adapter at
// the far end, on an idle fabric. Its time on the wire comes on top.
func (p Port) Delay() vtime.Duration { return p.run.world.Network.Delay(p.id()) }

func (p Port) id() network.PortID { return p.run.world.Network.ID(p.port) }

// State returns the port's logical state.
func (p Port) State() wire.PortState { return p.run.world.Network.State(p.id()) }

// LID returns the port's base LID or, for a switch's port, the switch's; 0 if it has none yet.
func (p Port) LID() wire.LID {
	if p.Node().IsSwitch() {
		p.port = &p.port.Node.Ports[0]
	}
	return p.run.world.Network.LID(p.id())
}

// LMC returns the LID mask control: the port answers to 2^LMC LIDs, from LID on.
func (p Port) LMC() uint8 { return p.run.world.Network.LMC(p.id()) }

// QoS returns the port's SL-to-VL map, arbitration tables and head-of-queue lifetime.
func (p Port) QoS() fabric.QoS { return p.run.whole().Network.QoS(p.id()) }

// SetQoS changes them at once, for the packets that leave this port. Start from what QoS returns.
func (p Port) SetQoS(q fabric.QoS) {
	p.run.whole().Sends.Provoke()
	world.Must(p.run.whole().Subnet.Agents().SetQoS(p.port, q))
}

// Counters returns what a management tool could read from the port.
func (p Port) Counters() fabric.Counters { return p.run.whole().Network.Counters(p.id()) }

// Dropped returns how many packets the port's error profiles have lost, or garbled by bit errors.
func (p Port) Dropped() uint64 { return p.run.whole().Network.Spoiled(p.id()) }
