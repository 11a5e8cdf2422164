// Package script is the API that scenarios are written in.
//
// A scenario's Play reads top to bottom: arrange, disturb, wait, check. Virtual time
// passes only while it waits. The SM starts at time zero, so whatever Play does
// before its first wait is in place when discovery begins.
//
// A mistake in a scenario or its input, such as a node that does not exist, stops the
// run with a message; so most calls return no error. Nothing here may be used from
// a goroutine of your own: use Run.Go.
package script

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/instruments"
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
	Build  func() (*topo.Topology, error)
	Params []Param
	// Defaults changes the defaults of CommonParams, as in {"limit": "24h"}.
	Defaults map[string]string
	// Engines are routings of the scenario's own, which the parameter routing can name. The first is its default.
	Engines []route.Engine
	// Axes are what ibsim sweep varies, unless a run file or a flag says otherwise.
	Axes []Axis
	// Transitions names the steps of the scenario's own protocol, which Run.Reach counts.
	Transitions []string
	// Withstands names the kinds of fault that ibsim hunt may lay over it, such as "loss" and "flap".
	// Empty means all but "host-restart".
	Withstands []string
	// Play is the story. The run ends when it returns, whatever is still under way.
	Play func(*Run)
}

// Options is what varies from run to run of a scenario.
type Options struct {
	Seed         uint64
	Topology     *topo.Topology // nil for the scenario's own
	TopologyName string         // what the result calls that Topology
	Set          []Setting      // a later one overrides an earlier one
	Faults       []Fault
	// Files has the text of input files, by path. Any other is read from the disk, as UTF-8.
	Files map[string]string
	// Progress, if set, is called every few milliseconds of work.
	Progress func(Progress)
	// Interrupt, once closed, ends the run where it stands, with the outcome Interrupted.
	Interrupt <-chan struct{}

	requestSlot
}

type requestSlot = instruments.RequestSlot

// Setting gives a parameter its value.
type Setting struct {
	Key, Value string
	Origin     string // such as "run.yaml:7", for messages; may be empty
	Dir        string // where a relative path counts from; the current folder if empty
}

// Progress is how far a run has come.
type Progress struct {
	Now      vtime.Time
	Activity string  // what Play waits for
	Done     float64 // the share of that wait that is over; negative if unknown
	Warning  string  // if set, the report is only this, which should be shown at once
}

// Execute plays a scenario to its end. A run whose checks fail, that gets stuck or that
// panics gives a Result that has not passed. An error means bad input.
func Execute(s Scenario, o Options) (*Result, error) {
	if s.Play == nil {
		return nil, fmt.Errorf("scenario %q has no Play", s.Name)
	}
	params, err := s.resolve(o.Set)
	if err != nil {
		return nil, err
	}
	if o.Topology == nil {
		if o.Topology, o.TopologyName, err = s.fabric(); err != nil {
			return nil, err
		}
	}
	if err := o.Topology.Validate(); err != nil {
		return nil, err
	}
	attached := instruments.Of(&o.requestSlot)
	if attached.Outside != nil {
		o.Topology = o.Topology.Clone() // the console may change it
	}
	r := &Run{params: params, topology: o.Topology, progress: o.Progress, interrupt: o.Interrupt, inputs: o.Files, metrics: map[string]float64{}}
	r.router.own = s.Engines
	r.guard(func() {
		r.declareTransitions(s.Transitions)
		r.openOutputs()
		r.powerOn(o)
		for i, fault := range o.Faults {
			r.schedule(1+i, fault)
		}
		r.startProbe(attached.Probe)
		r.startServing(attached.Outside)
		r.play(s.Play)
		r.auditEnd()
	})
	if r.closeOutputs(); r.badInput != nil {
		return nil, r.badInput
	}
	return r.result(s.Name, o), nil
}

func (s Scenario) fabric() (t *topo.Topology, name string, err error) {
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

const defaultsOrigin = "the scenario's Defaults"

func (s Scenario) resolve(settings []Setting) (*values, error) {
	common, err := s.commonParams()
	if err != nil {
		return nil, err
	}
	v, err := newValues(append(common, s.Params...))
	if err != nil {
		return nil, err
	}
	var defaults []Setting
	for _, key := range sortedKeys(s.Defaults) {
		defaults = append(defaults, Setting{Key: key, Value: s.Defaults[key], Origin: defaultsOrigin})
	}
	return v, v.set(append(defaults, settings...))
}
