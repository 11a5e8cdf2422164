package study

import (
	"math"
	"testing"

	"github.com/ibsim/ibsim/scenarios/script"
)

type figures = map[string]float64

func passing(runs ...figures) *Sample {
	s := new(Sample)
	for seed, m := range runs {
		s.Add(uint64(seed), script.Passed, "", m)
	}
	return s
}

func TestASlowdownIsPairedBySeed(t *testing.T) {
	healthy := passing(figures{"t_us": 10, "rate_gbps": 90}, figures{"t_us": 100, "rate_gbps": 30})
	faulty := passing(figures{"t_us": 20, "rate_gbps": 30}, figures{"t_us": 200, "rate_gbps": 10}, figures{"t_us": 1e6})
	for metric, want := range map[string]float64{"t_us": 2, "rate_gbps": 3} {
		if e := faulty.Slowdown(healthy, metric); e.Value != want || e.Low != want || e.Runs != 2 {
			t.Errorf("by %s it is %+v, want exactly %v", metric, e, want)
		}
	}
	if e := faulty.Ratio(healthy, "rate_gbps"); e.Value != 1.0/3 {
		t.Errorf("the ratio is %+v", e)
	}
}

func TestAJobThatFailsIsInfinitelySlow(t *testing.T) {
	healthy := passing(figures{"t_us": 10}, figures{"t_us": 10}, figures{"t_us": 10})
	faulty := passing(figures{"t_us": 10}, figures{"t_us": 5, "messages_failed": 1})
	faulty.Add(2, script.Stuck, "", figures{"t_us": 1})
	if e := faulty.Slowdown(healthy, "t_us"); !math.IsInf(e.Value, 1) || e.Infinite != 2 || e.Runs != 3 {
		t.Errorf("got %+v", e)
	}
}

func TestAJobOfASetDurationIsSlowedByItsIterations(t *testing.T) {
	healthy := passing(figures{"job_time_us": 1000, "a.iterations": 100, "a.iteration_time_us": 10, "b.iterations": 1, "b.iteration_time_us": 50})
	faulty := passing(figures{"job_time_us": 1000, "a.iterations": 25, "a.iteration_time_us": 40, "b.iterations": 1, "b.iteration_time_us": 60})
	if e := faulty.Slowdown(healthy, "job_time_us"); e.Value != 4 {
		t.Errorf("got %+v", e)
	}
}

func TestOfSeveralJobsTheOneThatIsSlowedMostCounts(t *testing.T) {
	healthy := passing(figures{"job_time_us": 1000, "long.iteration_time_us": 1000, "short.iteration_time_us": 50})
	faulty := passing(figures{"job_time_us": 1000, "long.iteration_time_us": 1000, "short.iteration_time_us": 150})
	for metric, want := range map[string]float64{"job_time_us": 3, "long.job_time_us": 1} {
		if e := faulty.Slowdown(healthy, metric); e.Value != want {
			t.Errorf("by %s it is %+v, want %v", metric, e, want)
		}
	}
}
