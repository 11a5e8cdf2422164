package agent

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/transport/ccti"
)

// The attributes of class Congestion that only tools ask for.
const (
	attrCongestionInfo    mad.Attribute = 0x11
	attrCongestionKeyInfo mad.Attribute = 0x12
	attrCongestionLog     mad.Attribute = 0x13
	attrTimeStamp         mad.Attribute = 0x18
)

// annex is what an agent holds of Annex A10, InfiniBand's own congestion control. A boot forgets it.
type annex struct {
	key    congestionKey
	log    congestionLog
	host   ccti.Port     // of any node but a switch
	marker switchMarking // of a switch
	inUse  bool          // a Set has reached the ports
}

// DisableAnnex is for devices that run another congestion control. They store the annex's settings, and do not obey them.
func (s *Agents) DisableAnnex() { s.annexDisabled = true }

// AnnexUsed reports whether any host has been set to slow down for a BECN.
func (s *Agents) AnnexUsed() bool { return s.annexUsed }

// AnnexSet reports whether a host has been given a table of delays, or a switch a setting, since it booted.
func (s *Agents) AnnexSet(end *topo.Port) bool {
	x := s.agentOf(end).annex
	return x != nil && x.inUse && (end.Node.Type == wire.Switch || len(x.host.Table) > x.host.Limit)
}

func (a *Agent) needAnnex() *annex {
	if a.annex == nil {
		a.annex = new(annex)
		a.annex.host.OnTrigger = a.annex.log.addEcho
	}
	return a.annex
}

func (a *Agent) forgetAnnex() {
	inUse := a.annex != nil && a.annex.inUse
	a.annex = nil
	switch {
	case !inUse:
	case a.nodeType == wire.Switch:
		a.applyMarking(&switchMarking{})
	default:
		a.all.owner.UseAnnex(a.port, nil)
	}
}

// serveCongestion is the congestion control agent.
func (a *Agent) serveCongestion(m *mad.MAD) mad.Status {
	if !m.KnownVersion() {
		return mad.BadVersion
	}
	x, isGet, isSwitch := a.needAnnex(), m.Method() == mad.Get, a.nodeType == wire.Switch
	switch attribute := m.Attribute(); {
	case attribute == mad.AttrClassPortInfo && isGet:
		copy(m.Data(), wirefmt.ClassPortInfo(2, 0, pmaResponseTime))
	case attribute == attrCongestionInfo && isGet:
		clear(m.Data()) // it has no capability: a switch does not starve its inputs of credits
		if !isSwitch {
			m.Data()[2] = ccti.TableBlocks
		}
	case attribute == attrCongestionKeyInfo:
		x.key.serve(m)
	case attribute == attrCongestionLog && isGet:
		x.log.serve(a.all.owner.Now(), isSwitch, m)
	case attribute == attrTimeStamp && isGet:
		clear(m.Data())
		wirefmt.At(0, 0, 32).Put(m.Data(), timeStamp(a.all.owner.Now()))
	case attribute == mad.AttrSwitchCongestionSetting && isSwitch:
		a.serveSwitchCongestion(m)
	case attribute == mad.AttrSwitchPortCongestionSetting && isSwitch:
		return a.servePortCongestion(m)
	case attribute == mad.AttrCACongestionSetting && !isSwitch:
		a.serveCACongestion(m)
	case attribute == mad.AttrCongestionControlTable && !isSwitch:
		return a.serveDelays(m)
	default:
		return mad.BadAttribute
	}
	return mad.OK
}

func (a *Agent) serveCACongestion(m *mad.MAD) {
	held := &a.annex.host.Setting
	if m.Method() == mad.Set {
		want := m.CACongestionSetting()
		held.BySL = want.BySL
		held.Controls |= want.Controls
		for sl, entry := range want.SLs {
			if want.Controls>>sl&1 != 0 {
				held.SLs[sl] = entry
			}
		}
		a.applyToHost()
	}
	m.SetCACongestionSetting(*held)
}

func (a *Agent) serveDelays(m *mad.MAD) mad.Status {
	if m.Modifier() >= ccti.TableBlocks {
		return mad.BadValue
	}
	host, first := &a.annex.host, int(m.Modifier())*mad.BlockDelays
	if m.Method() == mad.Set {
		want := m.CongestionControlTable()
		if want.Limit >= ccti.TableBlocks*mad.BlockDelays {
			return mad.BadValue
		}
		missing := max(0, first+mad.BlockDelays-len(host.Table))
		host.Table = append(host.Table, make([]mad.InjectionDelay, missing)...)
		copy(host.Table[first:], want.Delays[:])
		host.Limit = int(want.Limit)
		a.applyToHost()
	}
	held := mad.CongestionControlTable{Limit: uint16(host.Limit)}
	copy(held.Delays[:], host.Table[min(first, len(host.Table)):])
	m.SetCongestionControlTable(held)
	return mad.OK
}

func (a *Agent) applyToHost() {
	if a.all.annexDisabled {
		return
	}
	host := &a.annex.host
	a.annex.inUse = true
	a.all.owner.UseAnnex(a.port, host)
	if !a.all.annexUsed {
		a.all.annexUsed = slices.ContainsFunc(host.Table, func(d mad.InjectionDelay) bool { return d.Multiplier > 0 })
	}
}
