package observe

import (
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/sim/vtime"
)

// OwnProtocol stands for the Transitions of a scenario. Each is the event of a pair, whose state is the one before it.
const OwnProtocol = "the scenario"

// Coverage is oracle.Coverage in a form that can leave a worker.
type Coverage struct {
	Visits      []Visit
	Successions []Succession
	Hosts       []string // the names of ports
}

// Moment is when and where something first happened. The ports count from 1 in the Hosts, and 0 is none.
type Moment struct {
	At         vtime.Time
	Port, Peer int
}

// Visit is how often a run met a pair of state and event.
type Visit struct {
	oracle.Pair
	Moment
	Count int
}

// Succession is one pair straight after another, by their places in the Visits.
type Succession struct {
	From, To int
	Moment
}

// FlattenCoverage names the ports.
func FlattenCoverage(c oracle.Coverage) (flat Coverage) {
	numbers := map[*topo.Port]int{nil: 0}
	number := func(p *topo.Port) int {
		if _, known := numbers[p]; !known {
			flat.Hosts = append(flat.Hosts, p.String())
			numbers[p] = len(flat.Hosts)
		}
		return numbers[p]
	}
	flatten := func(m oracle.Moment) Moment { return Moment{m.At, number(m.Port), number(m.Peer)} }
	flat.Visits, flat.Successions = make([]Visit, len(c.Visits)), make([]Succession, len(c.Successions))
	for i, v := range c.Visits {
		flat.Visits[i] = Visit{v.Pair, flatten(v.Moment), v.Count}
	}
	for i, s := range c.Successions {
		flat.Successions[i] = Succession{s.From, s.To, flatten(s.Moment)}
	}
	return flat
}

// Focus is the part of a run that bears on its failure.
type Focus struct {
	Nodes []string
	QPNs  []wire.QPN // none if an end has no queue pair of its own
	IsCM  bool
	Since vtime.Time // the first of the ends' last events
	Until vtime.Time // the failure
}

// FocusOn returns the focus of some ends.
func FocusOn(ends []*oracle.Party) (f Focus) {
	f.Since = oracle.TellsFrom(ends)
	for _, e := range ends {
		f.Nodes = append(f.Nodes, e.Port().Node.String())
		f.IsCM = f.IsCM || e.Protocol() == "CM"
		if e.QPN != 0 {
			f.QPNs = append(f.QPNs, e.QPN)
		}
	}
	return f
}
