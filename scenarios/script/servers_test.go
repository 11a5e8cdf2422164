package script_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/scenarios/script"
)

func spellServers(servers []*script.Server) string {
	var texts []string
	for _, s := range servers {
		texts = append(texts, fmt.Sprint(s, s.Hosts, s.Rails))
	}
	return strings.Join(texts, "; ")
}

func TestFindServers(t *testing.T) {
	const one, two, three = "node-0001 [H0:1 H1:1] [0 1]", "node-0002 [H2:1 H3:1] [0 1]", "node-0003 [H4:1 H5:1] [0 1]"
	for _, c := range []struct{ hosts, list, want string }{
		{"all", "all", one + "; " + two + "; " + three},
		{"all", "2", one + "; " + two},
		{"all", "node-[0002-0003]", two + "; " + three},
		{"all", "H5, node-0001", three + "; " + one},
		{"all", "H[0-3]", one + "; " + two},
		{"all", "*2", two}, // and not each server with an HCA-2
		{"all", "@list", three + "; " + two},
		{"H5,H1,H0", "all", "node-0003 [H5:1] [1]; " + one},
		{"*HCA-2", "node-0002", "node-0002 [H3:1] [1]"},
		{"all", "4", "a count must be from 1 to the 3 servers that there are"},
		{"all", "node-0001,H1", `the server "node-0001" is named twice, the second time by "H1"`},
		{"all", "node-[0001-0002,0001]", `"node-0001" is named twice in "node-[0001-0002,0001]"`},
		{"all", "leaf0", `"leaf0" is not a server, nor an adapter of one`},
		{"all", "leaf*", `no server fits "leaf*"`},
		{"all", "node-0004", `there is no server or node "node-0004"; the nearest names are "node-0001", "node-0002", "node-0003"`},
		{"2", "node-0002", `the parameter hosts leaves out the server "node-0002"`},
	} {
		var got string
		_, err := script.Execute(script.Scenario{Topology: "rail:servers=3,rails=2", Play: func(r *script.Run) {
			servers, err := r.FindServers(c.list)
			got = spellServers(servers)
			if err != nil {
				got = err.Error()
			}
		}}, script.Options{Set: []script.Setting{{Key: "hosts", Value: c.hosts}}, Files: map[string]string{"list": "node-0003\nnode-0002\n"}})
		if err != nil || got != c.want {
			t.Errorf("%s of the hosts %s: got %s and the error %v, want %s", c.list, c.hosts, got, err, c.want)
		}
	}
}

func TestServersOfKeepsTheOrderOfServersAndSortsTheirHosts(t *testing.T) {
	var got string
	_, err := script.Execute(script.Scenario{Topology: "rail:servers=2,rails=2", Play: func(r *script.Run) {
		hosts := r.Hosts()
		slices.Reverse(hosts)
		got = spellServers(r.ServersOf(hosts))
	}}, script.Options{})
	testkit.Must(t, err)
	if want := "node-0002 [H2:1 H3:1] [0 1]; node-0001 [H0:1 H1:1] [0 1]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestServerMapGroupsHostsAndNamesThem(t *testing.T) {
	var got string
	_, err := script.Execute(script.Scenario{Topology: "star:hosts=5", Play: func(r *script.Run) { got = spellServers(r.Servers()) }}, script.Options{
		Set:   []script.Setting{{Key: "server_map", Value: "map"}, {Key: "hosts", Value: "b,a,H4"}},
		Files: map[string]string{"map": "a H0,H1\nb H3,H2\n"},
	})
	testkit.Must(t, err)
	if want := "b [H3:1 H2:1] [0 1]; a [H0:1 H1:1] [0 1]; H4 [H4:1] [0]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
