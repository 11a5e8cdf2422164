package oracle

import (
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Pair is an event that met an end of a protocol in some state.
type Pair struct{ Protocol, State, Event string }

// Visit is how often a run has met a pair, and when and where it first did.
type Visit struct {
	Pair
	Count      int
	At         vtime.Time
	Port, Peer *topo.Port // either may be nil
}

// mostPairs bounds the visits of a scenario that puts numbers into its states.
const mostPairs = 4096

// Meet counts an event in a state. A hunt keeps the runs that meet a new pair, and aims faults at the rare ones.
func (p *Party) Meet(state, event string) {
	panel, pair := p.panel, Pair{p.protocol, state, event}
	if place, known := panel.places[pair]; known {
		panel.visits[place].Count++
		return
	}
	if len(panel.visits) == mostPairs {
		return
	}
	visit := Visit{Pair: pair, Count: 1, At: p.Now(), Port: p.port}
	if p.Peer != nil {
		visit.Peer = p.Peer.port
	}
	panel.places[pair], panel.visits = len(panel.visits), append(panel.visits, visit)
}

// Visits returns the pairs in the order in which they were first met. The Panel may be nil.
func (p *Panel) Visits() []Visit {
	if p == nil {
		return nil
	}
	return p.visits
}
