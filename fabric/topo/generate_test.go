package topo_test

import (
	"fmt"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/graph"
)

func generate(t *testing.T, spec string) *topo.Topology {
	t.Helper()
	fabric, err := topo.Generate(spec)
	if err == nil {
		err = fabric.Validate()
	}
	if err != nil {
		t.Fatal(err)
	}
	return fabric
}

// A k-ary fat tree has 5k²/4 switches, k³/4 hosts and 3k³/4 links.
func TestGeneratedShapes(t *testing.T) {
	type shape struct {
		switches, hosts, links int
		rate                   string
	}
	for spec, want := range map[string]shape{
		"star":                                  {1, 2, 2, "4xEDR"},
		"star:hosts=254":                        {1, 254, 254, "4xEDR"},
		"Star: Hosts = 3, speed=ndr, width=2X,": {1, 3, 3, "2xNDR"},
		"fattree:k=2":                           {5, 2, 6, "4xEDR"},
		"fattree":                               {20, 16, 48, "4xEDR"},
		"fattree:k=16":                          {320, 1024, 3072, "4xEDR"},
		"leafspine":                             {6, 16, 24, "4xEDR"},
		"leafspine:leaves=5,spines=3,hosts_per_leaf=7,links=2": {8, 35, 35 + 5*3*2, "4xEDR"},
		"torus":                          {16, 16, 16 + 2*16, "4xEDR"},
		"torus:dims=6,hosts=2":           {6, 12, 12 + 6, "4xEDR"},
		"torus:dims=3 X 4x5,links=2":     {60, 60, 60 + 2*3*60, "4xEDR"},
		"torus:dims=2x2x2":               {8, 8, 8 + 12, "4xEDR"}, // a cube
		"dragonfly":                      {36, 72, 72 + 9*6 + 9*8/2, "4xEDR"},
		"dragonfly:a=16,p=1,h=16,g=257":  {4112, 4112, 4112 + 257*120 + 257*256/2, "4xEDR"},
		"dragonfly:g=4":                  {16, 32, 32 + 4*6 + 2*6, "4xEDR"},
		"rail":                           {8 + 4, 256, 2 * 256, "4xEDR"},
		"rail:servers=4,rails=4":         {4 + 1, 16, 2 * 16, "4xEDR"},
		"rail:servers=3,rails=1":         {1, 3, 3, "4xEDR"},
		"rail:servers=64,k=16,speed=HDR": {64 + 64 + 32, 512, 3 * 512, "4xHDR"}, // three levels, each with a cable for each host
		"rail:servers=24,rails=2,k=16,oversubscription=3": {4 + 1, 48, 48 + 4*4, "4xEDR"},
		"rail:servers=10,rails=2,servers_per_leaf=4":      {6 + 1, 20, 20 + 6*4, "4xEDR"},
		"ibdm-demo": {17, 128, 256, "4xDDR"},
	} {
		fabric := generate(t, spec)
		hosts, cabled := fabric.Ports((*topo.Port).IsHost), fabric.Ports(func(p *topo.Port) bool { return p.Peer != nil })
		got := shape{len(fabric.Nodes) - len(hosts), len(hosts), len(cabled) / 2, want.rate}
		for _, p := range cabled {
			if p.Rate.String() != want.rate {
				got.rate = p.Rate.String()
			}
		}
		if got != want || len(graph.Reachable(hosts[0])) != len(fabric.Nodes) || !topo.IsGenerator(spec) {
			t.Errorf("%s is %+v with %d nodes in reach, want %+v", spec, got, len(graph.Reachable(hosts[0])), want)
		}
	}
}

func TestFatTreeHasAPathThroughEveryCore(t *testing.T) {
	const k = 6
	fabric := generate(t, fmt.Sprint("fattree:k=", k))
	hosts := fabric.Ports((*topo.Port).IsHost)
	for i, from := range hosts {
		if want := fmt.Sprint("leaf", i/(k/2)); from.Node.ID != fmt.Sprint("H", i) || from.Peer.Node.ID != want {
			t.Fatalf("host %d is %v on %v, want it on %s", i, from, from.Peer, want)
		}
		paths := shortestPaths(from.Node)
		for j, to := range hosts {
			want := k * k / 4
			if i/(k/2) == j/(k/2) {
				want = 1
			} else if i/(k*k/4) == j/(k*k/4) {
				want = k / 2
			}
			if paths[to.Node] != want {
				t.Fatalf("%d shortest paths lead from %v to %v, want %d", paths[to.Node], from, to, want)
			}
		}
	}
}

// shortestPaths counts them, to each node.
func shortestPaths(from *topo.Node) map[*topo.Node]int {
	paths, hops := map[*topo.Node]int{from: 1}, map[*topo.Node]int{from: 0}
	for queue := []*topo.Node{from}; len(queue) > 0; queue = queue[1:] {
		for p := range queue[0].Cabled() {
			next := p.Peer.Node
			if _, seen := hops[next]; !seen {
				hops[next] = hops[p.Node] + 1
				queue = append(queue, next)
			}
			if hops[next] == hops[p.Node]+1 {
				paths[next] += paths[p.Node]
			}
		}
	}
	return paths
}

func TestTheLargestFatTreeFitsOneSubnet(t *testing.T) {
	hosts := generate(t, "fattree:k=56").Ports(func(p *topo.Port) bool { return p.Node.Type == wire.CA && p.Peer != nil })
	if len(hosts) != 56*56*56/4 {
		t.Errorf("%d hosts", len(hosts))
	}
}

func TestGenerateNamesTheCause(t *testing.T) {
	for spec, want := range map[string]string{
		"ring":                 "there are dragonfly, fattree, ibdm-demo, leafspine, rail, star, torus",
		"star:k=4":             `unknown key "k"; the keys are hosts, speed, width`,
		"star:8":               `unknown key "8"`,
		"star:hosts":           `hosts is ""`,
		"star:hosts=0":         "from 1 to 254",
		"star:hosts=255":       "from 1 to 254",
		"star:hosts=2.5":       `hosts is "2.5"`,
		"star:hosts=2,hosts=3": "hosts is set twice",
		"star:speed=fast":      "unknown link speed",
		"star:width=3x":        "unknown link width",
		"torus:dims=4,4":       "as in dims=4x4",
		"torus:dims=4x1":       "at least 2",
		"torus:dims=9999x9999x9999x9999x9999x9999": "49,151 LIDs",
		"torus:k=4":                               "the keys are dims, hosts, links, speed, width",
		"dragonfly:g=10":                          "from 2 to 9",
		"dragonfly:a=100,h=100":                   "49,151 LIDs",
		"rail:servers=6000":                       "49,151 LIDs",
		"rail:servers=500,k=8":                    "raise k",
		"rail:servers=40,servers_per_leaf=40":     "a leaf needs 40 ports down and 40 up, but k is 64",
		"fattree:k=5":                             "must be even",
		"fattree:k=58":                            "49,151 LIDs",
		"leafspine:leaves=200,links=2":            "400 ports; the limit is 1 to 254",
		"leafspine:spines=251":                    "255 ports; the limit is 1 to 254",
		"leafspine:leaves=254,hosts_per_leaf=200": "49,151 LIDs",
	} {
		_, err := topo.Generate(spec)
		topo.CheckError(t, err, want)
	}
}

func TestSettingsDoNotOutliveACall(t *testing.T) {
	generate(t, "star:hosts=9")
	if got := len(generate(t, "star").Nodes); got != 3 {
		t.Errorf("the default star has %d nodes, want 3", got)
	}
}
