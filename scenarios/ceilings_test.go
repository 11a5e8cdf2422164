package scenarios_test

import (
	"testing"

	"github.com/ibsim/ibsim/scenarios"
)

func TestCeilingsAreThoseOfTheLinksInUse(t *testing.T) {
	for settings, links := range map[string]float64{
		"pattern=pair": 1, "pattern=incast": 1, "pattern=shift": 4, "pattern=alltoall hosts=3": 3,
	} {
		result := play(t, scenarios.Traffic(), options(t, "star:hosts=4,speed=HDR", 1, "messages=2 "+settings))
		if got := result.Ceilings; got["goodput_gbps"] != 200*links || got["flow_mean_gbps"] != 200 {
			t.Errorf("%s: the ceilings are %v", settings, got)
		}
	}
}

// A ring's bus bandwidth is the payload rate out of each server, here over two rails.
func TestCeilingOfARingIsItsServersLinks(t *testing.T) {
	result := play(t, scenarios.Collective(), options(t, "rail:servers=4,rails=2,speed=HDR", 1, "algorithm=ring bytes=64MiB iterations=50"))
	near(t, "the ceiling", result.Ceilings["busbw_gbps"], 2*200, 1e-3)
}
