package lookup_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/internal/testing/testkit"
)

// described returns a switch with the hosts H0, H1 and so on, whose node GUIDs are 0x100000, 0x100002 and so on.
func described(t *testing.T, descriptions ...string) *lookup.Finder {
	t.Helper()
	fabric, err := topo.Generate(fmt.Sprint("star:hosts=", len(descriptions)))
	testkit.Must(t, err)
	for i, description := range descriptions {
		fabric.ByID(fmt.Sprint("H", i)).Description = description
	}
	return &lookup.Finder{Topology: fabric}
}

// spellServers writes each server as name=adapters, and an unplaced adapter as ?adapter.
func spellServers(servers []*lookup.Server) string {
	var texts []string
	for _, s := range servers {
		var ids []string
		for _, h := range s.Hosts {
			ids = append(ids, h.Port.Node.ID)
		}
		name := s.Name + "="
		if s.Unplaced != "" {
			name = "?"
		}
		texts = append(texts, name+strings.Join(ids, ","))
	}
	return strings.Join(texts, " ")
}

func TestServersByDescription(t *testing.T) {
	for descriptions, want := range map[string]string{
		"n10 mlx5_10|n9 HCA-1|n10 mlx5_2 |N9b HCA-1":           "n9=H1 N9b=H3 n10=H2,H0",
		"n1.site.org mlx5_0|n1 mlx5_1":                         "n1=H0,H1",
		"n1.east mlx5_0|n1.west mlx5_1":                        "n1.east=H0 n1.west=H1",
		"10.0.0.1 mlx5_0":                                      "10.0.0.1=H0",
		"n1_mlx5_0|n1-ib1|n1/U1|n1 HCA-4 (storage)|gateway-ib": "gateway-ib=H4 n1=H3,H1,H0,H2",
		"gpu01|gpu01|storage|storage":                          "gpu01=H0,H1 ?H2 ?H3",
		"H0|H1":                                                "H0=H0 H1=H1",
		"localhost HCA-1|localhost.localdomain HCA-2":          "?H0 ?H1",
		"ubuntu mlx5_0|ubuntu mlx5_1|ubuntu mlx5_0":            "?H0 ?H1 ?H2",
		"MT4123 ConnectX6 Mellanox Technologies|MT4123 ConnectX6|Mellanox Technologies| HCA-1|(none) HCA-1|": "?H0 ?H1 ?H2 ?H3 ?H4 ?H5",
		"Mellanox Technologies Aggregation Node|n1 HCA-1":                                                    "n1=H1",
	} {
		if got := spellServers(described(t, strings.Split(descriptions, "|")...).AllServers()); got != want {
			t.Errorf("%s: got %s, want %s", descriptions, got, want)
		}
	}
}

func TestManyNamesakesAreNoServer(t *testing.T) {
	find := described(t, strings.Fields(strings.Repeat("image7 ", 40))...)
	if got := len(find.AllServers()); got != 40 {
		t.Errorf("got %d servers, want 40", got)
	}
}

func mappedFabric(t *testing.T) *lookup.Finder {
	t.Helper()
	const factory = "MT4123 ConnectX6 Mellanox Technologies"
	return described(t, factory, factory, "old mlx5_0", "old mlx5_1")
}

func TestServerMap(t *testing.T) {
	for text, want := range map[string]string{
		"a H1,H0":                         "a=H1,H0 old=H2,H3",
		"a: H0 H1 # H2\r\n":               "a=H0,H1 old=H2,H3",
		"server;adapter\na;H0\na;H1;;\n":  "a=H0,H1 old=H2,H3",
		`"a","H[0-1]"`:                    "a=H0,H1 old=H2,H3",
		"a = 0x100000 0x0000000000100003": "a=H0,H1 old=H2,H3",
		"rack,GUID,Hostname\nr1,0x100000,a\nr2,0x100002,a": "a=H0,H1 old=H2,H3",
		"server,adapters\na,H0,H1":                         "a=H0,H1 old=H2,H3",
		"guid\tname\n0x100000\ta HCA-2\n0x100002\ta HCA-1": "a=H1,H0 old=H2,H3",
		"old H0":                  "old=H0,H2,H3 ?H1",
		"a old mlx5_0 old mlx5_1": "a=H2,H3 ?H0 ?H1",
		"a\t\"old mlx5_1\"":       "a=H3 old=H2 ?H0 ?H1",
		"a *mlx5_1\nb MT*":        "a=H3 b=H0,H1 old=H2",
		"# site\n0x200000 \"ib #1\"\n0x100000 \"a HCA-2\"\n0x100002 \"a HCA-1\" # new": "a=H1,H0 old=H2,H3",
		"0x100000 \"big box\"\n0x100002 big box":                                       "big box=H0,H1 old=H2,H3",
		"0x100000 \"MT4123 ConnectX6 Mellanox Technologies\"\n0x100002 \"localhost\"":  "old=H2,H3 ?H0 ?H1",
	} {
		find := mappedFabric(t)
		warnings, err := find.ReadServerMap("map", text)
		if got := spellServers(find.AllServers()); got != want || err != nil || warnings != nil {
			t.Errorf("%q: got %s, the warnings %q and the error %v; want %s", text, got, warnings, err, want)
		}
	}
}

func TestServerMapNamesWhatIsAmiss(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing":            "map names no server",
		"a H0\nb":              `map:2: "b" has no adapters after it`,
		"a H0\nb H0":           `map:2: "H0" cannot be in "b", since line 1 puts it in "a"`,
		"a H0 H9":              `map:1: there is no node "H9"`,
		"a old mlx5_7":         `map:1: there is no node "old mlx5_7"`,
		"node H9\nb H1":        `map:1: there is no node "H9"`,
		"a H0\nA H1":           `map:2: the servers "a" and "A" differ only in case`,
		"server,adapter\n,H0":  `map:2: "H0" has no server`,
		"server,adapter\na":    `map:2: "a" lacks a column`,
		"a S0":                 `map:1: "S0" is not an adapter of a server`,
		"a @more":              "map:1: a server map cannot name another file",
		`0x100000 "a`:          "map:1: cannot read",
		"0x100000":             "has no name after it",
		`0x999 "a"`:            "map seems to be of another fabric",
		"a H0 0x999":           "warning: map: the fabric lacks 1 GUID: 0x0000000000000999",
		`0x200000 "switch 12"`: "warning: map names no adapter",
	} {
		warnings, err := mappedFabric(t).ReadServerMap("map", text)
		got := "warning: " + strings.Join(warnings, "")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestServerMapGivesNames(t *testing.T) {
	find := mappedFabric(t)
	_, err := find.ReadServerMap("map", "0x100002 \"a HCA-1\"\n0x100000 \"a HCA-2\"\nb H3\n0x200000 \"top\"")
	testkit.Must(t, err)
	for list, want := range map[string]string{"a": "[H1 H0]", "a HCA-2": "[H0]", "*HCA-1": "[H1]", "b": "[H3]", "old": "[H2]", "top": "[S0]"} {
		if nodes, err := find.Nodes(list); fmt.Sprint(nodes) != want {
			t.Errorf("%s: got %v and the error %v, want %s", list, nodes, err, want)
		}
	}
}
