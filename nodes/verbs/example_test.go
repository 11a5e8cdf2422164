package verbs_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
)

// One host writes into the memory of another.
func ExampleMemory() {
	play := func(r *script.Run) {
		r.AwaitSubnetUp()
		target := []byte(".......")
		region := r.Host("H1").Memory().Register(target, verbs.AllowWrite)
		writer := r.Host("H0").OpenRC()
		qp, _ := writer.Connect(r.Host("H1").OpenRC())
		qp.Write(verbs.Message{Data: []byte("hello")}, region.Remote(1, 5))
		fmt.Println(writer.Wait().Status, string(target))
	}
	if _, err := script.Execute(script.Scenario{Play: play}, script.Options{Seed: 1}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// success .hello.
}
