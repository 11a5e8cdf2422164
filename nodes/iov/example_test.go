package iov_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/nodes/iov"
)

func ExampleScatter() {
	head, tail := make([]byte, 2), make([]byte, 3)
	copied, err := iov.Scatter(iov.Of(head, tail), 0, []byte("hello"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d bytes: %s %s\n", copied, head, tail)
	// Output: 5 bytes: he llo
}
