package collective

import "github.com/ibsim/ibsim/scenarios/traffic/internal/opgraph"

const (
	// pairLanes is how many peers a member exchanges with at a time.
	pairLanes = 32
	// slicesAhead is how many slices a lane sends before it waits for the first of its own.
	// With more, two members could both find their buffers full.
	slicesAhead = 6
)

// pairStrand is one lane of an exchange between all pairs. In the round d a member sends to the one d places after it,
// and receives from the one d before it. The lanes take the rounds in turn.
type pairStrand struct {
	plan           *Plan
	place          Place
	lane, lanes    int
	channel        int
	slices         int64 // in all its rounds, each way
	sent, received int64
	peer           [1]Peer
}

func (p *Plan) pairStrands(place Place) (strands []Strand) {
	rounds := p.Rounds()
	lanes := min(rounds, pairLanes)
	for lane := range lanes {
		own := (rounds - lane + lanes - 1) / lanes
		for channel := range p.channels {
			strands = append(strands, &pairStrand{plan: p, place: place, lane: lane, lanes: lanes, channel: channel, slices: int64(own) * p.slices})
		}
	}
	return strands
}

func (s *pairStrand) peerAt(distance int) Place {
	n := s.plan.group.Size()
	return Place((int(s.place) + distance + n) % n)
}

func (s *pairStrand) receivers() (peers []Peer) {
	for round := s.lane; round < s.plan.Rounds(); round += s.lanes {
		if to := s.peerAt(round + 1); s.plan.exchanges(s.place, to) {
			peers = append(peers, Peer{to, direct(s.channel)})
		}
	}
	return peers
}

// exchanges reports whether one member has a share for another.
func (p *Plan) exchanges(from, to Place) bool {
	switch root := Place(p.call.Root); p.call.Operation {
	case opgraph.Gather:
		return to == root
	case opgraph.Scatter:
		return from == root
	}
	return true
}

func (s *pairStrand) Next(step *Step) bool {
	for s.received < s.slices {
		if s.sent < min(s.received+slicesAhead, s.slices) {
			s.fill(step, s.sent, +1)
			s.sent++
			if s.plan.exchanges(s.place, s.peer[0].Place) {
				step.To, step.FromInput = s.peer[:], true
				return true
			}
			continue
		}
		s.fill(step, s.received, -1)
		s.received++
		if s.plan.exchanges(s.peer[0].Place, s.place) {
			step.From = s.peer[:]
			return true
		}
	}
	return false
}

// fill finds the peer of a slice, in some direction, and the slice's piece of that peer's share.
func (s *pairStrand) fill(step *Step, slice int64, direction int) {
	p := s.plan
	round := s.lane + s.lanes*int(slice/p.slices)
	s.peer[0] = Peer{s.peerAt(direction * (round + 1)), direct(s.channel)}
	share := p.call.Bytes / int64(p.group.Size())
	offset, bytes := span(share, int64(s.channel)*p.slices+slice%p.slices, int64(p.channels)*p.slices)
	*step = Step{Offset: int64(s.peer[0].Place)*share + offset, Bytes: bytes, Round: round}
}
