package rdmoracle

import (
	"fmt"
	"strings"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/sim/vtime"
)

// relation is the account of an endpoint's business with one address.
type relation struct {
	end     *End
	party   *oracle.Party
	address wire.Address
	index   int  // its place in the order of first use
	touched bool // by the input at hand
	changed bool // since the last review
	timer   agendaEntry

	removed bool
	gone    bool // the peer's endpoint has restarted

	// The device.
	sender
	intake
	nextPSN      wire.PSN
	answered     bool // the peer has answered at some time
	givenUp      bool // the device has let go, and the provider has yet to hear of it
	gaveUpAt     vtime.Time
	gaveUpFor    string
	waitsForPort bool
	lastNumbered uint16 // the highest number of an answer from the peer

	// The packets that the provider owes.
	reposts  []*packet // go first, in order
	controls []*packet // go next, in any order
	offered  [laneCount][]*operation
	nextLane lane
	parked   []*packet // go at the next contact

	// The provider.
	outbox
	inbox
	backoff
	handshake   handshake
	pingAt      vtime.Time
	wantsPass   bool // the next progress pass must look at it
	refusedWhen struct{ backingOff, full bool }
}

// relation returns the account for an address, which it opens at first use.
func (e *End) relation(address wire.Address) *relation {
	if r := e.relations[address]; r != nil {
		return r
	}
	r := &relation{end: e, address: address, index: len(e.inOrder), sender: idleSender(), gaveUpAt: never, pingAt: never}
	r.nextPSN, r.floor = e.Config.FirstPSN, e.Config.FirstPSN
	r.nextMessage, r.expected = e.Config.FirstMessage, e.Config.FirstMessage
	r.handshake.againAt, r.timer.at = never, never
	r.party = e.Panel.Join("RDM", e.Port, "RDM to "+address.String(), r)
	e.Directory.link(e.Address(), address, r.party)
	if e.relations == nil {
		e.relations = map[wire.Address]*relation{}
	}
	e.relations[address] = r
	e.inOrder = append(e.inOrder, r)
	return r
}

// phase is the relation's state, for coverage.
func (r *relation) phase() string {
	switch {
	case r.removed:
		return "removed"
	case r.gone:
		return "restarted"
	case r.givenUp:
		return "given up"
	case r.backingOff:
		return "in back-off"
	case len(r.refused) > 0:
		return "queued after RNR"
	case r.inState[paused]+r.inState[resumed] > 0:
		return "paused after RNR"
	case r.inState[lost] > 0:
		return "owed a resend"
	case r.expiries > 0 && len(r.flight) > 0:
		return "silent"
	case len(r.flight) >= r.end.Config.Window:
		return "at a full window"
	case len(r.flight) > 0:
		return "sent to"
	case len(r.parked) > 0:
		return "owed parked packets"
	case len(r.operations) > 0:
		return "awaited"
	}
	return "idle"
}

func (r *relation) meet(event string) { r.party.Meet(r.phase(), event) }

// State implements oracle.Subject.
func (r *relation) State() string {
	parts := []string{"the peer is " + r.phase()}
	add := func(holds bool, format string, args ...any) {
		if holds {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	if len(r.flight) > 0 {
		add(true, "%d packets in flight from PSN %d", len(r.flight), r.flight[0].psn)
	}
	add(r.silentSince != never, "no answer since %v", r.silentSince)
	add(r.backingOff, "back-off of %v until %v", r.lastBackoff, r.backoffEnd)
	add(len(r.refused) > 0, "%d packets queued after RNR", len(r.refused))
	add(len(r.parked) > 0, "%d control packets wait for the next contact", len(r.parked))
	add(!r.handshake.received, "no handshake from it yet")
	if ops := r.unfinished(); len(ops) > 0 {
		add(true, "%v, the first of %d unfinished, waits for %s", ops[0].subject, len(ops), r.awaitedBy(ops[0]))
	}
	add(len(r.early) > 0, "%d of its messages wait for its message %d", len(r.early), r.expected)
	add(len(r.arriving) > 0, "%d of its operations have partly come", len(r.arriving))
	add(r.end.events.Len() > 0, "%d of the device's completions wait for the provider", r.end.events.Len())
	return strings.Join(parts, "; ")
}

// Waits implements oracle.Subject.
func (r *relation) Waits() bool { return len(r.operations)+len(r.flight)+len(r.refused) > 0 }

// Review implements oracle.Subject.
func (r *relation) Review() {
	if r.changed && !r.end.breached {
		r.changed = false
		r.auditCensus()
	}
}

// endSubject is an End as the panel sees it.
type endSubject End

// State implements oracle.Subject.
func (e *endSubject) State() string {
	return fmt.Sprintf("%d peers, %d receives posted, %d unexpected messages", len(e.inOrder), len(e.receives), len(e.unexpected))
}

// Waits implements oracle.Subject. What waits is told of by its peer.
func (e *endSubject) Waits() bool { return false }

// Review implements oracle.Subject. It finds a timer that the endpoint has named, but that has not fired.
func (e *endSubject) Review() {
	if r, at := e.agenda.first(); at < e.Panel.Now() {
		(*End)(e).breachf(r, TimerInTime, "%s, but no timer has fired", r.explainDeadline())
	}
}
