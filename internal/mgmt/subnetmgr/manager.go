// Package subnetmgr is a subnet manager after OpenSM, as a state machine that knows nothing
// of the engine and nothing of the fabric but what its SMPs bring back.
//
// After any input the owner sends all that NextSMP yields, and calls HandleTimeout
// when Deadline comes.
package subnetmgr

import (
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/nodes/sm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Config is the settings of an SM.
type Config struct {
	GUID     wire.GUID // of its port
	Priority uint8     // at most mad.MaxPriority

	Routing route.Engine // if it refuses what was discovered, another engine steps in
	// Groups, if set, gives each switch a group of ports for each LID, beside the tables that an engine of that name has made.
	Groups      func(fabric *topo.Topology, tables route.Tables, engine string) route.Groups
	Slowdown    float64        // it routes for this many times as long as routing.PaceOf says
	Sweep       vtime.Duration // between sweeps; 0 means that the timer brings only the first
	Timeout     vtime.Duration // for the answer to an SMP
	Retries     int
	Outstanding int         // SMPs on the wire at once
	LMC         uint8       // each port but a switch's gets 2^LMC LIDs; at most wire.MaxLMC
	Partitions  *Partitions // nil leaves all ports full members of the default partition
	Congestion  *Congestion // nil leaves congestion control as it is

	Poll          vtime.Duration // between a standby's polls of the master
	PollRetries   int            // it gives up after one more unanswered poll than this
	SweepOnTrap   bool
	TrapLimit     int          // a port's traps beyond so many, without a pause, bring no sweep
	SubnetTimeout wire.Timeout // between a port's repeats of a trap

	Log func(sm.Event) // may be nil
	// OnRouted, if set, is told which engine made the tables of each heavy sweep, and why if that is not Routing.
	OnRouted func(engine string, fallback error)
}

// DefaultConfig returns OpenSM's defaults, for an SM that takes no time to route.
func DefaultConfig() Config {
	return Config{
		Sweep: 10 * vtime.Second, Timeout: 200 * vtime.Millisecond, Retries: 3, Outstanding: 4,
		Poll: 10 * vtime.Second, PollRetries: 4, SweepOnTrap: true, TrapLimit: 10, SubnetTimeout: 18,
	}
}

// Manager is one SM of a subnet.
type Manager struct {
	config      Config
	stats       sm.Stats
	transitions *transition.Counts
	now         vtime.Time // the time of the input at hand
	state       mad.SMState
	requests

	sweep
	nextSweep      vtime.Time
	heavyReason    string // why the timer's next sweep is to be heavy, if it is
	sweepNowReason string // why a heavy sweep is to start as soon as none is under way, if one is

	polling    polling
	trapBursts map[mad.Notice]trapBurst

	records *Records
	serving bool // it has got to the end of a heavy sweep since it became the master

	view   *view
	last   *view                    // the view of the last discovery that it acted on as master
	lids   map[wire.GUID]lidRange   // by port; an absent port keeps its LID
	tables map[wire.GUID]*heldTable // by switch

	congestionHeld map[wire.GUID]congestionHeld // by end port

	conflictedPorts []portID // the ports at which answers have conflicted, since the last discovery without a conflict
}

// New returns an SM that has not started.
func New(config Config) *Manager {
	m := &Manager{config: config, lids: map[wire.GUID]lidRange{}}
	m.reset()
	return m
}

// CountIn has the transitions counted.
func (m *Manager) CountIn(counts *transition.Counts) { m.transitions = counts }

// Start starts an SM that is not running. Its first sweep is due at once.
func (m *Manager) Start(now vtime.Time) {
	m.now, m.state, m.nextSweep, m.heavyReason = now, mad.Discovering, now, "it has started"
	m.logf(sm.Started, "started with priority %d and GUID %v", m.config.Priority, m.config.GUID)
}

// Stop ends the SM as a process ends; how is for the log.
func (m *Manager) Stop(now vtime.Time, how string) {
	m.reset()
	m.now = now
	m.logf(sm.Killed, "%s", how)
}

// reset keeps only the counts, and the LIDs as OpenSM does in a file.
func (m *Manager) reset() {
	*m = Manager{
		config: m.config, stats: m.stats, transitions: m.transitions, lids: m.lids, requests: requests{lastTID: m.lastTID},
		nextSweep: vtime.Never, polling: polling{due: vtime.Never},
		trapBursts: map[mad.Notice]trapBurst{}, tables: map[wire.GUID]*heldTable{}, congestionHeld: map[wire.GUID]congestionHeld{},
	}
}

// State returns the SM's part in its subnet.
func (m *Manager) State() mad.SMState { return m.state }

// Stats returns the counts so far.
func (m *Manager) Stats() sm.Stats { return m.stats }

// Deadline says when HandleTimeout is due, or vtime.Never.
func (m *Manager) Deadline() vtime.Time {
	switch {
	case m.isRouting():
		return min(m.routingEnds, m.polling.due)
	case m.sweeping():
		return min(m.requestDeadline(), m.polling.due)
	case m.sweeps():
		return min(m.nextSweep, m.polling.due)
	}
	return m.polling.due
}

func (m *Manager) sweeping() bool { return len(m.steps) > 0 || m.busy() }

func (m *Manager) isRouting() bool { return m.now < m.routingEnds }

// RoutingEnds returns when the SM will have computed its tables. That is past unless it is at it now.
func (m *Manager) RoutingEnds() vtime.Time { return m.routingEnds }

func (m *Manager) sweeps() bool { return m.state == mad.Master || m.state == mad.Discovering }

// HandleTimeout resends or gives up overdue requests, polls, or starts a sweep.
func (m *Manager) HandleTimeout(now vtime.Time) {
	m.now = now
	m.expireRequests(now)
	if now >= m.polling.due {
		m.pollAgain()
	}
	if m.sweeping() || !m.sweeps() || now < m.nextSweep {
		return
	}
	m.nextSweep = vtime.Never
	if m.config.Sweep > 0 {
		m.nextSweep = now.Add(m.config.Sweep)
	}
	if m.sweepNowReason == "" {
		m.timedSweep()
	}
}

// NextSMP returns the next request to send and the LID that it goes to, or nil.
func (m *Manager) NextSMP(now vtime.Time) (smp *mad.MAD, to wire.LID) {
	m.now = now
	for !m.busy() && !m.isRouting() {
		if len(m.steps) == 0 && m.sweepNowReason != "" && m.sweeps() {
			m.heavySweep(m.sweepNowReason)
		}
		if len(m.steps) == 0 {
			break
		}
		step := m.steps[0]
		m.steps[0] = nil // it may hold the tables of all switches
		m.steps = m.steps[1:]
		step()
	}
	return m.nextRequest(now)
}

// HandleRequest takes a trap, or a Get or Set of SMInfo, and turns it into its response.
// It reports whether the MAD was one of those.
func (m *Manager) HandleRequest(now vtime.Time, smp *mad.MAD) bool {
	if !isRequest(smp) {
		return false
	}
	m.now = now
	if smp.Method() == mad.Trap {
		m.handleTrap(smp.Notice())
		smp.Respond(mad.OK)
	} else {
		m.serveSMInfo(smp)
	}
	return true
}

// isRequest reports whether a MAD is for the SM of the port that it reaches, and not for the agent.
func isRequest(smp *mad.MAD) bool {
	method := smp.Method()
	return smp.Class().IsSMP() && smp.KnownVersion() &&
		(method == mad.Trap && smp.Attribute() == mad.AttrNotice || (method == mad.Get || method == mad.Set) && smp.Attribute() == mad.AttrSMInfo)
}
