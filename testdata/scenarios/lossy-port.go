// A bad uplink may slow or fail a send, but never loses one silently.
package main

import (
	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic"
	"github.com/ibsim/ibsim/sim/vtime"
)

func main() {
	script.Main(script.Scenario{
		About:    "all-to-all traffic over one bad uplink, which is then repaired",
		Topology: "leafspine:leaves=4,spines=2,hosts_per_leaf=4",
		Params:   []script.Param{script.Probability("drop", 0.01, "loss on the bad uplink")},
		Play:     play,
	})
}

func play(r *script.Run) {
	r.AwaitSubnetUp()

	uplink := r.Port("leaf0", 5)
	uplink.SetErrProfile(errprofile.Drop{Rate: r.Float("drop")})
	r.After(vtime.Millisecond, func() { uplink.SetErrProfile(nil) })

	flows := traffic.Start(r, traffic.Spec{Messages: 100, Bytes: 4096})
	flows.Check() // waits; then: in order, at most once, no silent loss

	lost, seen := uplink.Dropped(), uplink.Remote().Counters().PortRcvErrors
	r.Check("the spine counted every loss", seen == lost, "%d of %d", seen, lost)
	r.Metric("uplink_drops", float64(lost))
}
