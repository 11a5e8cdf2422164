package route

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// Func routes a fabric, or says why the fabric does not suit it. held is what the switches
// were given before, if the SM would like to keep that, and else nil. A Func changes neither
// argument, nor any tables that it has returned.
type Func func(t *topo.Topology, held Tables) (Tables, error)

// Engine is how an SM routes. The zero value is minhop.
type Engine struct {
	Name    string
	Compute Func
	// LIDs has, by port GUID, the base LIDs that Compute counts on. The SM chooses all others.
	LIDs map[wire.GUID]wire.LID
	// OnFallback, if set, hears of each error of Route.
	OnFallback func(error)
	// OnRouted, if set, is told at each call of Route which engine made the tables.
	OnRouted func(engine string)

	avoidsLoops bool // without a Compute, updn replaces a minhop that has a credit loop
}

// Route always returns tables that the switches can hold. If the engine refuses the fabric or its
// own are malformed, the error says why. They are then minhop's, or updn's if those have a credit loop.
func (e Engine) Route(t *topo.Topology, held Tables) (Tables, error) {
	tables, engine, err := e.route(t, held)
	if err != nil && e.OnFallback != nil {
		e.OnFallback(err)
	}
	if e.OnRouted != nil {
		e.OnRouted(engine)
	}
	return tables, err
}

func (e Engine) route(t *topo.Topology, held Tables) (tables Tables, engine string, err error) {
	switch {
	case e.Compute == nil && e.avoidsLoops:
		tables, engine = minHopOrUpDown(t, held)
		return tables, engine, nil
	case e.Compute == nil:
		return minHop(t, held), "minhop", nil
	}
	tables, err = e.Compute(t, held)
	if err == nil {
		err = tables.validate(t)
	}
	if err == nil {
		return tables, e.Name, nil
	}
	tables, engine = minHopOrUpDown(t, held)
	return tables, engine, fmt.Errorf("%s steps in for %s: %w", engine, e.Name, err)
}

func (t Tables) validate(fabric *topo.Topology) error {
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

// Egress returns the port out of which a switch sends a LID, or wire.NoPort.
func (t Tables) Egress(sw *topo.Node, lid wire.LID) wire.PortNum {
	if sw.Index >= len(t) || int(lid) >= len(t[sw.Index]) {
		return wire.NoPort
	}
	return t[sw.Index][lid]
}
