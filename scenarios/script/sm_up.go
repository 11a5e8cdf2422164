package script

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// managedIslands yields the end ports of each part that has a running SM, with the port of the first such SM.
func (r *Run) managedIslands(yield func(*topo.Port, []*topo.Port) bool) {
	var running, seen []*topo.Port
	for _, s := range r.sms {
		if s.Running() {
			running = append(running, s.port)
		}
	}
	for _, port := range append(running, r.outsideSMs()...) {
		if !slices.Contains(seen, port) {
			ends := r.subnet.Reachable(port)
			if seen = append(seen, ends...); len(ends) > 0 && !yield(port, ends) {
				return
			}
		}
	}
}

// managedPorts returns the end ports that a running SM could discover now or, if none runs, that the first could.
func (r *Run) managedPorts() []*topo.Port {
	var ends []*topo.Port
	for _, island := range r.managedIslands {
		ends = append(ends, island...)
	}
	if ends == nil {
		return r.subnet.Reachable(r.smPort)
	}
	return ends
}

// noteSubnetUp counts a sweep only if all is well after it. Under loss an SM also reports
// success for a subnet that it has seen only in part, or beside a master that it has missed.
func (r *Run) noteSubnetUp() {
	if r.up.Done() || r.health(r.routesAnyFabric()) != nil || r.outageHoldsUp() {
		return
	}
	r.upAt = r.Now()
	for _, end := range r.managedPorts() {
		r.upLIDs += 1 << r.subnet.Device(end).LMC()
	}
	r.startFaultsAfterUp()
	r.up.Finish()
}

// portsNotUp lists the ports that an SM could reach, and that are not Active.
func (r *Run) portsNotUp() []string { return r.notUpAmong(r.managedPorts()) }

// notUpAmong also counts a link that is training: the SM may have reset it, and so lost sight of what is beyond.
func (r *Run) notUpAmong(ends []*topo.Port) []string {
	var names []string
	check := func(p *topo.Port) {
		if state := (Port{r, p}).State(); state != wire.Active && (state != wire.Down || r.subnet.Training(p)) {
			names = append(names, fmt.Sprintf("%v (%v)", p, state))
		}
	}
	for _, end := range ends {
		if end.Num != 0 {
			check(end)
			continue
		}
		for p := range end.Node.Cabled() {
			check(p)
		}
	}
	return names
}

// AwaitSubnetUp waits until, for the first time, an SM has configured the subnet and Health holds.
func (r *Run) AwaitSubnetUp() { r.Await(r.up) }

// AwaitSubnetUpWithin is AwaitSubnetUp with a limit of its own, after which the run counts
// as stuck. It suits a scenario whose own limit is long, since an SM that cannot finish never rests.
func (r *Run) AwaitSubnetUpWithin(limit vtime.Duration) {
	defer r.After(limit, func() {
		r.failure = r.stuckReport(fmt.Sprintf("stuck: the subnet did not come up within %v of virtual time", limit))
		r.engine.Stop()
	}).Stop()
	r.AwaitSubnetUp()
}
