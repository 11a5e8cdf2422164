package script

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/ibsim/ibsim/internal/base/phrase"
)

// String is a short summary for people. The JSON has everything.
func (r *Result) String() string {
	var out strings.Builder
	for _, line := range r.Log {
		out.WriteString(line + "\n")
	}
	if len(r.Log) > 0 {
		out.WriteString("\n")
	}
	for _, p := range r.Programs {
		out.WriteString(p.transcript() + "\n")
	}
	verdict := map[bool]string{true: "PASSED", false: "FAILED"}[r.Passed]
	if r.Outcome == Interrupted {
		verdict = "INTERRUPTED"
	}
	fmt.Fprintf(&out, "%s %s (seed %d, digest %s)", verdict, r.Scenario, r.Seed, r.DigestText())
	if failed := r.Metrics["messages_failed"]; failed > 0 {
		fmt.Fprintf(&out, ": %.0f of %.0f sends failed", failed, r.Metrics["messages_posted"])
	}
	out.WriteString("\n\n")
	for _, section := range []string{r.checkLines(), table(r.metricRows()), table(r.Queues.rows()), table(r.portRows())} {
		if section != "" {
			out.WriteString(section + "\n")
		}
	}
	for _, warning := range r.Warnings {
		out.WriteString("warning: " + warning + "\n")
	}
	return phrase.Visible(strings.TrimRight(out.String(), "\n") + "\n")
}

func table(rows []string) string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(w, "  "+row) // a Builder takes everything
	}
	_ = w.Flush()
	return out.String()
}

func (r *Result) checkLines() string {
	var out strings.Builder
	for _, c := range r.Checks {
		fmt.Fprintf(&out, "  %-4s  %s", map[bool]string{true: "ok", false: "FAIL"}[c.Passed], c.Name)
		if c.Detail != "" {
			out.WriteString(": " + strings.ReplaceAll(c.Detail, "\n", "\n          "))
		}
		out.WriteString("\n")
	}
	return out.String()
}

// assumptionRows says what was modelled.
func (r *Result) assumptionRows() []string {
	rows := []string{"topology\t" + r.Topo.String(), "hardware\t" + r.Hardware}
	if r.Routing != "" {
		rows = append(rows, "routing\t"+r.Routing)
	}
	return append(rows, "forwarding\t"+r.Forwarding, "congestion\t"+r.Congestion)
}

// onlyInJSON is the metrics that the summary leaves out, as it says much the same in another way.
var onlyInJSON = []string{
	"traffic_time_us", "queue_max_bytes", "queue_worst_wait_us", "flow_p50_gbps",
	"slowdown_p95", "slowdown_max", "slowdown_delivered_p95", "slowdown_delivered_max",
}

func (r *Result) metricRows() []string {
	if r.Outcome == Hung {
		return nil
	}
	left := maps.Clone(r.Metrics)
	rows := r.assumptionRows()
	row := func(show bool, format string, names ...string) {
		var args []any
		for _, name := range names {
			args = append(args, figure(name, left[name]))
			delete(left, name)
		}
		if show {
			rows = append(rows, fmt.Sprintf(format, args...))
		}
	}
	sent, delivered, lost := left["messages_posted"] > 0, left["messages_delivered"] > 0, left["messages_never_arrived"] > 0
	for _, name := range onlyInJSON {
		delete(left, name)
	}
	row(left["lids_assigned"] > 0, "subnet\tup after %s with %s LIDs", "subnet_up_us", "lids_assigned")
	row(true, "SM\t%s SMPs, %s timed out; %s heavy and %s light sweeps", "sm_smps", "sm_timeouts", "sm_heavy_sweeps", "sm_light_sweeps")
	row(left["sm_traps"] > 0, "traps\t%s reached an SM", "sm_traps")
	row(sent, "messages\t%s posted, %s delivered, %s failed", "messages_posted", "messages_delivered", "messages_failed")
	row(sent, "data packets\t%s, of them %s resent; %s timeouts, %s RNR NAKs", "data_packets", "retransmits", "timeouts", "rnr_naks")
	row(r.Metrics["retransmits"] > 0, "resent\t%s after a NAK or a gap, %s after a timeout, %s after RNR", "retransmits_gap", "retransmits_timeout", "retransmits_rnr")
	row(left["out_of_order_packets"] > 0, "out of order\t%s packets came before an earlier one", "out_of_order_packets")
	row(left["rdm_probes"] > 0, "probes\t%s asked whether an overdue packet was lost", "rdm_probes")
	row(sent, "goodput\t%s Gb/s over %s", "goodput_gbps", "goodput_time_us")
	if saturated, underLoad := left["saturated"]; underLoad && left["offered_gbps"] > 0 {
		format := "offered\t%s Gb/s"
		if saturated == 1 {
			format += ", past saturation"
		}
		row(true, format, "offered_gbps")
		delete(left, "saturated")
	}
	row(delivered || lost, "latency\t%s median, %s at the 99th percentile", "latency_p50_us", "latency_p99_us")
	row(lost, "never arrived\t%s of the messages, which count as infinitely late", "messages_never_arrived")
	row(delivered && lost, "delivered only\t%s median, %s at the 99th percentile", "latency_delivered_p50_us", "latency_delivered_p99_us")
	has := func(name string) bool {
		_, known := left[name]
		return known
	}
	if has("flow_mean_gbps") {
		row(true, "flows\t%s Gb/s mean, %s least; Jain's index %s", "flow_mean_gbps", "flow_min_gbps", "jain_fairness")
	}
	const slowdowns = "%s median, %s mean, %s at the 99th percentile"
	row(has("slowdown_p50"), "slowdown\t"+slowdowns, "slowdown_p50", "slowdown_mean", "slowdown_p99")
	row(has("slowdown_delivered_p50") && math.IsInf(r.Metrics["slowdown_max"], 1), "  delivered\t"+slowdowns,
		"slowdown_delivered_p50", "slowdown_delivered_mean", "slowdown_delivered_p99")
	for _, size := range []string{"small", "medium", "large"} {
		name := "slowdown_" + size
		row(has(name+"_mean"), "  "+size+"\t%s mean, %s at the 99th percentile", name+"_mean", name+"_p99")
	}
	row(true, "fabric\t%s link crossings and %s drops in %s", "packet_hops", "drops", "virtual_time_us")
	row(left["packets_disturbed"] > 0, "faults\t%s packets corrupted, duplicated or held back", "packets_disturbed")
	row(has("fecn_marks"), "marks\t%s packets marked, %s echoes", "fecn_marks", "becn_echoes")
	row(left["link_retries"] > 0, "link retries\t%s times a link went back and resent", "link_retries")
	for _, name := range slices.Sorted(maps.Keys(left)) {
		if !r.repeatsAnother(name) {
			rows = append(rows, strings.TrimSuffix(name, "_us")+"\t"+figure(name, left[name]))
		}
	}
	return rows
}

