package wire_test

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
)

// Sequence numbers wrap, so they are compared by their distance.
func ExamplePSN() {
	later := wire.MaxPSN.Add(3)
	fmt.Println(later, later.Since(wire.MaxPSN), wire.MaxPSN.Since(later))
	// Output: 2 3 -3
}

// Headers take a share of a link.
func ExamplePacket_Bytes() {
	link, packet := wire.Rate{Width: 4, Speed: wire.EDR}, wire.Packet{Opcode: wire.RCSendOnly, Len: 256}
	goodput := link.Gbps() * float64(packet.Len) / float64(packet.Bytes())
	fmt.Printf("%d bytes on the wire; %.1f of the %v Gb/s of %v\n", packet.Bytes(), goodput, link.Gbps(), link)
	// Output: 282 bytes on the wire; 90.8 of the 100 Gb/s of 4xEDR
}
