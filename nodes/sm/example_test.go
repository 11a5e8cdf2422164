package sm_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/nodes/sm"
	"github.com/ibsim/ibsim/scenarios/script"
)

// A scenario follows its subnet manager.
func ExampleEvent() {
	play := func(r *script.Run) {
		r.OnSMEvent(func(manager *script.SM, e sm.Event) {
			if e.Kind == sm.SubnetUp {
				fmt.Println(manager.Node(), "has brought the subnet up")
			}
		})
		r.AwaitSubnetUp()
	}
	if _, err := script.Execute(script.Scenario{Play: play}, script.Options{Seed: 1}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// H0 has brought the subnet up
}
