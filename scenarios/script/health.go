package script

import (
	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/graph"
	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/sim/vtime"
)

// AwaitSubnetUp waits until, for the first time, an SM has configured the subnet and Health holds.
func (r *Run) AwaitSubnetUp() { r.whole().SMs.AwaitUp() }

// AwaitSubnetUpWithin is AwaitSubnetUp with a limit of its own, after which the run counts
// as stuck. It suits a scenario whose own limit is long, since an SM that cannot finish never rests.
func (r *Run) AwaitSubnetUpWithin(limit vtime.Duration) { r.whole().SMs.AwaitUpWithin(limit) }

// Health returns nil if each island that has a running SM is in order, and otherwise says what is amiss.
// In order, it has one master, its ports are Active, its LIDs are unique, and its hosts reach each other.
func (r *Run) Health() error { return r.whole().SMs.Health() }

// AwaitHealth waits until Health returns nil. It looks now, and whenever an SM ends a heavy sweep or changes its role.
func (r *Run) AwaitHealth() { r.whole().SMs.AwaitHealth() }

// Islands returns the parts that the fabric is in now: the end ports, of hosts and of switches, that
// links which are up join. Dead nodes are in none. A switch's end port is its port 0, which has no cable.
func (r *Run) Islands() [][]Port {
	return convert(graph.Islands(r.whole().Topology, r.whole().Subnet.Reachable), r.ports)
}

// Reachable returns the hosts that links which are up now lead to, whatever the switches' tables
// say. They include the host itself, unless it is dead, and those that take no part.
func (h *Host) Reachable() (hosts []*Host) {
	for _, end := range h.run.whole().Subnet.Reachable(h.port) {
		if h.run.whole().IsHost(end) {
			hosts = append(hosts, h.run.host(end))
		}
	}
	return hosts
}

// PathTo returns the ports that a packet to another host would now leave by, as the
// switches' tables have it, or says where the way ends.
func (h *Host) PathTo(to *Host) ([]Port, error) {
	path, err := h.run.whole().Path(h.port, to.port)
	return h.run.ports(path), err
}

// TraceAll follows the switches' tables from each of some hosts to every LID of each other one.
// It returns the links of the longest way, or says which way ends where. A break that the switches route round is no error.
func (r *Run) TraceAll(hosts []*Host) (longest int, err error) {
	report, err := r.whole().Subnet.TraceAll(portsOf(hosts))
	if err != nil {
		return 0, err
	}
	return report.Longest, nil
}

// Routes returns a copy of the fabric as it is now, with the tables read back from its switches.
// There, an end port that is not Active has no LID, and a link between switches that is not Active no cable.
func (r *Run) Routes() route.Subnet { return r.whole().Routes() }

// CheckRoutes follows the present routes among some hosts.
func (r *Run) CheckRoutes(hosts []*Host) route.Report {
	return r.whole().Subnet.CheckRoutes(portsOf(hosts))
}

// WarnOfBadRoutes warns, at once and in the result, of a credit loop or a broken route
// among the Active ones of some hosts. With none given, it takes Hosts.
func (r *Run) WarnOfBadRoutes(among ...*Host) {
	if len(among) == 0 {
		among = r.Hosts()
	}
	r.whole().WarnOfBadRoutes(lookup.Distinct(portsOf(among)))
}

// Deadlock returns a ring of ports that now wait for each other's credits, or nil. None
// of them can send on that VL again until a head-of-queue lifetime ends or a link goes down.
func (r *Run) Deadlock() topo.Ring { return r.whole().Network.Deadlock() }
