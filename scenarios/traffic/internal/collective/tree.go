package collective

import (
	"math/bits"

	"github.com/ibsim/ibsim/scenarios/traffic/internal/opgraph"
)

// relay passes a channel's part of the vector, slice by slice, from the same peers to the same others.
type relay struct {
	plan    *Plan
	channel Channel
	step    Step
	slice   int64
}

func (r *relay) receivers() []Peer { return r.step.To }

func (r *relay) Next(step *Step) bool {
	p := r.plan
	if r.slice == p.slices {
		return false
	}
	*step = r.step
	step.Offset, step.Bytes = span(p.call.Bytes, int64(r.channel)*p.slices+r.slice, int64(p.channels)*p.slices)
	r.slice++
	return true
}

// chainStrand follows a ring, which a broadcast enters at its root and a reduce leaves there.
func (p *Plan) chainStrand(place Place, c Channel) Strand {
	r, n := p.group.ringOf(c), p.group.Size()
	step := Step{Sums: p.call.Operation == opgraph.Reduce}
	at, first := r.position[place], r.position[p.call.Root]
	if step.Sums {
		first++
	}
	step.Round = (at - first + 2*n) % n
	if step.Round > 0 {
		step.From = []Peer{{r.at(at - 1), c}}
	}
	if step.Round < n-1 {
		step.To = []Peer{{r.at(at + 1), c}}
	}
	return &relay{plan: p, channel: c, step: step}
}

// treeStrands sums up a tree, and hands the result down.
func (p *Plan) treeStrands(place Place, c Channel) []Strand {
	up, down := p.group.treeNeighbours(place, c)
	if up == nil {
		return []Strand{&relay{plan: p, channel: c, step: Step{From: down, To: down, Sums: true, Round: 1}}}
	}
	return []Strand{
		&relay{plan: p, channel: c, step: Step{From: down, To: up, Sums: true}},
		&relay{plan: p, channel: c, step: Step{From: up, To: down, Round: 1}},
	}
}

// treeNeighbours joins the servers by a binary tree, and the members of each by a chain below the one that has the adapter.
// A rail's channels take the two trees of the pair in turn.
func (g *Group) treeNeighbours(place Place, c Channel) (up, down []Peer) {
	r, server := g.ringOf(c), g.serverOf[place]
	head := func(server int) Place { return g.servers[server].members[r.gates[server].owner] }
	at := r.position[place]
	if at+1 < len(r.order) && g.serverOf[r.order[at+1]] == server {
		down = []Peer{{r.order[at+1], c}}
	}
	if place != head(server) {
		return []Peer{{r.order[at-1], c}}, down
	}
	parent, children := doubleTree(len(g.servers), server, int(c)/len(g.rings)%2 == 1)
	for _, child := range children {
		down = append(down, Peer{head(child), c})
	}
	if parent != noParent {
		up = []Peer{{head(parent), c}}
	}
	return up, down
}

const noParent = -1

// doubleTree returns a node's neighbours in one of two trees. The second is the first mirrored, or shifted by one
// if the nodes are odd in number. So a node with children in one is a leaf in the other, and all send about as much.
func doubleTree(nodes, node int, second bool) (parent int, children []int) {
	if !second {
		return binaryTree(nodes, node)
	}
	to := func(node int) int { return nodes - 1 - node }
	back := to
	if nodes%2 == 1 {
		to = func(node int) int { return (node + nodes - 1) % nodes }
		back = func(node int) int { return (node + 1) % nodes }
	}
	parent, children = binaryTree(nodes, to(node))
	for i := range children {
		children[i] = back(children[i])
	}
	if parent != noParent {
		parent = back(parent)
	}
	return parent, children
}

// binaryTree has its root at 0, and its leaves at the odd nodes. A node's height is the place of its lowest set bit.
func binaryTree(nodes, node int) (parent int, children []int) {
	if node == 0 {
		if nodes > 1 {
			children = []int{1 << (bits.Len(uint(nodes-1)) - 1)}
		}
		return noParent, children
	}
	bit := node & -node
	parent = node ^ bit | 2*bit
	if parent >= nodes {
		parent = node ^ bit
	}
	if bit > 1 {
		children = append(children, node-bit/2)
	}
	for step := bit / 2; step > 0; step /= 2 {
		if node+step < nodes {
			return parent, append(children, node+step)
		}
	}
	return parent, children
}
