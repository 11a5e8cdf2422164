package traffic

import (
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// This file is what the hosts do. It is confined to them where it can be, so that a run may use several threads.
// So it touches only a sender's own state: its sender, due, freed, arrivals and peers. All else is kept by notes: see books.go.

// sender feeds one window: of a flow or, under Uniform or Load, of all flows from a host.
type sender struct {
	next     messageID
	pair     // of that message
	unposted int
	open     int32
	holds    bool // the latch
}

// canBeConfined is false where one host's news makes another act at once.
func (s *Spec) canBeConfined() bool {
	isBuiltIn := s.Transport == RDM || s.Transport == RC || s.Transport == UD
	connectsAsItGoes := s.Pattern == Uniform && s.Transport == RC && s.Sizes == nil
	return isBuiltIn && !connectsAsItGoes && s.Rendezvous == 0 && s.Pattern != PingPong && !hasTriggers(s.List)
}

// after calls fn as the code of a host, or else of the scenario.
func (f *Flows) after(host hostIndex, d vtime.Duration, fn func()) sim.Timer {
	if f.confined {
		return f.hosts[host].After(d, fn)
	}
	return f.run.After(d, fn)
}

func (f *Flows) senderOf(id flowID) senderID {
	if f.spec.Pattern == Uniform {
		return senderID(int(id) % len(f.hosts))
	}
	return senderID(int(id) / f.spec.pairsPerSender())
}

// post sends a sender's next message, and reports whether it could.
func (f *Flows) post(index senderID) bool {
	s := &f.senders[index]
	if s.unposted == 0 || int(s.open) == f.spec.Window {
		return false
	}
	host := f.hosts[s.from]
	done := post{s.next, s.pair, f.nextWanted(index)}
	if done.wanted > host.Now() {
		return false
	}
	if !f.carrier.send(s.next.flow(), s.pair, f.message(s.next)) {
		return false // the carrier will say when to try again
	}
	if f.isPastFirstWindow(index) {
		f.freed[index].Pop()
	}
	s.unposted--
	s.open++
	f.posts.Add(host, done)
	if s.unposted > 0 {
		f.advance(index)
	} else if f.arrivals != nil {
		host.Note(f.endPeriod)
	}
	return true
}

// fill posts all that a sender may.
func (f *Flows) fill(index senderID) {
	for more := true; more; {
		more = f.post(index)
	}
}

// completeAt returns what takes the completions of a host.
func (f *Flows) completeAt(host hostIndex) func(verbs.Completion) {
	return func(c verbs.Completion) {
		f.completions.Add(f.hosts[host], completion{host, c})
		if c.Op != verbs.Recv {
			f.refill(&c)
		}
	}
}

// refill uses the room that a send has left in its window.
func (f *Flows) refill(c *verbs.Completion) {
	index := f.senderOf(messageID(c.ID).flow())
	if f.freed != nil {
		f.freed[index].Push(c.At)
	}
	f.senders[index].open--
	f.fill(index)
	f.updateHold(index)
}

// updateHold has a sender hold the latch for as long as it has work. The traffic cannot end before that does.
func (f *Flows) updateHold(index senderID) {
	s := &f.senders[index]
	hasWork := s.unposted > 0 || s.open > 0
	switch host := f.hosts[s.from]; {
	case hasWork && !s.holds:
		f.latch.Hold(host)
	case !hasWork && s.holds:
		f.latch.Release(host)
	}
	s.holds = hasWork
}

// dropUnposted is for the scenario, or for the sender's own code.
func (f *Flows) dropUnposted(index senderID) {
	s := &f.senders[index]
	dropped := s.unposted
	s.unposted = 0
	f.hosts[s.from].Note(func() { f.total -= dropped })
	f.updateHold(index)
}
