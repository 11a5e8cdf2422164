package exposure

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/mgmt/routing"
)

// Check settles the role of an Unchecked element: it routes the fabric as the SM would after
// the loss, and compares each entry and group that the job's packets meet.
func (j *Judge) Check(e Element) Role {
	s := j.subnet
	view, copies := discover(s.Master, e)
	var reached []entry // a switch that no SM reaches keeps its table
	for at := range j.ways.entries {
		if copies[s.Topology.Nodes[at.node]] != nil {
			reached = append(reached, at)
		}
	}
	switch {
	case s.HasStandby && len(reached) < len(j.ways.entries):
		return Moves
	case len(reached) == 0:
		return Idle
	}
	held := make(route.Tables, len(view.Nodes))
	for original, copied := range copies {
		held[copied.Index] = s.Tables[original.Index]
	}
	after := route.Subnet{Topology: view}
	var engine string
	after.Tables, engine, _ = routing.Route(s.Engine, view, held) // an engine that steps in shows in the tables
	if s.Regroup != nil {
		after.Groups = s.Regroup(view, after.Tables, engine)
	}
	for _, at := range reached {
		sw := s.Topology.Nodes[at.node]
		hasSamePort := after.Tables.Egress(copies[sw], at.lid) == s.Tables.Egress(sw, at.lid)
		if !hasSamePort || !slices.Equal(after.Group(copies[sw], at.lid), s.Group(sw, at.lid)) {
			return Moves
		}
	}
	return Idle
}

// discover returns the fabric that an SM finds without an element, with its own node first, and the copy of each node.
func discover(sm *topo.Port, lost Element) (*topo.Topology, map[*topo.Node]*topo.Node) {
	view, copies := new(topo.Topology), map[*topo.Node]*topo.Node{}
	var found []*topo.Node
	visit := func(p *topo.Port) *topo.Port {
		n := p.Node
		if copies[n] == nil {
			copies[n] = copyNode(view, n)
			found = append(found, n)
		}
		copied := &copies[n].Ports[p.Num]
		copied.LID, copied.LMC, copied.Rate = p.LID, p.LMC, p.Rate
		return copied
	}
	cross := func(p *topo.Port) {
		if p.Peer != nil && !lost.takes(p) && isInSubnet(p.Peer) {
			near, far := visit(p), visit(p.Peer)
			near.Peer, far.Peer = far, near
		}
	}
	visit(sm)
	cross(sm)
	for i := 0; i < len(found); i++ {
		if n := found[i]; n.Type == wire.Switch {
			visit(&n.Ports[0])
			for p := range n.Cabled() {
				cross(p)
			}
		}
	}
	return view, copies
}

// isInSubnet is false for the port of a host that is down, which a route.Subnet shows with a cable but no LID.
func isInSubnet(p *topo.Port) bool { return !p.IsEndPort() || p.LID != 0 }

// copyNode adds a node with no cables and no LIDs.
func copyNode(t *topo.Topology, n *topo.Node) *topo.Node {
	copied, err := t.Add(n.Type, n.ID, n.NumPorts())
	if err != nil {
		panic(err) // the node is one of a valid fabric, and is added once
	}
	copied.Description, copied.Name, copied.GUID, copied.SystemGUID = n.Description, n.Name, n.GUID, n.SystemGUID
	for num := range n.Ports {
		copied.Ports[num].GUID = n.Ports[num].GUID
	}
	return copied
}

// Setting hashes all that a Check depends on.
func (j *Judge) Setting() uint64 {
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, j.ways.sortedEntries(), j.subnet.Master) // a hash takes everything
	for _, table := range j.subnet.Tables {
		_, _ = hash.Write(wirefmt.Bytes(table))
	}
	_, _ = fmt.Fprint(hash, j.subnet.Topology.Ports(func(p *topo.Port) bool { return p.Peer == nil }))
	return hash.Sum64()
}

// shape is the levels of a fat tree. Under adaptive forwarding, data takes all the shortest ways up and down, whatever
// the static routes are. Those ways stay as they are after the loss of anything off them, as long as each switch keeps its level.
type shape struct{ levels map[*topo.Node]int }

func newShape(t *topo.Topology) *shape { return &shape{routing.Levels(t)} }

// survives reports whether each switch next to an element keeps what gives it its level: a host, or a cable to the level below.
func (s *shape) survives(e Element) bool {
	for _, end := range e.ends() {
		sw := end.Node
		if sw.Type != wire.Switch || e.isSwitch() && sw == e.Node {
			continue
		}
		keeps := false
		for p := range sw.Cabled() {
			keeps = keeps || s.leadsDown(p) && !e.takes(p)
		}
		if !keeps {
			return false
		}
	}
	return true
}

func (s *shape) leadsDown(p *topo.Port) bool {
	if p.Peer.Node.Type != wire.Switch {
		return s.levels[p.Node] == 0 && p.Peer.IsHost() && isInSubnet(p.Peer)
	}
	return s.levels[p.Peer.Node] < s.levels[p.Node]
}
