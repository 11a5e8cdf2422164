package opgraph

import (
	"fmt"

	"github.com/ibsim/ibsim/internal/base/phrase"
)

// Describe names an op for a message, such as "halo.goal:7: rank 0's send of 8 bytes to rank 1 with tag 2".
func (g *Graph) Describe(index OpIndex) string {
	op := g.Ops[index]
	text := fmt.Sprintf("rank %d's %s", op.Rank, g.action(op))
	if g.locate == nil {
		return text
	}
	return g.locate(op) + ": " + text
}

func (g *Graph) action(op Op) string {
	switch op.Kind {
	case Send:
		return fmt.Sprintf("send of %s to %v with %v", countBytes(op.Bytes), op.Peer.phrase(), op.Tag.phrase())
	case Receive:
		return fmt.Sprintf("receive of %s from %v with %v", countBytes(op.Bytes), op.Peer.phrase(), op.Tag.phrase())
	case Collective:
		if op.Call == noCall {
			return "collective"
		}
		call := g.Calls[op.Call]
		return fmt.Sprintf("%v of %s among %s", call.Operation, countBytes(call.Bytes), phrase.Count(len(g.Groups[call.Group]), "rank"))
	default:
		return fmt.Sprintf("computation of %v", op.Time)
	}
}

func countBytes(n int64) string { return phrase.Count(int(n), "byte") }

func (r Rank) phrase() string {
	if r == AnyRank {
		return "any rank"
	}
	return fmt.Sprintf("rank %d", r)
}

func (t Tag) phrase() string {
	if t == AnyTag {
		return "any tag"
	}
	return fmt.Sprintf("tag %d", t)
}

// maxChain is how many ops of a cycle a message names.
const maxChain = 6

// describeChain gives each op a line of its own, and puts the words of the link before all but the first.
func (g *Graph) describeChain(ops []OpIndex, link string) string {
	text := "\n  " + g.Describe(ops[0])
	for _, op := range ops[1:min(len(ops), maxChain)] {
		text += fmt.Sprintf("\n  %s %s", link, g.Describe(op))
	}
	if len(ops) > maxChain {
		text += fmt.Sprintf("\n  and so on through %d more, the last of", len(ops)-maxChain)
	}
	return text
}
