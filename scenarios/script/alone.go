package script

import (
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/internal/world"
)

// IdleFabric is for package traffic, which times flows with the fabric to themselves.
// Its types are internal, and it is no part of what later releases keep.
type IdleFabric struct {
	run  *Run
	ways *world.Ways
}

// NewIdleFabric is for package traffic.
func NewIdleFabric(r *Run) IdleFabric { return IdleFabric{r, world.NewWays(r.whole())} }

// Way classes two hosts, as the tables stand.
func (f IdleFabric) Way(from, to *Host, spraying world.Spraying) world.Way {
	return f.ways.Between(from.port, to.port, spraying)
}

// Turns returns those of a class.
func (f IdleFabric) Turns(id world.WayID) world.Turns { return f.ways.Turns(id) }

// Hardware returns that of a host.
func (f IdleFabric) Hardware(h *Host) hardware.Host {
	return f.run.whole().Network.Hardware(h.id()).Host
}

// Play runs fn in a run of its own, on two hosts of a class. Nothing in it shows in the first run.
func (f IdleFabric) Play(id world.WayID, fn func(alone *Run, from, to *Host)) error {
	return f.ways.PlayAlone(id, func(w *world.World, from, to *topo.Port) {
		r := newRun(w)
		fn(r, r.host(from), r.host(to))
	})
}
