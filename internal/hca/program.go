package hca

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/sim/vtime"
)

// This file is what a real program needs of its adapter, beyond what a scenario does.

// Watcher hears what happens to an adapter's port and host. It must not call the scenario.
type Watcher interface {
	PortChanged(wire.PortState)
	PowerLost()
}

// Watch adds a watcher, until the host loses power.
func (a *Adapter) Watch(w Watcher) { a.addResource(watch{w}) }

// watch is a Watcher as a resource.
type watch struct{ Watcher }

func (watch) waiting() []string { return nil }
func (watch) pause(vtime.Time)  {}
func (w watch) die()            { w.PowerLost() }

func (a *Adapter) tellWatchers(state wire.PortState) {
	for _, r := range a.resources {
		if w, watches := r.(watch); watches {
			w.PortChanged(state)
		}
	}
}

// Hardware returns the profile of the adapter and its host.
func (a *Adapter) Hardware() *hardware.Profile { return a.hardware }

// State returns that of its port.
func (a *Adapter) State() wire.PortState { return a.subnet.network.State(a.id) }

// Rate returns that of its link.
func (a *Adapter) Rate() wire.Rate { return a.subnet.network.Rate(a.id) }

// SubnetTimeout returns what the SM has set.
func (a *Adapter) SubnetTimeout() wire.Timeout { return a.agent.SubnetTimeout }

// PKeyTable returns the port's whole table, only to be read.
func (a *Adapter) PKeyTable() wire.PKeyTable { return a.agent.PKeys }

// IsGone reports whether a queue pair has been destroyed, or has died with its host.
func (a *Adapter) IsGone(qpn wire.QPN) bool {
	if qpn < firstQPN || int(qpn-firstQPN) >= len(a.qps) {
		return false
	}
	_, gone := a.qps[qpn-firstQPN].(deadQP)
	return gone
}

// ServeProgram gives a new endpoint to a real program. It then reaches only the regions of one protection domain.
// A completion is handed over once it is in memory, since the program pays for it when it polls.
func (e *endpoint) ServeProgram(domain *workq.Memory) {
	e.context.Memory = domain
	e.context.Core.Host.Completion = 0
	e.context.Core.Host.InlineBytes = wire.MaxMTU // all bytes that it hands over with a post are inline, and no others
}
