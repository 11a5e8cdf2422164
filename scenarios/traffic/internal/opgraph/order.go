package opgraph

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/internal/base/graph"
)

// inOrder returns the ops so that each comes after those that it waits for, and otherwise lowest first.
// It fails if the edges have a cycle that keeps some op from starting.
func (g *Graph) inOrder() ([]OpIndex, error) {
	waits := slices.Clone(g.needs)
	var ready opQueue
	for op, n := range waits {
		if n == 0 {
			ready.push(OpIndex(op))
		}
	}
	order := make([]OpIndex, 0, len(g.Ops))
	for ready.Len() > 0 {
		op := ready.pop()
		order = append(order, op)
		for _, e := range g.edgesFrom(op) {
			waits[e.to()]--
			if waits[e.to()] == 0 {
				ready.push(e.to())
			}
		}
	}
	if len(order) == len(g.Ops) {
		return order, nil
	}

	ring := graph.FindCycle(len(g.Ops), func(next []int, from int) []int {
		for _, e := range g.edgesFrom(OpIndex(from)) {
			if waits[e.to()] > 0 {
				next = append(next, int(e.to()))
			}
		}
		return next
	})
	slices.Reverse(ring[1:]) // edges lead to the op that waits
	var chain []OpIndex
	for _, op := range ring {
		chain = append(chain, OpIndex(op))
	}
	if len(chain) == 1 {
		return nil, fmt.Errorf("%s never starts, since it depends on itself, in a cycle", g.Describe(chain[0]))
	}
	return nil, fmt.Errorf("%s never starts, since it is in a cycle: it depends on%s\n  which depends on the first", g.Describe(chain[0]), g.describeChain(chain[1:], "which depends on"))
}
