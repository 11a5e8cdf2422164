package scenarios_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

func ExampleBringup() {
	fatTree, err := topo.Generate("fattree:k=4")
	if err != nil {
		log.Fatal(err)
	}
	result, err := script.Execute(scenarios.Bringup(), script.Options{Seed: 1, Topology: fatTree})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome, "with", result.Metrics["lids_assigned"], "LIDs")
	// Output: passed with 36 LIDs
}
