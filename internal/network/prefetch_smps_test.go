package network_test

import (
	"math/rand/v2"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/network"
	"github.com/ibsim/ibsim/internal/testing/rig"
)

// endOf follows a directed route through the topology. It returns nil if no SMP could take it.
func endOf(from *topo.Port, path []wire.PortNum) *topo.Port {
	at := from
	for hop, num := range path {
		passes := at.Num == 0 || hop == 0 && num == at.Num
		if !passes || int(num) > at.Node.NumPorts() || at.Node.Ports[num].Peer == nil {
			return nil
		}
		at = at.Node.Ports[num].Peer
		if at.Node.Type == wire.Switch {
			at = &at.Node.Ports[0]
		}
	}
	return at
}

func TestPrefetchingFindsATripsTargetAndBearsAnyPath(t *testing.T) {
	r, random := rig.Up(t, "fattree:k=4"), rand.New(rand.NewPCG(1, 0))
	for _, from := range r.Topology.Ports((*topo.Port).IsEndPort) {
		trips := make([]network.Trip, 200)
		for i := range trips {
			for range random.IntN(6) {
				trips[i].Path = append(trips[i].Path, []wire.PortNum{0, 1, 1, 2, 3, 4, 255}[random.IntN(7)])
			}
		}
		r.Network.PrefetchTrips(r.Network.ID(from), trips)
		for _, trip := range trips {
			end := endOf(from, trip.Path)
			if end == nil {
				continue
			}
			stay := []network.Trip{{}}
			r.Network.PrefetchTrips(r.Network.ID(end), stay)
			if trip.Target == nil || trip.Target != stay[0].Target {
				t.Fatalf("from %v, the path %v does not find %v", from, trip.Path, end)
			}
		}
	}
}
