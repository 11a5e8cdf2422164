package script

import (
	"fmt"
	"math"
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/instruments"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Result is the outcome of a run. One seed and one release always give the same.
type Result struct {
	Scenario string             `json:"scenario"`
	Seed     uint64             `json:"seed"`
	Passed   bool               `json:"passed"`
	Outcome  Outcome            `json:"outcome"`
	Digest   string             `json:"digest"`
	Topo     TopoSummary        `json:"topo"`
	Routing  string             `json:"routing"` // the engine whose tables the switches got; empty if none did
	Params   map[string]Value   `json:"params"`
	Faults   []map[string]Value `json:"faults"`
	Checks   []Check            `json:"checks"`
	Metrics  map[string]float64 `json:"metrics"` // the time of what never happened is +Inf, and null in JSON
	Ports    []PortErrors       `json:"ports"`
	Log      []string           `json:"log"`
	Warnings []string           `json:"warnings"`
	// Latencies is the distribution behind the latency metrics, from the least up.
	// If some messages never arrived, the last bin has them, with NeverArrived as its Longest.
	Latencies []LatencyBin `json:"-"`
	// Transitions counts each transition of the protocols that the run used, and the scenario's own, zeros
	// included. The built-in ones follow the models, so they may differ between releases.
	Transitions map[string]int `json:"-"`

	readingsSlot
}

type readingsSlot = instruments.ReadingsSlot

// Outcome is how a run ended.
type Outcome string

// The outcomes.
const (
	Passed      Outcome = "passed"
	Failed      Outcome = "failed"      // a check failed, or an invariant broke
	Stuck       Outcome = "stuck"       // it reached its limit of virtual time
	Crashed     Outcome = "crashed"     // by a panic
	Interrupted Outcome = "interrupted" // by Ctrl-C, or Options.Interrupt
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
	Node string `json:"node"`
	Port int    `json:"port"`
	fabric.Counters
}

// Check records whether something held, with a detail in the manner of Printf. The run
// goes on either way. Checks of one name count as one, which shows the first failure.
func (r *Run) Check(name string, holds bool, detail string, args ...any) bool {
	i := slices.IndexFunc(r.checks, func(c Check) bool { return c.Name == name })
	if i < 0 {
		r.checks = append(r.checks, Check{name, holds, fmt.Sprintf(detail, args...)})
	} else if !holds && r.checks[i].Passed {
		r.checks[i] = Check{name, holds, fmt.Sprintf(detail, args...)}
	}
	return holds
}

func (r *Run) result(scenario string, o Options) *Result {
	result := &Result{
		Scenario: scenario, Seed: o.Seed, Digest: r.engine.Digest().String(), Params: r.params.export(),
		Topo: summarize(o.TopologyName, r.topology), Routing: r.routingUsed(), Faults: r.faultsUsed(), Transitions: r.transitions(),
		Checks: r.allChecks(),
		Log:    r.log, Warnings: slices.Concat(r.idleSettings(), r.idleFaults(), r.linkWarnings(), r.partitionWarnings(), r.warnings, r.leftUndone()),
	}
	result.Passed = !slices.ContainsFunc(result.Checks, func(c Check) bool { return !c.Passed })
	readings := instruments.Read(&result.readingsSlot)
	result.Outcome, readings.Probe = r.outcome(result.Passed), r.probe.finish(r)
	r.measure(result)
	for _, p := range r.topology.Ports(func(p *topo.Port) bool { return p.Num > 0 || p.IsEndPort() }) {
		if counters := (Port{r, p}).Counters(); counters.HasErrors() {
			result.Ports = append(result.Ports, PortErrors{p.Node.ID, int(p.Num), counters})
		}
	}
	if r.recorder != nil {
		readings.Activity = r.recorder.Finish(r.Now())
		readings.Activity.Excerpt = r.tracer.Excerpt()
	}
	if r.unlogged > 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the log keeps %d lines; %d more were left out", maxLogLines, r.unlogged))
	}
	return result
}

func (r *Run) outcome(passed bool) Outcome {
	switch {
	case passed:
		return Passed
	case r.panicked:
		return Crashed
	case r.interrupted:
		return Interrupted
	case r.failure != "":
		return Stuck
	}
	return Failed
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
