package mad

import (
	"testing"

	"github.com/ibsim/ibsim/fabric/wire"
)

func TestDirectedLayout(t *testing.T) {
	m := NewDirected(Get, AttrNodeInfo, 0, 1, 17)
	m.SetTID(0x1234)
	m[6] = 1 // as it leaves
	// The first 20 bytes are those of a capture that Wireshark shows as SubnGet(NodeInfo).
	layout{0: "01810101 00000102 00000000 00001234 00110000", 32: "ffff ffff", 129: "01 11"}.check(t, m[:])
}

func TestA64HopRoutePanics(t *testing.T) {
	defer func() {
		if got := recover(); got != "mad: a directed route has at most 63 hops" {
			t.Errorf("recovered %v", got)
		}
	}()
	NewDirected(Get, AttrNodeInfo, 0, make([]wire.PortNum, 64)...)
}
