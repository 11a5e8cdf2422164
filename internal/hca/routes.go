package hca

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/mgmt/survey"
)

// Routes returns a copy of the fabric as it is now. There, an end port that is not Active has no LID, and a link
// between switches that is not Active no cable. The tables are the switches' own: read them only, and before the next event.
func (s *Subnet) Routes() route.Subnet {
	now := route.Subnet{Topology: s.topology.Clone(), Tables: make(route.Tables, len(s.topology.Nodes))}
	for _, p := range now.Topology.Ports(func(p *topo.Port) bool { return p.Peer != nil || p.IsEndPort() }) {
		id := s.network.ID(p)
		p.LID, p.LMC = 0, 0
		switch active := s.network.State(id) == wire.Active; {
		case active && p.IsEndPort():
			p.LID, p.LMC = s.network.LID(id), s.network.LMC(id)
		case !active && !p.IsEndPort() && p.Peer != nil && !p.Peer.IsEndPort():
			p.Peer.Peer, p.Peer = nil, nil
		}
	}
	now.Notices = s.network.SendsNotices()
	for _, n := range s.topology.Nodes {
		now.Tables[n.Index] = s.network.PeekTable(n)
		if s.network.UsesGroups() {
			now.Groups = append(now.Groups, s.network.PeekGroups(n))
		}
	}
	return now
}

// CheckRoutes follows the switches' tables from each of some hosts to every LID of each other one.
func (s *Subnet) CheckRoutes(hosts []*topo.Port) route.Report {
	now := s.Routes()
	return now.Check(copiesIn(now.Topology, hosts))
}

// SurveyRoutes is CheckRoutes for a caller who needs no Links. It is much faster.
func (s *Subnet) SurveyRoutes(hosts []*topo.Port) route.Report {
	now := s.Routes()
	return survey.Check(now, copiesIn(now.Topology, hosts))
}

// copiesIn returns what stands for some ports in a copy of their fabric.
func copiesIn(t *topo.Topology, ports []*topo.Port) []*topo.Port {
	copies := make([]*topo.Port, len(ports))
	for i, p := range ports {
		copies[i] = &t.Nodes[p.Node.Index].Ports[p.Num]
	}
	return copies
}

// TraceAll is SurveyRoutes for hosts that must all reach each other. If they do not, it says which way ends where.
func (s *Subnet) TraceAll(hosts []*topo.Port) (report route.Report, err error) {
	for _, h := range hosts {
		if state := s.state(h); state != wire.Active {
			return report, fmt.Errorf("host %v is %v", h, state)
		}
	}
	for _, h := range hosts {
		if state := s.state(h.Peer); state != wire.Active && len(hosts) > 1 {
			return report, fmt.Errorf("not to %v: %v is %v", h, h.Peer, state)
		}
	}
	now := s.Routes()
	ends := copiesIn(now.Topology, hosts)
	report = survey.Check(route.Subnet{Topology: now.Topology, Tables: now.Tables}, ends)
	if report.Broken > 0 && now.Groups != nil { // groups take longer to follow, and matter only round a break
		report = survey.Check(now, ends)
	}
	if report.Cut > 0 {
		return report, fmt.Errorf("not %w", report.FirstCut)
	}
	return report, nil
}

// Path returns the ports of the static route from a host to another as it is now, or how far it
// comes. It copies nothing, so a scenario may ask it of every pair.
func (s *Subnet) Path(from, to *topo.Port) (path []*topo.Port, err error) {
	lid := s.network.LID(s.network.ID(to))
	if lid == 0 && from != to {
		return path, fmt.Errorf("%v has no LID", to)
	}
	const usualHops = 6
	path = make([]*topo.Port, 0, usualHops)
	for out, hops := from, 0; from != to; hops++ {
		if state := s.state(out); state != wire.Active {
			return path, fmt.Errorf("%v is %v", out, state)
		}
		path = append(path, out)
		next := out.Peer.Node
		if out.Peer == to {
			break
		}
		egress := s.network.Egress(next, lid)
		switch {
		case next.Type != wire.Switch || egress == 0:
			return path, fmt.Errorf("the route to LID %d ends at %q", lid, next)
		case egress == wire.NoPort || egress == out.Peer.Num:
			return path, fmt.Errorf("%q has no route to %v (LID %d)", next, to, lid)
		case hops > len(s.topology.Nodes):
			return path, fmt.Errorf("the route to LID %d loops through %q", lid, next)
		}
		out = &next.Ports[egress]
	}
	return path, nil
}
