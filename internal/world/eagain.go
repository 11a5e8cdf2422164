package world

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/sim/vtime"
)

// lag is how far a program has fallen behind by waiting where RDM returns EAGAIN.
// RC would have taken those sends at once, so their latencies count from when the program would have got to them.
type lag struct {
	behind vtime.Duration
	asOf   vtime.Time // a later time means that the program has since waited for something else
}

// noteSleep keeps the program as far behind as it was: it would have slept as long over RC.
func (l *lag) noteSleep(from, to vtime.Time) {
	if l.asOf == from {
		l.asOf = to
	}
}

// wanted returns when the program would have come to its present operation, had none been refused.
func (l lag) wanted(now vtime.Time) vtime.Time {
	if l.asOf != now {
		return now
	}
	return now.Add(-l.behind)
}

// NoteWaitFor follows a wait for something that came about at that time. The program could not have got past it any sooner.
func (s *Scheduler) NoteWaitFor(at vtime.Time) {
	if p := s.current; p != nil {
		p.lag.behind = min(p.lag.behind, s.Now().Sub(at))
	}
}

// Attempt tells an operation that is tried again from a new one.
type Attempt struct {
	Peer wire.Address
	ID   uint64
}

// Poster posts the operations of one RDM endpoint, and has the latency of each count from when it was first wanted.
type Poster struct {
	host     *Host
	meter    *measure.Meter
	refused  map[Attempt]refusal
	byPeer   map[wire.Address]lag // a program that serves other peers meanwhile is late only for this one
	accepted int                  // operations so far
}

// refusal is the first try of an operation.
type refusal struct {
	wanted   vtime.Time
	accepted int // the Poster's count at that time
}

// NewPoster takes the endpoint's meter.
func NewPoster(h *Host, meter *measure.Meter) *Poster {
	return &Poster{host: h, meter: meter, refused: map[Attempt]refusal{}, byPeer: map[wire.Address]lag{}}
}

// programLag returns the running program's lag. A callback cannot wait, so it has none that lasts.
func (p *Poster) programLag() *lag {
	program := p.host.Caller().current
	if program == nil {
		return new(lag)
	}
	if p.meter.Idle() { // with no send left over, it has caught up
		program.lag = lag{}
	}
	return &program.lag
}

// Try posts an operation once.
func (p *Poster) Try(a Attempt, post func() (accepted bool)) (accepted bool) {
	if p.meter.Claimed() {
		return post()
	}
	now, program := p.host.Now(), p.programLag()
	first, retried := p.refused[a]
	if !retried {
		first = refusal{min(program.wanted(now), p.byPeer[a.Peer].wanted(now)), p.accepted}
	}
	accepted = post()
	if !accepted {
		p.refused[a] = first
		return false
	}
	p.backdate(a, now, first.wanted)
	late := lag{behind: now.Sub(first.wanted), asOf: now}
	if retried {
		delete(p.refused, a)
		p.byPeer[a.Peer] = late
	}
	if retried && first.accepted == p.accepted { // it did nothing but try again
		*program = late
	}
	p.accepted++
	return true
}

// Insist posts an operation, and calls await whenever it is refused.
func (p *Poster) Insist(a Attempt, post func() (accepted bool), await func(peer wire.Address)) {
	program := p.programLag()
	wanted := program.wanted(p.host.Now())
	for !post() {
		p.host.Note(func() { p.meter.Ledger.Blocked++ })
		await(a.Peer)
		p.host.Note(func() { p.meter.Ledger.Blocked-- })
	}
	now := p.host.Now()
	p.backdate(a, now, wanted)
	*program = lag{behind: now.Sub(wanted), asOf: now}
}

func (p *Poster) backdate(a Attempt, now, wanted vtime.Time) {
	if wanted != now {
		p.host.Note(func() { p.meter.Backdate(a.ID, now, wanted) })
	}
}
