package study

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ibsim/ibsim/scenarios/script"
)

// runsOf has a run for each value, over links of 100 Gb/s.
func runsOf(metric string, values ...float64) *Sample {
	s := new(Sample)
	for seed, v := range values {
		s.Add(uint64(seed), script.Passed, "", metrics{metric: v})
		s.AddCeilings(metrics{"goodput_gbps": 100})
	}
	return s
}

func TestIntervalsEndAtPhysicalBounds(t *testing.T) {
	const student = 12.706205 // for two runs, whose standard error is half their distance
	for _, c := range []struct {
		metric          string
		a, b, low, high float64
	}{
		{"latency_p99_us", 1.5, 3.5, 0, 2.5 + student},
		{"retransmits", 1, 3, 0, 2 + student},
		{"goodput_gbps", 96, 98, 97 - student, 100},
		{"jain_fairness", 0.7, 0.9, 0, 1},
		{"victim_share", 0.97, 0.99, 0.98 - student/100, 1},
		{"slowdown_p99", 1.5, 3.5, 1, 2.5 + student},
		{"train.slowdown", 0.99, 2.99, 0.99, 1.99 + student},
		// These runs show that the usual bound is none, or have none that is known.
		{"train.slowdown", 0.5, 2.5, 0, 1.5 + student},
		{"goodput_gbps", 150, 152, 151 - student, 151 + student},
		{"skew_us", -1, 1, -student, student},
		{"correlation", 0.25, 0.75, 0.5 - student/4, 0.5 + student/4},
	} {
		if e := runsOf(c.metric, c.a, c.b).Estimate(c.metric); math.Abs(e.Low-c.low)+math.Abs(e.High-c.high) > 1e-5 {
			t.Errorf("%+v: got %v to %v", c, e.Low, e.High)
		}
	}
	if e := runsOf("goodput_gbps", 90, 50).Less(1, runsOf("goodput_gbps", 60, 70), "goodput_gbps"); e.Low != -100 || e.High != 100 {
		t.Errorf("a difference of goodputs runs from %v to %v", e.Low, e.High)
	}
	if e := runsOf("job_time_us", 11, 30).Slowdown(runsOf("job_time_us", 10, 10), "job_time_us"); e.Low != 1 {
		t.Errorf("a slowdown against the healthy fabric starts at %v", e.Low)
	}
	if e := runsOf("goodput_gbps", 98, 100).Estimate("goodput_gbps"); math.Abs(e.Margin()-student) > 1e-5 {
		t.Errorf("the cut has made the margin %v", e.Margin())
	}
}

func TestSplitRuns(t *testing.T) {
	for _, c := range []struct {
		values []float64
		median float64
		split  bool
	}{
		{[]float64{90, 91, 268000}, 91, true},
		{[]float64{90, 91, 92, 90, 93, 95, 91, 268000, 536000, 1072000}, 92, true},
		{[]float64{1500, 1490, 1510, 1480, 1505, 1495, 1500, 750}, 1495, true},
		{[]float64{90, 268000}, 90, false}, // two runs are always apart
		{[]float64{0, 0, 0, 1, 0, 1, 0, 0}, 0, false},
		{[]float64{90, 90, 90, 90, 91.5, 91.5, 91.5}, 90, false},
		{[]float64{1, 2, 4, 8, 16, 32, 64, 128, 256}, 16, false},
	} {
		e := runsOf("t_us", c.values...).Estimate("t_us")
		if e.IsSplit() != c.split || e.Spread.Median != c.median {
			t.Errorf("%v: got %+v", c.values, e.Spread)
		}
	}
}

func TestOrdinaryRunsAreSeldomSplitAndKeepTheirCoverage(t *testing.T) {
	const tries = 2000
	random := rand.New(rand.NewPCG(1, 1))
	for _, runs := range []int{3, 5, 10, 60} {
		split, covered := 0, 0
		for range tries {
			values := make([]float64, runs)
			for i := range values {
				values[i] = 70 + 10*random.NormFloat64()
			}
			e := runsOf("goodput_gbps", values...).Estimate("goodput_gbps")
			if e.IsSplit() {
				split++
			}
			if e.Low <= 70 && 70 <= e.High {
				covered++
			}
		}
		if split > tries*15/1000 || covered < tries*935/1000 {
			t.Errorf("of %d samples of %d runs, %d are split and %d covered", tries, runs, split, covered)
		}
	}
}
