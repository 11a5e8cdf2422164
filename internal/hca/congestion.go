package hca

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/transport/ccti"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/congestion"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Control is a congestion control as adapters run it.
type Control struct {
	Policy    congestion.Policy
	RoundTrip vtime.Duration // for congestion.Flow
	Fail      func(error)    // hears what is wrong with the policy, and ends the run
}

// adapterCongestion is an adapter's part in congestion control.
type adapterCongestion struct {
	control   *Control   // nil while it has none
	annex     *ccti.Port // set if the control is that of Annex A10, which MADs have set up
	endpoints []governable
	counts    *ccti.Counts // nil until a mark or an echo has come
}

// governable is an endpoint that a congestion control would govern.
type governable struct {
	endpoint  *endpoint
	transport congestion.Transport
	number    int // among its adapter's
}

// UseControl has all adapters run a congestion control. The settings of Annex A10 are then only stored.
func (s *Subnet) UseControl(c Control) {
	s.agents.DisableAnnex()
	for _, p := range s.topology.Ports((*topo.Port).IsEndPort) {
		s.adapters[p].useControl(&c)
	}
}

// UseAnnex has a host's adapter obey the settings that MADs have given it or, with nil, forget them.
func (s agentOwner) UseAnnex(p *topo.Port, annex *ccti.Port) {
	a := s.adapters[p]
	if annex == nil {
		a.congestion.annex, a.congestion.control, a.slGates = nil, nil, nil
		return
	}
	a.setSLGates(annex.BySL())
	if a.congestion.annex == nil {
		a.congestion.annex = annex
		a.useControl(&Control{Policy: annex, Fail: func(err error) { panic(err) }}) // any table gives a valid limit
	}
}

func (s agentOwner) Now() vtime.Time { return s.engine.Now() }

func (s agentOwner) CongestionCounts(p *topo.Port) ccti.Counts {
	if a := s.adapters[p]; a != nil && a.congestion.counts != nil {
		return *a.congestion.counts
	}
	return ccti.Counts{}
}

// Echoes returns how many BECNs and CNPs have reached their senders' adapters.
func (s *Subnet) Echoes() (total uint64) {
	for p := range s.adapters {
		for _, count := range (agentOwner{s}).CongestionCounts(p).BECN {
			total += count
		}
	}
	return total
}

func (a *Adapter) useControl(c *Control) {
	a.congestion.control = c
	for _, g := range a.congestion.endpoints {
		g.start()
	}
}

// govern puts an endpoint that has just been opened under its adapter's congestion control, now or once there is one.
func (e *endpoint) govern(transport congestion.Transport, sl wire.SL) {
	e.sl = sl
	c, g := &e.adapter.congestion, governable{e, transport, len(e.adapter.congestion.endpoints)}
	c.endpoints = append(c.endpoints, g)
	if c.control != nil {
		g.start()
	}
}

func (g governable) start() {
	e, a := g.endpoint, g.endpoint.adapter
	control := a.congestion.control
	e.context.Congestion = &workq.Congestion{
		Policy: control.Policy, Fail: control.Fail,
		Random: e.engine.Stream(fmt.Sprintf("congestion %d at %v", g.number, a.port.ID())),
		Flow: func() congestion.Flow {
			return congestion.Flow{
				Transport: g.transport, Time: e.engine.Now(), Gbps: a.gbps(), MTU: e.context.Core.MTU, SL: e.sl,
				RoundTrip: control.RoundTrip,
			}
		},
	}
}

func (a *Adapter) gbps() float64 { return a.subnet.network.Rate(a.id).Gbps() }

// noteCongestion follows the receipt of a packet that has FECN or BECN.
func (a *Adapter) noteCongestion(p *wire.Packet) {
	c := &a.congestion
	if c.counts == nil {
		c.counts = new(ccti.Counts)
	}
	c.counts.Add(p)
	if c.annex != nil && p.BECN() {
		c.annex.LogIfTriggered(a.subnet.engine.Now(), p)
	}
}

// sendCNP tells the sender of a marked packet of the mark, where no ACK will.
func (slot *qpSlot) sendCNP(marked *wire.Packet) {
	cnp := slot.adapter.newPacket()
	cnp.Opcode, cnp.DLID, cnp.DestQP, cnp.SL = wire.CNP, marked.SLID, marked.SrcQP, marked.SL
	wirefmt.PrivateOf(cnp).BECN = true
	slot.reply(cnp)
}
