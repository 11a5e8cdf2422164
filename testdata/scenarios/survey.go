// Survey looks at the subnet as an operator's tools would: by MADs to the SA and to the performance agents.
package main

import (
	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic"
	"github.com/ibsim/ibsim/sim/vtime"
)

func main() { script.Main(script.Scenario{Topology: "leafspine", Play: survey}) }

func survey(r *script.Run) {
	r.AwaitSubnetUp()
	hosts := r.Hosts()
	asker, server := hosts[len(hosts)-1], hosts[0]
	answered := func(err error) {
		if err != nil {
			r.Check("every query was answered", false, "%v", err)
		}
	}

	ports, err := asker.NodeRecords(mad.NodeRecord{})
	answered(err)
	r.Logf("the SA knows %d end ports", len(ports))
	path, err := asker.PathRecord(server.LID())
	answered(err)
	r.Logf("the path from LID %d to LID %d runs at %v", path.SLID, path.DLID, path.Rate)

	answered(server.RegisterService(mad.ServiceRecord{ID: 7, Name: "store", Lease: 30}))
	for range 2 {
		found, err := asker.ServiceRecords(mad.ServiceRecord{Name: "store"})
		answered(err)
		r.Logf("%d services are called store", len(found))
		r.Sleep(vtime.Minute)
	}

	server.SetErrProfile(errprofile.Only(errprofile.Data, errprofile.Drop{Rate: 0.1}))
	answered(asker.ResetCounters(server.Port))
	traffic.Start(r, traffic.Spec{Pattern: traffic.Pair, Messages: 1000, Bytes: 4096}).Check()
	counts, err := asker.ReadCounters(server.Port)
	answered(err)
	r.Check("the agent counts the losses", counts[mad.PortXmitDiscards] == server.Dropped(), "%d discards", counts[mad.PortXmitDiscards])
}
