package world

import (
	"maps"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Ledger returns the run's account of latencies.
func (w *World) Ledger() *measure.Ledger { return &w.Subnet.Totals().Latency }

// Measured returns the run as a workload's measurements see it.
func (w *World) Measured() measure.Run { return measured{w} }

type measured struct{ world *World }

// Ending says what to make of the messages that have not been delivered by now.
func (m measured) Ending() measure.Ending {
	if m.world.Ending.isOver() {
		return measure.CutShort
	}
	return m.world.Ledger().Ending(m.world.Now())
}

func (m measured) NextFault() vtime.Time { return m.world.faults.nextChange() }

func (m measured) Setbacks() measure.Setbacks {
	w := m.world
	expired, _ := w.lostFor(fabric.Expired)
	return measure.Setbacks{Drops: w.Network.Drops(), Expired: expired, RNRNaks: w.Subnet.Totals().RNRNaks}
}

// Metrics returns the standard metrics with the scenario's own, and the latencies behind them.
func (w *World) Metrics() (map[string]float64, *measure.Times) {
	figures := w.Ledger().Figures(w.Measured().Ending())
	metrics := w.standardMetrics(figures)
	maps.Copy(metrics, w.congestionMetrics())
	maps.Copy(metrics, w.repeats.metrics())
	maps.Copy(metrics, w.Journal.metrics)
	return metrics, figures.Latency
}

// Ceilings returns the most that the hosts' links allow of the throughputs among the metrics, and the scenario's own ceilings.
func (w *World) Ceilings() map[string]float64 {
	capacity := w.Subnet.Capacity()
	ceilings := map[string]float64{"goodput_gbps": capacity.TotalGbps()}
	for _, metric := range []string{"flow_min_gbps", "flow_p50_gbps", "flow_mean_gbps"} {
		if _, measured := w.Journal.metrics[metric]; measured {
			ceilings[metric] = capacity.FastestGbps
		}
	}
	maps.Copy(ceilings, w.Journal.ceilings)
	return ceilings
}

func (w *World) standardMetrics(figures measure.Figures) map[string]float64 {
	totals, manager := w.Subnet.Totals(), w.SMs.totals()
	span := totals.LastCompletion.Sub(totals.FirstPost)
	goodput := measure.Throughput{Bytes: totals.DeliveredBytes, Over: span}
	if figures.Steady != nil && uint64(figures.Posted) == totals.Posted { // or else others have sent too, at other times
		goodput = *figures.Steady
	}
	latency, delivered := figures.Latency, figures.Latency.Survivors()
	return map[string]float64{
		"messages_posted": float64(totals.Posted), "messages_delivered": float64(totals.Delivered), "messages_failed": float64(totals.Failed),
		"messages_never_arrived": float64(latency.Never),
		"data_packets":           float64(totals.DataPackets), "retransmits": float64(totals.Retransmits),
		"retransmits_gap": float64(totals.AfterGap), "retransmits_timeout": float64(totals.AfterTimeout),
		"retransmits_rnr": float64(totals.AfterRNR), "rdm_probes": float64(totals.Probes),
		"timeouts": float64(totals.Timeouts), "rnr_naks": float64(totals.RNRNaks), "out_of_order_packets": float64(totals.OutOfOrder),
		"drops": float64(w.Network.Drops()), "packet_hops": float64(w.Network.Hops()), "packets_disturbed": float64(w.Network.Disturbed()),
		"link_retries": float64(w.Network.Retries()),
		"goodput_gbps": goodput.Gbps(), "goodput_time_us": goodput.Over.Microseconds(), "traffic_time_us": span.Microseconds(),
		"latency_p50_us": latency.Percentile(50), "latency_p99_us": latency.Percentile(99),
		"latency_delivered_p50_us": delivered.Percentile(50), "latency_delivered_p99_us": delivered.Percentile(99),
		"subnet_up_us": vtime.Duration(w.SMs.upAt).Microseconds(), "lids_assigned": float64(w.SMs.upLIDs),
		"sm_smps": float64(manager.SMPs), "sm_timeouts": float64(manager.Timeouts),
		"sm_light_sweeps": float64(manager.LightSweeps), "sm_heavy_sweeps": float64(manager.HeavySweeps),
		"sm_traps":        float64(manager.Traps),
		"virtual_time_us": vtime.Duration(w.Now()).Microseconds(),
	}
}
