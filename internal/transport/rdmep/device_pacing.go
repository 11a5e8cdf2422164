package rdmep

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/sim/vtime"
)

// flow is the congestion control of the packets to one peer. New packets obey its window and its rate,
// resends only its rate, and answers and probes neither.
type flow struct {
	*workq.Governor            // nil until its first packet
	wakeAt          vtime.Time // of the last hold that waits for the rate
	excusedUntil    vtime.Time // the end of the last wait that has been taken off the peer's silence
}

// flow returns the flow to a peer, or nil if no congestion control has one.
func (d *device) flow(p *peer) *flow {
	if !d.governed {
		return nil
	}
	if x := p.extras(); x != nil && x.flow.Governor != nil {
		return &x.flow
	}
	return nil
}

// flowAdmits reports whether the window of a peer's flow lets another packet join so many.
func (d *device) flowAdmits(p *peer, inFlight int) bool {
	f := d.flow(p)
	return f == nil || f.Admits(inFlight)
}

// isPaced reports whether the rate holds the peer's next packet back.
func (d *device) isPaced(p *peer) bool {
	f := d.flow(p)
	return f != nil && f.Due() > d.now && (p.sender == nil || !p.sender.probeDue)
}

// awaitTurn has a peer that is paced looked at again when its turn comes.
func (d *device) awaitTurn(p *peer) {
	f, s := d.flow(p), p.sender
	due := f.Due()
	if due <= d.now {
		panic("rdmep: a peer waits for a turn under congestion control that has come already")
	}
	if f.wakeAt <= d.now || due < f.wakeAt {
		f.wakeAt = due
		d.holds.Push(due, hold{peer: p, paced: true})
	}
	// A peer that has nothing to answer is not silent.
	if from := max(d.now, f.excusedUntil); due > from && s != nil && s.states[unanswered] == 0 && s.silentSince != never {
		s.silentSince = s.silentSince.Add(due.Sub(from))
		f.excusedUntil = due
	}
}

// tellSent tells the congestion control of a packet that is leaving. A MAD may bring a control at any time.
func (d *device) tellSent(p *peer, out *wire.Packet) {
	f := &p.needExtras().flow
	if f.Governor == nil {
		f.Governor = d.context.Congestion.Start()
		d.governed = true
	}
	f.Sent(d.now, out.Bytes())
}

// tellAcked tells the congestion control of an ACK, which has a round trip only if it is to the latest transmission.
func (d *device) tellAcked(f *flow, k *packet, latest bool) {
	var roundTrip vtime.Duration
	if latest {
		roundTrip = d.now.Sub(k.at)
	}
	f.Acked(d.now, 1, roundTrip)
}
