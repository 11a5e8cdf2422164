package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/graph"
	"github.com/ibsim/ibsim/internal/base/phrase"
)

// census is what an operator would ask of a fabric.
type census struct {
	Switches  int           `json:"switches"`
	CAs       int           `json:"cas"`
	Routers   int           `json:"routers"`
	Links     int           `json:"links"`
	Hosts     int           `json:"hosts"`
	LMC       uint8         `json:"lmc"`
	Rates     []rateCount   `json:"rates"`
	Delays    []delayCount  `json:"delays,omitempty"`
	SlowLinks []slowLink    `json:"slow_links"`
	Loopbacks []link        `json:"loopbacks"`
	Subnets   []subnetCount `json:"subnets"`
	Uncabled  []string      `json:"uncabled_nodes"`
	serverCensus

	uncabled []*topo.Node
}

type rateCount struct {
	Rate  string  `json:"rate"`
	Gbps  float64 `json:"gbps"`
	Links int     `json:"links"`
}

type link struct {
	From linkEnd `json:"from"`
	To   linkEnd `json:"to"`
	Rate string  `json:"rate"`
}

type linkEnd struct {
	portName
	Description string `json:"description"`
}

type slowLink struct {
	link
	Usual  string `json:"usual"`
	Slow   bool   `json:"slow"`
	Narrow bool   `json:"narrow"`
}

type subnetCount struct {
	Switches int      `json:"switches"`
	Hosts    int      `json:"hosts"`
	Nodes    []string `json:"nodes,omitempty"` // only where there are several subnets
	Names    []string `json:"names,omitempty"` // of those nodes
}

func takeCensus(t *topo.Topology, servers serverCensus) census {
	links := linksOf(t)
	c := census{
		Links: len(links), Hosts: len(t.Ports((*topo.Port).IsHost)), LMC: t.LMC, Rates: countRates(links), Subnets: countSubnets(t),
		Delays: countDelays(t, links), SlowLinks: []slowLink{}, Loopbacks: []link{}, Uncabled: []string{}, serverCensus: servers,
	}
	nodes := map[wire.NodeType]int{}
	for _, n := range t.Nodes {
		nodes[n.Type]++
		if len(slices.Collect(n.Cabled())) == 0 {
			c.Uncabled = append(c.Uncabled, n.ID)
			c.uncabled = append(c.uncabled, n)
		}
	}
	c.Switches, c.CAs, c.Routers = nodes[wire.Switch], nodes[wire.CA], nodes[wire.Router]

	usual := usualRatesOf(links)
	share := func(l *topo.Port) float64 { return l.Rate.Gbps() / usual.of(l).Gbps() }
	slices.SortStableFunc(links, func(a, b *topo.Port) int { return cmp.Compare(share(a), share(b)) })
	for _, l := range links {
		if rate := usual.of(l); rate != l.Rate {
			c.SlowLinks = append(c.SlowLinks, slowLink{describeLink(l), rate.String(), l.Rate.Speed < rate.Speed, l.Rate.Width < rate.Width})
		}
		if l.Node == l.Peer.Node {
			c.Loopbacks = append(c.Loopbacks, describeLink(l))
		}
	}
	return c
}

func countRates(links []*topo.Port) []rateCount {
	count := map[wire.Rate]int{}
	for _, l := range links {
		count[l.Rate]++
	}
	rates := []rateCount{}
	for _, rate := range slices.Backward(slices.SortedFunc(maps.Keys(count), compareRates)) {
		rates = append(rates, rateCount{rate.String(), rate.Gbps(), count[rate]})
	}
	return rates
}

func countSubnets(t *topo.Topology) []subnetCount {
	subnets := graph.Islands(t, graph.Reachable)
	counts := make([]subnetCount, len(subnets))
	for i, ends := range subnets {
		s, seen := &counts[i], map[*topo.Node]bool{}
		for _, end := range ends {
			if end.IsHost() {
				s.Hosts++
			} else if isSwitch(end.Node) {
				s.Switches++
			}
			if len(subnets) > 1 && !seen[end.Node] {
				seen[end.Node] = true
				s.Nodes = append(s.Nodes, end.Node.ID)
				s.Names = append(s.Names, end.Node.String())
			}
		}
	}
	return counts
}

func describeLink(l *topo.Port) link {
	end := func(p *topo.Port) linkEnd { return linkEnd{nameOf(p), p.Node.Description} }
	return link{end(l), end(l.Peer), l.Rate.String()}
}

func (c census) String() string {
	text := fmt.Sprintf("switches  %d\nCAs       %d\nrouters   %d\nhosts     %d\nlinks     %d\n", c.Switches, c.CAs, c.Routers, c.Hosts, c.Links)
	for _, r := range c.Rates {
		text += fmt.Sprintf("  %d at %s (%.4g Gb/s)\n", r.Links, r.Rate, r.Gbps)
	}
	text += fmt.Sprintf("LMC       %d\nsubnets   %d\n", c.LMC, len(c.Subnets))
	text += c.summary()
	if len(c.Subnets) > 1 {
		text += section("separate subnets, each of which needs an SM of its own", c.Subnets)
	}
	return text + section("delays of cables", c.Delays) + section("slow or narrow links", c.SlowLinks) +
		section("cables from a node to itself", c.Loopbacks) + section("nodes without a cable", c.uncabled) + c.findings()
}

// section lists the first few items under a heading, and is empty without any.
func section[T any](heading string, items []T) string {
	const most = 20
	if len(items) == 0 {
		return ""
	}
	text := fmt.Sprintf("\n%s: %d\n", heading, len(items))
	for _, item := range items[:min(len(items), most)] {
		text += fmt.Sprintf("  %v\n", item)
	}
	if len(items) > most {
		text += fmt.Sprintf("  and %d more; --json lists all\n", len(items)-most)
	}
	return text
}

func (s subnetCount) String() string {
	return fmt.Sprintf("%d switches, %d hosts: %s", s.Switches, s.Hosts, phrase.List(s.Names))
}

func (e linkEnd) String() string {
	if e.Name == "" && e.Description != e.Node {
		return fmt.Sprintf("%s:%d %q", e.Node, e.Port, strings.TrimSpace(e.Description))
	}
	return fmt.Sprintf("%s:%d", cmp.Or(e.Name, e.Node), e.Port)
}

func (l link) String() string { return fmt.Sprintf("%v to %v", l.From, l.To) }

func (l slowLink) String() string {
	return fmt.Sprintf("%s where %s is usual: %v", l.Rate, l.Usual, l.link)
}
