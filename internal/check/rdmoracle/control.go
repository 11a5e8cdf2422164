package rdmoracle

import (
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// This file says when handshakes, pings and parked packets are owed.

type handshake struct {
	sent, asked, received bool
	bothRead, bothWrite   bool
	againAt               vtime.Time     // vtime.Never unless ours has met RNR
	nextWait              vtime.Duration // before it goes again after its next RNR
}

func (r *relation) postControl(k *packet) {
	if k.isDirect(k.kind) {
		r.reposts = append(r.reposts, k)
	} else {
		r.controls = append(r.controls, k)
	}
}

// unpark follows any contact with the peer.
func (r *relation) unpark() {
	if r.removed {
		return
	}
	for _, k := range r.parked {
		r.party.Meet("a parked packet meets a contact", sendingEvents[k.kind])
		r.postControl(k)
	}
	r.parked = nil
}

func newHandshake(why string) *packet { return control(wirefmt.RDMHandshake, subject{}, why) }

// greet answers the peer's first packet. That packet also shows that the earlier endpoints on its queue pair are gone.
func (r *relation) greet() {
	if r.handshake.sent {
		return
	}
	r.handshake.sent = true
	r.postControl(newHandshake("the peer's first packet has come"))
	for earlier := r.address; earlier.ConnID > 0; {
		earlier.ConnID--
		if old := r.end.relation(earlier); !old.gone {
			old.meet("a packet from its successor")
			old.giveUp(verbs.PeerReset, true, "a packet has come from a later endpoint on its queue pair")
			old.review()
		}
	}
}

func (r *relation) askForHandshake() {
	r.unpark()
	if !r.handshake.asked {
		r.handshake.asked = true
		r.postControl(control(wirefmt.RDMHello, subject{}, "an operation waits for the peer's handshake"))
	}
}

// delayHandshake follows its RNR. It goes again in the next pass, and from then on after a wait that doubles.
func (r *relation) delayHandshake() {
	e, h := r.end, &r.handshake
	r.meet("its handshake is handed back after RNR")
	h.againAt = e.input.now.Add(h.nextWait)
	if h.nextWait == 0 {
		r.askForPass()
	}
	if !e.Config.ImmediateResend {
		h.nextWait = e.backoffAfter(h.nextWait)
	}
}

func (r *relation) hearHandshake(header *wirefmt.RDMHeader) {
	c, h := r.end.Config, &r.handshake
	r.party.Meet(either(h.received, "has the peer's handshake", "lacks the peer's handshake"), "a handshake")
	h.received, h.bothRead, h.bothWrite = true, header.CanRead && c.RDMA, header.CanWrite && c.RDMA && c.RDMAWrite
	for _, op := range r.unfinished() {
		if op.protocol == 0 {
			r.end.awaitingHandshake--
			r.begin(op, r.protocolFor(op.verb, op.total))
		} else {
			r.offer(op)
		}
	}
}

// reviewPing runs the ping's timer while operations wait for the peer, and nothing else would find it dead.
func (r *relation) reviewPing(owesPacket bool) {
	switch {
	case len(r.flight) > 0:
	case owesPacket || len(r.refused) > 0 || len(r.operations) == r.heldOperations:
		r.pingAt = never
	case r.pingAt == never:
		r.pingAt = r.end.input.now.Add(r.end.Config.GiveUp / 2)
	}
}

func (r *relation) pingDue() vtime.Time { return either(len(r.flight) > 0, never, r.pingAt) }

func (r *relation) postDueControls() {
	now := r.end.input.now
	if r.handshake.againAt <= now {
		r.handshake.againAt = never
		r.postControl(newHandshake("the last one met RNR, and its wait is over"))
	}
	if r.pingDue() <= now {
		r.pingAt = never
		r.postControl(control(wirefmt.RDMPing, subject{}, "operations have waited for the peer's word for half of rdm_give_up"))
	}
}
