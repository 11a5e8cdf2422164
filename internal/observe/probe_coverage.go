package observe

import (
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/sim/vtime"
)

// OwnProtocol stands for the Transitions of a scenario. Each is the event of a pair, whose state is the one before it.
const OwnProtocol = "the scenario"

// Visit is an oracle.Visit that can leave a worker.
type Visit struct {
	oracle.Pair
	Count      int
	At         vtime.Time
	Port, Peer string // either may be empty
}

// FlattenVisits names the ports.
func FlattenVisits(visits []oracle.Visit) []Visit {
	names := map[*topo.Port]string{nil: ""}
	name := func(p *topo.Port) string {
		if _, known := names[p]; !known {
			names[p] = p.String()
		}
		return names[p]
	}
	flat := make([]Visit, len(visits))
	for i, v := range visits {
		flat[i] = Visit{v.Pair, v.Count, v.At, name(v.Port), name(v.Peer)}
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
