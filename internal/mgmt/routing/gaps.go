package routing

import (
	"bytes"
	"iter"

	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
)

// gap is a switch's missing entries for an end port.
type gap struct {
	at *topo.Node
	to *topo.Port
}

// fillGaps adds to OpenSM's tables the routes that a run may need: those between a host or the SM and any other end port.
// Traps and queries for counters take them too. All other entries stay empty, such as those from spine to spine.
//
// The new entries are those of complete, whose tables reach all ports with no credit loop.
// If they close a loop together with OpenSM's, the tables of complete are returned whole.
func fillGaps(t *topo.Topology, tables route.Tables, complete func() route.Tables) route.Tables {
	gaps := findGaps(t, tables)
	if len(gaps) == 0 {
		return tables
	}
	hadLoop, spare := hasLoop(t, tables), complete()
	for _, g := range gaps {
		for lid := g.to.LID; lid < g.to.LID+wire.LID(lids(g.to)); lid++ {
			copyRoute(tables, spare, g.at, lid)
		}
	}
	if !hadLoop && hasLoop(t, tables) {
		return spare
	}
	return tables
}

// copyRoute copies the route from a switch to a LID, as far as the first switch that has an entry of its own.
func copyRoute(tables, spare route.Tables, at *topo.Node, lid wire.LID) {
	for at.Type == wire.Switch && tables[at.Index][lid] == wire.NoPort {
		port := spare[at.Index][lid]
		if port == wire.NoPort || port == 0 {
			return
		}
		tables[at.Index][lid] = port
		at = at.Ports[port].Peer.Node
	}
}

// findGaps returns where the routes that fillGaps needs have no first entry. One that has its first has them all.
func findGaps(t *topo.Topology, tables route.Tables) (gaps []gap) {
	isHostOrSM := func(p *topo.Port) bool { return p.IsHost() || p.Node.Index == 0 }
	ends := t.Ports(func(p *topo.Port) bool { return p.IsEndPort() && p.LID != 0 })
	var length int
	for _, p := range ends {
		length = max(length, int(p.LID)+1)
	}
	for _, table := range tables {
		length = max(length, len(table))
	}
	owners := make([]*topo.Port, length)     // by base LID
	neededByAll := make([]bool, len(owners)) // by base LID
	needsAll := make([]bool, len(t.Nodes))   // by Node.Index
	for _, p := range ends {
		owners[p.LID], neededByAll[p.LID] = p, isHostOrSM(p)
		home := p.Node
		if p.Num != 0 {
			home = p.Peer.Node
		}
		needsAll[home.Index] = needsAll[home.Index] || isHostOrSM(p)
	}
	for _, at := range t.Nodes {
		for lid := range emptyEntries(tables[at.Index]) {
			if neededByAll[lid] || needsAll[at.Index] && owners[lid] != nil {
				gaps = append(gaps, gap{at, owners[lid]})
			}
		}
	}
	return gaps
}

// emptyEntries yields the LIDs for which a table has no port.
func emptyEntries(table route.Table) iter.Seq[int] {
	return func(yield func(lid int) bool) {
		entries := wirefmt.Bytes(table)
		for lid := 0; lid < len(entries); lid++ {
			skipped := bytes.IndexByte(entries[lid:], byte(wire.NoPort))
			if skipped < 0 || !yield(lid+skipped) {
				return
			}
			lid += skipped
		}
	}
}
