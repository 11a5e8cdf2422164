package netfile_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/fabric/netfile"
)

func ExampleParse() {
	t, _, err := netfile.Parse("small.net", `
Switch 8 "leaf"
[3] "host"[1]

Hca 1 "host"
[1] "leaf"[3]
`)
	if err != nil {
		log.Fatal(err)
	}
	uplink := t.ByID("host").Ports[1].Peer
	fmt.Println(uplink.Node.ID, uplink.Num)
	// Output: leaf 3
}
