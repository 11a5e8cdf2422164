package script

import (
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// LinkDown pulls the port's cable. The packets on the link, and those that wait for it, are lost.
func (p Port) LinkDown() { p.run.subnet.CutLinks(p.port) }

// LinkUp undoes a LinkDown at either end. After link_training the link is in Init, until an SM activates it.
func (p Port) LinkUp() { p.run.subnet.MendLinks(p.port) }

// Flap calls LinkDown now and once each period, and LinkUp a time down after each. Stopping
// the timer ends that, and leaves the link to come up when it would have.
func (p Port) Flap(down, period vtime.Duration) *sim.Timer {
	if down < 0 || down >= period {
		stopf("a link that flaps each %v cannot be down for %v of it", period, down)
	}
	flap := func() {
		p.LinkDown()
		p.run.After(down, p.LinkUp)
	}
	flap()
	return p.run.Every(period, flap)
}

// Retrain takes the link down, and has it come up at a rate no better than the topology's. It keeps that rate.
func (p Port) Retrain(rate wire.Rate) { must(p.run.subnet.Retrain(p.port, rate)) }

// Kill takes the node's power away. Its links go down, and its SM, CM and endpoints stop for
// good: what is posted to them, now or later, completes with verbs.HostDown.
func (n Node) Kill() { n.run.subnet.Kill(n.node) }

// Boot starts a dead node. It has no LID, and a switch no table, until an SM comes by.
func (n Node) Boot() { n.run.subnet.Boot(n.node) }

// Reboot is Kill now, and Boot after a time.
func (n Node) Reboot(after vtime.Duration) {
	n.Kill()
	n.run.After(after, n.Boot)
}

// Alive reports whether the node has power.
func (n Node) Alive() bool { return n.run.subnet.Alive(n.node) }

// Reachable returns the hosts that links which are up now lead to, whatever the switches' tables
// say. They include the host itself, unless it is dead, and those that take no part.
func (h *Host) Reachable() []*Host {
	var hosts []*Host
	for _, end := range h.run.subnet.Reachable(h.port) {
		if host := h.run.hostAt[end]; host != nil {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// Islands returns the parts that the fabric is in now: the end ports, of hosts and of switches, that
// links which are up join. Dead nodes are in none. A switch's end port is its port 0, which has no cable.
func (r *Run) Islands() [][]Port {
	var islands [][]Port
	seen := map[*topo.Port]bool{}
	for _, first := range r.topology.Ports((*topo.Port).IsEndPort) {
		if seen[first] || !r.subnet.Alive(first.Node) {
			continue
		}
		ends := r.subnet.Reachable(first)
		for _, end := range ends {
			seen[end] = true
		}
		islands = append(islands, r.wrap(ends))
	}
	return islands
}
