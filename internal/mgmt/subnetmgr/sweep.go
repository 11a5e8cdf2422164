package subnetmgr

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/nodes/sm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// sweep is the sweep under way.
type sweep struct {
	steps         []func() // what is left of it; each starts when no request is open
	began         vtime.Time
	before        sm.Stats
	blocks        int  // the blocks of forwarding tables that it has written
	failureLogged bool // a request has failed, and the log has been told

	routingTime vtime.Duration
	routingEnds vtime.Time // the next step waits for it
}

// sweepLater makes the timer's next sweep a heavy one. The first reason stands.
func (m *Manager) sweepLater(format string, args ...any) {
	if m.heavyReason == "" {
		m.heavyReason = fmt.Sprintf(format, args...)
	}
}

// sweepNow asks for a heavy sweep as soon as none is under way. The first reason stands.
func (m *Manager) sweepNow(format string, args ...any) {
	if m.sweepNowReason == "" {
		m.sweepNowReason = fmt.Sprintf(format, args...)
	}
}

func (m *Manager) timedSweep() {
	switch {
	case m.heavyReason != "":
		m.heavySweep(m.heavyReason)
	case !slices.ContainsFunc(m.view.nodes, (*node).isSwitch):
		m.heavySweep("there is no switch that would remember a change")
	default:
		m.lightSweep()
	}
}

// lightSweep looks for change: a switch that says so or is silent, an answer from behind a port with no known peer, or another master.
func (m *Manager) lightSweep() {
	m.transitions.Reach(transition.SMLightSweep)
	m.stats.LightSweeps++
	m.sweep = sweep{began: m.now, before: m.stats}
	// No switch can say that the SM's own link is down.
	own := m.view.own
	m.get(nil, mad.AttrPortInfo, uint32(own.num), func(answer *mad.MAD) {
		if answer.PortInfo() != own.info {
			m.transitions.Reach(transition.SMLightFindsOwnPort)
			m.sweepNow("a light sweep found its own port changed")
		}
	})
	for _, n := range m.view.nodes {
		if n.isSwitch() {
			m.checkSwitch(n)
		}
		if !n.described {
			m.describe(n)
		}
		for p := range n.linkedPorts() {
			if path, ok := m.view.pathBeyond(p); ok && p.peer == nil {
				m.get(path, mad.AttrPortInfo, 0, func(*mad.MAD) {
					m.transitions.Reach(transition.SMLightFindsNode)
					m.sweepNow("a light sweep had an answer from beyond %v", p)
				})
			}
		}
	}
	for _, other := range m.view.sms {
		m.askSM(other.port, func(info mad.SMInfo) {
			if info.State == mad.Master || info.State == mad.Standby && outranks(info, m.info()) {
				m.transitions.Reach(transition.SMLightFindsRival)
				m.sweepNow("a light sweep found %v", remoteSM{other.port, info})
			}
		})
	}
}

// checkSwitch is the one request of a light sweep whose loss is news, as in OpenSM.
func (m *Manager) checkSwitch(n *node) {
	m.ask(n.path, mad.AttrSwitchInfo, 0, func(answer *mad.MAD) {
		switch {
		case answer == nil:
			m.transitions.Reach(transition.SMLightLosesSwitch)
			m.sweepNow("a light sweep had no answer from %v", n)
		case answer.Status() != mad.OK:
		case answer.SwitchInfo().PortStateChange || answer.SwitchInfo().TableTop != n.switchInfo.TableTop:
			m.transitions.Reach(transition.SMLightFindsSwitch)
			m.sweepNow("a light sweep found a change at %v", n)
		}
	})
}

// heavySweep discovers the subnet afresh and, if this SM is the one to do so, configures it.
func (m *Manager) heavySweep(reason string) {
	if failures := m.stats.Failures - m.before.Failures; m.failureLogged && failures > 1 {
		m.logf(sm.GaveUp, "the sweep before, from %v on, gave up %d requests", m.began, failures)
	}
	m.logf(sm.Swept, "heavy sweep: %s", reason)
	m.transitions.Reach(transition.SMHeavySweep)
	m.stats.HeavySweeps++
	m.heavyReason, m.sweepNowReason = "", ""
	previous := m.view
	m.sweep = sweep{began: m.now, before: m.stats, steps: []func(){
		m.discover, m.dropUnread, func() { m.keepSilentLinks(m.last, previous) },
		m.elect, m.haltAtDuplicateNodes, m.dropDuplicatePorts, m.noteChanges, m.invalidateCongestion,
		m.clearStateChanges, m.startOverIfAsked,
		m.setPKeys, m.assignLIDs, m.computeTables, m.resetUnknownLinks,
		func() { m.raisePorts(wire.Init, wire.Armed) },
		func() { m.raisePorts(wire.Armed, wire.Active) },
		m.publish, m.setCongestion, m.finishSweep,
	}}
}

// startOverIfAsked gives up a sweep whose view is out of date before anything rests on it.
func (m *Manager) startOverIfAsked() {
	if m.sweepNowReason != "" {
		m.transitions.Reach(transition.SMStartedOver)
		m.steps = nil
	}
}

func (m *Manager) finishSweep() {
	m.waiting = queues.Ring[request]{} // it is empty, and discovery has made it large
	cost := fmt.Sprintf("%v, %d SMPs and %d table blocks", m.now.Sub(m.began), m.stats.SMPs-m.before.SMPs, m.blocks)
	if m.routingTime > 0 {
		cost += fmt.Sprintf(", with %v for routing", m.routingTime)
	}
	if failures := m.stats.Failures - m.before.Failures; failures > 0 {
		m.failureLogged = false // this tells of them
		cost += fmt.Sprintf(", with %d requests given up", failures)
	}
	if m.heavyReason != "" {
		m.transitions.Reach(transition.SMSweepFailed)
		m.logf(sm.Failed, "the sweep failed after %s: %s", cost, m.heavyReason)
		return
	}
	m.transitions.Reach(transition.SMSubnetUp)
	m.stats.SubnetUps++
	m.logf(sm.SubnetUp, "SUBNET UP after %s", cost)
}
