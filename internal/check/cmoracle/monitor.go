// Package cmoracle judges a connection manager by the rules of docs/model/cm.md.
//
// A Monitor is told of each input of one CM: a program's call, a MAD, the SA's answer, the timer. From its own
// account of each end it works out what the CM owes for that input, and why. It is then told what the CM did,
// and compares the two when the CM comes to rest. It shares no code with the CM, and reads the MADs by its own layouts.
//
// The owner calls one of the methods for an input, then Sent, Asked and Raised for each output, and then Rest.
package cmoracle

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/sim/vtime"
)

const protocol = "CM"

// The rules.
const (
	RuleCause   oracle.Rule = "the CM acts only with a cause"
	RuleOnTime  oracle.Rule = "the CM answers, resends and gives up on time"
	RuleFields  oracle.Rule = "the CM's messages have the right fields"
	RuleAccount oracle.Rule = "the CM tells its program what happened"
	RuleQP      oracle.Rule = "the CM sets up and flushes its queue pairs"
	RuleLeft    oracle.Rule = "the CM keeps nothing of a finished connection"
)

// Settings is what a Monitor knows of its CM from the start.
type Settings struct {
	cm.Config
	Port    *topo.Port
	FirstID mad.CommID // the comm IDs count up from it
	// MonitorAt returns that of the CM at a LID, or nil. It serves only to tell of both ends after a breach.
	MonitorAt func(wire.LID) *Monitor
}

// Monitor is the oracle of one CM.
type Monitor struct {
	settings Settings
	panel    *oracle.Panel
	party    *oracle.Party // for the inputs that belong to no end

	self        cm.Port
	pkeys       wire.PKeyTable
	pausedUntil vtime.Time

	nextID    mad.CommID
	ends      map[mad.CommID]*end
	former    [64]*end // the last that were released, by their IDs' remainders
	byQPN     map[wire.QPN]*end
	byPeer    map[peerQP]*end
	lookups   map[asker]*end
	listeners map[mad.ServiceID]*listener

	timers      queues.Heap[*end] // an entry is void unless its time is the end's
	poolGrowsAt vtime.Time
	stats       cm.Stats

	step step
}

// peerQP is how a queue pair is known beyond its host.
type peerQP struct {
	ca  wire.GUID
	qpn wire.QPN
}

// asker tells a SIDR request from all others.
type asker struct {
	lid wire.LID
	id  mad.CommID
}

// New returns the oracle of a CM that has just started.
func New(panel *oracle.Panel, s Settings) *Monitor {
	m := &Monitor{
		settings: s, panel: panel, nextID: s.FirstID, poolGrowsAt: vtime.Never,
		stats: cm.Stats{Pool: s.Pool, PoolFree: s.Pool, Turnaround: s.Turnaround},
		ends:  map[mad.CommID]*end{}, byQPN: map[wire.QPN]*end{}, byPeer: map[peerQP]*end{},
		lookups: map[asker]*end{}, listeners: map[mad.ServiceID]*listener{},
	}
	m.party = panel.Join(protocol, s.Port, "CM", m)
	return m
}

// Addressed takes what an SM has made of the port.
func (m *Monitor) Addressed(self cm.Port, pkeys wire.PKeyTable) { m.self, m.pkeys = self, pkeys }

// Paused says that the host's processors stop until a time. What the CM is asked meanwhile counts from then.
func (m *Monitor) Paused(until vtime.Time) {
	m.pausedUntil = max(m.pausedUntil, until)
	for _, e := range m.allEnds() {
		e.party.Meet(e.stateName(), "a pause of the host")
		e.party.Notef("its host pauses until %v", until)
	}
}

func (m *Monitor) now() vtime.Time { return max(m.panel.Now(), m.pausedUntil) }

// State implements oracle.Subject.
func (m *Monitor) State() string {
	return fmt.Sprintf("%d ends, %d of %d datagrams free, average turnaround %v", len(m.ends), m.stats.PoolFree, m.stats.Pool, m.stats.Turnaround)
}

// Waits implements oracle.Subject. Only the ends do.
func (m *Monitor) Waits() bool { return false }

// Review implements oracle.Subject.
func (m *Monitor) Review() {
	if m.poolGrowsAt < m.now() && m.pausedUntil < m.panel.Now() {
		m.party.Breachf(RuleOnTime, "the pool of datagrams has not grown, which was due at %v", m.poolGrowsAt)
	}
}
