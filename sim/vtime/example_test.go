package vtime_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/sim/vtime"
)

func ExampleParseDuration() {
	d, err := vtime.ParseDuration("1.5ms")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(d.Microseconds(), d == 1500*vtime.Microsecond)
	// Output: 1500 true
}
