package world

import (
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/exposure"
	"github.com/ibsim/ibsim/internal/mgmt/routing"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/internal/observe/seam"
)

// exposureWatch answers the request of ibsim rank. A nil one does nothing.
type exposureWatch struct {
	exposure.Request
	world    *World
	elements []*topo.Port // one end of each cable, or port 0 of each switch
	recorder *observe.ActivityRecorder
	flows    exposure.Flows
	rerouted bool // since the job's first packet
}

func watchExposure(w *World, request *exposure.Request) *exposureWatch {
	if request == nil {
		return nil
	}
	x := &exposureWatch{Request: *request, world: w, flows: exposure.Flows{}}
	if err := x.selectElements(); err != nil {
		Stopf("--only %s: %w", x.Only, err)
	}
	x.recorder = observe.WatchActivity(w.Topology, w.Network, w.Subnet)
	w.Subnet.Observe(&seam.Observer{
		Packets: fabric.Sent, OnPacket: x.noteSent,
		Work: seam.Rerouted | seam.Readdressed, OnWork: func(*seam.Event) { x.rerouted = len(x.flows) > 0 },
	})
	return x
}

func (x *exposureWatch) selectElements() (err error) {
	w := x.world
	switch {
	case x.Switches && x.Only == "":
		x.elements = w.Topology.Ports(func(p *topo.Port) bool { return p.Num == 0 && p.IsEndPort() })
	case x.Switches:
		var switches []*topo.Node
		switches, err = w.Find.Switches(x.Only)
		for _, sw := range switches {
			x.elements = append(x.elements, &sw.Ports[0])
		}
	case x.Only == "":
		x.elements = w.links()
	default:
		x.elements, err = w.SelectLinks(x.Only)
		for i, end := range x.elements {
			x.elements[i] = w.link(end)
		}
	}
	return err
}

// noteSent counts all packets but SMPs as the job's, where they start.
func (x *exposureWatch) noteSent(e fabric.Event) {
	network, node := x.world.Network, e.Port.Node
	switch {
	case e.Packet.IsSMP():
	case node.Type != wire.Switch:
		x.flows.Add(e.Port, e.Packet)
	case e.Packet.IsMAD() && e.Packet.SLID == network.LID(network.ID(&node.Ports[0])):
		x.flows.Add(&node.Ports[0], e.Packet)
	}
}

func (x *exposureWatch) finish() *exposure.Report {
	if x == nil {
		return nil
	}
	activity := x.recorder.Finish(x.world.Now())
	subnet := x.subnet()
	inSubnet := func(p *topo.Port) *topo.Port { return &subnet.Topology.Nodes[p.Node.Index].Ports[p.Num] }
	// The record also lists ports without a cable if they have lost a packet, which would differ from seed to seed.
	cabled := slices.DeleteFunc(activity.Ports, func(p observe.PortActivity) bool { return p.Peer == observe.NoPeer })
	ports, places := x.world.Ports(), map[*topo.Port]int{}
	for i, p := range ports {
		places[p] = i
	}
	var loaded []*topo.Port
	for i, p := range ports {
		cabled[i].Peer = places[p.Peer]
		if activity.HasTraffic && cabled[i].Load > 0 {
			loaded = append(loaded, inSubnet(p))
		}
	}
	report := &exposure.Report{Fabric: &observe.Activity{Nodes: activity.Nodes, Ports: cabled}}
	judge := exposure.NewJudge(subnet, x.flows, loaded)
	report.Hosts, report.Setting = judge.Hosts(), judge.Setting()
	for _, element := range x.elements {
		var part exposure.Part
		for _, p := range cabledPortsOf(element) {
			part.Ports = append(part.Ports, places[p])
		}
		judged := exposure.Element{Port: inSubnet(element)}
		part.Role, part.CutOff = judge.Role(judged)
		part.StrandsJob = part.Role == exposure.Carries && judge.PartsFromSM(judged)
		report.Parts = append(report.Parts, part)
	}
	for _, i := range x.Check {
		report.Parts[i].Role = judge.Check(exposure.Element{Port: inSubnet(x.elements[i])})
	}
	return report
}

// cabledPortsOf returns both ends of a port's cable or, for a switch's port 0, all of that switch's cabled ports.
func cabledPortsOf(element *topo.Port) []*topo.Port {
	if element.Num == 0 {
		return slices.Collect(element.Node.Cabled())
	}
	return []*topo.Port{element, element.Peer}
}

func (x *exposureWatch) subnet() exposure.Subnet {
	w := x.world
	s := exposure.Subnet{
		Subnet: w.Routes(), HasStandby: len(w.SMs.all) > 1, IsBuiltIn: w.router.routesAnyFabric(), IsAdaptive: w.Forwarding() == "adaptive",
		IsUnsettled: x.rerouted || w.SMs.health(w.router.routesAnyFabric()) != nil,
	}
	master := w.SMs.Master()
	if master == nil {
		return s
	}
	s.Master, s.Engine = &s.Topology.Nodes[master.Port.Node.Index].Ports[master.Port.Num], w.router.choose()
	if w.Network.UsesGroups() {
		s.Regroup = func(t *topo.Topology, tables route.Tables, engine string) route.Groups {
			groups, _ := routing.Groups(t, tables, engine, w.router.upDownRoots())
			return groups
		}
	}
	return s
}
