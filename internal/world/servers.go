package world

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/internal/base/rails"
)

// Server is some hosts of one machine, in the order of their rails.
type Server struct {
	*lookup.Server
	Ports []*topo.Port
}

func (w *World) readServerMap() {
	path, text := w.Files.Read("server_map")
	if path == "" {
		return
	}
	warnings, err := w.Find.ReadServerMap(path, text)
	Must(err)
	for _, warning := range warnings {
		w.Journal.Warnf("%s", warning)
	}
}

// Rails returns the rails of the whole fabric, whichever hosts take part.
func (w *World) Rails() *rails.Layout {
	if w.rails == nil {
		w.rails = rails.Find(w.Find.AllServers())
	}
	return w.rails
}

// ServersOf groups hosts. The servers are in the order of their first hosts.
func (w *World) ServersOf(hosts []*topo.Port) (servers []*Server) {
	found := map[*lookup.Server]*Server{}
	for _, p := range lookup.Distinct(slices.Clone(hosts)) {
		whole := w.Find.ServerOf(p.Node)
		if found[whole] == nil {
			found[whole] = &Server{Server: whole}
			servers = append(servers, found[whole])
		}
		found[whole].Ports = append(found[whole].Ports, p)
	}
	for _, s := range servers {
		w.Rails().Sort(s.Ports)
	}
	return servers
}

// Servers groups the hosts that take part. The servers are in the order of their names, unless the parameter hosts gives one.
func (w *World) Servers() []*Server {
	if givesOrder(w.Config.hosts) {
		return w.ServersOf(w.Hosts)
	}
	servers, _ := w.takingPart(w.Find.AllServers())
	return servers
}

// givesOrder is false for all, a count and a lone pattern, whose hosts are in the order of the topology's file.
func givesOrder(hosts string) bool {
	_, err := strconv.Atoi(hosts)
	isPattern := strings.ContainsAny(hosts, "*?") && !strings.ContainsAny(hosts, ",[@")
	return err != nil && !strings.EqualFold(hosts, "all") && !isPattern
}

// takingPart cuts servers down to their hosts that take part. Those without any are idle.
func (w *World) takingPart(servers []*lookup.Server) (parts []*Server, idle []*lookup.Server) {
	partOf := map[*lookup.Server]*Server{}
	for _, s := range w.ServersOf(w.Hosts) {
		partOf[s.Server] = s
	}
	for _, s := range servers {
		if part := partOf[s]; part != nil {
			parts = append(parts, part)
		} else {
			idle = append(idle, s)
		}
	}
	return parts, idle
}

// FindServers takes all, a count or a list of names. The servers have only their hosts that take part.
func (w *World) FindServers(list string) ([]*Server, error) {
	list = strings.TrimSpace(list)
	if strings.EqualFold(list, "all") {
		return w.Servers(), nil
	}
	if count, err := strconv.Atoi(list); err == nil {
		all := w.Servers()
		if count < 1 || count > len(all) {
			return nil, fmt.Errorf("a count must be from 1 to the %d servers that there are", len(all))
		}
		return all[:count], nil
	}
	named, err := w.Find.Servers(list)
	if err != nil {
		return nil, err
	}
	servers, idle := w.takingPart(named)
	if idle != nil {
		return nil, fmt.Errorf("the parameter hosts leaves out the server %q", idle[0].Name)
	}
	return servers, nil
}
