// Package routing is the machinery behind package route. It has the built-in engines minhop, updn and ftree,
// the choice among them, and the engine that replays a dump of a real subnet's tables.
package routing

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/mgmt/survey"
)

// Route returns tables that the switches can hold, and names the engine that made them.
// An engine without a Compute is minhop, unless Auto returned it. The fabric's first node is the SM's own.
//
// If the engine refuses the fabric or its tables are malformed, fallback says why.
// The tables are then minhop's, or updn's if those have a credit loop.
func Route(e route.Engine, t *topo.Topology, held route.Tables) (tables route.Tables, engine string, fallback error) {
	switch {
	case e.Compute == nil && e.Name == auto:
		tables, engine = minHopOrUpDown(t, held)
		return tables, engine, nil
	case e.Compute == nil:
		return minHop(t, held), "minhop", nil
	}
	tables, err := e.Compute(t, held)
	if err == nil {
		err = validate(tables, t)
	}
	if err == nil {
		return tables, e.Name, nil
	}
	tables, engine = minHopOrUpDown(t, held)
	return tables, engine, fmt.Errorf("%s steps in for %s: %w", engine, e.Name, err)
}

func validate(t route.Tables, fabric *topo.Topology) error {
	if len(t) != len(fabric.Nodes) {
		return fmt.Errorf("it gave %d tables for %d nodes; each switch's goes at its Index", len(t), len(fabric.Nodes))
	}
	for i, n := range fabric.Nodes {
		if n.Type != wire.Switch {
			continue
		}
		if len(t[i]) == 0 || len(t[i]) > int(wire.MaxUnicastLID)+1 {
			return fmt.Errorf("its table for %q has %d entries; the limit is 1 to %d", n.Description, len(t[i]), wire.MaxUnicastLID+1)
		}
		last := wire.PortNum(n.NumPorts())
		for lid, port := range t[i] {
			if port > last && port != wire.NoPort {
				return fmt.Errorf("it has %q send LID %d out of port %d, but the last port is %d", n.Description, lid, port, last)
			}
		}
	}
	return nil
}

// auto names the engine that chooses between minhop and updn each time.
const auto = "auto"

// Auto returns the default engine for a fabric as it is cabled, whose tables never have a credit loop.
//
// A fat tree gets ftree, and keeps it whatever fails later. For any other fabric the choice is made
// anew at each call of Route, since a fault can close a loop: minhop if that has none, and else updn.
func Auto(cabled *topo.Topology) route.Engine {
	if shape := treeOf(cabled); shape.isFat() {
		engine := newFatTree(cabled, shape)
		engine.avoidsLoops = true
		return route.Engine{Name: "ftree", Compute: engine.compute}
	}
	return route.Engine{Name: auto}
}

// minHopOrUpDown returns tables with no credit loop among the hosts, and names their engine.
// It judges minhop by fresh tables, so that the choice depends on the fabric and not on its history.
func minHopOrUpDown(t *topo.Topology, held route.Tables) (tables route.Tables, engine string) {
	fresh := minHop(t, nil)
	if hasLoop(t, fresh) {
		if tables := upDown(t, held, nil); !hasLoop(t, tables) {
			return tables, "updn"
		}
		return strictUpDown(t, held, nil), "updn"
	}
	if held != nil {
		if updated := minHop(t, held); !hasLoop(t, updated) {
			return updated, "minhop"
		}
	}
	return fresh, "minhop"
}

// hasLoop reports whether the routes among the hosts close a credit loop.
func hasLoop(t *topo.Topology, tables route.Tables) bool {
	return survey.Check(route.Subnet{Topology: t, Tables: tables}, t.Ports((*topo.Port).IsHost)).CreditLoop != nil
}
