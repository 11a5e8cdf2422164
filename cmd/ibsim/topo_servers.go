package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/base/rails"
	"github.com/ibsim/ibsim/internal/base/textfile"
)

// findServers goes by the file at mapPath too, unless that is empty.
func findServers(t *topo.Topology, mapPath string) ([]*lookup.Server, error) {
	find := &lookup.Finder{Topology: t}
	if mapPath == "" {
		return find.AllServers(), nil
	}
	text, err := textfile.Read(mapPath)
	if err != nil {
		return nil, err
	}
	warnings, err := find.ReadServerMap(mapPath, text)
	printWarnings(warnings)
	return find.AllServers(), err
}

// serverCensus is the part of a census that tells of servers and rails.
type serverCensus struct {
	Servers       []serverEntry     `json:"servers"`
	Rails         []railEntry       `json:"rails"`
	RailOptimised bool              `json:"rail_optimised"`
	Unplaced      []unplacedAdapter `json:"unplaced_adapters"`
	Miscabled     []miscabledHost   `json:"miscabled_hosts"`
}

type serverEntry struct {
	Name  string       `json:"name"`
	Hosts []serverHost `json:"hosts"`
	Lacks []rails.Rail `json:"lacks_rails,omitempty"`
}

type serverHost struct {
	portName
	Rail rails.Rail `json:"rail"`
	Leaf portName   `json:"leaf"`
}

type railEntry struct {
	Rail    rails.Rail `json:"rail"`
	Hosts   int        `json:"hosts"`
	Leaves  int        `json:"leaves"`
	Devices []string   `json:"devices"` // those of a tenth of its hosts or more, the commonest first
}

type unplacedAdapter struct {
	Node  string `json:"node"`
	Name  string `json:"name"`
	Cause string `json:"cause"`
}

type miscabledHost struct {
	serverHost
	Server string `json:"server"`
	Cause  string `json:"cause"`
}

func countServers(servers []*lookup.Server) serverCensus {
	layout := rails.Find(servers)
	describe := func(p *topo.Port) serverHost { return serverHost{nameOf(p), layout.Of[p], nameOf(p.Peer)} }
	c := serverCensus{
		Servers: []serverEntry{}, Rails: countRails(servers, layout), RailOptimised: layout.Optimised,
		Unplaced: []unplacedAdapter{}, Miscabled: []miscabledHost{},
	}
	for _, s := range servers {
		entry := serverEntry{Name: s.Name, Lacks: layout.Lacking[s]}
		for _, h := range s.Hosts {
			entry.Hosts = append(entry.Hosts, describe(h.Port))
		}
		slices.SortFunc(entry.Hosts, func(a, b serverHost) int { return int(a.Rail - b.Rail) })
		c.Servers = append(c.Servers, entry)
		if s.Unplaced != "" {
			c.Unplaced = append(c.Unplaced, unplacedAdapter{s.Hosts[0].Port.Node.ID, s.Name, s.Unplaced})
		}
	}
	for _, m := range layout.Miscabled {
		c.Miscabled = append(c.Miscabled, miscabledHost{describe(m.Host), m.Server.Name, m.Cause})
	}
	return c
}

func countRails(servers []*lookup.Server, layout *rails.Layout) []railEntry {
	hosts := make([][]lookup.Host, layout.Count)
	for _, s := range servers {
		for _, h := range s.Hosts {
			rail := layout.Of[h.Port]
			hosts[rail] = append(hosts[rail], h)
		}
	}
	entries := []railEntry{}
	for rail, onRail := range hosts {
		leaves, devices := map[*topo.Node]bool{}, map[string]int{}
		for _, h := range onRail {
			leaves[h.Port.Peer.Node] = true
			devices[h.Device]++
		}
		maps.DeleteFunc(devices, func(name string, count int) bool { return name == "" || 10*count < len(onRail) })
		names := append([]string{}, slices.SortedFunc(maps.Keys(devices), phrase.Compare)...)
		slices.SortStableFunc(names, func(a, b string) int { return devices[b] - devices[a] })
		entries = append(entries, railEntry{rails.Rail(rail), len(onRail), len(leaves), names})
	}
	return entries
}

// summary is the lines that go with the fabric's counts.
func (c serverCensus) summary() string {
	text := fmt.Sprintf("servers   %d\n", len(c.Servers))
	if len(c.Rails) <= 1 {
		return text
	}
	sizes := map[int]int{}
	for _, s := range c.Servers {
		sizes[len(s.Hosts)]++
	}
	for _, size := range slices.Backward(slices.Sorted(maps.Keys(sizes))) {
		text += fmt.Sprintf("  %d with %s\n", sizes[size], phrase.Count(size, "host"))
	}
	verdict := "rail-optimised"
	if !c.RailOptimised {
		verdict = "not rail-optimised: most servers have all or several of their hosts on one leaf"
	}
	text += fmt.Sprintf("rails     %d, %s\n", len(c.Rails), verdict)
	for _, r := range c.Rails {
		text += fmt.Sprintf("  %v\n", r)
	}
	return text
}

// findings is the lists of what is amiss.
func (c serverCensus) findings() string {
	lacking := slices.DeleteFunc(slices.Clone(c.Servers), func(s serverEntry) bool { return s.Lacks == nil })
	return section("hosts that seem miscabled", c.Miscabled) + section("servers that lack a rail", lacking) +
		section("adapters in no known server, each counted as one (--server-map places them)", c.Unplaced)
}

// table has a line for each host.
func (c serverCensus) table() string {
	lines := []byte("server\trail\thost\tleaf\n")
	for _, s := range c.Servers {
		for _, h := range s.Hosts {
			lines = fmt.Appendf(lines, "%s\t%d\t%v\t%v\n", s.Name, h.Rail, h.portName, h.Leaf)
		}
	}
	var text strings.Builder // which never fails
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = w.Write(lines)
	_ = w.Flush()
	return text.String()
}

func (r railEntry) String() string {
	leaves := fmt.Sprintf("%d leaves", r.Leaves)
	if r.Leaves == 1 {
		leaves = "1 leaf"
	}
	text := fmt.Sprintf("rail %d: %s on %s", r.Rail, phrase.Count(r.Hosts, "host"), leaves)
	if len(r.Devices) > 0 {
		text += " (" + phrase.List(r.Devices) + ")"
	}
	return text
}

func (s serverEntry) String() string {
	var numbers []string
	for _, rail := range s.Lacks {
		numbers = append(numbers, strconv.Itoa(int(rail)))
	}
	return fmt.Sprintf("%s has no host on rail %s", s.Name, strings.Join(numbers, ", "))
}

func (a unplacedAdapter) String() string { return a.Name + ": " + a.Cause }

func (m miscabledHost) String() string {
	host := m.portName.String()
	if !strings.HasPrefix(host, m.Server) {
		host += " of " + m.Server
	}
	return fmt.Sprintf("%s is on %v, %s", host, m.Leaf, m.Cause)
}
