package world

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// strikeBeforeJob begins the faults with before_job, in a subnet that has just come up whole. It reports whether
// the SMs have work to do over them, after which the subnet is judged again.
func (t *timedFaults) strikeBeforeJob() (needsSweep bool) {
	due := slices.DeleteFunc(slices.Clone(t.all), func(f *timedFault) bool { return !f.beforeJob || f.started })
	if len(due) == 0 {
		return false
	}
	w := t.world
	wasActive := w.onlyActive(w.Ports())
	for _, f := range due {
		f.begin()
	}
	// An SM that is dead or cut off sweeps nothing. The job then starts on the tables that the switches have.
	managed := map[*topo.Node]bool{}
	for _, ends := range w.SMs.islands {
		for _, end := range ends {
			managed[end.Node] = end.Node.Type == wire.Switch
		}
	}
	hasNews := slices.ContainsFunc(wasActive, func(p *topo.Port) bool { return managed[p.Node] && w.State(p) != wire.Active })
	return hasNews || w.SMs.health(w.router.routesAnyFabric()) != nil
}
