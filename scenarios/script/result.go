package script

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/watchdog"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Result is the outcome of a run. One seed and one release always give the same.
type Result struct {
	Scenario string      `json:"scenario"`
	Seed     uint64      `json:"seed"`
	Passed   bool        `json:"passed"`
	Outcome  Outcome     `json:"outcome"`
	Digest   string      `json:"digest"` // empty if one of the Programs is not Repeatable
	Topo     TopoSummary `json:"topo"`
	Hardware string      `json:"hardware"` // the profiles that its ports had, such as "hdr" or "hdr+edr"
	Routing  string      `json:"routing"`  // the engine whose tables the switches got; empty if none did
	// Forwarding is how the switches picked their ports, such as "static" or "adaptive", and Congestion the congestion control.
	Forwarding string `json:"forwarding"`
	Congestion string `json:"congestion"`

	Params   map[string]Value   `json:"params"`
	Faults   []map[string]Value `json:"faults"`
	Checks   []Check            `json:"checks"`
	Metrics  map[string]float64 `json:"metrics"` // the time of what never happened is +Inf, and null in JSON
	Ports    []PortErrors       `json:"ports"`
	Queues   Queues             `json:"queues"`
	Log      []string           `json:"log"`
	Warnings []string           `json:"warnings"`
	// Programs has the real programs that the run started, in that order.
	Programs []ProgramResult `json:"programs,omitempty"`
	// Latencies is the distribution behind the latency metrics, from the least up.
	// If some messages never arrived, the last bin has them, with NeverArrived as its Longest.
	Latencies []LatencyBin `json:"-"`
	// Ceilings has the most that some of the metrics could have been, by the rates of the links. See Run.Ceiling.
	Ceilings map[string]float64 `json:"-"`
	// Transitions counts each transition of the protocols that the run used, and the scenario's own, zeros
	// included. The built-in ones follow the models, so they may differ between releases.
	Transitions map[string]int `json:"-"`
}

// Outcome is how a run ended.
type Outcome string

// The outcomes.
const (
	Passed      Outcome = "passed"
	Failed      Outcome = "failed"      // a check failed, or an invariant broke
	Stuck       Outcome = "stuck"       // it reached its limit of virtual time
	Crashed     Outcome = "crashed"     // by a panic
	Interrupted Outcome = "interrupted" // by Ctrl-C, or Options.Interrupt
	// Hung means that the run made no progress for 30 s of wall time, or for the time in the environment's IBSIM_WATCHDOG.
	// Its last check says where the code stands. It has no digest and no metrics.
	Hung Outcome = "hung"
)

// LatencyBin is some messages that took Longest, or less than 0.8% less.
type LatencyBin struct {
	Longest  vtime.Duration
	Messages int
}

// NeverArrived is the latency of a message that a reliable transport did not deliver.
const NeverArrived vtime.Duration = math.MaxInt64

// Check is one thing that had to hold.
type Check struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	Detail string `json:"detail"`
}

// PortErrors is a port with an error counter above zero.
type PortErrors struct {
	Node string `json:"node"`           // its id
	Name string `json:"name,omitempty"` // what people call it, if not by its id
	Port int    `json:"port"`
	fabric.Counters
}

// verdictOf returns a result that says only how a run ended, and what it reached.
func verdictOf(w *world.World, scenario string) *Result {
	result := &Result{
		Scenario: scenario, Seed: w.Seed, Digest: w.Engine.Digest().String(), Transitions: w.Journal.Transitions(),
		Checks: convert(w.Journal.Checks(), func(c world.Check) Check { return Check(c) }), Programs: programsOf(w),
	}
	result.Passed = !slices.ContainsFunc(result.Checks, func(c Check) bool { return !c.Passed })
	result.Outcome = outcome(result.Passed, w.Ending)
	if slices.ContainsFunc(result.Programs, func(p ProgramResult) bool { return !p.Repeatable }) {
		result.Digest = ""
	}
	return result
}

// addFigures fills in all that verdictOf leaves out.
func (r *Result) addFigures(w *world.World, topology string) {
	r.Topo, r.Hardware, r.Routing = summarize(topology, w.Topology), w.Hardware(), w.Routing()
	r.Forwarding, r.Congestion = w.Forwarding(), w.Congestion()
	r.Params, r.Faults = valuesOf(w.Config.Params.All()), convert(w.Faults(), valuesOf)
	r.Ports, r.Log, r.Warnings = portErrors(w), w.Journal.Log(), w.Warnings()
	metrics, latencies := w.Metrics()
	r.Latencies = bins(latencies)
	r.Queues, r.Metrics = queuesOf(w)
	maps.Copy(r.Metrics, metrics)
	r.Ceilings = w.Ceilings()
}

// hungResult has only what is known without a look at the run, which may still be going.
func (s Scenario) hungResult(o Options, hang *watchdog.Hang) *Result {
	given, _ := s.Tidy(o.Set...) // the run has taken them
	return &Result{
		Scenario: s.Name, Seed: o.Seed, Outcome: Hung, Topo: TopoSummary{Name: cmp.Or(o.TopologyName, s.Topology)}, Params: given,
		Checks: []Check{{Name: "the run got to its end", Detail: hang.String()}},
	}
}

// DigestText returns the Digest, or "none" for a run that promises none.
func (r *Result) DigestText() string { return cmp.Or(r.Digest, "none") }

func outcome(passed bool, ending world.Ending) Outcome {
	switch {
	case passed:
		return Passed
	case ending.Panicked:
		return Crashed
	case ending.Interrupted:
		return Interrupted
	case ending.Failure != "":
		return Stuck
	}
	return Failed
}

func portErrors(w *world.World) (ports []PortErrors) {
	for _, p := range w.Topology.Ports(func(p *topo.Port) bool { return p.Num > 0 || p.IsEndPort() }) {
		if counters := w.Network.Counters(w.Network.ID(p)); counters.HasErrors() {
			ports = append(ports, PortErrors{p.Node.ID, p.Node.Name, int(p.Num), counters})
		}
	}
	return ports
}

func bins(latencies *measure.Times) (all []LatencyBin) {
	latencies.Each(func(longest vtime.Duration, messages int) { all = append(all, LatencyBin{longest, messages}) })
	if latencies.Never > 0 {
		all = append(all, LatencyBin{NeverArrived, latencies.Never})
	}
	return all
}

// TopoSummary says which fabric a run was played on.
type TopoSummary struct {
	Name     string `json:"name"` // the generator or file as it was named; empty for one built in Go
	Switches int    `json:"switches"`
	Hosts    int    `json:"hosts"`
	Links    int    `json:"links"`
}

func summarize(name string, t *topo.Topology) TopoSummary {
	s := TopoSummary{
		Name: name, Hosts: len(t.Ports((*topo.Port).IsHost)),
		Links: len(t.Ports(func(p *topo.Port) bool { return p.Peer != nil })) / 2,
	}
	for _, n := range t.Nodes {
		if n.Type == wire.Switch {
			s.Switches++
		}
	}
	return s
}

// String returns the name and the counts.
func (s TopoSummary) String() string {
	counts := fmt.Sprintf("%d switches, %d hosts, %d links", s.Switches, s.Hosts, s.Links)
	if s.Name == "" {
		return counts
	}
	return s.Name + " (" + counts + ")"
}
