// Package rdmoracle holds an RDM endpoint to the rules of docs/model/rdm.md.
//
// An End hears the program's calls and the packets that come and go. From those alone it keeps its own account of
// what the endpoint owes each peer: packets, answers, timers and completions. After each input it compares that account
// with what the endpoint did, and with when the endpoint says that it will act next. So a late or a needless act is a
// breach at once, and no bound needs slack for a busy port. It shares no code with the endpoint.
//
// taps.go has the inputs, and audit.go the comparison that follows each. The rules of the device are in turns.go,
// transmit.go, answers.go, loss*.go and intake.go. The other files have those of the provider.
package rdmoracle

import (
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/congestion"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// The rules.
const (
	PacketHasCause  oracle.Rule = "RDM sends no packet without a cause"
	PacketInTime    oracle.Rule = "RDM sends what it owes"
	RightFields     oracle.Rule = "RDM's packets have the right fields"
	RightAnswer     oracle.Rule = "RDM answers each packet rightly"
	TimerInTime     oracle.Rule = "RDM's timers run as long as they must"
	GivesUpForCause oracle.Rule = "RDM gives up only for a cause"
	RightBackoff    oracle.Rule = "RDM backs off as RNR asks"
	RightCompletion oracle.Rule = "RDM completes what has ended, and nothing else"
	RightAdmission  oracle.Rule = "RDM refuses a call only for a cause"
	PolicyIsTold    oracle.Rule = "RDM tells its policies what happened"
	NothingLeft     oracle.Rule = "RDM leaves nothing behind"
)

const never = vtime.Never

// Machine is what an endpoint says of itself. The oracle checks those statements, and takes none of them into its account,
// but for the limits of a congestion control.
type Machine interface {
	PacketDue() vtime.Time
	Deadline() vtime.Time
	HasReady() bool
	State() rdm.State
	Peer(wire.Address) rdm.PeerState
	InFlight(wire.Address) (all, takenForLost int)
	Backoff(wire.Address) (last vtime.Duration, running bool)
	Governor(wire.Address) *workq.Governor
}

// Setup describes the endpoint that an End follows.
type Setup struct {
	Panel     *oracle.Panel
	Directory *Directory
	Port      *topo.Port
	Address   func() wire.Address
	Machine   Machine
	Config    *rdm.Config
	Host      *workq.Context // its core, memory, buffers and completion queue
	LMC       uint8
	Random    sim.Stream // a copy of the stream that it draws its first back-offs from
}

// End is the oracle of one endpoint. The taps of a nil End do nothing.
type End struct {
	Setup
	party    *oracle.Party // for what concerns no one peer
	breached bool
	connID   wire.ConnID
	input    input
	told     queues.Ring[congestion.Event] // what the congestion control has heard during the input

	// These outlast a restart.
	fabric      *sprayedFabric // nil unless switches forward adaptively
	ownPolicy   *policyLog     // nil for the built-in resend policy
	refusals    refusals
	pausedUntil vtime.Time // 0 unless the host is paused

	life
}

// life is the account from one restart to the next.
type life struct {
	relations map[wire.Address]*relation
	inOrder   []*relation // of first use
	vector    []*relation // the address vector; nil where free

	turns  queues.Ring[*relation] // the peers that wait for the port
	turn   *relation              // the one whose packet the port is pulling
	waits  queues.Heap[wait]
	agenda agenda
	losses []loss

	slots             int // of TxSize, in use
	awaitingHandshake int
	queued            int // packets that met RNR, and wait for the provider
	progress
	matcher
}

// Follow returns the oracle of an endpoint that has just been opened.
func Follow(setup Setup) *End {
	e := &End{Setup: setup}
	if !e.Config.Spray {
		e.LMC = 0
	}
	if e.Host.Reorders {
		e.fabric = &sprayedFabric{config: e.Config}
	}
	e.party = e.Panel.Join("RDM", e.Port, "RDM endpoint", (*endSubject)(e))
	return e
}

// breachf fails the run. r is nil if no one peer is concerned. From then on the account is wrong, so the oracle stops.
func (e *End) breachf(r *relation, rule oracle.Rule, format string, args ...any) {
	if e.breached {
		return
	}
	e.breached = true
	party := e.party
	if r != nil {
		party = r.party
	}
	party.Breachf(rule, format, args...)
}

// Directory lets the oracles of a run find each other, so that a breach can tell of both ends. The zero value is empty.
type Directory struct{ parties map[route]*oracle.Party }

type route struct{ from, to wire.Address }

func (d *Directory) link(from, to wire.Address, party *oracle.Party) {
	if d.parties == nil {
		d.parties = map[route]*oracle.Party{}
	}
	d.parties[route{from, to}] = party
	if other := d.parties[route{to, from}]; other != nil {
		party.Peer, other.Peer = other, party
	}
}
