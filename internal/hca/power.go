package hca

import (
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Alive reports whether a node has power.
func (s *Subnet) Alive(node *topo.Node) bool { return !s.dead[node.Index] }

// Kill takes a node's power away, if it has any: its links go down, and all that ran on it stops.
func (s *Subnet) Kill(node *topo.Node) {
	if !s.Alive(node) {
		return
	}
	s.dead[node.Index] = true
	for _, a := range s.adaptersOf(node) {
		a.die()
	}
	s.bounce(slices.Collect(node.Cabled())...)
	s.network.PowerOff(node)
	if node.Type == wire.Switch {
		s.setState(wire.Down, &node.Ports[0])
	}
}

// Boot starts a dead node, with no LID and no table. Its links begin to train.
func (s *Subnet) Boot(node *topo.Node) {
	if s.Alive(node) {
		return
	}
	s.dead[node.Index] = false
	if node.Type == wire.Switch {
		s.setState(wire.Active, &node.Ports[0])
	}
	s.agents.ForgetSettings(node)
	for _, a := range s.adaptersOf(node) {
		a.boot()
	}
	for p := range node.Cabled() {
		s.train(p)
	}
}

func (s *Subnet) adaptersOf(node *topo.Node) (adapters []*Adapter) {
	for i := range node.Ports {
		if a := s.adapters[&node.Ports[i]]; a != nil {
			adapters = append(adapters, a)
		}
	}
	return adapters
}

// resource is an endpoint or a CM. One whose host has died stays dead, also after a boot.
type resource interface {
	waiting() []string
	// die ends all its work, and has later work end at once.
	die()
	// pause stops what the host's processors do for it, until a time.
	pause(until vtime.Time)
}

func (a *Adapter) addResource(r resource) {
	a.resources = append(a.resources, r)
	a.subnet.resources = append(a.subnet.resources, r)
	if !a.alive() {
		r.die()
	}
	if a.pausedUntil > a.subnet.engine.Now() {
		r.pause(a.pausedUntil)
	}
}

func (a *Adapter) alive() bool { return a.subnet.Alive(a.port.Node) }

// Configured reports whether an SM has made the port Active since its node booted. It keeps
// its LID then, also while its link is down.
func (a *Adapter) Configured() bool { return a.configured }

// die is the one place where an adapter learns that its node has lost power. Its links are about to go down.
// It keeps its LID until it boots, so that checks can tell whose packets were lost.
func (a *Adapter) die() {
	a.sm.halt("stopped: its node lost power")
	a.stopTraps()
	a.endPrograms()
}

// Restart ends all that runs on a host, but for an SM, as a loss of power would. Its links stay up.
func (s *Subnet) Restart(node *topo.Node) {
	for _, a := range s.adaptersOf(node) {
		a.endPrograms()
		a.cm = nil
	}
}

func (a *Adapter) endPrograms() {
	a.powerLosses++
	a.pausedUntil = 0
	a.endResources()
	a.abandonQueries()
	a.memory.Forget()
}

func (a *Adapter) endResources() {
	for _, r := range a.resources {
		r.die()
	}
	a.resources = nil
	clear(a.senders[:])
}

// boot is the one place where an adapter learns that its node has power again. Its links are about to train.
func (a *Adapter) boot() {
	a.agent.Boot()
	a.cm, a.configured = nil, false
	a.sm.resume()
}

// deadQP takes the place of a dead queue pair. Its number is not used again.
type deadQP struct{ lid wire.LID }

func (deadQP) receive(*wire.Packet) fabric.Cause                { return fabric.NoReceiver }
func (deadQP) pull(*wire.Packet) (filled bool, next vtime.Time) { return false, vtime.Never }

// cutOff cuts a queue pair off from its port, and fixes its address.
func (slot *qpSlot) cutOff(lid wire.LID) {
	slot.adapter.qps[slot.qpn-firstQPN], slot.scheduled = deadQP{lid}, true
}

// lid returns the adapter's LID or, once the endpoint is dead, the last that it knew.
func (e *endpoint) lid() wire.LID {
	if e.dead {
		return e.lastLID
	}
	return e.adapter.LID()
}

func (e *endpoint) markDead() {
	e.lastLID = e.lid()
	e.dead, e.context.Seam.Dead = true, true
	e.context.LoseCompletions(e.engine.Now())
	e.markIfCompleted()
}

func (u *UD) die() {
	u.markDead()
	u.slot.cutOff(u.lid())
	u.failSends(verbs.HostDown)
}

func (u *UD) failSends(status verbs.Status) {
	for u.sends.Len() > 0 {
		send := u.sends.Pop()
		u.context.Completions.Push(send.Complete(u.engine.Now(), verbs.Send, status, send.to))
	}
	u.markIfCompleted()
}

func (e *RC) die() {
	e.markDead()
	for _, q := range e.qps {
		q.slot.cutOff(e.lid())
		q.Close()
	}
}

func (e *RDM) die() {
	e.markDead()
	e.slot.cutOff(e.lid())
	e.flush()
	e.reschedule()
}

func (c *CM) die() {
	c.dead = true
	c.drive()
}
