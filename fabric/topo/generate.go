package topo

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/spelling"
)

// generator is a family of fabrics.
type generator struct {
	sizes map[string]int // its parameters, with their defaults
	dims  []int          // the default of the parameter dims; nil if it has none
	speed wire.Speed
	build func(b *builder, size map[string]int)
}

func generators() map[string]generator {
	return map[string]generator{
		"star":    {sizes: map[string]int{"hosts": 2}, build: star},
		"fattree": {sizes: map[string]int{"k": 4}, build: fatTree},
		"leafspine": {
			sizes: map[string]int{"leaves": 4, "spines": 2, "hosts_per_leaf": 4, "links": 1},
			build: leafSpine,
		},
		"rail": {
			sizes: map[string]int{"servers": 32, "rails": 8, "k": 64, "servers_per_leaf": 0, "oversubscription": 1},
			build: railTree,
		},
		"torus":     {sizes: map[string]int{"hosts": 1, "links": 1}, dims: []int{4, 4}, build: torus},
		"dragonfly": {sizes: map[string]int{"a": 4, "p": 2, "h": 2, "g": 0}, build: dragonfly},
		"ibdm-demo": {speed: wire.DDR, build: ibdmDemo},
	}
}

// Generators returns the names that Generate knows.
func Generators() []string { return slices.Sorted(maps.Keys(generators())) }

// IsGenerator reports whether spec starts with the name of a generator.
func IsGenerator(spec string) bool {
	name, _, _ := strings.Cut(spec, ":")
	return slices.Contains(Generators(), normalize(name))
}

func normalize(word string) string { return strings.ToLower(strings.TrimSpace(word)) }

// Generate builds the fabric that spec describes, such as "fattree:k=16" or
// "star:hosts=8,speed=NDR,width=4x".
func Generate(spec string) (*Topology, error) {
	name, settings, _ := strings.Cut(spec, ":")
	g, known := generators()[normalize(name)]
	if !known {
		return nil, fmt.Errorf("there is no generator %q; there are %s", name, strings.Join(Generators(), ", "))
	}
	b := &builder{topology: new(Topology), rate: wire.Rate{Width: 4, Speed: cmp.Or(g.speed, wire.EDR)}, dims: g.dims}
	b.err = g.configure(settings, b)
	if b.err == nil {
		g.build(b, g.sizes)
	}
	if b.err != nil {
		return nil, fmt.Errorf("%s: %w", spec, b.err)
	}
	return b.topology, nil
}

// configure applies settings such as "k=16,speed=NDR" to the generator's sizes and to the builder.
func (g generator) configure(settings string, b *builder) (err error) {
	seen := map[string]bool{}
	for setting := range strings.SplitSeq(settings, ",") {
		key, value, _ := strings.Cut(setting, "=")
		key, value = normalize(key), strings.TrimSpace(value)
		_, isSize := g.sizes[key]
		switch {
		case key == "" && value == "":
			continue
		case seen[key]:
			err = fmt.Errorf("%s is set twice", key)
		case key == "speed":
			b.rate.Speed, err = spelling.Speed(value)
		case key == "width":
			b.rate.Width, err = spelling.Width(value)
		case key == "dims" && g.dims != nil:
			b.dims, err = parseDims(value)
		case isSize:
			g.sizes[key], err = parseSize(key, value)
		case g.dims != nil && value == "" && strings.Trim(key, "0123456789") == "":
			err = errors.New("put an x between the sides, as in dims=4x4")
		default:
			keys := append(slices.Sorted(maps.Keys(g.sizes)), "speed", "width")
			if g.dims != nil {
				keys = slices.Insert(keys, 0, "dims")
			}
			err = fmt.Errorf("unknown key %q; the keys are %s", key, strings.Join(keys, ", "))
		}
		if err != nil {
			return err
		}
		seen[key] = true
	}
	return nil
}

func parseSize(key, value string) (int, error) {
	limit, what := wire.MaxPorts, "ports on a node"
	if key == "g" || key == "servers" { // these are not bound by the ports of one node
		limit, what = int(wire.MaxUnicastLID), "LIDs"
	}
	size, err := strconv.Atoi(value)
	if err != nil || size < 1 || size > limit {
		return 0, fmt.Errorf("%s is %q, but must be from 1 to %d, the limit of %s", key, value, limit, what)
	}
	return size, nil
}

// builder keeps the first error and does nothing after it.
type builder struct {
	topology *Topology
	rate     wire.Rate
	dims     []int
	err      error
}

