package script

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/instruments"
	"github.com/ibsim/ibsim/internal/names"
	"github.com/ibsim/ibsim/internal/quantile"
	"github.com/ibsim/ibsim/internal/rates"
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
	Params   map[string]Value   `json:"params"`
	Faults   []map[string]Value `json:"faults"`
	Checks   []Check            `json:"checks"`
	Metrics  map[string]float64 `json:"metrics"`
	Ports    []PortErrors       `json:"ports"`
	Log      []string           `json:"log"`
	Warnings []string           `json:"warnings"`
	// Latencies is the distribution behind the latency metrics, from the least up.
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

// Latency records how long a message took by the scenario's own clock, which may start before
// the post. A run that records any has its latencies from these alone.
func (r *Run) Latency(d vtime.Duration) {
	if d < 0 {
		stopf("a latency cannot be negative, as %v is", d)
	}
	if r.ownLatencies == nil {
		r.ownLatencies = new(quantile.Sketch)
	}
	r.ownLatencies.Add(d)
}

func (r *Run) latencies() *quantile.Sketch { return cmp.Or(r.ownLatencies, &r.subnet.Totals().Latency) }

// Metric sets a figure of the scenario's own in the result.
func (r *Run) Metric(name string, value float64) {
	if _, known := r.metrics[name]; !known {
		if _, standard := r.standardMetrics()[name]; standard || rates.Has(name) || !paramName.MatchString(name) {
			stopf("the metric name %q must be of lower-case letters, digits and _, and not a standard one", name)
		}
	}
	if math.IsNaN(value) || math.IsInf(value, 0) {
		stopf("metric %q is %v, which is not a number", name, value)
	}
	r.metrics[name] = value
}

const maxLogLines = 10_000

// Logf adds a line, with the virtual time, to the result's log.
func (r *Run) Logf(format string, args ...any) {
	r.tracer.Logf(format, args...)
	if len(r.log) == maxLogLines {
		r.unlogged++
		return
	}
	r.log = append(r.log, names.Instant(r.Now())+"  "+fmt.Sprintf(format, args...))
}

func (r *Run) standardMetrics() map[string]float64 {
	totals, manager := r.subnet.Totals(), r.smTotals()
	span := totals.LastCompletion.Sub(totals.FirstPost)
	var goodput float64
	if span > 0 {
		goodput = float64(totals.DeliveredBytes) * 8000 / float64(span) // bits a picosecond, in Gb/s
	}
	return map[string]float64{
		"messages_posted": float64(totals.Posted), "messages_delivered": float64(totals.Delivered), "messages_failed": float64(totals.Failed),
		"data_packets": float64(totals.DataPackets), "retransmits": float64(totals.Retransmits),
		"timeouts": float64(totals.Timeouts), "rnr_naks": float64(totals.RNRNaks),
		"drops": float64(r.network.Drops()), "packet_hops": float64(r.network.Hops()), "packets_disturbed": float64(r.network.Disturbed()),
		"goodput_gbps": goodput, "traffic_time_us": span.Microseconds(),
		"latency_p50_us": r.latencies().Percentile(50).Microseconds(), "latency_p99_us": r.latencies().Percentile(99).Microseconds(),
		"subnet_up_us": vtime.Duration(r.upAt).Microseconds(), "lids_assigned": float64(r.upLIDs),
		"sm_smps": float64(manager.SMPs), "sm_timeouts": float64(manager.Timeouts),
		"sm_light_sweeps": float64(manager.LightSweeps), "sm_heavy_sweeps": float64(manager.HeavySweeps),
		"sm_traps":        float64(manager.Traps),
		"virtual_time_us": vtime.Duration(r.Now()).Microseconds(),
	}
}

func (r *Run) result(scenario string, o Options) *Result {
	result := &Result{
		Scenario: scenario, Seed: o.Seed, Digest: r.engine.Digest().String(), Params: r.params.export(),
		Topo: summarize(o.TopologyName, r.topology), Faults: r.faultsUsed(), Transitions: r.transitions(),
		Checks:  r.allChecks(),
		Metrics: r.standardMetrics(), Log: r.log, Warnings: slices.Concat(r.idleSettings(), r.idleFaults(), r.linkWarnings(), r.partitionWarnings(), r.warnings, r.leftUndone()),
	}
	result.Passed = !slices.ContainsFunc(result.Checks, func(c Check) bool { return !c.Passed })
	readings := instruments.Read(&result.readingsSlot)
	result.Outcome, readings.Probe = r.outcome(result.Passed), r.probe.finish(r)
	r.latencies().Each(func(longest vtime.Duration, messages int) {
		result.Latencies = append(result.Latencies, LatencyBin{longest, messages})
	})
	for name, value := range r.metrics {
		result.Metrics[name] = value
	}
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
