package results

import (
	"regexp"
	"strings"
)

var labels = map[string]string{
	"goodput_gbps":             "Goodput",
	"offered_gbps":             "Offered load",
	"algbw_gbps":               "Algorithm bandwidth",
	"busbw_gbps":               "Bus bandwidth",
	"job_time_us":              "Job completion time",
	"iteration_time_us":        "Time of an iteration",
	"allreduce_time_us":        "Time of an all-reduce",
	"iteration_max_us":         "Longest iteration",
	"latency_mean_us":          "Mean latency",
	"latency_max_us":           "Longest latency",
	"half_rtt_us":              "Half round trip",
	"latency_p50_us":           "Median latency",
	"latency_p99_us":           "p99 latency",
	"latency_delivered_p50_us": "Median latency of delivered messages",
	"latency_delivered_p99_us": "p99 latency of delivered messages",
	"fct_p50_us":               "Median flow completion time",
	"fct_p99_us":               "p99 flow completion time",
	"fct_mean_us":              "Mean flow completion time",
	"fct_max_us":               "Longest flow completion time",
	"flow_mean_gbps":           "Mean throughput of a flow",
	"flow_p50_gbps":            "Median throughput of a flow",
	"flow_min_gbps":            "Throughput of the slowest flow",
	"jain_fairness":            "Jain's fairness index",
	FaultSlowdown:              "Slowdown against the healthy fabric",
	"slowdown_mean":            "Mean slowdown",
	"slowdown_p50":             "Median slowdown",
	"slowdown_p95":             "p95 slowdown",
	"slowdown_p99":             "p99 slowdown",
	"slowdown_max":             "Greatest slowdown",
	"queue_max_bytes":          "Deepest queue",
	"queue_worst_wait_us":      "Mean wait at the worst port",
	"fecn_marks":               "Packets marked with FECN",
	"becn_echoes":              "Marks echoed with BECN",
	"subnet_up_us":             "Time to bring the subnet up",
	"rnr_naks":                 "RNR NAKs",
	"lids_assigned":            "LIDs assigned",
	"lids_changed":             "LIDs changed",
	"smps_given_up":            "SMPs given up",
	"sm_smps":                  "SMPs sent",
	"sm_timeouts":              "SM timeouts",
	"sm_heavy_sweeps":          "Heavy sweeps",
	"sm_light_sweeps":          "Light sweeps",
	"sm_traps":                 "Traps received",
	"run_failure_rate":         "Share of runs that did not pass",
	"message_failure_rate":     "Share of sends that failed",
	"message_loss_rate":        "Share of messages lost",
}

// jobName is what stands before the dot in a metric of one of several jobs.
var jobName = regexp.MustCompile(`^\w[\w.-]*$`)

var unitsBySuffix = map[string]string{
	"ps": "ps", "ns": "ns", "us": "µs", "ms": "ms", "seconds": "s",
	"gbps": "Gb/s", "mbps": "Mb/s", "bytes": "bytes", "percent": "%",
}

func splitUnit(metric string) (stem, unit string) {
	if at := strings.LastIndexByte(metric, '_'); at > 0 {
		if unit, ok := unitsBySuffix[metric[at+1:]]; ok {
			return metric[:at], unit
		}
	}
	return metric, ""
}

// Unit is what a metric's suffix stands for, such as "µs". Counts and shares have none.
func Unit(metric string) string {
	_, unit := splitUnit(metric)
	return unit
}

// Label names a metric in words, without its unit.
func Label(metric string) string {
	if label, ok := labels[metric]; ok {
		return label
	}
	if dot := strings.LastIndexByte(metric, '.'); dot > 0 && jobName.MatchString(metric[:dot]) {
		return Label(metric[dot+1:]) + " of " + metric[:dot]
	}
	stem, _ := splitUnit(metric)
	if stem != "" && 'a' <= stem[0] && stem[0] <= 'z' {
		stem = strings.ToUpper(stem[:1]) + stem[1:]
	}
	return strings.ReplaceAll(stem, "_", " ")
}

// Heading is a metric's label and unit, such as "Goodput (Gb/s)".
func Heading(metric string) string { return WithUnit(Label(metric), Unit(metric)) }

// WithUnit adds a unit to a label, if there is one.
func WithUnit(label, unit string) string {
	if unit == "" {
		return label
	}
	return label + " (" + unit + ")"
}
