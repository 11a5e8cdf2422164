package results

import (
	"math"
	"testing"

	"github.com/ibsim/ibsim/internal/study"
)

func TestHeading(t *testing.T) {
	for metric, want := range map[string]string{
		"goodput_gbps": "Goodput (Gb/s)", "latency_p99_us": "p99 latency (µs)", "takeover_us": "Takeover (µs)",
		"messages_failed": "Messages failed", "bytes": "Bytes", "status": "Status", "é_ms": "é (ms)", "": "",
		"train.job_time_us": "Job completion time of train (µs)", "train.slowdown": "Slowdown of train",
	} {
		if got := Heading(metric); got != want {
			t.Errorf("Heading(%q) = %q, want %q", metric, got, want)
		}
	}
}

func TestNumber(t *testing.T) {
	for want, v := range map[string]float64{
		"0": math.Copysign(0, -1), "n/a": math.NaN(), "infinite": math.Inf(1), "1000": 1000, "67109": 67108.864,
		"0.3": 0.3, "-5.123": -5.12345, "1e-5": 1e-5, "1.235e-4": 0.00012346, "0.001": 0.001, "1.2e10": 1.2e10, "10": 9.99996,
	} {
		if got := FormatNumber(v); got != want {
			t.Errorf("Number(%v) = %q, want %q", v, got, want)
		}
	}
}

func TestEstimate(t *testing.T) {
	nan := math.NaN()
	for want, v := range map[string][3]float64{
		"12.35 ± 0.21":         {12.3456, 12.1356, 12.5556},
		"12035 ± 250":          {12034.6, 11784.6, 12284.6},
		"0.100 [0.012, 0.317]": {0.1, 0.01235, 0.31698},
		"0 [0, 0.17]":          {0, 0, 0.16843},
		"0.030 ± 50.000":       {0.03, -49.97, 50.03},
		"2.00e-5 ± 3.0e-6":     {2e-5, 1.7e-5, 2.3e-5},
		"5.5 ± 0":              {5.5, 5.5, 5.5},
		"7":                    {7, nan, nan},
		"n/a":                  {nan, nan, nan},
		"0.002 [0.001, n/a]":   {0.002, 0.001, nan},
		"n/a [0.001, n/a]":     {nan, 0.001, nan},
	} {
		if got := FormatEstimate(study.Estimate{Value: v[0], Low: v[1], High: v[2]}); got != want {
			t.Errorf("Estimate(%v) = %q, want %q", v, got, want)
		}
	}
}
