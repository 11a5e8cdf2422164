package rdm

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/ring"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// inbox puts one peer's messages together and back in order.
type inbox struct {
	expected messageID
	held     ring.Queue[verbs.Assembly] // from expected on
}

// receive copies a packet aside, which frees its buffer, and delivers all that is now whole and in turn.
func (e *Endpoint) receive(now vtime.Time, p *peer, in *wire.Packet) {
	e.context.Buffers.Release(now)
	e.skipFailed(now, p, messageID(in.RDM.Settled))
	place := messageID(in.RDM.Message).since(p.expected)
	if place == 0 && p.held.Len() == 0 && in.Opcode == wire.RDMWhole {
		var whole verbs.Assembly
		whole.Add(in)
		e.deliver(now, p, &whole)
		return
	}
	if place >= 0 { // or else it is a straggler of a failed message
		for p.held.Len() <= place {
			p.held.Push(verbs.Assembly{})
		}
		p.held.At(place).Add(in)
	}
	for p.held.Len() > 0 && p.held.At(0).Whole() {
		e.deliverOldest(now, p)
	}
}

// skipFailed stops waiting for messages that the sender has given up, so that they do not block later ones.
func (e *Endpoint) skipFailed(now vtime.Time, p *peer, settled messageID) {
	for settled.since(p.expected) > 0 {
		if p.held.Len() == 0 {
			p.expected = settled
			return
		}
		e.deliverOldest(now, p)
	}
}

func (e *Endpoint) deliverOldest(now vtime.Time, p *peer) {
	oldest := p.held.Pop()
	e.deliver(now, p, &oldest)
}

// deliver ends the expected message; one that is not whole is passed over.
func (e *Endpoint) deliver(now vtime.Time, p *peer, a *verbs.Assembly) {
	p.expected++
	if a.Whole() {
		e.context.Completions.Push(a.Complete(now, verbs.Recv, verbs.Success, p.address))
	}
}
