// Package hca brings a fabric to life. It puts an adapter behind every end port, and
// drives the state machines that adapters host: agents, an SM and the transports.
//
// adapter.go schedules the queue pairs, rc.go, rdm.go and ud.go join each transport to it, mads.go
// delivers MADs, and drain.go has the rule by which completions and events reach the program.
package hca

import (
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/internal/check/rdmoracle"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/internal/mgmt/agent"
	"github.com/ibsim/ibsim/internal/mgmt/sa"
	"github.com/ibsim/ibsim/internal/network"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Subnet is all the adapters of one run.
type Subnet struct {
	engine   *engine.Engine
	network  *network.Network
	topology *topo.Topology

	saConfig     sa.Config
	queuesMADs   bool
	reorders     bool
	softwareTime vtime.Duration // that an SA or a CM takes for each MAD

	adapters      map[*topo.Port]*Adapter
	inboxes       []inboxes // by port
	agents        *agent.Agents
	dead          []bool // by node
	links         map[*topo.Port]*link
	requestLosses map[*topo.Port]requestLoss // nil until there is one
	bindings      map[*Adapter]lidRange      // nil without BindEndpoints
	resources     []resource
	copies        measure.Copies[datagramID] // nil until a UD endpoint is opened
	outgoing      wire.Packet                // the packet that an adapter is about to push to its port
	alarms        *engine.Alarms             // for the work that waits for a host
	prefetcher    prefetcher
	order         subnetOrder
	totals        Totals
	ledger        ledger
	observers     seam.Observers
	transitions   transition.Counts
	oracles       *oracle.Panel // nil unless the protocols are judged
	rdmOracles    rdmoracle.Directory
	lastRDM       *rdm.Config // the settings of the RDM endpoint that was opened last

	views []*Subnet     // by part; nil if the run has one thread
	relay seam.Observer // of a part's Subnet, for the observers of the whole
}

// New attaches adapters to a network of that topology.
func New(engine *engine.Engine, network *network.Network, t *topo.Topology) *Subnet {
	s := &Subnet{
		engine: engine, network: network, topology: t, saConfig: sa.DefaultConfig(),
		adapters: map[*topo.Port]*Adapter{}, alarms: engine.NewAlarms(),
		dead: make([]bool, len(t.Nodes)), links: map[*topo.Port]*link{},
	}
	s.ledger = s.newLedger()
	s.agents = agent.New(network, len(t.Nodes), agentOwner{s})
	for _, p := range t.Ports((*topo.Port).IsEndPort) {
		s.attach(p)
		s.agents.NotePortStateChange(p.Node) // its links have just come up
	}
	network.PrefetchHosts(s.prefetcher.prefetch)
	return s
}

func (s *Subnet) attach(p *topo.Port) {
	a := &Adapter{subnet: s, port: p, id: s.network.ID(p), nodeType: p.Node.Type, lastPort: wire.PortNum(p.Node.NumPorts())}
	a.hardware = s.network.Hardware(a.id)
	s.agents.Attach(p, &a.agent)
	a.copyDefaultKey()
	s.adapters[p] = a
	s.inboxes = queues.Extend(s.inboxes, max(len(s.inboxes), int(a.id)+1))
	s.network.Attach(a.id, (*attachment)(a))
}

// AllowReordering has the endpoints that are opened from now on let switches forward their packets adaptively, where they can.
func (s *Subnet) AllowReordering() { s.reorders = true }

// Judge has the oracles of a panel follow the endpoints that are opened from now on.
func (s *Subnet) Judge(panel *oracle.Panel) { s.oracles = panel }

// Adapter returns the adapter behind an end port, or nil for any other port.
func (s *Subnet) Adapter(p *topo.Port) *Adapter { return s.adapters[p] }

// Agents returns the management agents, which hold what an SM has set.
func (s *Subnet) Agents() *agent.Agents { return s.agents }

// Transitions returns how often the protocols have taken each of their steps.
func (s *Subnet) Transitions() *transition.Counts { return &s.transitions }

// agentOwner is a Subnet as its agents see it. It implements agent.Owner.
type agentOwner struct{ *Subnet }

func (s agentOwner) SetState(state wire.PortState, ports ...*topo.Port) { s.setState(state, ports...) }

func (s agentOwner) Bounce(p *topo.Port) { s.bounce(p) }

func (s agentOwner) Train(p *topo.Port) { s.train(p) }

func (s agentOwner) Ceiling(p *topo.Port) wire.Rate {
	if l := s.links[p]; l != nil && l.ceiling.Valid() {
		return l.ceiling
	}
	return p.Rate
}

func (s agentOwner) ApplyQoS(p *topo.Port, q fabric.QoS) error { return s.applyQoS(p, q) }

func (s agentOwner) RunsSM(p *topo.Port) bool { return s.adapters[p].HasSM() }

func (s agentOwner) Readdressing(p *topo.Port) {
	if len(s.adapters[p].qps) > 0 {
		s.announce(seam.Readdressed)
	}
}

func (s agentOwner) Rekeyed(p *topo.Port) { s.adapters[p].copyDefaultKey() }

func (s agentOwner) Rerouting() { s.announce(seam.Rerouted) }
