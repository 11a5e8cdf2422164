// Package exposure finds which cables or switches of a fabric a job depends on, from one run of that job.
// ibsim rank plays a fault only on those.
package exposure

import (
	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/observe"
)

// Request says what to judge.
type Request struct {
	Switches bool   // in place of cables
	Only     string // a list of names; empty for all
	// Check has the fabric routed without each of those Parts, by their place in a report on the same run.
	Check []int
}

// Role is what a cable or a switch means to a job. A greater one outweighs a lesser one of another seed.
type Role int

// The roles.
const (
	// Idle carries nothing of the job, and its loss moves none of the job's data.
	Idle Role = iota
	// Unchecked carries nothing of the job. Only a Check can tell whether its loss moves a route.
	Unchecked
	// Moves carries nothing of the job, but without it the SM routes the job in another way.
	Moves
	// Carries is on a way that the job's packets take, or that switches may choose for them.
	Carries
	// Cuts is the only way between some hosts that talk to each other.
	Cuts
	// Own is the cable or the switch of one of the job's hosts.
	Own
)

// Part is a cable or a switch.
type Part struct {
	// Ports are both ends of a cable, or the cabled ports of a switch, by their places in the report's Fabric.
	Ports []int
	Role  Role
	// CutOff counts the job's hosts that its loss parts from the rest.
	CutOff int
	// StrandsJob says that the job uses it, and that its loss leaves some of the job's hosts with no SM to route round it.
	StrandsJob bool
}

// Report is the answer to a Request.
type Report struct {
	Fabric *observe.Activity // its nodes and ports, with the job's load on each
	Parts  []Part
	Hosts  int // that sent or were sent to
	// Setting is the same for runs in which every Check has the same answer.
	Setting uint64
}

// Subnet is a fabric at the end of a run, and how its SM routes.
type Subnet struct {
	route.Subnet
	Master *topo.Port // in that Topology; nil if no SM would reroute
	// HasStandby says that another SM may take over where the master is cut off.
	HasStandby bool
	Engine     route.Engine
	// Regroup makes the groups for some tables. It is nil under static forwarding.
	Regroup func(t *topo.Topology, tables route.Tables, engine string) route.Groups
	// IsBuiltIn is false for tables from a dump or from a scenario's own engine.
	IsBuiltIn  bool
	IsAdaptive bool
	// IsUnsettled says that routes changed under the job, or are about to. The present ones then prove nothing.
	IsUnsettled bool
}

// Element is a cable, by either of its ends, or a switch, by its port 0.
type Element struct{ *topo.Port }

func (e Element) isSwitch() bool { return e.Num == 0 }

// takes reports whether a port's cable is lost with the element.
func (e Element) takes(p *topo.Port) bool {
	if e.isSwitch() {
		return p.Node == e.Node || p.Peer != nil && p.Peer.Node == e.Node
	}
	return p == e.Port || p.Peer == e.Port
}

// ends returns both ends of each cable that is lost with the element.
func (e Element) ends() (ports []*topo.Port) {
	for p := range e.Node.Cabled() {
		if e.isSwitch() || p == e.Port {
			ports = append(ports, p, p.Peer)
		}
	}
	return ports
}

// Judge tells what elements of a subnet mean to the job that had some flows.
type Judge struct {
	subnet Subnet
	ways   *ways
	links  *connections
	shape  *shape // nil unless the tree's shape alone decides the ways of the job's data
}

// NewJudge follows the flows through the subnet. loaded has the ports that have sent any of the job's packets.
func NewJudge(s Subnet, flows Flows, loaded []*topo.Port) *Judge {
	j := &Judge{subnet: s, ways: followFlows(s, flows)}
	for _, p := range loaded {
		j.ways.use(p)
	}
	j.links = newConnections(s.Topology, j.ways.pairs)
	if s.IsBuiltIn && s.IsAdaptive && s.Engine.Name == "ftree" && !j.ways.hasPinnedData {
		j.shape = newShape(s.Topology)
	}
	return j
}

// Hosts counts the end ports that the job has.
func (j *Judge) Hosts() int { return len(j.links.ends) }

// Role also returns how many of the job's hosts the element's loss cuts off.
func (j *Judge) Role(e Element) (role Role, cutOff int) {
	if own := j.links.ownHosts(e); own > 0 {
		return Own, own
	}
	switch isUsed := j.ways.crosses(e); {
	case isUsed && j.subnet.IsUnsettled:
		return Carries, 0
	case isUsed:
		if cutOff := j.links.cutOffBy(e); cutOff > 0 {
			return Cuts, cutOff
		}
		return Carries, 0
	case j.subnet.IsUnsettled:
		return Moves, 0
	case j.subnet.Master == nil || len(e.ends()) == 0:
		return Idle, 0
	case j.subnet.IsBuiltIn && j.ways.staysOnLeaves:
		return Idle, 0
	case j.shape != nil && j.shape.survives(e) && !j.ways.isBeside(e):
		return Idle, 0
	}
	return Unchecked, 0
}

// PartsFromSM reports whether some of the job's hosts cannot reach the only SM without an element.
func (j *Judge) PartsFromSM(e Element) bool {
	master := j.subnet.Master
	if master == nil || j.subnet.HasStandby {
		return false
	}
	if e.takes(master) {
		return true
	}
	broken := j.links.islands(e.takes)
	for leaf := range j.links.under {
		if broken.of(leaf.Index) != broken.of(leafOf(master).Index) {
			return true
		}
	}
	return false
}
