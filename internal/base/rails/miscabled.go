package rails

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/lookup"
)

// Miscabled is a host that is not cabled as its like are.
type Miscabled struct {
	Server *lookup.Server
	Host   *topo.Port
	Cause  string // of the host's leaf, as in "where other servers have mlx5_2"
}

// checkCabling notes the hosts of a server that break the pattern of its group.
func (l *Layout) checkCabling(s *lookup.Server) {
	var groups []*group
	for _, h := range s.Hosts {
		groups = append(groups, l.leaves[leafOf(h)].group)
	}
	home, atHome := commonest(groups)
	if 2*atHome <= len(s.Hosts) {
		return // there is no pattern to break
	}
	// Another kind of server may have other names, or the same names for other adapters.
	isLikeOthers := !slices.ContainsFunc(s.Hosts, func(h lookup.Host) bool { return !home.hasName(nameOf(h)) })
	for _, h := range s.Hosts {
		at := l.leaves[leafOf(h)]
		first := at.slots[0]
		var cause string
		switch {
		case at.group != home:
			cause = "which serves another group of servers"
		case len(at.slots) > 1:
		case isLikeOthers && first.isNameUsual && first.name != nameOf(h):
			cause = "where other servers have " + first.name.beside(nameOf(h))
		case first.rail != l.Of[h.Port]:
			cause = fmt.Sprintf("though the server has another adapter on that leaf's rail %d", first.rail)
		}
		if cause != "" {
			l.Miscabled = append(l.Miscabled, Miscabled{s, h.Port, cause})
		}
	}
}

func (g *group) hasName(name hostName) bool {
	return slices.ContainsFunc(g.slots, func(s *slot) bool { return s.name == name })
}

// beside spells as much of a name as tells it from another.
func (n hostName) beside(other hostName) string {
	if n.device == other.device {
		return fmt.Sprintf("port %d", n.port)
	}
	return n.device
}

// findLacking notes the servers that have most of the usual server's hosts, but not all.
func (l *Layout) findLacking(servers []*lookup.Server) {
	var sizes []int
	for _, s := range servers {
		sizes = append(sizes, len(s.Hosts))
	}
	slices.SortFunc(sizes, func(a, b int) int { return b - a })
	usual, _ := commonest(sizes)
	if usual == 0 {
		return
	}
	model := servers[slices.IndexFunc(servers, func(s *lookup.Server) bool { return len(s.Hosts) == usual })]
	for _, s := range servers {
		if len(s.Hosts) < usual && 2*len(s.Hosts) > usual {
			has := l.railsOf(s)
			l.Lacking[s] = slices.DeleteFunc(l.railsOf(model), func(rail Rail) bool { return slices.Contains(has, rail) })
		}
	}
}

func (l *Layout) railsOf(s *lookup.Server) (rails []Rail) {
	for _, h := range s.Hosts {
		rails = append(rails, l.Of[h.Port])
	}
	slices.Sort(rails)
	return rails
}
