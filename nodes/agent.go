package nodes

import (
	"math"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// tableLIDs is the capacity of every switch's linear table: all unicast LIDs.
const tableLIDs = int(wire.MaxUnicastLID) + 1

// serve carries out a request that came in on a port, and writes the answer's data over it.
func (d *Device) serve(in wire.PortNum, m *mad.MAD) mad.Status {
	method, node := m.Method(), d.port.Node
	switch {
	case method == mad.Trap:
		return mad.OK
	case method != mad.Get && method != mad.Set:
		return mad.BadMethod
	case m.Class() == mad.Performance:
		return d.serveCounters(m)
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
			SystemGUID: node.SystemGUID, NodeGUID: node.GUID, PortGUID: d.port.GUID, DeviceID: node.DeviceID, VendorID: node.VendorID,
		})
	case attribute == mad.AttrPortInfo:
		return d.servePortInfo(in, m)
	case attribute == mad.AttrPKeyTable:
		return d.servePKeys(m)
	case attribute == mad.AttrSwitchInfo && node.Type == wire.Switch:
		return d.serveSwitchInfo(m)
	case attribute == mad.AttrLinearTable && node.Type == wire.Switch:
		return d.serveTable(m)
	default:
		return mad.BadAttribute
	}
	return mad.OK
}

func (d *Device) serveSwitchInfo(m *mad.MAD) (status mad.Status) {
	network, node := d.subnet.network, d.port.Node
	changed := &d.subnet.stateChanged[node.Index]
	if want := m.SwitchInfo(); m.Method() == mad.Set && int(want.TableTop) >= tableLIDs {
		status = mad.BadValue
	} else if m.Method() == mad.Set {
		network.SetTableTop(node, want.TableTop)
		*changed = *changed && !want.PortStateChange
	}
	m.SetSwitchInfo(mad.SwitchInfo{
		TableCapacity: uint16(tableLIDs), TableTop: network.TableTop(node), PortStateChange: *changed, EnhancedPort0: node.EnhancedPort0,
	})
	return status
}

func (d *Device) serveTable(m *mad.MAD) mad.Status {
	if m.Modifier() >= uint32(tableLIDs/mad.BlockLIDs) {
		return mad.BadValue
	}
	first := wire.LID(m.Modifier() * mad.BlockLIDs)
	if m.Method() == mad.Set {
		d.subnet.mayReorder()
		d.subnet.network.WriteTable(d.port.Node, first, m.Data())
	} else {
		d.subnet.network.ReadTable(d.port.Node, first, m.Data())
	}
	return mad.OK
}

func (d *Device) servePortInfo(in wire.PortNum, m *mad.MAD) (status mad.Status) {
	s, node := d.subnet, d.port.Node
	num := m.Modifier() &^ (1 << 31) // that bit only says that the SM knows extended speeds
	if num > uint32(node.NumPorts()) {
		return mad.BadValue
	}
	p := &node.Ports[num]
	if num == 0 {
		p = d.port
	}
	if m.Method() == mad.Set {
		status = s.setPortInfo(p, m.PortInfo())
	}
	info := mad.PortInfo{LocalPort: in, State: s.state(p), Rate: s.network.Rate(s.network.ID(p))}
	if !info.Rate.Valid() {
		info.Rate = wire.Rate{Width: 4, Speed: wire.SDR} // without a cable, any value will do
	}
	if end := s.devices[p]; end != nil {
		info.LID, info.SMLID, info.GIDPrefix, info.IsSM = end.LID(), end.smLID, end.gidPrefix, end.manager.Running()
		info.LMC, info.SubnetTimeout = end.LMC(), end.subnetTimeout
		info.PKeyViolations = uint16(min(s.network.Lost(end.id, fabric.BadPKey)-end.oldViolations, math.MaxUint16))
	}
	m.SetPortInfo(info)
	return status
}

func (s *Subnet) state(p *topo.Port) wire.PortState { return s.network.State(s.network.ID(p)) }

// setPortInfo changes nothing unless all of the request is valid.
func (s *Subnet) setPortInfo(p *topo.Port, want mad.PortInfo) mad.Status {
	end := s.devices[p]
	if end != nil && want.LID > wire.MaxUnicastLID {
		return mad.BadValue
	}
	switch state := s.state(p); {
	case want.State == 0:
	case p.Peer == nil:
		if want.State != state {
			return mad.BadValue
		}
	case want.State == wire.Down:
		if state != wire.Down {
			s.bounce(p)
		}
	case want.State == state+1 && state >= wire.Init && want.State <= wire.Active && s.state(p.Peer) >= state:
		s.setState(want.State, p)
	default:
		return mad.BadValue
	}
	if end != nil {
		if len(end.qps) > 0 && end.LID() != 0 && (want.LID != end.LID() || want.LMC != end.LMC()) {
			s.lostAddresses()
		}
		s.network.SetLID(end.id, want.LID)
		s.network.SetLMC(end.id, want.LMC)
		end.smLID, end.gidPrefix, end.subnetTimeout = want.SMLID, want.GIDPrefix, want.SubnetTimeout
	}
	return mad.OK
}
