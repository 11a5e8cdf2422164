package sample

import (
	"testing"

	"github.com/ibsim/ibsim/internal/rates"
	"github.com/ibsim/ibsim/scenarios/script"
)

type metrics = map[string]float64

func TestWhatAnEstimateUses(t *testing.T) {
	var s Sample
	s.Add(1, script.Passed, metrics{"messages_posted": 4, "messages_delivered": 0, "latency_p50_us": 0, "goodput_gbps": 0})
	s.Add(2, script.Stuck, metrics{"messages_posted": 4, "messages_delivered": 1, "latency_p50_us": 99, "goodput_gbps": 99})
	s.Add(3, script.Passed, metrics{"messages_posted": 4, "messages_delivered": 2, "latency_p50_us": 6, "goodput_gbps": 8, "own": 5})
	s.Add(4, script.Crashed, nil)
	for metric, want := range map[string][2]float64{
		"goodput_gbps": {4, 2}, "latency_p50_us": {6, 1}, "own": {5, 1}, rates.RunFailure: {0.5, 4}, rates.MessageLoss: {0.75, 2},
	} {
		if e := s.Estimate(metric); e.Value != want[0] || e.Runs != int(want[1]) {
			t.Errorf("%s: got %v, want the value and runs %v", metric, e, want)
		}
	}
}

func TestDifferencesPairBySeed(t *testing.T) {
	var a, b Sample
	for seed := range uint64(6) {
		noise := float64(seed * seed * 100)
		a.Add(seed, map[bool]script.Outcome{true: script.Failed, false: script.Passed}[seed == 1], metrics{"x": noise + 3})
		b.Add(seed, script.Passed, map[bool]metrics{false: {"x": noise}}[seed >= 4])
	}
	if e := a.Less(1, &b, "x"); e.Low != 3 || e.High != 3 || e.Runs != 3 {
		t.Errorf("got %v, want exactly 3 from the seeds 0, 2 and 3", e)
	}
}
