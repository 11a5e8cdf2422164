package sm

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/wire"
)

const subnetPrefix = 0xFE80 << 48

func (m *Manager) clearStateChanges() {
	for _, n := range m.view.nodes {
		if n.isSwitch() && n.switchInfo.PortStateChange {
			m.setSwitch(n, *n.switchInfo)
		}
	}
}

func (m *Manager) setSwitch(n *node, want mad.SwitchInfo) {
	m.set(n.path, mad.AttrSwitchInfo, 0, func(smp *mad.MAD) { smp.SetSwitchInfo(want) }, func(answer *mad.MAD) bool {
		*n.switchInfo = answer.SwitchInfo()
		return answer.Status() == mad.OK
	})
}

// setPort judges by the state in the answer and not by its status: when a first
// answer was lost, the resend finds the change made, and is refused.
func (m *Manager) setPort(p *port, lid, smLID wire.LID, state wire.PortState) {
	want := mad.PortInfo{GIDPrefix: subnetPrefix, LID: lid, SMLID: smLID, State: state}
	m.set(p.path, mad.AttrPortInfo, uint32(p.num), func(smp *mad.MAD) { smp.SetPortInfo(want) }, func(answer *mad.MAD) bool {
		p.info = answer.PortInfo()
		return p.info.LID == lid && p.info.State >= state
	})
}

// endPorts returns the ports that take a LID, in the order that OpenSM serves them.
func (v *view) endPorts() []*port {
	var ends []*port
	for _, n := range v.nodes {
		for i := range n.ports {
			if p := &n.ports[i]; p != v.own && p.end && p.info.State != 0 {
				ends = append(ends, p)
			}
		}
	}
	slices.SortFunc(ends, func(a, b *port) int { return route.CompareGUIDs(a.guid, b.guid) })
	return slices.Insert(ends, 0, v.own)
}

// lidOf returns the LID that a port has from this SM, or 0.
func (m *Manager) lidOf(p *port) wire.LID {
	if !p.end {
		return 0
	}
	return m.lids[p.guid]
}

// assignLIDs gives each port the LID that it had from this SM, else the one that it holds, else the lowest free.
func (m *Manager) assignLIDs() {
	taken := make([]bool, int(wire.MaxUnicastLID)+1)
	for _, lid := range m.lids {
		taken[lid] = true
	}
	ends := m.view.endPorts()
	for _, p := range ends {
		if held := p.info.LID; m.lids[p.guid] == 0 && held.IsUnicast() && !taken[held] {
			m.lids[p.guid], taken[held] = held, true
		}
	}
	free := wire.LID(1)
	for _, p := range ends {
		if m.lids[p.guid] == 0 {
			for taken[free] { // a valid topology has no more end ports than there are LIDs
				free++
			}
			m.lids[p.guid], taken[free] = free, true
		}
		lid, smLID := m.lids[p.guid], m.lids[m.view.own.guid]
		if p.info.LID != lid || p.info.SMLID != smLID {
			m.setPort(p, lid, smLID, 0)
		}
	}
}

// downStrays takes down a link that is in use although its other end is unknown.
func (m *Manager) downStrays() {
	for _, n := range m.view.nodes {
		for p := range n.linkedPorts() {
			if p.peer == nil && p.info.State > wire.Init {
				m.setPort(p, p.info.LID, p.info.SMLID, wire.Down)
			}
		}
	}
}

// raisePorts takes the ports of known links one state up, where the peer has kept step.
func (m *Manager) raisePorts(from, to wire.PortState) {
	nodes := m.view.nodes
	m.supply = func() bool {
		if len(nodes) == 0 {
			return false
		}
		for p := range nodes[0].linkedPorts() {
			if p.peer != nil && p.info.State == from && p.peer.info.State >= from {
				m.setPort(p, m.lidOf(p), p.info.SMLID, to)
			}
		}
		nodes = nodes[1:]
		return true
	}
}
