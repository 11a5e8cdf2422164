package world

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/network"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Layer tells the faults of one source from those of another, so that none replaces or ends another's.
// The timed faults are numbered from 1, and a hunt's probe and the console come after them.
type Layer int

// ScenarioLayer is that of the faults which the scenario's own code makes.
const ScenarioLayer Layer = 0

// minFlapPeriod keeps a slip of the unit from making a run that never ends.
const minFlapPeriod = vtime.Microsecond

// Outages takes links and nodes away and gives them back. What several layers have taken comes back when the last lets go.
type Outages struct {
	world  *World
	links  holds[*topo.Port, bool]
	nodes  holds[*topo.Node, bool]
	sms    holds[*SM, bool]
	rates  holds[*topo.Port, wire.Rate]
	onKill []func(*topo.Node)
	flaps  flapGaps
}

// holds has what each layer wants of a thing.
type holds[K comparable, V any] map[K]map[Layer]V

func (h *holds[K, V]) take(thing K, layer Layer, want V) {
	if *h == nil {
		*h = holds[K, V]{}
	}
	if (*h)[thing] == nil {
		(*h)[thing] = map[Layer]V{}
	}
	(*h)[thing][layer] = want
}

func (h holds[K, V]) release(thing K, layer Layer) { delete(h[thing], layer) }

func (h holds[K, V]) isFree(thing K) bool { return len(h[thing]) == 0 }

// Cut pulls the cables of some ports.
func (o *Outages) Cut(layer Layer, ports ...*topo.Port) {
	for _, p := range ports {
		o.links.take(o.world.link(p), layer, true)
	}
	o.world.Subnet.CutLinks(ports...)
}

// Mend undoes a layer's Cut at either end.
func (o *Outages) Mend(layer Layer, ports ...*topo.Port) {
	for _, p := range ports {
		link := o.world.link(p)
		o.links.release(link, layer)
		if o.links.isFree(link) {
			o.world.Subnet.MendLinks(p)
		}
	}
}

// CheckFlap refuses a flap in which the link would never come up.
func (o *Outages) CheckFlap(down, period vtime.Duration) error {
	switch training := o.world.Network.TrainingTime(); {
	case down < 0 || period < minFlapPeriod:
		return fmt.Errorf("a flap needs a period of %v or more, and cannot be down for a negative time", minFlapPeriod)
	case down >= period-training:
		return fmt.Errorf("the link would never come up: the period (%v) must be longer than down (%v) and link_training (%v) together", period, down, training)
	}
	return nil
}

// Flap calls Cut now and once each period, and Mend a time down after each.
func (o *Outages) Flap(layer Layer, down, period vtime.Duration, ports ...*topo.Port) sim.Timer {
	programs := o.world.Programs
	once := func() {
		o.Cut(layer, ports...)
		programs.faultAfter(down, func() { o.Mend(layer, ports...) })
	}
	once()
	return programs.every(programs.faultAfter, period, func() {
		for _, p := range ports {
			o.flaps.count(p, o.world.State(p))
		}
		once()
	})
}

// flapGaps counts the times between two flaps of a link, and those that it spent waiting for an SM.
type flapGaps struct {
	all, unused int
	example     *topo.Port
}

func (g *flapGaps) count(p *topo.Port, atEnd wire.PortState) {
	g.all++
	if atEnd == wire.Init {
		g.unused++
		g.example = p
	}
}

// notes is for the reader who would take the outage to be as short as the flap.
func (g *flapGaps) notes() []string {
	if g.unused == 0 {
		return nil
	}
	return []string{fmt.Sprintf("in %d of %d gaps between flaps no SM activated the link, as at %v, so it carried no data; "+
		"an SM ignores a switch's traps beyond sm_trap_limit, and sm_log=true tells whether it did", g.unused, g.all, g.example)}
}

// Degrade retrains a link at a rate no better than the topology's.
func (o *Outages) Degrade(layer Layer, p *topo.Port, rate wire.Rate) {
	Must(network.CheckRate(p, rate))
	o.rates.take(o.world.link(p), layer, rate)
	o.retrain(p)
}

// restore undoes a layer's Degrade.
func (o *Outages) restore(layer Layer, p *topo.Port) {
	o.rates.release(o.world.link(p), layer)
	o.retrain(p)
}

// retrain goes to the least width and the least speed that any layer wants.
func (o *Outages) retrain(p *topo.Port) {
	rate := p.Rate
	for _, want := range o.rates[o.world.link(p)] {
		rate = wire.Rate{Width: min(rate.Width, want.Width), Speed: min(rate.Speed, want.Speed)}
	}
	Must(o.world.Subnet.Retrain(p, rate))
}

// Kill takes a node's power away.
func (o *Outages) Kill(layer Layer, n *topo.Node) {
	o.nodes.take(n, layer, true)
	if !o.world.Subnet.Alive(n) {
		return
	}
	o.world.Subnet.Kill(n)
	o.announceDeath(n)
}

// Restart ends all that runs on a live host, whose links stay up.
func (o *Outages) Restart(n *topo.Node) {
	if o.world.Subnet.Alive(n) {
		o.world.Subnet.Restart(n)
		o.announceDeath(n)
	}
}

func (o *Outages) announceDeath(n *topo.Node) {
	for _, fn := range o.onKill {
		fn(n)
	}
}

// Boot undoes a layer's Kill.
func (o *Outages) Boot(layer Layer, n *topo.Node) {
	o.nodes.release(n, layer)
	if o.nodes.isFree(n) && !o.world.Subnet.Alive(n) {
		o.world.Subnet.Boot(n)
	}
}

// Reboot is Kill now, and Boot after a time.
func (o *Outages) Reboot(layer Layer, n *topo.Node, after vtime.Duration) {
	o.Kill(layer, n)
	o.world.Programs.faultAfter(after, func() { o.Boot(layer, n) })
}

// OnKill calls fn for each node that dies from now on.
func (o *Outages) OnKill(fn func(*topo.Node)) { o.onKill = append(o.onKill, fn) }

func (o *Outages) killSM(layer Layer, s *SM) {
	o.sms.take(s, layer, true)
	s.Kill()
}

func (o *Outages) restartSM(layer Layer, s *SM) {
	o.sms.release(s, layer)
	if o.sms.isFree(s) {
		s.Restart()
	}
}
