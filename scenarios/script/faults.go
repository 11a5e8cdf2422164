package script

import (
	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Fault is laid over any scenario for a time, as a run file does. Its keys are name, at or after_up or before_job, for, and one of:
//
//	drop (with burst), corrupt, duplicate                                with ports or cable, and on
//	delay, reorder or replay (with by)                                   with ports or cable, and on
//	ber, every or nth (with as and by)                                   with ports or cable, and on
//	raw_ber                                                              with ports or cable, and on
//	link_down, flap (with down and period), retrain (with to)            which name links
//	kill, kill_sm, stall, pause, restart, isolate                        which name nodes
type Fault struct {
	Origin   string // for messages; may be empty
	Settings []Setting
}

// ResolveFaults returns options for the same run, in which the settings fault.NAME.KEY have gone into Faults.
// Execute does that itself.
func (o Options) ResolveFaults() (Options, error) {
	faults, others, err := world.ResolveFaults(plainFaults(o.Faults), plainSettings(o.Set))
	if err != nil {
		return o, err
	}
	asSetting := func(s param.Setting) Setting { return Setting(s) }
	o.Set = convert(others, asSetting)
	o.Faults = convert(faults, func(f world.Fault) Fault { return Fault{f.Origin, convert(f.Settings, asSetting)} })
	return o, nil
}

func plainFaults(faults []Fault) []world.Fault {
	return convert(faults, func(f Fault) world.Fault { return world.Fault{Origin: f.Origin, Settings: plainSettings(f.Settings)} })
}

func (s Setting) isOfFault() bool { return world.IsFaultKey(s.Key) }

// tidyFaultSettings adds those of the form fault.NAME.KEY to some values.
func tidyFaultSettings(settings []Setting, values map[string]Value) error {
	for _, s := range settings {
		if !s.isOfFault() {
			continue
		}
		p, err := world.ParseFaultSetting(param.Setting(s))
		if err != nil {
			return err
		}
		values[spelling.Key(s.Key)] = Value{p.String(), p.IsBare()}
	}
	return nil
}

// SetErrProfile decides from now on the fate of the packets that leave this port.
// It replaces the last one set; nil clears it. A run file's faults act beside it.
func (p Port) SetErrProfile(profile errprofile.Profile) {
	p.run.whole().SetProfile(p.port, world.ScenarioLayer, profile)
}

// LinkDown pulls the port's cable. The packets on the link, and those that wait for it, are lost.
func (p Port) LinkDown() { p.run.whole().Outages.Cut(world.ScenarioLayer, p.port) }

// LinkUp undoes a LinkDown at either end. After link_training the link is in Init, until an SM activates it.
func (p Port) LinkUp() { p.run.whole().Outages.Mend(world.ScenarioLayer, p.port) }

// Flap calls LinkDown now and once each period, and LinkUp a time down after each. Stopping
// the timer ends that, and leaves the link to come up when it would have.
func (p Port) Flap(down, period vtime.Duration) sim.Timer {
	outages := p.run.whole().Outages
	world.Must(outages.CheckFlap(down, period))
	return outages.Flap(world.ScenarioLayer, down, period, p.port)
}

// Retrain takes the link down, and has it come up at a rate no better than the topology's. It keeps
// that rate. At time zero the link does not go down: it has the rate from the start.
func (p Port) Retrain(rate wire.Rate) {
	p.run.whole().Outages.Degrade(world.ScenarioLayer, p.port, rate)
}

// Kill takes the node's power away. Its links go down, its SM stops, and its CM and endpoints
// stop for good: what is posted to them, now or later, completes with verbs.HostDown.
func (n Node) Kill() { n.run.whole().Outages.Kill(world.ScenarioLayer, n.node) }

// Boot undoes a Kill. The node has no LID, and a switch no table, until an SM comes by.
// An SM on the node starts afresh, unless it was itself killed.
func (n Node) Boot() { n.run.whole().Outages.Boot(world.ScenarioLayer, n.node) }

// Reboot is Kill now, and Boot after a time.
func (n Node) Reboot(after vtime.Duration) {
	n.run.whole().Outages.Reboot(world.ScenarioLayer, n.node, after)
}

// OnKill calls fn for each node that dies from now on, also by a run file's fault, and each host that such a fault restarts. fn must not wait.
func (r *Run) OnKill(fn func(Node)) { r.whole().Outages.OnKill(func(n *topo.Node) { fn(r.node(n)) }) }

// Alive reports whether the node has power.
func (n Node) Alive() bool { return n.run.whole().Subnet.Alive(n.node) }
