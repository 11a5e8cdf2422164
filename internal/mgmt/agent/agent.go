// Package agent is the management agents behind every end port. They answer the Gets and Sets of subnet
// management, performance and congestion control, and move a directed-route SMP along its path.
//
// An agent has no timers. Its owner, internal/hca, carries its MADs, sends its traps and trains its links.
package agent

import (
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/network"
	"github.com/ibsim/ibsim/internal/transport/ccti"
	"github.com/ibsim/ibsim/sim/vtime"
)

// The attributes that only outside SMs and tools ask for.
const (
	attrGUIDInfo         mad.Attribute = 0x14
	attrSLToVL           mad.Attribute = 0x17
	attrVLArbitration    mad.Attribute = 0x18
	attrMulticastTable   mad.Attribute = 0x1B
	attrMellanoxPortInfo mad.Attribute = 0xFF90
)

// blockBytes is the data of an SMP.
const blockBytes = 64

// Owner carries out what a Set does beyond the settings of a port.
type Owner interface {
	// SetState changes the logical state of ports. For Down and Init it takes both ends of each link.
	SetState(wire.PortState, ...*topo.Port)
	// Bounce takes a link down, and has it train again.
	Bounce(*topo.Port)
	// Train has a link that is down start to train, if nothing keeps it down.
	Train(*topo.Port)
	// Ceiling returns the best rate that a port's link can train to now.
	Ceiling(*topo.Port) wire.Rate
	ApplyQoS(*topo.Port, fabric.QoS) error
	RunsSM(*topo.Port) bool
	// Readdressing is called before a port that has LIDs gets others.
	Readdressing(*topo.Port)
	// Rekeyed is called after an end port's PKeys have changed.
	Rekeyed(*topo.Port)
	// Rerouting is called before a forwarding table is written.
	Rerouting()
	// UseAnnex follows each change to a host's settings of Annex A10. At a boot it gets nil.
	UseAnnex(*topo.Port, *ccti.Port)
	CongestionCounts(*topo.Port) ccti.Counts
	Now() vtime.Time
}

// Agents is all the agents of a fabric, and what Sets have written to its ports.
type Agents struct {
	network      *network.Network
	owner        Owner
	byPort       []*Agent // by network.PortID
	settings     map[*topo.Port]*portSettings
	stateChanged []bool // by node: a switch's PortStateChange bit

	annexDisabled, annexUsed bool
}

// New returns the agents of a network of so many nodes, none of which is attached yet.
func New(network *network.Network, nodes int, owner Owner) *Agents {
	return &Agents{
		network: network, owner: owner, stateChanged: make([]bool, nodes),
		settings: map[*topo.Port]*portSettings{},
	}
}

// Agent serves one end port and, on a switch, all its other ports too.
type Agent struct {
	// What an SM has written to the port, besides its LID.
	PKeys         wire.PKeyTable
	GIDPrefix     uint64
	SMLID         wire.LID
	SubnetTimeout wire.Timeout

	nodeType wire.NodeType
	lastPort wire.PortNum
	id       network.PortID
	port     *topo.Port
	all      *Agents

	annex          *annex // nil until the first MAD of its class
	counterOrigins map[counterSet]counterOrigin
	oldViolations  uint64 // the P_Key violations that PortInfo leaves out: those before a boot or a Set
}

// Attach makes a the agent of an end port. The owner keeps it.
func (s *Agents) Attach(p *topo.Port, a *Agent) {
	*a = Agent{PKeys: bootPKeys(), nodeType: p.Node.Type, lastPort: wire.PortNum(p.Node.NumPorts()), id: s.network.ID(p), port: p, all: s}
	s.byPort = queues.Extend(s.byPort, max(len(s.byPort), int(a.id)+1))
	s.byPort[a.id] = a
}

// agentOf returns the agent of an end port, or nil for any other port.
func (s *Agents) agentOf(p *topo.Port) *Agent {
	if id := s.network.ID(p); int(id) < len(s.byPort) {
		return s.byPort[id]
	}
	return nil
}

// Boot forgets all that an SM has written to the end port, and zeroes the counters.
func (a *Agent) Boot() {
	network := a.all.network
	network.SetLID(a.id, 0)
	network.SetLMC(a.id, 0)
	a.PKeys, a.GIDPrefix, a.SMLID, a.SubnetTimeout = bootPKeys(), 0, 0, 0
	a.all.owner.Rekeyed(a.port)
	a.oldViolations = network.Lost(a.id, fabric.BadPKey)
	a.resetCounters()
	a.forgetAnnex()
	a.all.stateChanged[a.port.Node.Index] = false
}

// PortStateChange returns that bit of a switch's SwitchInfo.
func (s *Agents) PortStateChange(sw *topo.Node) bool { return s.stateChanged[sw.Index] }

// NotePortStateChange sets that bit.
func (s *Agents) NotePortStateChange(sw *topo.Node) { s.stateChanged[sw.Index] = true }

// Answer carries out a request that came in on a port, and turns it into its response.
func (a *Agent) Answer(in wire.PortNum, m *mad.MAD) { m.Respond(a.serve(in, m)) }

func (a *Agent) serve(in wire.PortNum, m *mad.MAD) mad.Status {
	method, node := m.Method(), a.port.Node
	switch {
	case method == mad.Trap:
		return mad.OK
	case method != mad.Get && method != mad.Set:
		return mad.BadMethod
	case m.Class() == mad.Performance:
		return a.serveCounters(m)
	case m.Class() == mad.Congestion:
		return a.serveCongestion(m)
	case !m.Class().IsSMP():
		return mad.BadAttribute // as Linux answers for a class that nobody serves
	case !m.KnownVersion():
		return mad.BadVersion
	}
	switch attribute := m.Attribute(); {
	case attribute == mad.AttrNodeDescription && method == mad.Get:
		m.SetNodeDescription(node.Description)
	case attribute == mad.AttrNodeInfo && method == mad.Get:
		m.SetNodeInfo(mad.NodeInfo{
			Type: node.Type, NumPorts: wire.PortNum(node.NumPorts()), LocalPort: in,
			SystemGUID: node.SystemGUID, NodeGUID: node.GUID, PortGUID: a.port.GUID, DeviceID: node.DeviceID, VendorID: node.VendorID,
		})
	case attribute == mad.AttrPortInfo:
		return a.servePortInfo(in, m)
	case attribute == mad.AttrPKeyTable:
		return a.servePKeys(m)
	case attribute == mad.AttrSwitchInfo && node.Type == wire.Switch:
		return a.serveSwitchInfo(m)
	case attribute == mad.AttrLinearTable && node.Type == wire.Switch:
		return a.serveTable(m)
	case isGroupAttribute(attribute) && node.Type == wire.Switch:
		return a.serveGroups(m)
	case attribute == attrMulticastTable && node.Type == wire.Switch:
		return a.serveMulticastTable(m)
	case attribute == attrGUIDInfo:
		return a.serveGUIDs(m)
	case attribute == attrSLToVL:
		return a.serveSLToVL(m)
	case attribute == attrVLArbitration:
		return a.serveArbitration(m)
	case attribute == attrMellanoxPortInfo:
		return a.serveMellanoxPortInfo(m)
	default:
		return mad.BadAttribute
	}
	return mad.OK
}
