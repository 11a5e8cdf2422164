// Package sm is a subnet manager after OpenSM, as a state machine that knows nothing
// of the engine and nothing of the fabric but what its SMPs bring back.
//
// After any input the owner sends all that NextSMP yields, and calls HandleTimeout
// when Deadline comes.
package sm

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Config is the settings of an SM.
type Config struct {
	Routing     route.Engine   // where it refuses what was discovered, minhop steps in
	Sweep       vtime.Duration // between sweeps; 0 means only the first
	Timeout     vtime.Duration // for the answer to an SMP
	Retries     int
	Outstanding int   // SMPs on the wire at once
	LMC         uint8 // each port but a switch's gets 2^LMC LIDs; at most wire.MaxLMC

	Log func(Event) // may be nil
}

// DefaultConfig returns OpenSM's defaults.
func DefaultConfig() Config {
	return Config{Sweep: 10 * vtime.Second, Timeout: 200 * vtime.Millisecond, Retries: 3, Outstanding: 4}
}

// Stats counts what an SM did.
type Stats struct {
	SMPs        uint64 // requests sent, resends included
	Timeouts    uint64 // answers that did not come in time
	Failures    uint64 // requests given up after the last resend
	LightSweeps int
	HeavySweeps int
	SubnetUps   int // heavy sweeps that configured all they found: OpenSM's "SUBNET UP"
}

// Manager is the master SM of a subnet.
type Manager struct {
	config Config
	stats  Stats
	now    vtime.Time // of the input at hand
	requests

	steps     []func() // what is left of the sweep; each starts when no request is open
	nextSweep vtime.Time
	needHeavy bool

	view   *view
	lids   map[wire.GUID]lidRange   // by port; an absent port keeps its LID
	tables map[wire.GUID]*heldTable // by switch
}

// New returns an SM whose first sweep is due at once.
func New(now vtime.Time, config Config) *Manager {
	return &Manager{config: config, nextSweep: now, needHeavy: true, lids: map[wire.GUID]lidRange{}, tables: map[wire.GUID]*heldTable{}}
}

// Stats returns the counts so far.
func (m *Manager) Stats() Stats { return m.stats }

// Deadline says when HandleTimeout is due, or vtime.Never.
func (m *Manager) Deadline() vtime.Time {
	if m.sweeping() {
		return m.requestDeadline()
	}
	return m.nextSweep
}

func (m *Manager) sweeping() bool { return len(m.steps) > 0 || m.busy() }

// HandleTimeout resends or gives up overdue requests, or starts a sweep.
func (m *Manager) HandleTimeout(now vtime.Time) {
	m.now = now
	m.expireRequests(now)
	if m.sweeping() || now < m.nextSweep {
		return
	}
	m.nextSweep = vtime.Never
	if m.config.Sweep > 0 {
		m.nextSweep = now.Add(m.config.Sweep)
	}
	// Only a switch remembers that a link has changed, so without one OpenSM never sweeps lightly.
	if m.needHeavy || !slices.ContainsFunc(m.view.nodes, (*node).isSwitch) {
		m.heavySweep()
	} else {
		m.lightSweep()
	}
}

// NextSMP returns the next request to send, or nil.
func (m *Manager) NextSMP(now vtime.Time) *mad.MAD {
	m.now = now
	for !m.busy() && len(m.steps) > 0 {
		step := m.steps[0]
		m.steps = m.steps[1:]
		step()
	}
	return m.nextRequest(now)
}

// lightSweep looks for change: a switch that says so, or an answer from behind a port with no known peer.
func (m *Manager) lightSweep() {
	m.stats.LightSweeps++
	for _, n := range m.view.nodes {
		if n.isSwitch() {
			m.get(n.path, mad.AttrSwitchInfo, 0, func(answer *mad.MAD) {
				m.needHeavy = m.needHeavy || answer.SwitchInfo().PortStateChange
			})
		}
		if !n.described {
			m.describe(n)
		}
		for p := range n.linkedPorts() {
			if path, ok := m.view.pathBeyond(p); ok && p.peer == nil {
				m.get(path, mad.AttrPortInfo, 0, func(*mad.MAD) { m.needHeavy = true })
			}
		}
	}
	m.steps = append(m.steps, func() {
		if m.needHeavy {
			m.heavySweep()
		}
	})
}

// heavySweep discovers the subnet afresh and configures it. A failed Set leaves
// needHeavy set, so that the next sweep tries again.
func (m *Manager) heavySweep() {
	m.stats.HeavySweeps++
	m.needHeavy = false
	m.steps = append(m.steps,
		m.discover, m.dropUnread, m.clearStateChanges, m.assignLIDs, m.programTables, m.downStrays,
		func() { m.raisePorts(wire.Init, wire.Armed) },
		func() { m.raisePorts(wire.Armed, wire.Active) },
		func() {
			if !m.needHeavy {
				m.stats.SubnetUps++
			}
		})
}
