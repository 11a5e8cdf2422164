package script

import (
	"fmt"
	"maps"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// TopoSummary says which fabric a run was played on.
type TopoSummary struct {
	Name     string `json:"name"` // the generator or file as it was named; empty for one built in Go
	Switches int    `json:"switches"`
	Hosts    int    `json:"hosts"`
	Links    int    `json:"links"`
}

func summarize(name string, t *topo.Topology) TopoSummary {
	s := TopoSummary{
		Name: name, Hosts: len(t.Ports((*topo.Port).IsHost)),
		Links: len(t.Ports(func(p *topo.Port) bool { return p.Peer != nil })) / 2,
	}
	for _, n := range t.Nodes {
		if n.Type == wire.Switch {
			s.Switches++
		}
	}
	return s
}

// String returns the name and the counts.
func (s TopoSummary) String() string {
	counts := fmt.Sprintf("%d switches, %d hosts, %d links", s.Switches, s.Hosts, s.Links)
	if s.Name == "" {
		return counts
	}
	return s.Name + " (" + counts + ")"
}

// faultsUsed returns each fault with the keys that apply to it, so that it could be given again.
func (r *Run) faultsUsed() []map[string]Value {
	var all []map[string]Value
	for _, f := range r.faults {
		implied := map[string]bool{"at": !f.afterUp(), "ports": f.verb.goesWith("ports"), "on": f.verb.goesWith("on"), "burst": f.verb.goesWith("burst")}
		used := f.values.export()
		maps.DeleteFunc(used, func(key string, _ Value) bool { return !f.values.isSet(key) && !implied[key] })
		all = append(all, used)
	}
	return all
}
