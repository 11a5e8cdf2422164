package rails_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/netfile"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/internal/base/rails"
	"github.com/ibsim/ibsim/internal/testing/testkit"
)

// cabled builds a fabric from a word for each server. Its nth letter is the leaf
// of the adapter mlx5_n, or - for none. spines has a word for each spine: its leaves.
func cabled(t *testing.T, servers, spines string) *topo.Topology {
	t.Helper()
	fabric := new(topo.Topology)
	add := func(kind wire.NodeType, id string, ports int) *topo.Node {
		n, err := fabric.Add(kind, id, ports)
		testkit.Must(t, err)
		return n
	}
	used := map[rune]int{}
	toLeaf := func(p *topo.Port, leaf rune) {
		if used[leaf] == 0 {
			add(wire.Switch, string(leaf), 32)
		}
		used[leaf]++
		testkit.Must(t, topo.Connect(p, &fabric.ByID(string(leaf)).Ports[used[leaf]], wire.Rate{Width: 4, Speed: wire.EDR}))
	}
	for s, leaves := range strings.Fields(servers) {
		for device, leaf := range leaves {
			if leaf != '-' {
				toLeaf(&add(wire.CA, fmt.Sprintf("n%d mlx5_%d", s, device), 1).Ports[1], leaf)
			}
		}
	}
	for s, leaves := range strings.Fields(spines) {
		spine := add(wire.Switch, fmt.Sprint("spine", s), len(leaves))
		for i, leaf := range leaves {
			toLeaf(&spine.Ports[i+1], leaf)
		}
	}
	return fabric
}

func find(fabric *topo.Topology) ([]*lookup.Server, *rails.Layout) {
	servers := (&lookup.Finder{Topology: fabric}).AllServers()
	return servers, rails.Find(servers)
}

// spell writes a word for each server: the rails of its hosts in the order of their names, with a ! after a miscabled one.
func spell(servers []*lookup.Server, layout *rails.Layout) string {
	var words []string
	for _, s := range servers {
		word := ""
		for _, h := range s.Hosts {
			word += fmt.Sprint(layout.Of[h.Port])
			if slices.ContainsFunc(layout.Miscabled, func(m rails.Miscabled) bool { return m.Host == h.Port }) {
				word += "!"
			}
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestRailsFollowTheCabling(t *testing.T) {
	for name, c := range map[string]struct {
		servers, spines, want string
		optimised             bool
	}{
		"groups join by names":             {"abc abc def def", "abcdef", "012 012 012 012", true},
		"spines count before names":        {"abc abc def def", "af be cd", "012 012 210 210", true},
		"a pod that cuts a group":          {"abcd abcd efgh efgh", "abc defgh", "0123 0123 0123 0123", true},
		"a group lacks a leaf":             {"d-f d-f abc abc", "abcdf", "02 02 012 012", true},
		"a server lacks an adapter":        {"abc -bc abc", "abc", "012 12 012", true},
		"another kind of server":           {"abc abc d-e-f d-e-f", "abcdef", "012 012 012 012", true},
		"another kind in one group":        {"abc abc abc a-b-c", "abc", "012 012 012 012", true},
		"leaves of unlike sizes":           {"ax ax ax bx by by cy cy cy", "abcxy", "01 01 01 01 01 01 01 01 01", true},
		"a server with one adapter":        {"abc abc c z", "abcz", "012 012 2 0", true},
		"two cables swapped":               {"abc abc acb", "abc", "012 012 02!1!", true},
		"two on one leaf":                  {"abc abc bbc", "abc", "012 012 0!12", true},
		"the right rail of another group":  {"abc abc aec def def def", "abcdef", "012 012 01!2 012 012 012", true},
		"the wrong rail of another group":  {"abc abc afc def def def", "abcdef", "012 012 01!2 012 012 012", true},
		"all on one leaf":                  {"aaa aaa bbb b-b bbb", "ab", "012 012 012 02 012", false},
		"a stray among few servers":        {"aaa bbc ccc", "abc", "012 012! 012", false},
		"two to a leaf":                    {"aabb aabb ccdd ccdd", "abcd", "0123 0123 0123 0123", false},
		"one dual-homed among the many":    {"ab a a b b", "ab", "01 0 0 0 0", false},
		"a stray from a server's own leaf": {"aaa aaa aab bbb bbb", "ab", "012 012 012! 012 012", false},
	} {
		servers, layout := find(cabled(t, c.servers, c.spines))
		if got := spell(servers, layout); got != c.want || layout.Optimised != c.optimised {
			t.Errorf("%s: got %s, optimised %t; want %s, %t", name, got, layout.Optimised, c.want, c.optimised)
		}
	}
}

func TestEachPortOfAnAdapterHasItsRail(t *testing.T) {
	fabric, _, err := netfile.Parse("dual", `Switch 2 "a"
[1] "n1 mlx4_0"[1]
[2] "n2 mlx4_0"[1]

Switch 2 "b"
[1] "n1 mlx4_0"[2]
[2] "n2 mlx4_0"[2]

Hca 2 "n1 mlx4_0"
[1] "a"[1]
[2] "b"[1]

Hca 2 "n2 mlx4_0"
[1] "a"[2]
[2] "b"[2]
`)
	testkit.Must(t, err)
	if got := spell(find(fabric)); got != "01 01" {
		t.Errorf("got %s", got)
	}
}

// The names of these clusters' leaves give their rails, which the search does not look at.
func TestRailsOfRealClusters(t *testing.T) {
	for _, c := range []struct {
		file, leafName     string
		hosts              int
		miscabled, lacking int
	}{
		{"selene-compute-2021-hdr.topo", "LG%2s-%d", 458 * 8, 0, 0},
		{"dgx-2025-ndr.topo", "%3s-P1-IBLEAF-%d", 542, 2, 10},
	} {
		fabric, _, err := netfile.Load(testkit.SharedPath(t, "topologies", c.file))
		testkit.Must(t, err)
		_, layout := find(fabric)
		checked := 0
		for host, rail := range layout.Of {
			var place string
			var number rails.Rail
			if _, err := fmt.Sscanf(host.Peer.Node.Name, c.leafName, &place, &number); err != nil {
				continue
			}
			checked++
			if rail != number-1 {
				t.Errorf("%v on %v has the rail %d", host, host.Peer, rail)
			}
		}
		if checked != c.hosts || len(layout.Miscabled) != c.miscabled || len(layout.Lacking) != c.lacking {
			t.Errorf("%s: %d hosts on rails' leaves, %d miscabled, %d servers lack a rail", c.file, checked, len(layout.Miscabled), len(layout.Lacking))
		}
	}
}
