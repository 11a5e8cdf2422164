package rdmoracle

import (
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// This file says when an operation completes, and with what.

// What an operation may wait for. These are also its states, for coverage.
const (
	awaitsNothing   = "nothing"
	awaitsPackets   = "the end of its packets, as it has failed"
	awaitsHandshake = "the peer's handshake"
	awaitsHost      = "its next packet to come from the host"
	awaitsTurn      = "its turn to send"
	awaitsRepost    = "the resend of a packet that met RNR"
	awaitsACK       = "the ACK of a packet"
	awaitsGrant     = "a grant"
	awaitsBytes     = "the bytes that it reads"
	awaitsReceipt   = "the peer's word that its bytes are in place"
	awaitsEarlier   = "the peer to hear of an earlier send"
)

func (r *relation) awaitedBy(op *operation) string {
	switch {
	case op.status != verbs.Success:
		return either(op.out > 0, awaitsPackets, awaitsNothing)
	case op.protocol == 0:
		return awaitsHandshake
	case op.held:
		return awaitsHost
	case op.queued > 0:
		return awaitsRepost
	case op.inLane:
		return awaitsTurn
	case op.cut < op.granted:
		return awaitsHandshake
	case op.cut < op.total && (op.isResponse || op.verb != wirefmt.RDMRead):
		return either(op.out > 0 && op.cut <= uint32(r.end.Config.MTU), awaitsACK, awaitsGrant)
	case op.out > 0:
		return awaitsACK
	case op.awaitsWord:
		return either(op.verb == wirefmt.RDMRead, awaitsBytes, awaitsReceipt)
	case op.verb == wirefmt.RDMMessage && !op.inOrder:
		return awaitsEarlier
	}
	return awaitsNothing
}

// stageOf is the state of an operation, which may be nil, for coverage.
func (r *relation) stageOf(op *operation) string {
	if op == nil {
		return "an operation has ended"
	}
	return operationStates[r.awaitedBy(op)]
}

var operationStates = func() map[string]string {
	states := map[string]string{}
	for _, awaited := range []string{awaitsNothing, awaitsPackets, awaitsHandshake, awaitsHost, awaitsTurn, awaitsRepost, awaitsACK, awaitsGrant, awaitsBytes, awaitsReceipt, awaitsEarlier} {
		states[awaited] = "an operation waits for " + awaited
	}
	return states
}()

// hearTaken follows the ACK of a packet.
func (r *relation) hearTaken(k *packet) {
	if k.metRNR {
		r.forgetBackoff("the peer has accepted a packet that had met RNR, so the doubling starts over")
	}
	r.unpark()
	op := k.op
	switch {
	case op != nil:
		op.out--
		if k.kind == wirefmt.RDMRequest && op.slots > 0 {
			op.slots--
			r.end.slots--
		}
	case k.aborted != nil:
		op = k.aborted
	default:
		return
	}
	op.known = true
	if !op.isResponse {
		r.heardUpTo = max(r.heardUpTo, op.serial+1)
	}
	r.conclude(op)
}

// hearWord follows a receipt, a denial, or the word that the peer has dropped an operation.
func (r *relation) hearWord(serial uint32, kind wirefmt.RDMKind) {
	op := r.liveOperation(serial)
	r.party.Meet(r.stageOf(op), arrivalEvents[kind])
	switch {
	case op == nil:
	case kind == wirefmt.RDMDenied:
		r.fail(op, verbs.RemoteAccessError, "the peer has denied it")
	case kind == wirefmt.RDMDropped:
		r.fail(op, verbs.Aborted, "the peer has dropped it")
	default:
		op.awaitsWord = false
		r.conclude(op)
	}
}

// markFailed keeps the first cause.
func (r *relation) markFailed(op *operation, status verbs.Status, why string) {
	if op.status == verbs.Success {
		op.status, op.whyFailed = status, why
	}
	r.withdraw(op)
}

func (r *relation) fail(op *operation, status verbs.Status, why string) {
	r.markFailed(op, status, why)
	r.conclude(op)
}

// conclude completes an operation if nothing is left to wait for, and the sends that waited for it.
func (r *relation) conclude(op *operation) {
	r.completeIfDone(op)
	for !op.isResponse && len(r.unheard) > 0 && r.unheard[0].known {
		next := r.unheard[0]
		next.inOrder, r.unheard = true, r.unheard[1:]
		r.completeIfDone(next)
	}
}

func (r *relation) completeIfDone(op *operation) {
	switch {
	case op.completed || r.awaitedBy(op) != awaitsNothing:
	case op.isResponse:
		op.completed, r.responses = true, without(r.responses, op)
	case op.status != verbs.Success:
		r.complete(op, op.whyFailed)
		r.oweAbort(op)
	case op.protocol == wirefmt.DeviceRDMA && op.operands.HasImmediate && !op.sendsImmediate:
		op.sendsImmediate, op.owesOne = true, true
		r.offer(op)
	default:
		r.complete(op, "the peer has taken all its packets, and it waits for no word and no earlier send")
	}
}

var opOfVerb = [...]verbs.Op{wirefmt.RDMMessage: verbs.Send, wirefmt.RDMWrite: verbs.Write, wirefmt.RDMRead: verbs.Read}

func (r *relation) complete(op *operation, why string) {
	e := r.end
	r.party.Meet(protocolStates[op.verb][op.protocol], op.status.String())
	e.owe(verbs.Completion{
		Op: opOfVerb[op.verb], Status: op.status, Peer: r.address, ID: op.id, Len: int(op.total), Tag: op.operands.Tag, Posted: op.postedAt,
	}, why)
	if op.protocol == 0 {
		e.awaitingHandshake--
	}
	e.slots -= op.slots
	op.slots, op.completed = 0, true
	r.unhold(op)
	delete(r.operations, op.serial)
}

// oweAbort tells the peer of a failure that it has not caused itself. That is urgent only if it holds a part of the operation, or a later one.
func (r *relation) oweAbort(op *operation) {
	switch {
	case op.status == verbs.RemoteAccessError || op.status == verbs.Aborted:
		op.known = true
	case op.started || op.verb == wirefmt.RDMMessage:
		abort := control(wirefmt.RDMAbort, op.subject, "that operation has failed, and the peer must not wait for it")
		abort.aborted = op
		r.parked = append(r.parked, abort)
		if !r.givenUp && op.serial < r.heardUpTo {
			r.unpark()
		}
	}
}
