// A program on each host. The programs are confined to their hosts, so the run can use several threads.
package main

import (
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

func main() {
	script.Main(script.Scenario{
		About:    "compute, and exchange with two neighbours in a ring, step by step",
		Topology: "fattree:k=8",
		Params:   []script.Param{script.Int("steps", 10, 1, 1_000_000, "of computing and exchanging")},
		Play:     play,
	})
}

func play(r *script.Run) {
	r.AwaitSubnetUp()
	hosts, steps := r.Hosts(), r.Int("steps")
	var endpoints []*script.RDM
	for _, h := range hosts {
		endpoints = append(endpoints, h.OpenRDM())
	}

	var slowest vtime.Duration
	r.Await(r.GoOnHosts("the exchange", hosts, func(i int) {
		h, e := hosts[i], endpoints[i]
		for range steps {
			h.Sleep(5 * vtime.Microsecond)
			began := h.Now()
			for _, next := range []int{i + 1, i + len(hosts) - 1} {
				e.Send(endpoints[next%len(hosts)].Address(), verbs.Message{Len: 64 << 10})
			}
			for range 4 { // two sends and two receives
				e.Wait()
			}
			took := h.Now().Sub(began)
			h.Tell(func() { slowest = max(slowest, took) })
		}
	}))
	r.Metric("slowest_exchange_us", slowest.Microseconds())
}
