package agent

import (
	"fmt"
	"math"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
)

// counterSet is one of a port's attributes, which are reset apart.
type counterSet struct {
	port      *topo.Port
	attribute mad.Attribute
}

// counterOrigin is what counters read at one time, and the fabric's counts then. Those, which checks see, are never reset.
type counterOrigin struct{ read, counted mad.Counts }

// pmaResponseTime is the code that the classic ibsim's agent gives: about a second.
const pmaResponseTime = 18

// The capabilities in a performance agent's ClassPortInfo.
const (
	capAllPorts         = 1 << 8
	capExtendedCounters = 1 << 9
	capXmitWait         = 1 << 12
)

// serveCounters is the performance agent.
func (a *Agent) serveCounters(m *mad.MAD) mad.Status {
	group := findCounters(m.Attribute())
	switch {
	case !m.KnownVersion():
		return mad.BadVersion
	case m.Attribute() == mad.AttrClassPortInfo && m.Method() == mad.Get:
		capabilities := uint16(capExtendedCounters | capXmitWait)
		if a.port.Node.Type == wire.Switch {
			capabilities |= capAllPorts
		}
		copy(m.Data(), wirefmt.ClassPortInfo(1, capabilities, pmaResponseTime))
		return mad.OK
	case group == nil:
		return mad.BadAttribute
	}
	ports := a.selectPorts(m.PortSelect())
	if ports == nil {
		return mad.BadValue
	}
	var sum mad.Counts
	for i := range ports {
		set := counterSet{&ports[i], group.id}
		if m.Method() == mad.Set {
			a.presetCounters(set, 0, group.selected(m)...)
		}
		origin, counts := a.counterOrigins[set], a.all.counts(set)
		for c := range sum {
			sum[c] = addCapped(sum[c], addCapped(origin.read[c], counts[c]-origin.counted[c]))
		}
	}
	group.write(m, sum)
	return mad.OK
}

func addCapped(a, b uint64) uint64 { return a + min(b, math.MaxUint64-a) }

// selectPorts returns nil if the agent does not speak for that port.
func (a *Agent) selectPorts(num wire.PortNum) []topo.Port {
	switch node := a.port.Node; {
	case node.Type == wire.Switch && num == mad.AllPorts:
		return node.Ports[1:]
	case node.Type == wire.Switch && int(num) <= node.NumPorts(), num == a.port.Num:
		return node.Ports[num : num+1]
	}
	return nil
}

// SetCounter has a counter, such as "PortCounters.SymbolErrorCounter", read a value by MAD and count on from there.
// The fabric's own counters, which results and checks see, stay as they are.
// It returns what the counter's field then reads, which may be too narrow for the value.
func (s *Agents) SetCounter(p *topo.Port, name string, value uint64) (reads uint64, err error) {
	attribute, counter, err := parseCounter(name)
	if err != nil {
		return 0, err
	}
	agent := s.agentOf(p)
	if p.Node.Type == wire.Switch {
		agent = s.agentOf(&p.Node.Ports[0])
	}
	if agent == nil {
		return 0, fmt.Errorf("%v has no cable, and so no agent to ask for its counters", p)
	}
	agent.presetCounters(counterSet{p, attribute}, value, counter)
	return min(value, findCounters(attribute).most(counter)), nil
}

func (a *Agent) presetCounters(set counterSet, value uint64, which ...mad.Counter) {
	origin, counts := a.counterOrigins[set], a.all.counts(set)
	for _, c := range which {
		origin.read[c], origin.counted[c] = value, counts[c]
	}
	if a.counterOrigins == nil {
		a.counterOrigins = map[counterSet]counterOrigin{}
	}
	a.counterOrigins[set] = origin
}

// resetCounters has all counters read 0, as after a boot.
func (a *Agent) resetCounters() {
	a.counterOrigins = map[counterSet]counterOrigin{}
	ports := a.port.Node.Ports
	if a.nodeType != wire.Switch {
		ports = a.selectPorts(a.port.Num)
	}
	for i := range ports {
		for _, group := range groups {
			set := counterSet{&ports[i], group.id}
			if counts := a.all.counts(set); counts != (mad.Counts{}) {
				a.counterOrigins[set] = counterOrigin{counted: counts}
			}
		}
	}
}

// counts returns what the fabric has counted for an attribute.
func (s *Agents) counts(set counterSet) mad.Counts {
	id := s.network.ID(set.port)
	c := s.network.Counters(id)
	switch set.attribute {
	case mad.AttrPortCounters, mad.AttrPortCountersExtended:
		return standardCounts(c)
	case attrRcvErrorDetails:
		noRoute := s.network.Lost(id, fabric.NoRoute)
		return mad.Counts{
			localPhysicalErrors: c.PortRcvErrors, dlidMappingErrors: noRoute, vlMappingErrors: c.PortRcvSwitchRelayErrors - noRoute,
		}
	case attrXmitDiscardDetails:
		return mad.Counts{
			inactiveDiscards:    s.network.Lost(id, fabric.PortNotActive) + s.network.Lost(id, fabric.Outage),
			hoqLifetimeDiscards: s.network.Lost(id, fabric.Expired),
		}
	}
	return s.congestionCounts(set)
}

func (s *Agents) congestionCounts(set counterSet) (counts mad.Counts) {
	received, congested := s.owner.CongestionCounts(set.port), s.network.CongestedTicks(s.network.ID(set.port))
	switch set.attribute {
	case attrRcvConCtrl:
		counts[0], counts[1] = total(received.FECN[:]), total(received.BECN[:])
	case attrSLRcvFECN:
		copy(counts[:], received.FECN[:])
	case attrSLRcvBECN:
		copy(counts[:], received.BECN[:])
	case attrXmitConCtrl:
		counts[0] = total(congested[:])
	case attrVLXmitTimeCong:
		copy(counts[:], congested[:])
	}
	return counts
}

func total(counts []uint64) (sum uint64) {
	for _, count := range counts {
		sum += count
	}
	return sum
}

func standardCounts(c fabric.Counters) mad.Counts {
	return mad.Counts{
		mad.SymbolErrors: c.SymbolErrorCounter, mad.LinkDowned: c.LinkDowned, mad.VL15Dropped: c.VL15Dropped, mad.PortXmitDiscards: c.PortXmitDiscards,
		mad.PortRcvErrors: c.PortRcvErrors, mad.PortRcvRemotePhysicalErrors: c.PortRcvRemotePhysicalErrors,
		mad.PortRcvSwitchRelayErrors: c.PortRcvSwitchRelayErrors, mad.PortXmitWait: c.PortXmitWait,
		mad.PortXmitData: c.PortXmitData, mad.PortRcvData: c.PortRcvData, mad.PortXmitPkts: c.PortXmitPkts, mad.PortRcvPkts: c.PortRcvPkts,
		mad.PortUnicastXmitPkts: c.PortXmitPkts, mad.PortUnicastRcvPkts: c.PortRcvPkts,
	}
}
