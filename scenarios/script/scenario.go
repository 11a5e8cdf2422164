// Package script is the API that scenarios are written in.
//
// A scenario's Play reads top to bottom: arrange, disturb, wait, check. Virtual time
// passes only while it waits. The SM starts at time zero, so whatever Play does
// before its first wait is in place when discovery begins.
//
// A mistake in a scenario or its input, such as a node that does not exist, stops the
// run with a message; so most calls return no error. Nothing here may be used from
// a goroutine of your own: use Run.Go, or Run.GoOnHosts to gain from several cores.
//
// This package is a facade. The run itself is built and played by internal/world.
package script

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ibsim/ibsim/fabric/forward"
	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/watchdog"
	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/nodes/congestion"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/transport"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Scenario is a story to play on a fabric.
type Scenario struct {
	Name  string
	About string // one line
	// Topology is the fabric unless the run names another: a generator such as
	// "fattree:k=8" or, under ibsim run, a file. Empty means "star:hosts=2".
	Topology string
	// Build makes the default fabric in Go, in place of Topology.
	Build func() (*topo.Topology, error)
	// BuildWith is Build for a fabric that depends on the parameters.
	BuildWith func(params map[string]Value) (*topo.Topology, error)
	Params    []Param
	// Defaults changes the defaults of the parameters that every scenario has, as in {"limit": "24h"}.
	Defaults map[string]string
	// Engines are routings of the scenario's own, which the parameter routing can name. The first is its default.
	Engines []route.Engine
	// Choosers are ways of your own for a switch to pick a port. The parameter forwarding can name them.
	Choosers map[string]forward.Policy
	// Controls are congestion controls of your own. The parameter congestion can name them.
	Controls map[string]congestion.Policy
	// Resends are resend policies of your own for RDM's device. The parameter rdm_resend can name them.
	Resends map[string]rdm.ResendPolicy
	// Transports are transports of your own over UD. The workloads' parameter transport can name them.
	Transports map[string]transport.Policy
	// ConfinedPolicies promises that the Choosers, Controls, Resends and error profiles share no variable among
	// nodes, and do not call the Run. Without it, a run that uses one of your own has one thread.
	ConfinedPolicies bool
	// Axes are what ibsim sweep varies, unless a run file or a flag says otherwise.
	Axes []Axis
	// Transitions names the steps of the scenario's own protocol, which Run.Reach counts.
	Transitions []string
	// Required names the transitions that a hunt must reach, or else it fails: the scenario's own, or such as "RC: retries run out".
	Required []string
	// Withstands names the kinds of fault that ibsim hunt may lay over it, such as "loss" and "flap".
	// Empty means all but "host-restart", "peer-restart" and "ideal".
	Withstands []string
	// Play is the story. The run ends when it returns, whatever is still under way.
	Play func(*Run)
}

// Options is what varies from run to run of a scenario.
type Options struct {
	Seed         uint64
	Topology     *topo.Topology // nil for the scenario's own
	TopologyName string         // what the result calls that Topology
	Set          []Setting      // of parameters, or fault.NAME.KEY; a later one overrides an earlier one
	Faults       []Fault
	// Threads is the most that the run may use. It changes no result. 0 means 1.
	Threads int
	// Files has the text of input files, by path. Any other is read from the disk.
	Files map[string]string
	// Progress, if set, is called every few milliseconds of work.
	Progress func(Progress)
	// Interrupt, once closed, ends the run where it stands, with the outcome Interrupted.
	Interrupt <-chan struct{}
}

// Axis is something that a sweep varies.
type Axis struct {
	Key string // a parameter, fault.NAME.KEY, or "topo"
	// Values are as they would be typed. One of the form lin:FROM:TO:COUNT or
	// log:FROM:TO:COUNT stands for a range of numbers, sizes or durations, and
	// pow2:FROM:TO for the powers of two in a range of sizes or whole numbers.
	Values []string
	Origin string // such as "run.yaml:7", for messages; may be empty
}

// Progress is how far a run has come.
type Progress struct {
	Now      vtime.Time
	Activity string  // what Play waits for
	Done     float64 // the share of that wait that is over; negative if unknown
	Warning  string  // if set, the report is only this, which should be shown at once
}

// Execute plays a scenario to its end. A run whose checks fail, that gets stuck or that
// panics gives a Result that has not passed. So does one whose Go code loops or blocks for ever: see Hung.
// An error means bad input.
func Execute(s Scenario, o Options) (*Result, error) {
	result, _, err := ExecuteWith(s, o, world.Instruments{})
	return result, err
}

