package opgraph

import "github.com/ibsim/ibsim/internal/base/queues"

// Progress is one play of a graph: it knows which ops may start. Its state is kept by rank, so that different
// threads may call Next, End and Left for different ranks, unless an edge crosses ranks.
type Progress struct {
	graph  *Graph
	states []opState
	ranks  []rankProgress
	woken  queues.Ring[Rank]
}

// opState is, if above 0, how many of an op's incoming edges have yet to fire.
type opState int32

const (
	ready   opState = 0
	started opState = -1
	ended   opState = -2
)

type rankProgress struct {
	ready   opQueue
	streams []streamProgress // by Stream
	left    int
	woken   bool
}

type streamProgress struct {
	busy   bool
	parked opQueue // ready ops that found the stream busy
}

// opQueue yields the lowest index first.
type opQueue struct{ queues.Heap[struct{}] }

func (q *opQueue) push(op OpIndex) { q.PushRanked(0, uint64(op), struct{}{}) }

func (q *opQueue) pop() OpIndex {
	op := OpIndex(q.NextRank())
	q.Pop()
	return op
}

// NewProgress returns a play in which nothing has started.
func NewProgress(g *Graph) *Progress {
	p := &Progress{graph: g, states: make([]opState, len(g.Ops)), ranks: make([]rankProgress, g.Ranks)}
	p.Reset()
	return p
}

// Reset starts the play anew, for all ranks.
func (p *Progress) Reset() {
	clear(p.ranks)
	p.woken = queues.Ring[Rank]{}
	for i, needs := range p.graph.needs {
		rank := &p.ranks[p.graph.Ops[i].Rank]
		rank.left++
		p.states[i] = opState(needs)
		if needs == 0 {
			rank.ready.push(OpIndex(i))
		}
	}
}

// Next starts the rank's lowest op that may start now: its edges have fired, and its stream is free.
// That fires the op's OnStart edges.
func (p *Progress) Next(r Rank) (op OpIndex, found bool) {
	rank := &p.ranks[r]
	for rank.ready.Len() > 0 {
		op = rank.ready.pop()
		if stream := rank.stream(p.graph.Ops[op].Stream); stream != nil {
			if stream.busy {
				stream.parked.push(op)
				continue
			}
			stream.busy = true
		}
		p.states[op] = started
		p.fire(op, OnStart)
		return op, true
	}
	return 0, false
}

// stream returns nil for NoStream.
func (r *rankProgress) stream(s Stream) *streamProgress {
	if s == NoStream {
		return nil
	}
	if int(s) >= len(r.streams) {
		r.streams = queues.Extend(r.streams, int(s)+1)
	}
	return &r.streams[s]
}

// End ends an op that Next has started. That frees its stream, and fires its OnEnd edges.
func (p *Progress) End(op OpIndex) {
	if p.states[op] != started {
		panic("opgraph: an op ends that is not running: " + p.graph.Describe(op))
	}
	p.states[op] = ended
	rank := &p.ranks[p.graph.Ops[op].Rank]
	rank.left--
	if stream := rank.stream(p.graph.Ops[op].Stream); stream != nil {
		stream.busy = false
		if stream.parked.Len() > 0 {
			rank.ready.push(stream.parked.pop())
		}
	}
	p.fire(op, OnEnd)
}

func (p *Progress) fire(from OpIndex, event Event) {
	for _, e := range p.graph.edgesFrom(from) {
		to := e.to()
		if e.event() != event || p.states[to] <= ready {
			continue
		}
		p.states[to]--
		if p.states[to] != ready {
			continue
		}
		r := p.graph.Ops[to].Rank
		p.ranks[r].ready.push(to)
		if r != p.graph.Ops[from].Rank {
			p.wake(r)
		}
	}
}

func (p *Progress) wake(r Rank) {
	if !p.ranks[r].woken {
		p.ranks[r].woken = true
		p.woken.Push(r)
	}
}

// NextWoken takes the next rank on which an edge from another rank has made an op ready.
// It finds none unless the graph CrossesRanks.
func (p *Progress) NextWoken() (r Rank, found bool) {
	if p.woken.Len() == 0 {
		return 0, false
	}
	r = p.woken.Pop()
	p.ranks[r].woken = false
	return r, true
}

// Left returns how many of a rank's ops have not ended.
func (p *Progress) Left(r Rank) int { return p.ranks[r].left }

// Waiting lists the ops of all ranks that have started and not ended, lowest first.
func (p *Progress) Waiting() []OpIndex {
	var ops []OpIndex
	for op, state := range p.states {
		if state == started {
			ops = append(ops, OpIndex(op))
		}
	}
	return ops
}
