package script

import (
	"cmp"
	"math"

	"github.com/ibsim/ibsim/internal/quantile"
	"github.com/ibsim/ibsim/internal/rates"
	"github.com/ibsim/ibsim/sim/vtime"
)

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
