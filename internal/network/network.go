// Package network moves packets: over links that are lossless by credits, and through
// cut-through switches that forward by whatever their tables hold.
//
// Ports and packets live in flat slices and name each other by index. Crossing a
// link takes one event; the end of a transmission and the return of a credit take
// one only when something may be waiting for them.
//
// channel.go sends and receives, switch.go forwards, credits.go returns credits, gate.go applies faults, and
// biterrors.go counts what bit errors do.
// groups.go picks among a LID's ports, and notices.go tells neighbours of dead ends.
// equipment.go takes each port's delays from its hardware, and bus.go is a host's PCIe bus.
// parts.go and mail.go share the fabric among threads.
package network

import (
	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Config is the settings of the links and switches.
type Config struct {
	Equipment   *hardware.Equipment
	LinkDelay   vtime.Duration // one way through a cable that has no delay of its own
	Training    vtime.Duration // from when a link could come up until it is in Init
	VL15Packets int            // SMPs that may wait at a switch's port

	// QoS is what each port starts with. Only a switch's ports have a lifetime,
	// and those that lead to no switch have the leaf values.
	QoS            fabric.QoS
	LeafLifetime   wire.Timeout
	LeafStallCount uint8
}

// DefaultConfig returns OpenSM's QoS and ideal hardware. The rest is our assumptions, and no device's published figures.
func DefaultConfig() Config {
	return Config{
		Equipment: hardware.Named(hardware.Ideal), LinkDelay: 50 * vtime.Nanosecond, VL15Packets: 8,
		Training: 100 * vtime.Millisecond, QoS: defaultQoS(), LeafLifetime: 16, LeafStallCount: MaxStallCount,
	}
}

// Endpoint is what sits behind an end port: a host, or a switch's own processor.
type Endpoint interface {
	// Receive takes a packet that has arrived whole. The packet is only lent,
	// but its payload may be kept. For a switch, in is the port that it came in on.
	Receive(in wire.PortNum, p *wire.Packet)
	// Pull fills in the zeroed p when the port is free, after an Offer on that lane.
	// It reports whether it did, and whether to pull again. It must not call the Network.
	Pull(vl wire.VL, p *wire.Packet) (filled, more bool)
}

// PortID is a port's index in its Network.
type PortID uint32

// noPort is the index that no real port has.
const noPort PortID = 0

// Network is a fabric in motion.
type Network struct {
	local

	channels    []channel           // by PortID
	inlets      []inlet             // by PortID
	higherLanes []*higherLanes      // by PortID
	buses       []bus               // by PortID; nil if no host's bus has a limit
	ports       []port              // by PortID: the rest
	endpoints   []Endpoint          // by PortID
	firstPort   []PortID            // of each node: its port 0
	tables      []table             // by node
	tieBreakers []engine.TieBreaker // by node
	selectors   []selector          // by node; nil under static forwarding

	onCredit, onReopen, onNotice, onHead, onIntake, onArrival, onFree, onExpiry engine.Handler

	choosesFor   marks // the packets that choosers are asked about
	remaps       bool  // ports differ in their SL-to-VL maps, or drop an SL
	sendsNotices bool
	mayDuplicate bool // some error profile has been set that could copy a packet
	creditEvents bool // for tests: return every credit by an event
	observed     fabric.Happening

	config   Config
	marking  marking
	queueing queueing
	mishaps  *mishaps
	watchdog *engine.Timer
	division *division // nil if the run has one thread

	observers []observer
	landing   map[*wire.Packet]bool // the packets that Landing waits for
	onVerdict func(*topo.Port, *wire.Packet, int, errprofile.Verdict)
}

// local is what the data path changes besides its ports. Each part of a split run has its own.
type local struct {
	engine *engine.Engine

	packets packetPool
	// tails has the last packet of each virtual output queue, so that a lane finds
	// the queue of an input at lane.tails + the input's number.
	tails     []packetID
	checkedAt map[packetID]vtime.Time // when a corrupt packet's tail reaches the next port

	launched  uint64     // packets sent or copied
	ended     uint64     // packets delivered or lost
	lostHops  uint64     // crossings of packets that were lost on the wire
	lastEnd   vtime.Time // of a packet that is no SMP
	heldUntil vtime.Time // of the packet that a fault makes latest

	owner   uint8   // the index of part
	owners  []uint8 // those of the division; nil unless this is a part's Network
	part    *engine.Part
	mail    mail
	watchBy vtime.Time // when this part needs the watchdog

	tied       []arrivingHead // scratch space for headsArrive
	candidates []wire.PortNum // scratch space for worthTaking
	choice     choice
	prefetcher prefetcher
}

// port is the part of a port's state that few packets touch.
type port struct {
	policy *policy
	heads  *[wire.DataVLs]headWait // the waits of lanes above VL0; nil until one is needed

	sent, received traffic // but for the tallies of its channel and its inlet

	topo      *topo.Port
	hardware  *hardware.Profile
	state     wire.PortState
	rate      wire.Rate
	downed    uint64
	faults    []fault      // by layer
	onlyFault *fault       // set if this fault is all that can stop a packet here: it may then lend its verdicts
	errors    *errorCounts // nil until it has one
	waited    uint64       // the time stalled at earlier rates, in the units of PortXmitWait

	delayedUntil       vtime.Time // until when delayed packets fill the link; 0 if none do
	badCRCs, markedBad uint64
	link               errprofile.Link
	bitErrors          bitErrorCounts

	arbiter  arbiter
	expiring uint8 // a bit for each lane that has discarded a packet for its age, and sent none since

	lostOffset uint64 // what to add to the peer's count of losses, which may wrap, since either end had another cable
}

// New returns the fabric just after power-on: cabled ports are in Init, and no switch has a route.
// The topology and the QoS must be valid, and the delays at most a second.
func New(clock *engine.Engine, t *topo.Topology, config Config) *Network {
	n := &Network{local: local{engine: clock}, config: config, tables: make([]table, len(t.Nodes))}
	n.resetPackets()
	n.watchMishaps()
	n.registerEvents()
	n.watchdog = clock.NewTimerAt(engine.Faults, n.scheduleAllExpiries) // first, so that the events which it schedules for now keep their order

	next := noPort + 1
	for _, node := range t.Nodes {
		if node.Type != wire.Switch {
			next-- // it has no port 0
		}
		n.firstPort = append(n.firstPort, next)
		next += PortID(len(node.Ports))
		n.tieBreakers = append(n.tieBreakers, tieBreakerOf(clock, node))
	}
	n.channels, n.ports, n.endpoints = make([]channel, next), make([]port, next), make([]Endpoint, next)
	n.higherLanes, n.inlets = make([]*higherLanes, next), make([]inlet, next)
	ports := t.Ports(func(p *topo.Port) bool { return p.Num > 0 || p.IsEndPort() })
	for _, p := range ports {
		n.equip(p)
	}
	trunk, leaf, host := newPolicy(config.QoS), newPolicy(config.QoS), newPolicy(config.QoS)
	leaf.Lifetime, leaf.StallCount, host.Lifetime = config.LeafLifetime, config.LeafStallCount, fabric.NoLifetime
	for _, p := range ports {
		n.powerOn(p)
		switch id := n.ID(p); {
		case p.Node.Type != wire.Switch:
			n.setPolicy(id, host)
		case n.channels[id].toSwitch:
			n.setPolicy(id, trunk)
		default:
			n.setPolicy(id, leaf)
		}
	}
	return n
}

// registerEvents fixes the order of their kinds within an instant. A port gets its credits and its packets
// before it chooses what to send, and a packet that can leave at the end of its lifetime does.
func (n *Network) registerEvents() {
	n.onCredit = n.engine.Register(n.creditArrives)
	n.onReopen = n.engine.Register(n.laneReopens)
	n.onNotice = n.engine.Register(n.noticeArrives)
	n.onHead = n.engine.Register(n.headsArrive)
	n.onIntake = n.engine.Register(n.takeIn)
	n.onArrival = n.engine.Register(n.packetArrives)
	n.onFree = n.engine.Register(n.portFrees)
	n.onExpiry = n.engine.Register(n.lifetimeEnds)
}

func (n *Network) powerOn(p *topo.Port) {
	id := n.ID(p)
	c := &n.channels[id]
	n.ports[id].topo, n.ports[id].rate, c.lid = p, p.Rate, p.LID
	n.inlets[id] = inlet{node: uint16(p.Node.Index), num: p.Num, portsAbove: uint8(p.Node.NumPorts() - int(p.Num))}
	switch {
	case p.Num == 0:
		n.SetState(id, wire.Active)
	case p.Peer == nil:
		n.SetState(id, wire.Down)
	default:
		n.SetState(id, wire.Init)
		n.setByteTime(id, p.Rate)
		n.connectToPeer(id)
		n.fillCredits(id)
	}
}

func (n *Network) connectToPeer(id PortID) {
	c, peer := &n.channels[id], n.ports[id].topo.Peer
	c.peer = n.ID(peer)
	c.toSwitch = peer.Node.Type == wire.Switch
	n.setDelays(id)
}

// ID returns the index of a port of the network's topology.
func (n *Network) ID(p *topo.Port) PortID { return n.firstPort[p.Node.Index] + PortID(p.Num) }

// Attach puts an endpoint behind an end port. Each needs one before packets move.
func (n *Network) Attach(id PortID, endpoint Endpoint) { n.endpoints[id] = endpoint }

// State returns a port's logical state.
func (n *Network) State(id PortID) wire.PortState { return n.ports[id].state }

// SetState sets a port's logical state; the rules for that are its agent's. A link goes down by TakeDown.
func (n *Network) SetState(id PortID, state wire.PortState) {
	n.noteChange()
	before := n.ports[id].state
	n.ports[id].state = state
	// A host's port that is Down takes its packets at line rate: else a program that always has more would stop the clock.
	n.channels[id].discardsAtOnce = state == wire.Down && n.ports[id].topo.Node.Type == wire.Switch
	n.updateGate(id)
	if n.UsesGroups() {
		n.followState(id, before)
	}
}

// LID returns an end port's base LID, or 0.
func (n *Network) LID(id PortID) wire.LID { return n.channels[id].lid }

// SetLID sets an end port's LID.
func (n *Network) SetLID(id PortID, lid wire.LID) {
	n.noteChange()
	n.channels[id].lid = lid
}

// LMC returns an end port's LID mask control: it answers to 2^LMC LIDs.
func (n *Network) LMC(id PortID) uint8 { return n.channels[id].lmc }

// SetLMC sets an end port's LID mask control, at most wire.MaxLMC.
func (n *Network) SetLMC(id PortID, lmc uint8) { n.channels[id].lmc = lmc }

// Send hands a packet to a port, ahead of all that the port has yet to pull.
// A switch's port 0 sends by the forwarding table. The payload changes hands.
func (n *Network) Send(from PortID, p *wire.Packet) {
	body := n.packets.takeBody()
	*body = *p
	id, _ := n.launch(from, body, uint8(n.Lane(from, p.SL)))
	c := &n.channels[from]
	switch {
	case c.peer == noPort && n.ports[from].topo.Num == 0:
		n.originate(from, id)
	case c.peer == noPort:
		n.discard(from, id, fabric.PortNotActive)
	default:
		n.submit(from, id)
	}
}

// Offer tells a cabled port that its endpoint has packets to be pulled on a data lane: see Lane.
func (n *Network) Offer(id PortID, vl wire.VL) {
	n.channels[id].offered |= 1 << vl
	n.wake(id)
}
