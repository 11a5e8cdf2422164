package oracle

import (
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Pair is an event that met an end of a protocol in some state.
type Pair struct{ Protocol, State, Event string }

// Moment is when and where something first happened.
type Moment struct {
	At         vtime.Time
	Port, Peer *topo.Port // either may be nil
}

// Visit is how often a run has met a pair.
type Visit struct {
	Pair
	Moment
	Count int
}

// Succession is one pair straight after another, at one end. Both are places in the Visits.
type Succession struct {
	From, To int
	Moment
}

// Coverage is what a run has met, in the order in which it first did.
type Coverage struct {
	Visits      []Visit
	Successions []Succession

	places    map[Pair]int
	succeeded map[[2]int]bool
}

// mostPairs bounds the coverage of a scenario that puts numbers into its states.
const mostPairs = 4096

// Meet counts an event in a state. A hunt keeps the runs that meet a new pair, and aims faults at the rare ones.
func (p *Party) Meet(state, event string) {
	c, pair := &p.panel.coverage, Pair{p.protocol, state, event}
	place, known := c.places[pair]
	if !known && len(c.Visits) == mostPairs {
		return
	}
	if !known {
		place = len(c.Visits)
		c.places[pair] = place
		c.Visits = append(c.Visits, Visit{Pair: pair, Moment: p.moment()})
	}
	c.Visits[place].Count++
	if step := [2]int{p.lastMet, place}; p.hasMet && !c.succeeded[step] {
		c.succeeded[step] = true
		c.Successions = append(c.Successions, Succession{p.lastMet, place, p.moment()})
	}
	p.lastMet, p.hasMet = place, true
}

func (p *Party) moment() Moment {
	m := Moment{At: p.Now(), Port: p.port}
	if p.Peer != nil {
		m.Peer = p.Peer.port
	}
	return m
}

// Coverage returns what has been met so far. The Panel may be nil.
func (p *Panel) Coverage() Coverage {
	if p == nil {
		return Coverage{}
	}
	return p.coverage
}
