package ibsim_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

// A program plays a built-in scenario, as ibsim run does.
func Example() {
	result, err := script.Execute(scenarios.Traffic(), script.Options{
		Seed: 1,
		Set:  []script.Setting{{Key: "pattern", Value: "pair"}, {Key: "messages", Value: "100"}, {Key: "drop", Value: "1%"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome, "with", result.Metrics["messages_delivered"], "messages delivered")
	// Output: passed with 100 messages delivered
}
