package oracle

import (
	"cmp"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Pair is an event that met an end of a protocol in some state.
type Pair struct{ Protocol, State, Event string }

// Visit is how often a run met a pair, and where and when it first did.
type Visit struct {
	Pair
	Count      int
	At         vtime.Time
	Port, Peer *topo.Port // Peer is nil if the end had none

	order int
}

type coverage map[Pair]*Visit

// Meet counts an event in a state. A hunt keeps the runs that meet a new pair, and aims faults at the rare ones.
func (p *Party) Meet(state, event string) {
	pair, all := Pair{p.protocol, state, event}, p.panel.coverage
	visit := all[pair]
	if visit == nil {
		visit = &Visit{Pair: pair, At: p.Now(), Port: p.port, order: len(all)}
		if p.Peer != nil {
			visit.Peer = p.Peer.port
		}
		all[pair] = visit
	}
	visit.Count++
}

// Visits returns the pairs in the order in which they were first met.
func (p *Panel) Visits() (visits []Visit) {
	if p == nil {
		return nil
	}
	for _, visit := range p.coverage {
		visits = append(visits, *visit)
	}
	slices.SortFunc(visits, func(a, b Visit) int { return cmp.Compare(a.order, b.order) })
	return visits
}