// ExecuteWith is Execute for ibsim's own commands, which attach traces, probes and real programs to a run.
// Its types are internal, and it is no part of what later releases keep.
func ExecuteWith(s Scenario, o Options, with world.Instruments) (*Result, world.Readings, error) {
	var result *Result
	var readings world.Readings
	var refusal error
	hang, err := watchdog.Watch(func(pulse *watchdog.Pulse) {
		o := o // play fills it in, and may do so while a hang is reported
		var w *world.World
		w, refusal = s.play(&o, with, pulse)
		if refusal == nil {
			result, readings = verdictOf(w, s.Name), w.Readings()
			if with.Probe.WantsFigures() {
				result.addFigures(w, o.TopologyName)
			}
		}
	})
	if hang != nil {
		return s.hungResult(o, hang), world.Readings{}, nil
	}
	return result, readings, cmp.Or(err, refusal)
}

// play also fills in the options' fabric, if that is the scenario's own.
func (s Scenario) play(o *Options, with world.Instruments, pulse *watchdog.Pulse) (*world.World, error) {
	if s.Play == nil {
		return nil, fmt.Errorf("scenario %q has no Play", s.Name)
	}
	resolved, err := o.ResolveFaults()
	if err != nil {
		return nil, err
	}
	config, err := s.configure(resolved.Set)
	if err == nil && o.Topology == nil {
		o.Topology, o.TopologyName, err = s.fabric(config)
	}
	if err != nil {
		return nil, err
	}
	options := world.Options{
		Seed: o.Seed, Topology: o.Topology, Transitions: s.Transitions, Files: o.Files, Interrupt: o.Interrupt, Threads: o.Threads, Instruments: with,
		Faults: plainFaults(resolved.Faults), Pulse: pulse,
	}
	if o.Progress != nil {
		options.Progress = func(p world.Progress) { o.Progress(Progress(p)) }
	}
	return world.Play(config, options, func(w *world.World) {
		r := newRun(w)
		r.scenario, r.options = s, *o
		s.Play(r)
	})
}

// PlayAgain plays another story in a run of its own, from power-on, with this run's fabric, seed, settings and timed faults.
// Nothing of it shows in this run, and no virtual time passes here.
func (r *Run) PlayAgain(play func(*Run)) {
	r.whole()
	s, o := r.scenario, r.options
	s.Play = play
	_, err := s.play(&o, world.Instruments{}, r.world.Pulse)
	world.Must(err)
}

func (s Scenario) fabric(config *world.Config) (t *topo.Topology, name string, err error) {
	if s.BuildWith != nil {
		if s.Build != nil {
			return nil, "", fmt.Errorf("scenario %q has both a Build and a BuildWith", s.Name)
		}
		s.Build = func() (*topo.Topology, error) { return s.BuildWith(valuesOf(config.Params.All())) }
	}
	if s.Build == nil {
		name = cmp.Or(s.Topology, "star:hosts=2")
		t, err = topo.Generate(name)
		return t, name, err
	}
	if s.Topology != "" {
		return nil, "", fmt.Errorf("scenario %q has both a Topology and a Build", s.Name)
	}
	t, err = s.Build()
	if err == nil && t == nil {
		err = errors.New("the scenario's Build returned no fabric")
	}
	return t, "", err
}

// configure declares the scenario's parameters beside the common ones, and applies its Defaults and then the settings.
func (s Scenario) configure(settings []Setting) (*world.Config, error) {
	config, err := world.NewConfig(world.Policies{
		Engines: s.Engines, Choosers: s.Choosers, Controls: s.Controls, Resends: s.Resends, Transports: s.Transports, AreConfined: s.ConfinedPolicies,
	})
	if err != nil {
		return nil, err
	}
	for _, p := range s.WithMembers(convert(settings, func(s Setting) string { return s.Key })...).Params {
		if err := p.withTransports(s.Transports).bind(&config.Params); err != nil {
			return nil, err
		}
	}
	var defaults []param.Setting
	for _, key := range slices.Sorted(maps.Keys(s.Defaults)) {
		defaults = append(defaults, param.Setting{Key: key, Value: s.Defaults[key], Origin: world.DefaultsOrigin})
	}
	return config, config.Params.Apply(append(defaults, plainSettings(settings)...)...)
}

// Tidy checks settings without a run, and returns them as a Result's Params would.
func (s Scenario) Tidy(settings ...Setting) (map[string]Value, error) {
	config, err := s.configure(slices.DeleteFunc(slices.Clone(settings), Setting.isOfFault))
	if err != nil {
		return nil, err
	}
	isDefault := func(p *param.Param) bool { return p.Given == nil || p.Given.Origin == world.DefaultsOrigin }
	values := valuesOf(slices.DeleteFunc(config.Params.All(), isDefault))
	return values, tidyFaultSettings(settings, values)
}
