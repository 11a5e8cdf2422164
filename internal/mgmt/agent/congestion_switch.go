package agent

import (
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/network"
	"github.com/ibsim/ibsim/sim/vtime"
)

// switchMarking is what Sets have told a switch about marking. The last Set to reach a port holds there.
type switchMarking struct {
	all   mad.SwitchCongestionSetting
	ports []portMarking // by number; nil until the first Set
}

type portMarking struct {
	marks      mad.PortCongestionSetting
	starvation mad.PortCongestionSetting // only stored. While it is valid, a Get shows it in place of marks
}

func (a *Agent) needMarking() *switchMarking {
	s := &a.annex.marker
	if s.ports == nil {
		s.ports = make([]portMarking, int(a.lastPort)+1)
	}
	return s
}

func (a *Agent) serveSwitchCongestion(m *mad.MAD) {
	s := a.needMarking()
	if m.Method() == mad.Set {
		s.take(m.SwitchCongestionSetting())
		a.useMarking()
	}
	m.SetSwitchCongestionSetting(s.all)
}

// take stores those fields of a Set that its control map names.
func (s *switchMarking) take(want mad.SwitchCongestionSetting) {
	held := &s.all
	held.Controls |= want.Controls
	if want.Controls&mad.ControlVictimMask != 0 {
		held.VictimMask = want.VictimMask
	}
	if want.Controls&mad.ControlCreditMask != 0 {
		held.CreditMask = want.CreditMask
	}
	if want.Controls&mad.ControlStarvation != 0 {
		held.StarvationThreshold, held.StarvationDelay = want.StarvationThreshold, want.StarvationDelay
	}
	if want.Controls&mad.ControlThreshold != 0 {
		held.Threshold, held.PacketSize = want.Threshold, want.PacketSize
		for i := range s.ports {
			s.ports[i].marks.Threshold, s.ports[i].marks.PacketSize = want.Threshold, want.PacketSize
		}
	}
	if want.Controls&mad.ControlMarkingRate != 0 {
		held.MarkingRate = want.MarkingRate
		for i := range s.ports {
			s.ports[i].marks.MarkingRate = want.MarkingRate
		}
	}
}

func (a *Agent) servePortCongestion(m *mad.MAD) mad.Status {
	if m.Modifier() > uint32(a.lastPort)/mad.BlockPorts {
		return mad.BadValue
	}
	ports := a.needMarking().ports[m.Modifier()*mad.BlockPorts:]
	if m.Method() == mad.Set {
		for i := range min(len(ports), mad.BlockPorts) {
			ports[i].take(m.PortCongestionSetting(i))
		}
		a.useMarking()
	}
	clear(m.Data())
	// ibccquery takes a block to have 48 ports, so the answer fills its spare bytes with those that follow.
	const portsThatFit = 48
	for i := range min(len(ports), portsThatFit) {
		m.SetPortCongestionSetting(i, ports[i].shown())
	}
	return mad.OK
}

func (p *portMarking) take(want mad.PortCongestionSetting) {
	switch {
	case !want.Valid:
	case want.Starvation:
		p.starvation = want
	default:
		*p = portMarking{marks: want}
	}
}

func (p *portMarking) shown() mad.PortCongestionSetting {
	if p.starvation.Valid {
		return p.starvation
	}
	shown := p.marks
	shown.Valid = true
	return shown
}

func (a *Agent) useMarking() {
	if !a.all.annexDisabled {
		a.annex.inUse = true
		a.applyMarking(&a.annex.marker)
	}
}

// applyMarking sets the switch's ports. A threshold t stands for (16 - t)/16 of a buffer: the annex leaves that to the vendor.
func (a *Agent) applyMarking(s *switchMarking) {
	const steps, creditBytes = 16, 64
	net := a.all.network
	for i := 1; i <= int(a.lastPort); i++ {
		num, id := wire.PortNum(i), net.ID(&a.port.Node.Ports[i])
		if s.ports == nil || s.ports[i].marks.Threshold == 0 {
			net.SetMarking(id, network.Marking{})
			continue
		}
		p, log := s.ports[i].marks, &a.annex.log
		bytes := net.Hardware(id).BufferBytes * (steps - int(p.Threshold)) / steps
		net.SetMarking(id, network.Marking{
			MinBytes: bytes, MaxBytes: bytes, AboveMax: 1 / (1 + float64(p.MarkingRate)),
			LeastBytes: int(p.PacketSize) * creditBytes, RootsOnly: !s.all.VictimMask.Has(num),
			OnMark: func(now vtime.Time, marked *wire.Packet) { log.addMark(now, num, marked) },
		})
	}
}
