// A scenario that uses the main parts of the API.
package main

import (
	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic"
	"github.com/ibsim/ibsim/sim/vtime"
)

func main() {
	script.Main(script.Scenario{
		About:    "a greeting that is lost once, then traffic over a lossy port",
		Topology: "star:hosts=2",
		Params: []script.Param{
			script.Probability("drop", 0.1, "loss on the switch's port"),
			script.Bytes("bytes", 4096, 0, 1<<20, "in a message"),
			script.Duration("pause", vtime.Millisecond, "before the traffic"),
		},
		Play: play,
	})
}

func play(r *script.Run) {
	r.AwaitSubnetUp()
	greet(r, r.Host("H0"), r.Host("H1"))

	port := r.Port("S0", 2)
	r.After(r.Duration("pause")/2, func() { port.SetErrProfile(errprofile.Drop{Rate: r.Float("drop")}) })
	r.Sleep(r.Duration("pause"))
	traffic.Start(r, traffic.Spec{Messages: 5, Bytes: r.Int("bytes")}).Check()
	r.Metric("port_discards", float64(port.Counters().PortXmitDiscards))
}

func greet(r *script.Run, from, to *script.Host) {
	from.SetErrProfile(errprofile.Nth{N: 1, Of: errprofile.Data})
	near, far := from.OpenRC(), to.OpenRC()
	qp, _ := near.Connect(far)
	listener := r.Go("the listener", func() {
		c := far.Wait()
		r.Check("the greeting arrives", c.Op == verbs.Recv && string(c.Data) == "hello", "")
	})
	qp.Send(verbs.Message{Data: []byte("hello")})
	r.Check("its send succeeds", near.Wait().Status == verbs.Success, "")
	r.Await(listener)
	r.Logf("greeted after %d loss", from.Dropped())
}
