package rdm_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
)

// A receive picks its message by tag.
func ExampleMatch() {
	play := func(r *script.Run) {
		r.AwaitSubnetUp()
		sender := r.Host("H0").OpenRDM()
		receiver := r.Host("H1").OpenRDM(func(c *rdm.Config) { c.PostedReceives = true })
		sender.Send(receiver.Address(), verbs.Message{Len: 10}, rdm.Options{Tagged: true, Tag: 1})
		sender.Send(receiver.Address(), verbs.Message{Len: 20}, rdm.Options{Tagged: true, Tag: 2})
		receiver.Recv(verbs.Buffer{Len: 64}, rdm.Match{Tagged: true, Tag: 2})
		fmt.Println(receiver.Wait().Len, "bytes")
	}
	if _, err := script.Execute(script.Scenario{Play: play}, script.Options{Seed: 1}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 20 bytes
}
