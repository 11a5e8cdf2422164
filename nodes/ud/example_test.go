package ud_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/nodes/ud"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// A datagram that finds no receive buffer is lost, and its sender never hears of it.
func ExampleConfig() {
	play := func(r *script.Run) {
		r.AwaitSubnetUp()
		sender := r.Host("H0").OpenUD()
		receiver := r.Host("H1").OpenUD(func(c *ud.Config) { c.Buffers, c.ByHand = 1, true })
		receiver.OnCompletion(func(c verbs.Completion) { fmt.Printf("received %s\n", c.Data) })
		for _, text := range []string{"first", "second"} {
			sender.Send(receiver.Address(), verbs.Message{Data: []byte(text)})
			fmt.Println("sent", text, "with", sender.Wait().Status)
			r.Sleep(vtime.Millisecond)
		}
	}
	if _, err := script.Execute(script.Scenario{Play: play}, script.Options{Seed: 1}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// sent first with success
	// received first
	// sent second with success
}
