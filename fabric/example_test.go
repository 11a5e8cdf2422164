package fabric_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// A scenario watches packets get lost.
func ExampleEvent() {
	play := func(r *script.Run) {
		r.AwaitSubnetUp()
		r.Observe(fabric.Dropped, func(e fabric.Event) {
			fmt.Println(e.Port.Node.ID, "lost", e.Packet.Len, "bytes; injected:", e.Cause == fabric.Injected)
		})
		r.Port("H0", 1).SetErrProfile(errprofile.Only(errprofile.Data, errprofile.Lose))
		r.Host("H0").OpenUD().Send(r.Host("H1").OpenUD().Address(), verbs.Message{Len: 256})
		r.Sleep(vtime.Millisecond)
	}
	if _, err := script.Execute(script.Scenario{Play: play}, script.Options{Seed: 1}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// H0 lost 256 bytes; injected: true
}
