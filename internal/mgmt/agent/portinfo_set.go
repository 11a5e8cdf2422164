package agent

import (
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
)

// The greatest codes that a port takes: an MTU of 4,096 bytes, and VLs 0 to 7.
const topMTUCode, topVLsCode = 5, 4

// setPortInfo changes nothing unless all of the request is valid.
//
// Real SMs and tools send back a PortInfo that they have read. The built-in SM fills in a blank one,
// which shows no supported width: that sets only the port's addresses and its state.
func (s *Agents) setPortInfo(p *topo.Port, m *mad.MAD) mad.Status {
	want, end, data := m.PortInfo(), s.agentOf(p), m.Data()
	whole := supportedModes.widths.Get(data) != 0
	if end != nil && want.LID > wire.MaxUnicastLID || !s.mayEnter(p, want.State) || whole && !s.validSettings(p, data) {
		return mad.BadValue
	}
	if whole {
		s.storeSettings(p, data)
		s.setPhysicalState(p, physicalState.Get(data))
	}
	switch state := s.state(p); {
	case want.State == 0 || p.Peer == nil || state == wire.Down:
	case want.State == wire.Down && whole: // OpenSM does this to change a link's VLs, and goes on using it
		s.owner.SetState(wire.Init, p, p.Peer)
	case want.State == wire.Down:
		s.owner.Bounce(p)
	default:
		s.owner.SetState(want.State, p)
	}
	if end != nil {
		end.setAddresses(want)
	}
	if end != nil && whole {
		end.oldViolations = s.network.Lost(end.id, fabric.BadPKey) - uint64(want.PKeyViolations)
	}
	return mad.OK
}

// mayEnter lets a port go Down, or rise by one state if its peer has kept step.
func (s *Agents) mayEnter(p *topo.Port, want wire.PortState) bool {
	switch state := s.state(p); {
	case want == 0:
		return true
	case p.Peer == nil:
		return want == state
	default:
		return want == wire.Down || want == state+1 && state >= wire.Init && want <= wire.Active && s.state(p.Peer) >= state
	}
}

func (s *Agents) validSettings(p *topo.Port, data []byte) bool {
	physical := physicalState.Get(data)
	_, linkable := s.mergeModes(p, enabledModes.get(data))
	return linkable && neighborMTU.Get(data) <= topMTUCode && operationalVLs.Get(data) <= topVLsCode && downDefault.Get(data) <= polling &&
		(physical == 0 || p.Num != 0 && (physical == polling || physical == disabled))
}

func (s *Agents) storeSettings(p *topo.Port, data []byte) {
	now := mad.New(mad.LIDRouted, mad.GetResp, mad.AttrPortInfo, 0)
	s.describePort(p, 0, now)
	set := s.editSettings(p)
	set.info = new([blockBytes]byte(data))
	for _, f := range []wirefmt.Field{downDefault, neighborMTU} {
		if f.Get(data) == 0 { // 0 asks for no change
			f.Copy(set.info[:], now.Data())
		}
	}
	set.enabled, _ = s.mergeModes(p, enabledModes.get(data))
	s.storeQoS(p, data, now.Data())
}

// storeQoS takes the part of a port's QoS that PortInfo has. now is the PortInfo before the Set.
func (s *Agents) storeQoS(p *topo.Port, data, now []byte) {
	old := s.network.PeekQoS(s.network.ID(p))
	q := old
	if code := operationalVLs.Get(data); code != 0 && code != operationalVLs.Get(now) {
		q.OperationalVLs = 1 << (code - 1)
	}
	q.HighLimit = uint8(highLimit.Get(data))
	if isExternal(p) {
		q.StallCount, q.Lifetime = uint8(stallCount.Get(data)), wire.Timeout(lifetime.Get(data))
	}
	if q.OperationalVLs != old.OperationalVLs || q.HighLimit != old.HighLimit || q.StallCount != old.StallCount || q.Lifetime != old.Lifetime {
		s.changeQoS(p, q)
	}
}

// setPhysicalState also has a link that is down try again, since the ports may now agree.
func (s *Agents) setPhysicalState(p *topo.Port, want uint64) {
	if want != 0 {
		s.editSettings(p).disabled = want == disabled
	}
	switch {
	case p.Peer == nil:
	case want != 0:
		s.owner.Bounce(p)
	case s.state(p) == wire.Down:
		s.owner.Train(p)
	}
}

func (a *Agent) setAddresses(want mad.PortInfo) {
	s := a.all
	if lid := s.network.LID(a.id); lid != 0 && (want.LID != lid || want.LMC != s.network.LMC(a.id)) {
		s.owner.Readdressing(a.port)
	}
	s.network.SetLID(a.id, want.LID)
	s.network.SetLMC(a.id, want.LMC)
	a.SMLID, a.GIDPrefix, a.SubnetTimeout = want.SMLID, want.GIDPrefix, want.SubnetTimeout
}
