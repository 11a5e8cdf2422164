package sim_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// A seed and a name fix a stream, whatever other streams draw.
func ExampleNewStream() {
	first, again, other := sim.NewStream(1, "loss"), sim.NewStream(1, "loss"), sim.NewStream(1, "delay")
	drawn := first.Uint64()
	fmt.Println(drawn == other.Uint64(), drawn == again.Uint64())
	// Output: false true
}

// A deadline can be moved until it comes.
func ExampleTimer() {
	play := func(r *script.Run) {
		timer := r.After(vtime.Millisecond, func() { fmt.Println("fired at", r.Now()) })
		timer.Set(timer.Deadline().Add(vtime.Millisecond))
		r.Sleep(vtime.Second)
	}
	if _, err := script.Execute(script.Scenario{Play: play}, script.Options{Seed: 1}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// fired at 2ms
}
