package mad_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// A host asks another for its NodeInfo.
func ExampleNew() {
	play := func(r *script.Run) {
		r.AwaitSubnetUp()
		request := mad.New(mad.LIDRouted, mad.Get, mad.AttrNodeInfo, 0)
		if response := r.Host("H0").Request(r.Host("H1").LID(), request, vtime.Millisecond); response != nil {
			fmt.Println(response.Status() == mad.OK, response.NodeInfo().NodeGUID == r.Node("H1").GUID())
		}
	}
	if _, err := script.Execute(script.Scenario{Play: play}, script.Options{Seed: 1}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// true true
}
