package script

import (
	"slices"
	"strconv"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// CommonParams returns the parameters that every scenario has.
// In the help, a star marks a default that is our assumption, and a leading
// "RC:", "RDM:", "CM:" or "SA:" a parameter of that protocol alone.
func CommonParams() []Param {
	return slices.Concat([]Param{
		Text("hosts", "all", "the hosts that take part: a count, or names and patterns such as dgx-*"),
		Duration("limit", vtime.Hour, "virtual time after which the run counts as stuck"),
		Choice("invariants", []string{"cheap", "all", "off"}, "which of the built-in invariants are checked"),
		Bool("heal", false, "after the scenario, wait for the timed faults to end, the subnet to be in order and the fabric to drain"),
		checked(Bytes("mtu", wire.MaxMTU, 0, 1<<30, "payload bytes in a packet: 256 to 4096"), func(text string) error {
			bytes, _ := strconv.Atoi(text)
			return wire.CheckMTU(bytes)
		}),
	}, linkParams(), smParams(), routingParams(), partitionParams(), rcParams(), rdmParams(), cmParams(), saParams())
}
