package route_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/scenarios/script"
)

// A scenario checks the tables that the SM has written.
func Example() {
	play := func(r *script.Run) {
		r.AwaitSubnetUp()
		subnet := r.Routes()
		report := subnet.Check(subnet.Topology.Ports((*topo.Port).IsHost))
		fmt.Println(report.Routes, "routes,", report.Broken, "broken; a credit loop:", report.CreditLoop != nil)
	}
	if _, err := script.Execute(script.Scenario{Topology: "fattree:k=4", Play: play}, script.Options{Seed: 1}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 240 routes, 0 broken; a credit loop: false
}