var survivorsMark = regexp.MustCompile(`_(delivered|established|completed)(_\w+_us)$`)

// repeatsAnother tells a time of the survivors alone that is the same as that of all.
func (r *Result) repeatsAnother(name string) bool {
	ofAll := survivorsMark.ReplaceAllString(name, "$2")
	value, known := r.Metrics[ofAll]
	return ofAll != name && known && value == r.Metrics[name]
}

// figure rounds a metric, and gives a time its unit.
func figure(name string, value float64) string {
	if math.IsInf(value, 1) {
		return "infinite"
	}
	unit := ""
	if strings.HasSuffix(name, "_us") {
		switch {
		case value >= 1e6:
			value, unit = value/1e6, " s"
		case value >= 1e3:
			value, unit = value/1e3, " ms"
		default:
			unit = " us"
		}
	}
	if value >= 1e4 {
		return strconv.FormatFloat(value, 'f', 0, 64) + unit
	}
	return strconv.FormatFloat(value, 'g', 4, 64) + unit
}

func (r *Result) portRows() []string {
	const most = 10
	if len(r.Ports) == 0 {
		return nil
	}
	ports := slices.SortedStableFunc(slices.Values(r.Ports), func(a, b PortErrors) int {
		lost := func(p PortErrors) uint64 {
			return p.PortXmitDiscards + p.PortRcvSwitchRelayErrors + p.VL15Dropped + p.SymbolErrorCounter
		}
		return cmp.Or(cmp.Compare(lost(b), lost(a)), cmp.Compare(b.LinkRetries, a.LinkRetries))
	})
	type column struct {
		heading string
		of      func(PortErrors) uint64
	}
	columns := []column{
		{"PortXmitDiscards", func(p PortErrors) uint64 { return p.PortXmitDiscards }},
		{"PortRcvErrors", func(p PortErrors) uint64 { return p.PortRcvErrors }},
		{"PortRcvSwitchRelayErrors", func(p PortErrors) uint64 { return p.PortRcvSwitchRelayErrors }},
		{"VL15Dropped", func(p PortErrors) uint64 { return p.VL15Dropped }},
		{"LinkDowned", func(p PortErrors) uint64 { return p.LinkDowned }},
	}
	if slices.ContainsFunc(ports, func(p PortErrors) bool { return p.SymbolErrorCounter+p.LinkRetries > 0 }) {
		columns = append(columns,
			column{"SymbolErrorCounter", func(p PortErrors) uint64 { return p.SymbolErrorCounter }},
			column{"PortRcvRemotePhysicalErrors", func(p PortErrors) uint64 { return p.PortRcvRemotePhysicalErrors }},
			column{"LinkRetries", func(p PortErrors) uint64 { return p.LinkRetries }})
		// All of them would not fit a line.
		columns = slices.DeleteFunc(columns, func(c column) bool {
			return !slices.ContainsFunc(ports, func(p PortErrors) bool { return c.of(p) > 0 })
		})
	}
	rows := []string{"port"}
	for _, c := range columns {
		rows[0] += "\t" + c.heading
	}
	for _, p := range ports[:min(len(ports), most)] {
		row := fmt.Sprintf("%s:%d", cmp.Or(p.Name, p.Node), p.Port)
		for _, c := range columns {
			row += fmt.Sprint("\t", c.of(p))
		}
		rows = append(rows, row)
	}
	if len(ports) > most {
		rows = append(rows, fmt.Sprintf("and %d more ports with errors; --json lists all", len(ports)-most))
	}
	return rows
}
