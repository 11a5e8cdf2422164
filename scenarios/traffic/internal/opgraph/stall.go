package opgraph

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/internal/base/phrase"
)

// stall is a dry run that has stopped before its end, in a graph whose edges have no cycle.
type stall struct {
	graph    *Graph
	states   []opState
	waiting  []OpIndex
	reversed *Graph // has an edge from each op to those that it waits for
	sends    map[address]*tally
	receives map[address]*tally
	calls    map[int32]OpIndex // by call, an op that has not started
}

// address is an envelope at one rank.
type address struct {
	to Rank
	envelope
}

func addressOf(op *Op) address {
	if op.Kind == Send {
		return address{op.Peer, envelope{op.Rank, op.Tag}}
	}
	return address{op.Rank, envelope{op.Peer, op.Tag}}
}

// tally counts the sends that an address accepts, or the receives that have just that address.
type tally struct {
	all, started int
	rendezvous   int
	unstarted    OpIndex // the first that has not started, if started < all
}

func newStall(p *Progress) *stall {
	g := p.graph
	s := &stall{
		graph: g, states: p.states, waiting: p.Waiting(), reversed: g.reversed(),
		sends: map[address]*tally{}, receives: map[address]*tally{}, calls: map[int32]OpIndex{},
	}
	for _, index := range s.waiting {
		s.watch(&g.Ops[index])
	}
	for index := range g.Ops {
		s.count(OpIndex(index))
	}
	return s
}

func (g *Graph) reversed() *Graph {
	b := &Builder{graph: Graph{Ops: g.Ops}, links: make([]link, 0, len(g.edges))}
	for from := range g.Ops {
		for _, e := range g.edgesFrom(OpIndex(from)) {
			b.AddEdge(e.to(), e.event(), OpIndex(from))
		}
	}
	return b.Graph()
}

// watch has count keep the tallies that bear on a waiting op. All others could be millions.
func (s *stall) watch(op *Op) {
	if op.Kind == Collective {
		return
	}
	at := addressOf(op)
	s.sends[at] = new(tally)
	for _, wanted := range at.accepted() {
		s.receives[address{at.to, wanted}] = new(tally)
	}
}

func (s *stall) count(index OpIndex) {
	op := &s.graph.Ops[index]
	hasStarted := s.states[index] <= started
	switch at := addressOf(op); op.Kind {
	case Send:
		for _, wanted := range at.accepted() {
			s.sends[address{at.to, wanted}].add(op, index, hasStarted)
		}
	case Receive:
		s.receives[at].add(op, index, hasStarted)
	case Collective:
		if !hasStarted {
			s.calls[op.Call] = index
		}
	case Compute:
	}
}

// add does nothing to a nil tally.
func (t *tally) add(op *Op, index OpIndex, hasStarted bool) {
	if t == nil {
		return
	}
	if hasStarted {
		t.started++
	} else if t.started == t.all {
		t.unstarted = index
	}
	t.all++
	if op.Mode == Rendezvous {
		t.rendezvous++
	}
}

// partners counts the ops that could match a send or a receive.
func (s *stall) partners(op *Op) (sum tally) {
	at := addressOf(op)
	if op.Kind == Receive {
		return *s.sends[at]
	}
	for _, wanted := range at.accepted() {
		t := s.receives[address{at.to, wanted}]
		if t.started < t.all {
			sum.unstarted = t.unstarted
		}
		sum.all += t.all
		sum.started += t.started
	}
	return sum
}

// findSurplus names a waiting op of which the whole graph has more than it has partners for them.
func (s *stall) findSurplus() error {
	for _, index := range s.waiting {
		op := &s.graph.Ops[index]
		if op.Kind == Collective {
			continue
		}
		at := addressOf(op)
		own, ownName, partnerName := s.receives[at].all, "such receive", "send"
		if op.Kind == Send {
			own, ownName, partnerName = s.sends[at].rendezvous, "such send", "receive"
		}
		switch partners := s.partners(op).all; {
		case partners == 0:
			return fmt.Errorf("%s is unmatched: there is no %s for it", s.graph.Describe(index), partnerName)
		case partners < own:
			return fmt.Errorf("%s is unmatched: the rank has %s, with only %s for them", s.graph.Describe(index), phrase.Count(own, ownName), phrase.Count(partners, partnerName))
		}
	}
	return nil
}

// searchSteps bounds the work of isCertain, for each op and edge of the graph.
const searchSteps = 32

// isCertain reports whether every timing stops here at the latest. To get further, some waiting op must take a
// partner that has started, and that another op has taken here. That cannot be if the op depends on as many ops
// with its own address as there are such partners, since those ops always come first.
func (s *stall) isCertain() bool {
	steps := searchSteps * (len(s.graph.Ops) + len(s.graph.edges))
	visitors := slices.Repeat([]OpIndex{-1}, len(s.graph.Ops)) // by op, the last search that has reached it
	for _, index := range s.waiting {
		op := &s.graph.Ops[index]
		if op.Kind == Collective {
			continue
		}
		spare := s.partners(op).started
		for stack := []OpIndex{index}; spare > 0; {
			if len(stack) == 0 || steps < 0 {
				return false
			}
			edges := s.reversed.edgesFrom(stack[len(stack)-1])
			stack = stack[:len(stack)-1]
			steps -= len(edges)
			for _, e := range edges {
				if visitors[e.to()] == index {
					continue
				}
				visitors[e.to()] = index
				stack = append(stack, e.to())
				if earlier := &s.graph.Ops[e.to()]; earlier.Kind == op.Kind && addressOf(earlier) == addressOf(op) {
					spare--
				}
			}
		}
	}
	return true
}

// explain goes from each op to one that it waits for, until one has no partner left or comes round again.
func (s *stall) explain() error {
	var chain []OpIndex
	places := map[OpIndex]int{}
	for op := s.waiting[0]; ; {
		if place, again := places[op]; again {
			return s.deadlock(chain[place:])
		}
		partner, found := s.unstartedPartner(&s.graph.Ops[op])
		if !found {
			return fmt.Errorf("%s is unmatched: all that could match it are taken by earlier ones", s.graph.Describe(op))
		}
		places[op] = len(chain)
		chain = append(chain, op, partner)
		var blocked OpIndex
		op, blocked = s.blocker(partner)
		if blocked != partner {
			chain = append(chain, blocked)
		}
	}
}

func (s *stall) deadlock(ring []OpIndex) error {
	g := s.graph
	return fmt.Errorf("%s never ends, since it is in a deadlock: it waits for%s\n  which waits for the first", g.Describe(ring[0]), g.describeChain(ring[1:], "which waits for"))
}

func (s *stall) unstartedPartner(op *Op) (partner OpIndex, found bool) {
	if op.Kind == Collective {
		return s.calls[op.Call], true
	}
	partners := s.partners(op)
	return partners.unstarted, partners.started < partners.all
}

// blocker returns a waiting op that keeps another from starting, and the one that it blocks directly on the way there.
func (s *stall) blocker(op OpIndex) (waiting, blocked OpIndex) {
	seen := map[OpIndex]bool{op: true}
	for queue := []OpIndex{op}; ; queue = queue[1:] {
		for _, e := range s.reversed.edgesFrom(queue[0]) {
			switch earlier := e.to(); {
			case s.states[earlier] == started && e.event() == OnEnd:
				return earlier, queue[0]
			case s.states[earlier] > started && !seen[earlier]:
				seen[earlier] = true
				queue = append(queue, earlier)
			}
		}
	}
}
