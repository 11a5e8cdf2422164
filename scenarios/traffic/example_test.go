package traffic_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic"
)

// Three hosts each send ten messages to the first.
func ExampleStart() {
	play := func(r *script.Run) {
		r.AwaitSubnetUp()
		flows := traffic.Start(r, traffic.Spec{Transport: traffic.RC, Pattern: traffic.Incast, Messages: 10, Bytes: 64 << 10})
		flows.Wait()
		fmt.Println(flows.Delivered(), "of", flows.Total())
	}
	if _, err := script.Execute(script.Scenario{Topology: "star:hosts=4", Play: play}, script.Options{Seed: 1}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 30 of 30
}
