package script

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/world"
)

// Rail numbers the fabric's rails from 0. The hosts of different servers on one leaf are on one rail.
type Rail int

// Server is a machine with one or more hosts. An adapter whose machine is not known is a server of its own.
type Server struct {
	Name  string
	Hosts []*Host // its adapters' ports, in the order of their rails
	Rails []Rail  // the rail of each of Hosts: distinct and ascending, with a gap where the server lacks a host
}

// String returns the name, by which FindServers finds the server.
func (s *Server) String() string { return s.Name }

func (r *Run) server(s *world.Server) *Server {
	railOf := func(p *topo.Port) Rail { return Rail(r.whole().Rails().Of[p]) }
	return &Server{Name: s.Name, Hosts: convert(s.Ports, r.host), Rails: convert(s.Ports, railOf)}
}

// Servers returns the servers of Hosts, with only those hosts. They are in the natural order of their names,
// with unplaced adapters last. If the parameter hosts lists names, they are in its order.
func (r *Run) Servers() []*Server { return convert(r.whole().Servers(), r.server) }

// ServersOf groups hosts into servers, which are in the order of their first hosts.
func (r *Run) ServersOf(hosts []*Host) []*Server {
	return convert(r.whole().ServersOf(portsOf(hosts)), r.server)
}

// FindServers returns those of Servers that a list names, in its order. The list may also be all, or a count.
// An adapter's name stands for its server. A server that is unknown or named twice is an error.
//
// Declare a parameter that holds such a list by Text, and pass its error to Refuse.
// An @file in any text counts from the run file, and sweeps read and hash it.
func (r *Run) FindServers(list string) ([]*Server, error) {
	servers, err := r.whole().FindServers(list)
	return convert(servers, r.server), err
}

// FindRankPlaces reads a list with an entry for each rank of a job, as an MPI host file has. An entry
// may come many times. One that names an adapter gives a Server with only that adapter's host.
func (r *Run) FindRankPlaces(list string) (places []*Server, err error) {
	entries, err := r.whole().Find.RankPlaces(list)
	for _, ports := range entries {
		hosts := slices.DeleteFunc(ports, func(p *topo.Port) bool { return !p.IsHost() })
		places = append(places, convert(r.whole().ServersOf(hosts), r.server)...)
	}
	return places, err
}
