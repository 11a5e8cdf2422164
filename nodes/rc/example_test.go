package rc_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
)

// A queue pair whose packets are all lost spends its retries.
func ExampleConfig() {
	play := func(r *script.Run) {
		r.AwaitSubnetUp()
		sender := r.Host("H0").OpenRC(func(c *rc.Config) { c.Retry = 2 })
		qp, _ := sender.Connect(r.Host("H1").OpenRC())
		bad := r.Port("H0", 1)
		bad.SetErrProfile(errprofile.Only(errprofile.Data, errprofile.Lose))
		qp.Send(verbs.Message{Len: 64})
		fmt.Println(sender.Wait().Status, "after", bad.Dropped(), "tries; failed:", qp.State() == rc.Error)
	}
	if _, err := script.Execute(script.Scenario{Play: play}, script.Options{Seed: 1}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// retries exceeded after 3 tries; failed: true
}
