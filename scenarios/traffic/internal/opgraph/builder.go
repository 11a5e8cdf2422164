package opgraph

import "slices"

// Builder puts a graph together. It checks nothing.
type Builder struct {
	graph   Graph
	links   []link
	quorums map[OpIndex]int32
}

// link is an edge with the op that it leaves.
type link struct {
	from OpIndex
	edge edge
}

// NewBuilder starts a graph of so many ranks.
func NewBuilder(ranks int) *Builder {
	return &Builder{graph: Graph{Ranks: ranks}, quorums: map[OpIndex]int32{}}
}

// grow makes room for so many more ops and edges.
func (b *Builder) grow(ops, edges int) {
	b.graph.Ops = slices.Grow(b.graph.Ops, ops)
	b.links = slices.Grow(b.links, edges)
}

// Add adds an op. Of the ops that are ready on one rank, the one added first starts first.
func (b *Builder) Add(op Op) OpIndex {
	b.graph.Ops = append(b.graph.Ops, op)
	return OpIndex(len(b.graph.Ops) - 1)
}

// AddGroup returns the place of a new group, for [Call.Group].
func (b *Builder) AddGroup(members []Rank) int32 {
	b.graph.Groups = append(b.graph.Groups, members)
	return int32(len(b.graph.Groups) - 1)
}

// AddCall returns the place of a new collective, for [Op.Call].
func (b *Builder) AddCall(call Call) int32 {
	b.graph.Calls = append(b.graph.Calls, call)
	return int32(len(b.graph.Calls) - 1)
}

// AddEdge has the op to wait for the start or the end of the op from.
func (b *Builder) AddEdge(from OpIndex, on Event, to OpIndex) {
	b.links = append(b.links, link{from, newEdge(to, on)})
}

// SetNeeds lets an op start once so many of its incoming edges have fired, in place of all.
func (b *Builder) SetNeeds(op OpIndex, edges int32) { b.quorums[op] = edges }

// Graph returns the graph, with every op counted in Operations. The builder must not be used again.
func (b *Builder) Graph() *Graph {
	g := b.graph
	g.Operations = len(g.Ops)
	g.needs = make([]int32, len(g.Ops))
	g.firstEdge = make([]int32, len(g.Ops)+1)
	g.edges = make([]edge, len(b.links))
	for _, l := range b.links {
		g.firstEdge[l.from]++
		g.needs[l.edge.to()]++
		g.crosses = g.crosses || g.Ops[l.from].Rank != g.Ops[l.edge.to()].Rank
	}
	for op, edges := range b.quorums {
		g.needs[op] = edges
	}

	// A counting sort: each entry first marks the end of its op's edges, and moves back to their start.
	for op := range g.Ops {
		g.firstEdge[op+1] += g.firstEdge[op]
	}
	for i := len(b.links) - 1; i >= 0; i-- {
		l := b.links[i]
		g.firstEdge[l.from]--
		g.edges[g.firstEdge[l.from]] = l.edge
	}
	*b = Builder{}
	return &g
}
