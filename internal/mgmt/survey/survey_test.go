package survey_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/mgmt/routing"
	"github.com/ibsim/ibsim/internal/mgmt/survey"
	"github.com/ibsim/ibsim/internal/testing/rig"
)

func randomSubnet(t *testing.T, seed uint64, random *rand.Rand) route.Subnet {
	specs := []string{"fattree:k=6", "leafspine:links=2", "torus:dims=4x5,hosts=1", "dragonfly:a=4,h=2", "leafspine:leaves=3,spines=70,hosts_per_leaf=2"}
	var fabric *topo.Topology
	switch random.IntN(3) {
	case 0:
		fabric = rig.Numbered(t, specs[random.IntN(len(specs))])
	case 1:
		fabric = rig.Damaged(t, seed)
	default:
		fabric = rig.RandomFabric(t, seed)
	}
	lmc := uint8(random.IntN(3))
	for i, p := range fabric.Ports((*topo.Port).IsEndPort) {
		p.LID, p.LMC = wire.LID(i+1)<<lmc, lmc
	}
	engines := []route.Engine{routing.Auto(fabric), {Name: "minhop"}}
	tables, engine, _ := routing.Route(engines[random.IntN(2)], fabric, nil)
	s := route.Subnet{Topology: fabric, Tables: tables, Notices: random.IntN(2) == 0}
	if random.IntN(2) == 0 {
		s.Groups, _ = routing.Groups(fabric, tables, engine, nil)
	}
	return s
}

// spoil makes one change at a switch, which may or may not break a route.
func spoil(s route.Subnet, random *rand.Rand) {
	ports := s.Topology.Ports(func(p *topo.Port) bool { return p.Node.Type == wire.Switch && p.Peer != nil })
	if len(ports) == 0 {
		return
	}
	p := ports[random.IntN(len(ports))]
	table := s.Tables[p.Node.Index]
	lid := random.IntN(len(table))
	switch kind := random.IntN(8); {
	case kind == 0:
		rig.Uncable(p)
	case kind == 1:
		s.Tables[p.Node.Index] = table[:lid+1]
	case kind == 2:
		p.Peer.LID = wire.LID(lid)
	case kind < 6 && s.Groups != nil && len(s.Groups[p.Node.Index].Numbers) > lid:
		groups := &s.Groups[p.Node.Index]
		groups.Numbers[lid] = uint8(random.IntN(len(groups.Groups) + 1))
	default:
		table[lid] = wire.PortNum(random.IntN(p.Node.NumPorts() + 2))
	}
}

func TestASurveyAgreesWithTheFullCheck(t *testing.T) {
	const seeds = 600
	var sound, loops int
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := randomSubnet(t, seed, random)
		for range random.IntN(3) * random.IntN(4) {
			spoil(s, random)
		}
		hosts, oneIn := s.Topology.Ports((*topo.Port).IsHost), 1+random.IntN(4)
		hosts = slices.DeleteFunc(hosts, func(*topo.Port) bool { return random.IntN(oneIn) > 0 })

		want := s.Check(hosts)
		want.Links = nil
		if got := survey.Check(s, hosts); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("seed %d: got %+v, want %+v", seed, got, want)
		}
		if _, isSound := survey.CheckSound(s, hosts); isSound {
			sound++
			loops += min(1, len(want.CreditLoop))
		}
	}
	if sound < seeds/3 || sound > seeds*9/10 || loops < seeds/50 {
		t.Errorf("of %d subnets %d are sound, and %d of those have a loop: too one-sided a test", seeds, sound, loops)
	}
}
