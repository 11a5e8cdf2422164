package nodes

import (
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// counterSet is one of a port's two attributes, which are reset apart.
type counterSet struct {
	port      *topo.Port
	attribute mad.Attribute
}

// pmaResponseTime is the code that the classic ibsim's agent gives: about a second.
const pmaResponseTime = 18

// serveCounters is the performance agent.
func (d *Device) serveCounters(m *mad.MAD) mad.Status {
	switch attribute := m.Attribute(); {
	case !m.KnownVersion():
		return mad.BadVersion
	case attribute == mad.AttrClassPortInfo && m.Method() == mad.Get:
		info := mad.ClassPortInfo{ClassVersion: 1, Capabilities: mad.CapExtendedCounters | mad.CapXmitWait, ResponseTime: pmaResponseTime}
		if d.port.Node.Type == wire.Switch {
			info.Capabilities |= mad.CapAllPorts
		}
		copy(m.Data(), info.Bytes())
		return mad.OK
	case attribute != mad.AttrPortCounters && attribute != mad.AttrPortCountersExtended:
		return mad.BadAttribute
	}
	ports := d.selectPorts(m.PortSelect())
	if ports == nil {
		return mad.BadValue
	}
	var sum mad.Counts
	for i := range ports {
		set, counts := counterSet{&ports[i], m.Attribute()}, d.subnet.counts(&ports[i])
		zero := d.counterZeros[set]
		if m.Method() == mad.Set {
			for _, counter := range m.CounterSelect() {
				zero[counter] = counts[counter]
			}
			d.setZero(set, zero)
		}
		for counter := range sum {
			sum[counter] += counts[counter] - zero[counter]
		}
	}
	m.SetCounts(sum)
	return mad.OK
}

// selectPorts returns nil if the agent does not speak for that port.
func (d *Device) selectPorts(num wire.PortNum) []topo.Port {
	switch node := d.port.Node; {
	case node.Type == wire.Switch && num == mad.AllPorts:
		return node.Ports[1:]
	case node.Type == wire.Switch && int(num) <= node.NumPorts(), num == d.port.Num:
		return node.Ports[num : num+1]
	}
	return nil
}

// setZero notes the counts that read as 0 from now on. The fabric's own, which checks see, are never reset.
func (d *Device) setZero(set counterSet, zero mad.Counts) {
	if d.counterZeros == nil {
		d.counterZeros = map[counterSet]mad.Counts{}
	}
	d.counterZeros[set] = zero
}

// resetCounters is what a boot does to them.
func (d *Device) resetCounters() {
	for i := range d.port.Node.Ports {
		if p := &d.port.Node.Ports[i]; p == d.port || p.Node.Type == wire.Switch {
			d.setZero(counterSet{p, mad.AttrPortCounters}, d.subnet.counts(p))
			d.setZero(counterSet{p, mad.AttrPortCountersExtended}, d.subnet.counts(p))
		}
	}
}

func (s *Subnet) counts(p *topo.Port) mad.Counts {
	c := s.network.Counters(s.network.ID(p))
	return mad.Counts{
		mad.LinkDowned: c.LinkDowned, mad.VL15Dropped: c.VL15Dropped, mad.PortXmitDiscards: c.PortXmitDiscards,
		mad.PortRcvErrors: c.PortRcvErrors, mad.PortRcvRemotePhysicalErrors: c.PortRcvRemotePhysicalErrors,
		mad.PortRcvSwitchRelayErrors: c.PortRcvSwitchRelayErrors, mad.PortXmitWait: c.PortXmitWait,
		mad.PortXmitData: c.PortXmitData, mad.PortRcvData: c.PortRcvData, mad.PortXmitPkts: c.PortXmitPkts, mad.PortRcvPkts: c.PortRcvPkts,
		mad.PortUnicastXmitPkts: c.PortXmitPkts, mad.PortUnicastRcvPkts: c.PortRcvPkts,
	}
}
