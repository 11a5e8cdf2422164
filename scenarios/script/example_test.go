package script_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic"
	"github.com/ibsim/ibsim/sim/vtime"
)

// A program plays a scenario with a setting of its own, and reads the result.
func ExampleExecute() {
	lossyHost := script.Scenario{
		Topology: "star:hosts=4",
		Params:   []script.Param{script.Probability("drop", 0.01, "loss on the first host's link")},
		Play: func(r *script.Run) {
			r.AwaitSubnetUp()
			bad := r.Port("H0", 1)
			bad.SetErrProfile(errprofile.Drop{Rate: r.Float("drop")})
			traffic.Start(r, traffic.Spec{Messages: 100, Bytes: 4096}).Check()
			r.Check("the fault fired", bad.Dropped() > 0, "")
		},
	}
	result, err := script.Execute(lossyHost, script.Options{Seed: 1, Set: []script.Setting{{Key: "drop", Value: "5%"}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome, result.Metrics["messages_delivered"])
	// Output: passed 1200
}

// Programs take turns in virtual time.
func ExampleRun_Go() {
	play := func(r *script.Run) {
		nap := func(name string, d vtime.Duration) *script.Task {
			return r.Go(name, func() {
				r.Sleep(d)
				fmt.Println(name, "wakes at", r.Now())
			})
		}
		r.Await(nap("slow", 2*vtime.Second), nap("quick", vtime.Millisecond))
	}
	if _, err := script.Execute(script.Scenario{Play: play}, script.Options{Seed: 1}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// quick wakes at 1ms
	// slow wakes at 2s
}
