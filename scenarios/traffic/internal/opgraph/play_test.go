package opgraph

import (
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/base/fileset"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/sim/vtime"
)

const ns, us = vtime.Nanosecond, vtime.Microsecond

// player plays a graph on a network that has no limit but a latency, which a collective takes once.
type player struct {
	graph     *Graph
	latency   vtime.Duration
	progress  *Progress
	mailboxes []*Mailbox[OpIndex]
	joined    map[int32][]OpIndex
	events    queues.Heap[func()]
	now       vtime.Time
}

// play returns when the last op ends, and whether all do.
func play(g *Graph, latency vtime.Duration) (end vtime.Duration, finished bool) {
	p := &player{graph: g, latency: latency, progress: NewProgress(g), joined: map[int32][]OpIndex{}}
	for range g.Ranks {
		p.mailboxes = append(p.mailboxes, NewMailbox[OpIndex](g))
	}
	for rank := range g.Ranks {
		p.advance(Rank(rank))
	}
	for p.events.Len() > 0 {
		var event func()
		p.now, event = p.events.Pop()
		event()
	}
	left := 0
	for rank := range g.Ranks {
		left += p.progress.Left(Rank(rank))
	}
	return p.now.Sub(0), left == 0
}

func (p *player) advance(rank Rank) {
	for more := true; more; rank, more = p.progress.NextWoken() {
		for op, found := p.progress.Next(rank); found; op, found = p.progress.Next(rank) {
			p.start(op)
		}
	}
}

func (p *player) endAfter(wait vtime.Duration, op OpIndex) {
	p.events.Push(p.now.Add(wait), func() {
		p.progress.End(op)
		p.advance(p.graph.Ops[op].Rank)
	})
}

func (p *player) start(index OpIndex) {
	switch op := p.graph.Ops[index]; op.Kind {
	case Compute:
		p.endAfter(op.Time, index)
	case Send:
		p.send(index, op)
	case Receive:
		if send, matched := p.mailboxes[op.Rank].Post(index); matched {
			p.match(send, index)
		}
	case Collective:
		p.joined[op.Call] = append(p.joined[op.Call], index)
		if len(p.joined[op.Call]) == len(p.graph.Groups[p.graph.Calls[op.Call].Group]) {
			for _, member := range p.joined[op.Call] {
				p.endAfter(p.latency, member)
			}
		}
	}
}

func (p *player) send(index OpIndex, op Op) {
	switch op.Mode {
	case Eager:
		p.endAfter(0, index)
	case Pushed:
		p.endAfter(2*p.latency, index)
	case Rendezvous:
	}
	p.events.Push(p.now.Add(p.latency), func() {
		if receive, matched := p.mailboxes[op.Peer].Arrive(op.Rank, op.Tag, index); matched {
			p.match(index, receive)
		}
	})
}

func (p *player) match(send, receive OpIndex) {
	p.endAfter(0, receive)
	if p.graph.Ops[send].Mode == Rendezvous {
		p.endAfter(p.latency, send)
	}
}

func readText(text string) (*Graph, error) {
	return Read([]fileset.File{{Path: "f", Data: text}}, Roofline{})
}

func mustRead(t *testing.T, text string) *Graph {
	t.Helper()
	g, err := readText(text)
	testkit.Must(t, err)
	return g
}

func wantEnd(t *testing.T, name string, g *Graph, latency, want vtime.Duration) {
	t.Helper()
	if end, finished := play(g, latency); end != want || !finished {
		t.Errorf("%s ends at %v (finished: %v), want %v", name, end, finished, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}
