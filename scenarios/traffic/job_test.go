package traffic

import (
	"math"
	"testing"

	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

func TestLookingAheadKeepsALongRingsTime(t *testing.T) {
	timeOf := func(looksAhead bool) (took vtime.Duration) {
		play := func(r *script.Run) {
			r.AwaitSubnetUp()
			j := StartJobs(r, JobSpec{Bytes: 16 << 20, Algorithm: Ring, RanksPerServer: 26, Start: 1})[0]
			if j.calls[0].lookahead == 0 {
				t.Error("the ring is too short to look ahead")
			}
			if !looksAhead {
				j.calls[0].lookahead = 0
			}
			if err := j.Wait(); err != nil {
				t.Error(err)
			}
			took = j.Time()
		}
		if _, err := script.Execute(script.Scenario{Topology: "rail:servers=4,rails=4,speed=HDR", Play: play}, script.Options{Seed: 1}); err != nil {
			t.Fatal(err)
		}
		return took
	}
	if ahead, plain := timeOf(true), timeOf(false); math.Abs(float64(ahead-plain)) > 0.02*float64(plain) {
		t.Errorf("it takes %v, and %v with a timer for each step", ahead, plain)
	}
}
