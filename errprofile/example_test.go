package errprofile_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/sim"
)

// A profile can be tried without a fabric. In a scenario, Port.SetErrProfile starts it.
func ExampleEveryNth() {
	judge, err := errprofile.EveryNth{N: 3, Of: errprofile.Data}.Start(sim.NewStream(1, "a port"))
	if err != nil {
		log.Fatal(err)
	}
	for psn := range uint32(7) {
		if judge(errprofile.Packet{Kind: errprofile.Data, PSN: psn}) == errprofile.Lose {
			fmt.Println("lost PSN", psn)
		}
	}
	// Output:
	// lost PSN 2
	// lost PSN 5
}
