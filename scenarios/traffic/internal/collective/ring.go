package collective

import "github.com/ibsim/ibsim/scenarios/traffic/internal/opgraph"

// ringStrand passes the members' shares round a ring. In each loop it sends one chunk, passes on
// those that reach it, and keeps the last. A chunk that is summed sets out just after its owner, and so ends there.
type ringStrand struct {
	plan           *Plan
	channel        Channel
	ring           *ring
	previous, next [1]Peer
	firstOwner     int // the position of the member whose chunk it sends first
	sumRounds      int // in how many of the rounds chunks are summed

	loop, slice int64
	round       int
}

func (p *Plan) ringStrand(place Place, c Channel) Strand {
	r := p.group.ringOf(c)
	at := r.position[place]
	s := &ringStrand{plan: p, channel: c, ring: r, previous: [1]Peer{{r.at(at - 1), c}}, next: [1]Peer{{r.at(at + 1), c}}, firstOwner: at}
	if p.call.Operation != opgraph.AllGather {
		s.firstOwner, s.sumRounds = at-1, p.group.Size()-1
	}
	return s
}

func (s *ringStrand) receivers() []Peer { return s.next[:] }

func (s *ringStrand) Next(step *Step) bool {
	p := s.plan
	if s.loop == p.loops {
		return false
	}
	*step = Step{Round: s.round, Sums: s.round <= s.sumRounds}
	if s.round > 0 {
		step.From = s.previous[:]
	}
	if s.round < p.Rounds() {
		step.To = s.next[:]
	}
	owner := int64(s.ring.at(s.firstOwner - s.round))
	perChannel := p.loops * p.slices
	perShare := int64(p.channels) * perChannel
	piece := owner*perShare + int64(s.channel)*perChannel + s.loop*p.slices + s.slice
	step.Offset, step.Bytes = span(p.call.Bytes, piece, perShare*int64(p.group.Size()))
	s.advance()
	return true
}

func (s *ringStrand) advance() {
	s.slice++
	if s.slice == s.plan.slices {
		s.slice = 0
		s.round++
	}
	if s.round > s.plan.Rounds() {
		s.round = 0
		s.loop++
	}
}
