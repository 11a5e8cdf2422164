package opgraph

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMailboxMatchesAsTwoPlainListsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	b := NewBuilder(3)
	for range 5000 {
		if random.IntN(2) == 0 {
			b.Add(Op{Kind: Send, Rank: Rank(random.IntN(3)), Tag: Tag(random.IntN(3))})
		} else {
			b.Add(Op{Kind: Receive, Peer: Rank(random.IntN(4) - 1), Tag: Tag(random.IntN(4) - 1)})
		}
	}
	g := b.Graph()
	accepts := func(receive, send Op) bool {
		return receive.Kind == Receive && send.Kind == Send &&
			(receive.Peer == -1 || receive.Peer == send.Rank) && (receive.Tag == -1 || receive.Tag == send.Tag)
	}
	mailbox := NewMailbox[OpIndex](g)
	var waiting []OpIndex
	for i, op := range g.Ops {
		var got OpIndex
		var matched bool
		if op.Kind == Send {
			got, matched = mailbox.Arrive(op.Rank, op.Tag, OpIndex(i))
		} else {
			got, matched = mailbox.Post(OpIndex(i))
		}
		place := slices.IndexFunc(waiting, func(other OpIndex) bool { return accepts(op, g.Ops[other]) || accepts(g.Ops[other], op) })
		if matched != (place >= 0) || matched && got != waiting[place] {
			t.Fatalf("op %d takes %d (%v), want place %d of %v", i, got, matched, place, waiting)
		}
		if matched {
			waiting = slices.Delete(waiting, place, place+1)
		} else {
			waiting = append(waiting, OpIndex(i))
		}
	}
	sends := slices.DeleteFunc(waiting, func(op OpIndex) bool { return g.Ops[op].Kind != Send })
	if got := mailbox.Unexpected(); !slices.Equal(got, sends) {
		t.Errorf("%v are unexpected, want %v", got, sends)
	}
}
