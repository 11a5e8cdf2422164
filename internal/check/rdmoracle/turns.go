package rdmoracle

import (
	"fmt"
	"math"

	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/sim/vtime"
)

// This file says when a peer is owed a packet, and whose turn it is at the port.

// lane is one of the three kinds of packet to a peer, which take turns.
type lane uint8

const (
	providerLane lane = iota
	deviceLane        // the device's own reads and writes
	responseLane      // the bytes that the peer's device reads
	laneCount
)

// maxLag is how far a packet's header can say that its PSN is ahead of the oldest in flight.
const maxLag = math.MaxUint16

// wait is what may leave only from some time on: a control packet or an operation that comes from the host, or a peer that is paced.
type wait struct {
	relation   *relation
	control    *packet
	operation  *subject
	isResponse bool
}

func (w wait) String() string {
	switch {
	case w.control != nil:
		return fmt.Sprintf("%v, which is owed as %s,", w.control.shown(), w.control.why)
	case w.operation != nil:
		return fmt.Sprintf("the next packet of %v, which comes from the host,", *w.operation)
	}
	return "the next packet under congestion control"
}

func (r *relation) isOpen(l lane) bool {
	return len(r.offered[l]) > 0 && (l != providerLane || !r.backingOff)
}

func (r *relation) owesControl() bool { return len(r.controls) > 0 && !r.backingOff }

func (r *relation) owesNewPacket() bool {
	return len(r.reposts) > 0 || r.owesControl() || r.isOpen(providerLane) || r.isOpen(deviceLane) || r.isOpen(responseLane)
}

func (r *relation) owesResend() bool { return r.inState[lost]+r.inState[resumed] > 0 }

// governor returns the congestion control of the flow to the peer, or nil.
func (r *relation) governor() *workq.Governor {
	if r.end.Host.Congestion == nil {
		return nil
	}
	return r.end.Machine.Governor(r.address)
}

// hasRoom reports whether the windows let a new packet go.
func (r *relation) hasRoom() bool {
	inFlight := len(r.flight)
	if inFlight >= r.end.Config.Window || inFlight > 0 && r.nextPSN.Since(r.flight[0].psn) > maxLag {
		return false
	}
	g := r.governor()
	return g == nil || g.Admits(inFlight)
}

// owesPacket reports whether a packet is owed that at most the rate of a congestion control holds back.
func (r *relation) owesPacket() bool {
	return r.probeDue || r.owesResend() || !r.givenUp && r.owesNewPacket() && r.hasRoom()
}

func (r *relation) isPaced() bool {
	g := r.governor()
	return g != nil && g.Due() > r.end.input.now && !r.probeDue
}

func (r *relation) canSend() bool { return r.owesPacket() && !r.isPaced() }

// review follows any change to what a peer is owed.
func (r *relation) review() {
	r.touch()
	busy := r.waitsForPort || r.owesPacket()
	switch {
	case r.waitsForPort || !busy:
	case r.isPaced():
		r.awaitRate()
	default:
		r.waitsForPort = true
		r.end.turns.Push(r)
	}
	r.reviewPing(busy)
	r.end.agenda.set(r, r.deadline())
}

// awaitRate notes the peer's next turn. While resends only wait for that, the peer has nothing to answer, and is not silent.
func (r *relation) awaitRate() {
	now, due := r.end.input.now, r.governor().Due()
	if r.rateWait <= now || due < r.rateWait {
		r.rateWait = due
		r.end.waits.Push(due, wait{relation: r})
	}
	from := max(now, r.excusedUntil)
	if from < due && r.inState[unanswered] == 0 && r.silentSince != never {
		r.silentSince, r.excusedUntil = r.silentSince.Add(due.Sub(from)), due
	}
}

// beginPull finds whose turn it is. That cannot wait for the packet, which changes the limit of a congestion control.
func (e *End) beginPull() {
	e.begin()
	for e.waits.Next() <= e.input.now {
		_, w := e.waits.Pop()
		w.relation.endWait(w)
		w.relation.review()
	}
	for e.turn = nil; e.turn == nil && e.turns.Len() > 0; {
		r := e.turns.Pop()
		r.waitsForPort = false
		if r.canSend() {
			e.turn = r
		} else {
			r.review()
		}
	}
}

func (r *relation) endWait(w wait) {
	switch {
	case w.operation != nil:
		r.endHold(w.operation.serial, w.isResponse)
	case w.control == nil || r.gone:
	case r.removed:
		r.parked = append(r.parked, w.control)
	default:
		r.postControl(w.control)
	}
}

// answerFromHost owes the provider's answer to a packet of some bytes, once the host can have made it.
func (r *relation) answerFromHost(k *packet, bytes uint32) {
	e := r.end
	ready := e.Host.Core.AnswerTime(e.input.now, min(int(bytes), e.Config.MTU))
	if ready > e.input.now {
		e.waits.Push(ready, wait{relation: r, control: k})
	} else {
		r.postControl(k)
	}
}

// holdUntil keeps an operation's packets back until they can have come from the host.
func (r *relation) holdUntil(op *operation, ready vtime.Time) {
	if op.held || ready <= r.end.input.now {
		return
	}
	op.held, op.ready = true, ready
	if !op.isResponse {
		r.heldOperations++
	}
	r.end.waits.Push(ready, wait{relation: r, operation: &op.subject, isResponse: op.isResponse})
}

func (r *relation) endHold(serial uint32, isResponse bool) {
	op := r.liveOperation(serial)
	if isResponse {
		op = r.response(serial)
	}
	if op != nil && op.held && op.ready <= r.end.input.now {
		r.unhold(op)
		r.offer(op)
	}
}

func (r *relation) unhold(op *operation) {
	if op.held && !op.isResponse {
		r.heldOperations--
	}
	op.held = false
}

// bytesReadyAt returns when bytes can follow the packet that asks for them. The device fetches them, if need be at the provider's word.
func (e *End) bytesReadyAt(about subject, askedBy wirefmt.RDMKind, bytes uint32) vtime.Time {
	from := e.input.now
	if !about.isDirect(askedBy) {
		from = e.Host.Core.AnswerTime(from, 0)
	}
	return from.Add(e.Host.Core.FetchTime(bytes))
}
