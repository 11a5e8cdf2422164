package script

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// Routes returns a copy of the fabric as it is now, with the tables read back from its switches.
// There, an end port that is not Active has no LID, and a link between switches that is not Active no cable.
func (r *Run) Routes() route.Subnet {
	s := route.Subnet{Topology: r.topology.Clone(), Tables: make(route.Tables, len(r.topology.Nodes))}
	for _, p := range s.Topology.Ports(func(p *topo.Port) bool { return p.Peer != nil || p.IsEndPort() }) {
		id := r.network.ID(p)
		p.LID, p.LMC = 0, 0
		switch active := r.network.State(id) == wire.Active; {
		case active && p.IsEndPort():
			p.LID, p.LMC = r.network.LID(id), r.network.LMC(id)
		case !active && !p.IsEndPort() && p.Peer != nil && !p.Peer.IsEndPort():
			p.Peer.Peer, p.Peer = nil, nil
		}
	}
	for _, n := range r.topology.Nodes {
		if n.Type == wire.Switch {
			s.Tables[n.Index] = make(route.Table, int(r.network.TableTop(n))+1)
			for lid := range s.Tables[n.Index] {
				s.Tables[n.Index][lid] = r.network.Egress(n, wire.LID(lid))
			}
		}
	}
	return s
}

// CheckRoutes follows the present routes among some hosts.
func (r *Run) CheckRoutes(hosts []*Host) route.Report {
	s, ends := r.Routes(), make([]*topo.Port, len(hosts))
	for i, h := range hosts {
		ends[i] = &s.Topology.Nodes[h.port.Node.Index].Ports[h.port.Num]
	}
	return s.Check(ends)
}

// WarnOfBadRoutes warns, at once and in the result, of a credit loop or a broken route among those of Hosts that are Active.
func (r *Run) WarnOfBadRoutes() {
	name := r.routingUsed()
	hosts := slices.DeleteFunc(r.Hosts(), func(h *Host) bool { return h.State() != wire.Active })
	if name == "updn" || name == "ftree" { // they make no loop, so a quicker look will do
		if _, err := r.TraceAll(hosts); err == nil {
			return
		}
	}
	warn := func(format string, args ...any) {
		if r.Warnf(format, args...); r.progress != nil {
			r.progress(Progress{Now: r.Now(), Warning: fmt.Sprintf(format, args...)})
		}
	}
	report := r.CheckRoutes(hosts)
	if report.Broken > 0 {
		warn("%d of the %d routes among the hosts are broken, such as that %v", report.Broken, report.Routes, report.FirstBroken)
	}
	if report.CreditLoop != nil {
		warn("under routing=%s the routes among the hosts have a credit loop, which load can turn into a deadlock (updn has none): %v", name, report.CreditLoop)
	}
}

// Deadlock returns a ring of ports that now wait for each other's credits, or nil. None
// of them can send on that VL again until a head-of-queue lifetime ends or a link goes down.
func (r *Run) Deadlock() topo.Ring { return r.network.Deadlock() }
