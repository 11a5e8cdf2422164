// Package survey checks the routes of a sound subnet many times as fast as route.Subnet.Check.
//
// It follows a block of 64 LIDs at once, as the bits of a word, and counts no load. It gives up at the first route
// that does not arrive, and leaves it to route.Subnet.Check to say how many there are and where they end.
package survey

import (
	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/graph"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
)

// Check returns what s.Check(hosts) does, but for the Links.
func Check(s route.Subnet, hosts []*topo.Port) route.Report {
	report, isSound := checkSound(s, hosts)
	if !isSound {
		report = s.Check(hosts)
		report.Links = nil
	}
	return report
}

// checkSound has a report only if every way of every route arrives.
func checkSound(subnet route.Subnet, hosts []*topo.Port) (report route.Report, isSound bool) {
	s := newSurveyor(subnet)
	for _, host := range hosts {
		added := s.addHost(host)
		if !added {
			return route.Report{}, false
		}
		report.Routes += (len(hosts) - 1) << host.LMC
	}
	for number := range s.blocks {
		links, arrived := s.follow(number)
		if !arrived {
			return route.Report{}, false
		}
		report.Longest = max(report.Longest, links)
	}
	for _, channel := range graph.FindCycle(len(s.ports), s.dependencies) {
		report.CreditLoop = append(report.CreditLoop, s.ports[channel])
	}
	return report, true
}

// surveyor numbers the switches in the order of the nodes. A channel is one direction of a link, out of a switch.
type surveyor struct {
	switches []crossbar
	numbers  []int32      // each node's place in switches, by Node.Index; noSwitch for any other node
	ports    []*topo.Port // by channel
	blocks   []block      // by LID / blockLIDs
	sources  []int32      // the switches that have hosts
	turns    turns

	// The rest is for one block.
	entries  []entries // by switch
	choices  []choices // by switch; nil if the subnet has no groups
	arriving []lidSet  // by switch: the LIDs that come to it with the next link
	present  []lidSet  // by switch: the LIDs that came to it with the last
}

const noSwitch = -1

// crossbar is a switch.
type crossbar struct {
	first  int32   // the channel of its port 0, which the others follow
	beyond []int32 // by port: the switch that it leads to, or noSwitch
	table  route.Table
	groups route.GroupTable
	masks  []wirefmt.PortSet // by the number of a group

	hosts    int
	lastHost *topo.Port
}

// block is the hosts that own the LIDs of one block.
type block struct {
	owned lidSet
	exits [blockLIDs]int32 // the channel that leads to each LID's host
}

func newSurveyor(subnet route.Subnet) *surveyor {
	nodes := subnet.Topology.Nodes
	s := &surveyor{numbers: make([]int32, len(nodes))}
	channels := 0
	for _, n := range nodes {
		if n.Type == wire.Switch {
			channels += len(n.Ports)
		}
	}
	s.ports = make([]*topo.Port, 0, channels)
	s.turns.channels = channels
	for _, n := range nodes {
		s.numbers[n.Index] = noSwitch
		if n.Type == wire.Switch {
			s.addSwitch(subnet, n)
		}
	}
	s.findNeighbours()
	s.entries = make([]entries, len(s.switches))
	if subnet.Groups != nil {
		s.choices = make([]choices, len(s.switches))
	}
	s.arriving = make([]lidSet, len(s.switches))
	s.present = make([]lidSet, len(s.switches))
	return s
}

func (s *surveyor) addSwitch(subnet route.Subnet, n *topo.Node) {
	sw := crossbar{first: int32(len(s.ports)), table: subnet.Tables[n.Index]}
	if subnet.Groups != nil {
		sw.groups = subnet.Groups[n.Index]
	}
	for _, group := range sw.groups.Groups {
		sw.masks = append(sw.masks, wirefmt.SetOf(group))
	}
	for i := range n.Ports {
		s.ports = append(s.ports, &n.Ports[i])
	}
	s.numbers[n.Index] = int32(len(s.switches))
	s.switches = append(s.switches, sw)
}

func (s *surveyor) findNeighbours() {
	beyond := make([]int32, len(s.ports))
	for channel, p := range s.ports {
		beyond[channel] = noSwitch
		if p.Peer != nil {
			beyond[channel] = s.numbers[p.Peer.Node.Index]
		}
	}
	for i := range s.switches {
		sw := &s.switches[i]
		ports := len(s.ports[sw.first].Node.Ports)
		sw.beyond = beyond[sw.first:][:ports]
	}
}

// addHost reports whether the port is cabled to a switch, and has LIDs that no other has.
func (s *surveyor) addHost(host *topo.Port) (added bool) {
	if host.LID == 0 || host.Node.Type == wire.Switch || host.Peer == nil || host.Peer.Node.Type != wire.Switch {
		return false
	}
	home := s.numbers[host.Peer.Node.Index]
	sw := &s.switches[home]
	if sw.hosts == 0 {
		s.sources = append(s.sources, home)
	}
	sw.hosts++
	sw.lastHost = host
	for lid := int(host.LID); lid < int(host.LID)+1<<host.LMC; lid++ {
		for len(s.blocks) <= lid/blockLIDs {
			s.blocks = append(s.blocks, block{})
		}
		b, place := &s.blocks[lid/blockLIDs], lid%blockLIDs
		if b.owned.has(place) {
			return false
		}
		b.owned |= 1 << place
		b.exits[place] = sw.first + int32(host.Peer.Num)
	}
	return true
}

// dependencies appends the channels through which a channel's packets go on.
func (s *surveyor) dependencies(buffer []int, channel int) []int {
	peer := s.ports[channel].Peer
	if peer == nil || peer.Node.Type != wire.Switch {
		return buffer
	}
	next := &s.switches[s.numbers[peer.Node.Index]]
	for port := range s.turns.portsAfter(channel, next.masks).All {
		buffer = append(buffer, int(next.first)+port)
	}
	return buffer
}
