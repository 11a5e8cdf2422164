package rdmoracle

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/congestion"
)

// This file judges each packet that the port pulls: a probe goes first, then a resend, then a new packet.

// probesOnPath is how many probes follow the oldest packet down its path, before they try the others.
const probesOnPath = 3

func (e *End) endPull(out *wire.Packet, filled bool) {
	r := e.turn
	switch {
	case !filled && r != nil:
		r.missPacket()
	case !filled && e.Machine.PacketDue() <= e.input.now:
		e.breachf(e.concerned(), PacketHasCause, "the endpoint says that a packet is due, but has none for its port, and owes none")
	case !filled:
	case r != nil && r.isTargetOf(out):
		r.transmit(out)
		r.review()
	default:
		e.refuseOutOfTurn(out)
	}
	e.audit()
}

func (r *relation) isTargetOf(p *wire.Packet) bool {
	path := int(p.DLID) - int(r.address.LID)
	return p.DestQP == r.address.QPN && wire.ConnID(wirefmt.RDM(p).To) == r.address.ConnID && 0 <= path && path < 1<<r.end.LMC
}

// missPacket fails the run, since the peer is owed a packet and the endpoint has none.
func (r *relation) missPacket() {
	r.end.breachf(r, PacketInTime, "the endpoint has nothing to send, but owes %s", r.takeOwed())
}

// takeOwed describes the packet that is owed next. It spoils the account, so it is only for a breach.
func (r *relation) takeOwed() string {
	if r.probeDue {
		return fmt.Sprintf("a probe: the resend timer has expired, with PSN %d unanswered", r.oldestIn(unanswered).psn)
	}
	return r.takeNext(nil).owed()
}

func (k *packet) owed() string {
	return fmt.Sprintf("%s%v: %s", either(k.attempt > 0, "a resend of ", ""), k.shown(), k.why)
}

func (e *End) refuseOutOfTurn(out *wire.Packet) {
	i := slices.IndexFunc(e.inOrder, func(r *relation) bool { return r.isTargetOf(out) })
	if i < 0 {
		e.breachf(e.turn, RightFields, "sends %v to LID %d QP %d, ConnID %d, which is no peer's address", show(out), out.DLID, out.DestQP, wirefmt.RDM(out).To)
		return
	}
	r := e.inOrder[i]
	switch objection := r.objectTo(out); {
	case objection != "":
		e.breachf(r, PacketHasCause, "sends %v, but %s", show(out), objection)
	case e.turn != nil && r.canSend():
		e.breachf(e.turn, PacketInTime, "another peer gets a packet out of turn, while this one is owed %s", e.turn.takeOwed())
	default:
		e.breachf(r, PacketHasCause, "sends %v, but nothing that has come or been posted calls for it", show(out))
	}
}

func (r *relation) transmit(out *wire.Packet) {
	e, now := r.end, r.end.input.now
	if objection := r.objectTo(out); objection != "" {
		e.breachf(r, PacketHasCause, "sends %v, but %s", show(out), objection)
		return
	}
	if r.rule == nil {
		r.rule = e.newLossRule(r)
	}
	if r.probeDue {
		r.transmitProbe(out)
	} else {
		r.transmitPacket(out)
	}
	r.party.Notef("sends %v", show(out))
	if r.resendAt == never && !e.breached {
		r.startTimer()
	}
	r.silentSince = min(r.silentSince, now)
}

func (r *relation) transmitProbe(out *wire.Packet) {
	if wirefmt.RDM(out).Kind != wirefmt.RDMProbe {
		r.end.breachf(r, PacketInTime, "sends %v, but first owes %s", show(out), r.takeOwed())
		return
	}
	oldest, detours := r.oldestIn(unanswered), max(r.expiries-probesOnPath, 0)
	r.party.Meet(either(detours > 0, "silent for more than three probes", "silent"), "sends a probe")
	r.probeDue = false
	r.checkFields(out, r.wantedProbe(oldest.psn, r.end.pathOf(int(oldest.path)+detours)))
}

func (r *relation) transmitPacket(out *wire.Packet) {
	e := r.end
	k := r.takeNext(out)
	if !k.is(out) || k.psn != out.PSN {
		e.breachf(r, PacketInTime, "sends %v, but first owes %s", show(out), k.owed())
		return
	}
	r.sent++
	k.number, k.sentAt = r.sent, e.input.now
	if e.Host.Reorders {
		k.inOrder = r.suspectsLoss()
	}
	r.party.Meet(sendingStates[k.cause], sendingEvents[k.kind])
	r.checkFields(out, r.wantedPacket(k))
	r.hasFlow = e.Host.Congestion != nil
	r.expectTold(congestion.Event{What: congestion.Sent, Bytes: out.Bytes()})
}

// takeNext accounts for the packet that is owed next. Where the rules leave a choice, it is the one on the wire, if there is one.
func (r *relation) takeNext(out *wire.Packet) *packet {
	if r.owesResend() {
		k := r.flight[slices.IndexFunc(r.flight, func(k *packet) bool { return k.state == lost || k.state == resumed })]
		k.attempt++
		k.path = r.end.pathOf(int(k.path) + 1)
		r.move(k, unanswered)
		return k
	}
	k := r.takeNew(out)
	k.transmission = transmission{psn: r.nextPSN, path: r.end.pathOf(int(r.nextPSN))}
	r.nextPSN = r.nextPSN.Add(1)
	r.flight = append(r.flight, k)
	r.inState[unanswered]++
	return k
}

func (r *relation) takeNew(out *wire.Packet) (k *packet) {
	if len(r.reposts) > 0 {
		k, r.reposts = r.reposts[0], r.reposts[1:]
		return k
	}
	if r.owesControl() {
		k = r.controls[0]
		if out != nil {
			k = r.controls[max(indexOf(r.controls, out), 0)]
		}
		r.controls = without(r.controls, k)
		return k
	}
	for !r.isOpen(r.nextLane) {
		r.nextLane = (r.nextLane + 1) % laneCount
	}
	k = r.cut(r.nextLane)
	r.nextLane = (r.nextLane + 1) % laneCount
	return k
}

func (e *End) pathOf(turn int) uint8 { return uint8(turn % (1 << e.LMC)) }

// suspectsLoss reports whether so many have overtaken the oldest packet that the answers are to be numbered.
func (r *relation) suspectsLoss() bool {
	const overtakers = 32
	oldest := r.flight[0]
	return r.nextPSN.Since(oldest.psn)-len(r.flight) >= overtakers && !oldest.inOrder
}