// nodes adds count nodes, named by format and their number.
func (b *builder) nodes(nodeType wire.NodeType, format string, first, count, ports int) []*Node {
	nodes := make([]*Node, count)
	for i := range nodes {
		nodes[i] = b.node(nodeType, fmt.Sprintf(format, first+i), ports)
	}
	return nodes
}

func (b *builder) node(nodeType wire.NodeType, id string, ports int) (n *Node) {
	if b.err == nil {
		n, b.err = b.topology.Add(nodeType, id, ports)
	}
	return n
}

func (b *builder) cable(from *Node, fromPort int, to *Node, toPort int) {
	if b.err == nil {
		b.err = Connect(&from.Ports[fromPort], &to.Ports[toPort], b.rate)
	}
}

// hosts cables new hosts to the first ports of each leaf, numbered leaf by leaf.
func (b *builder) hosts(leaves []*Node, perLeaf int) {
	for i, host := range b.nodes(wire.CA, "H%d", 0, len(leaves)*perLeaf, 1) {
		b.cable(host, 1, leaves[i/perLeaf], 1+i%perLeaf)
	}
}

func star(b *builder, size map[string]int) {
	switches := b.nodes(wire.Switch, "S%d", 0, 1, size["hosts"])
	b.hosts(switches, size["hosts"])
}

func leafSpine(b *builder, size map[string]int) {
	perLeaf, links := size["hosts_per_leaf"], size["links"]
	leaves := b.nodes(wire.Switch, "leaf%d", 0, size["leaves"], perLeaf+size["spines"]*links)
	spines := b.nodes(wire.Switch, "spine%d", 0, size["spines"], len(leaves)*links)
	b.hosts(leaves, perLeaf)
	if b.err != nil {
		return
	}
	for l, leaf := range leaves {
		for up := range len(spines) * links {
			b.cable(leaf, 1+perLeaf+up, spines[up/links], 1+l*links+up%links)
		}
	}
}

// fatTree has k pods of k/2 leaves and k/2 aggregation switches, under (k/2)² cores.
func fatTree(b *builder, size map[string]int) {
	k := size["k"]
	half := k / 2
	if k%2 != 0 {
		b.err = fmt.Errorf("k is %d, but must be even", k)
		return
	}
	if k*k*k/4+5*k*k/4 > int(wire.MaxUnicastLID) {
		b.err = errTooManyLIDs
		return
	}
	leaves := b.nodes(wire.Switch, "leaf%d", 0, k*half, k)
	aggs := b.nodes(wire.Switch, "agg%d", 0, k*half, k)
	cores := b.nodes(wire.Switch, "core%d", 0, half*half, k)
	b.hosts(leaves, half)
	for i := range leaves {
		pod, place := i/half, i%half
		for up := range half {
			b.cable(leaves[i], 1+half+up, aggs[pod*half+up], 1+place)
			b.cable(aggs[i], 1+half+up, cores[place*half+up], 1+pod)
		}
	}
}

// ibdmDemo has the shape and names of the fabric in ibutils' diagnostics demo:
// 128 hosts on 11 leaves, each with two cables to each of 6 spines. The last four
// leaves are short of one host and of one of those cables.
func ibdmDemo(b *builder, _ map[string]int) {
	const ports, fullLeaves = 24, 7
	// This order gives the GUIDs, and so the routes, that the demo's own file gets.
	leaves := b.nodes(wire.Switch, "SL1-%d/U1", 1, 1, ports)
	spines := b.nodes(wire.Switch, "SL2-%d/U1", 1, 6, ports)
	leaves = append(leaves, b.nodes(wire.Switch, "SL1-%d/U1", 2, 10, ports)...)
	hosts := b.nodes(wire.CA, "H-%d/U1", 1, 128, 2)
	used := make([]int, len(spines)) // the last port that is taken on each spine
	for l, leaf := range leaves {
		count, shortSpine := ports/2, -1
		if l >= fullLeaves {
			count, shortSpine = count-1, len(spines)-1-(l-fullLeaves)
		}
		for i, host := range hosts[:count] {
			b.cable(host, 1, leaf, 1+i)
		}
		hosts = hosts[count:]
		port := ports / 2
		for up := range 2 * len(spines) {
			if s := up / 2; s != shortSpine || up%2 == 0 {
				port++
				used[s]++
				b.cable(leaf, port, spines[s], used[s])
			}
		}
	}
}
