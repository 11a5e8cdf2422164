package counters

import (
	"cmp"
	"fmt"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/lookup"
)

// site is where a record was read: a cabled port of the topology, or else a place that has no cable there.
type site struct {
	port *topo.Port

	label string     // of a place with no cable
	why   reason     // that it has none
	node  *topo.Node // of such a place, if that is known
}

func (s site) String() string {
	if s.port != nil {
		return s.port.String()
	}
	return s.label
}

func (s site) owner() *topo.Node {
	if s.port != nil {
		return s.port.Node
	}
	return s.node
}

// placer finds records' ports in a topology.
type placer struct {
	fabric                 *topo.Topology
	byNodeGUID, byPortGUID map[wire.GUID]*topo.Node
	byLID                  map[wire.LID]*topo.Port // those that were looked for; nil if there is none
	byName                 []string                // the nodes that only their names could find
}

func newPlacer(fabric *topo.Topology) *placer {
	p := &placer{fabric: fabric, byNodeGUID: map[wire.GUID]*topo.Node{}, byPortGUID: map[wire.GUID]*topo.Node{}, byLID: map[wire.LID]*topo.Port{}}
	for _, n := range fabric.Nodes {
		p.byNodeGUID[n.GUID] = n
		for i := range n.Ports {
			if port := &n.Ports[i]; port.IsEndPort() {
				p.byPortGUID[port.GUID] = n
			}
		}
	}
	return p
}

func (p *placer) place(rec *record) site {
	if rec.sweep != nil {
		return p.placeByGUID(rec)
	}
	return p.placeByLID(rec)
}

// placeByGUID minds that a list of errors has a port's GUID, and a list of traffic its node's.
func (p *placer) placeByGUID(rec *record) site {
	node := cmp.Or(p.byPortGUID[rec.guid], p.byNodeGUID[rec.guid])
	if rec.source == trafficList {
		node = cmp.Or(p.byNodeGUID[rec.guid], node)
	}
	if node == nil && rec.name != "" {
		node, _ = p.fabric.Find(rec.name) // the report lists a node that is not found
		if node != nil {
			p.byName = append(p.byName, node.String())
		}
	}
	if node == nil {
		return site{label: fmt.Sprintf("%#x %q port %s", uint64(rec.guid), rec.name, portLabel(rec.port)), why: unknownGUID}
	}
	return siteOn(node, rec.port)
}

func (p *placer) placeByLID(rec *record) site {
	if rec.lid == 0 {
		return site{label: fmt.Sprintf("the port of line %d", rec.line), why: noLID}
	}
	owner, known := p.byLID[rec.lid]
	if !known {
		owner, _ = lookup.OwnerOfLID(p.fabric, rec.lid) // the report lists a LID that is not found
		p.byLID[rec.lid] = owner
	}
	if owner == nil {
		return site{label: fmt.Sprintf("LID %d port %s", rec.lid, portLabel(rec.port)), why: unknownLID}
	}
	isAdapter, isSum := owner.Node.Type != wire.Switch, rec.port == mad.AllPorts
	if isAdapter && (rec.port == 0 || isSum && owner.Node.NumPorts() == 1) {
		return site{port: owner}
	}
	return siteOn(owner.Node, rec.port)
}

func siteOn(node *topo.Node, num wire.PortNum) site {
	s := site{label: node.String() + ":" + portLabel(num), node: node}
	switch {
	case num == mad.AllPorts:
		s.why = summed
	case int(num) > node.NumPorts():
		s.why = noSuchPort
	case node.Ports[num].Peer == nil:
		s.why = uncabled
	default:
		return site{port: &node.Ports[num]}
	}
	return s
}

func portLabel(num wire.PortNum) string {
	if num == mad.AllPorts {
		return "ALL"
	}
	return fmt.Sprint(num)
}

// checkLIDs refuses to place perfquery's output by LIDs that the topology lacks, or that the snapshot itself contradicts.
func (p *placer) checkLIDs(s *Snapshot) error {
	var byLID *record
	for _, rec := range s.records {
		if rec.lid != 0 {
			byLID = cmp.Or(byLID, rec)
		}
	}
	if byLID == nil {
		return nil
	}
	if !lookup.HasLIDs(p.fabric) {
		return fmt.Errorf("%s:%d: perfquery names a port by its LID, and the topology has none: give the output of ibnetdiscover from the running fabric", s.path, byLID.line)
	}
	for _, rec := range s.records {
		if rec.link == nil || rec.link.state != active {
			continue
		}
		if port := p.place(rec).port; port != nil && lidOf(port) != rec.link.lid {
			return fmt.Errorf("%s:%d: %v has LID %d here and %d in the topology, so perfquery's ports cannot be found: take a new dump", s.path, rec.line, port.Node, rec.link.lid, lidOf(port))
		}
	}
	return nil
}

func lidOf(p *topo.Port) wire.LID {
	if p.Node.Type == wire.Switch {
		return p.Node.Ports[0].LID
	}
	return p.LID
}

// isRecabled reports whether a link leads to another port than the topology says.
func (p *placer) isRecabled(port *topo.Port, link *linkInfo) bool {
	if link == nil || link.peer == 0 {
		return false
	}
	peer := cmp.Or(p.byPortGUID[link.peer], p.byNodeGUID[link.peer])
	return link.peerPort != port.Peer.Num || peer != nil && peer != port.Peer.Node
}
