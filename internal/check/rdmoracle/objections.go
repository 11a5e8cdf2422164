package rdmoracle

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// objectTo returns the rule that forbids a packet now, whatever else is owed; or "".
func (r *relation) objectTo(out *wire.Packet) string {
	h := wirefmt.RDM(out)
	switch {
	case r.removed:
		return "the peer has been removed, which must end all business with it"
	case h.Kind == wirefmt.RDMProbe && r.probeDue:
		return ""
	case h.Kind == wirefmt.RDMProbe && r.owesResend():
		return "a resend is owed in its place: " + r.whyResend()
	case h.Kind == wirefmt.RDMProbe:
		return "the resend timer has not expired" + r.timerInWords()
	case r != r.end.turn && r.isPaced():
		return fmt.Sprint("the congestion control's rate holds it back until ", r.governor().Due())
	case out.PSN != r.nextPSN:
		return r.objectToResend(out)
	case r.givenUp:
		return "the device has given the peer up, and the provider has yet to hear of it"
	case len(r.flight) >= r.end.Config.Window:
		return fmt.Sprintf("%d packets are in flight already, which fills rdm_window", len(r.flight))
	case r != r.end.turn && !r.hasRoom():
		return fmt.Sprintf("%d packets are in flight already, which fills the congestion control's window", len(r.flight))
	case len(r.reposts) > 0 && r.reposts[0].is(out):
		return ""
	}
	return r.objectToNew(out)
}

func (r *relation) whyResend() string {
	if r.inState[lost] > 0 {
		return r.oldestIn(lost).why
	}
	return r.oldestIn(resumed).why
}

func (r *relation) timerInWords() string {
	if r.resendAt == never {
		return ""
	}
	return fmt.Sprintf(": it has run for %v of the %v that follow from %v and %d expiries in a row",
		r.end.input.now.Sub(r.timerFrom), r.resendAt.Sub(r.timerFrom), r.rule, r.expiries)
}

func (r *relation) objectToResend(out *wire.Packet) string {
	now := r.end.input.now
	switch k := r.find(out.PSN); {
	case k == nil:
		return fmt.Sprintf("that PSN is not in flight, and the next new one is %d", r.nextPSN)
	case k.state == paused:
		return fmt.Sprintf("its RNR NAK came only %v ago, and rdm_rnr_delay is %v", now.Sub(k.refusedAt), r.end.Config.RNRDelay)
	case k.state == unanswered && r.probeDue:
		return "no loss is known on this path, so the timer's expiry calls for a probe"
	case k.state == unanswered:
		return fmt.Sprintf("it left only %v ago, no answer has overtaken it by enough to show a loss, and the resend timer has not expired%s",
			now.Sub(k.sentAt), r.timerInWords())
	}
	return ""
}

func (r *relation) objectToNew(out *wire.Packet) string {
	h := wirefmt.RDM(out)
	if r.backingOff && !subjectOf(h).isDirect(h.Kind) {
		return fmt.Sprintf("the peer is in a back-off of %v until %v", r.lastBackoff, r.backoffEnd)
	}
	if h.Kind == wirefmt.RDMRequest || h.Kind == wirefmt.RDMData {
		return r.objectToBytes(out)
	}
	if indexOf(r.controls, out) >= 0 || indexOf(r.reposts, out) >= 0 {
		return ""
	}
	return r.objectToControl(out)
}

func (r *relation) objectToBytes(out *wire.Packet) string {
	h := wirefmt.RDM(out)
	op := r.operations[h.Operation]
	if h.Verb == wirefmt.RDMRead && h.Kind == wirefmt.RDMData {
		op = r.response(h.Operation)
	}
	switch {
	case op == nil:
		return "that operation has ended, or never began"
	case op.queued > 0 && indexOf(r.refused, out) >= 0:
		return "it has met RNR, and no progress pass has reposted it yet"
	case op.inLane || indexOf(r.reposts, out) >= 0:
		return ""
	case op.status != verbs.Success:
		return fmt.Sprintf("that operation has failed with %q", op.status)
	}
	return "that operation waits for " + r.awaitedBy(op)
}

func (r *relation) objectToControl(out *wire.Packet) string {
	readyAt := never
	r.end.waits.Visit(func(at vtime.Time, w *wait) {
		if w.relation == r && w.control != nil && w.control.is(out) {
			readyAt = at
		}
	})
	switch kind := wirefmt.RDM(out).Kind; {
	case readyAt != never:
		return fmt.Sprint("the host cannot have made it before ", readyAt)
	case indexOf(r.parked, out) >= 0:
		return "it must wait for the next contact with the peer"
	case indexOf(r.refused, out) >= 0:
		return "it has met RNR, and no progress pass has reposted it yet"
	case kind == wirefmt.RDMPing:
		return "a ping is due " + when(r.pingDue())
	case kind == wirefmt.RDMHandshake && r.handshake.againAt != never:
		return fmt.Sprint("the last one met RNR, and the next is due at ", r.handshake.againAt)
	case kind == wirefmt.RDMHello:
		return either(r.handshake.asked, "the handshake has been asked for already", "no operation's protocol depends on the peer's handshake")
	case kind == wirefmt.RDMGrant || kind == wirefmt.RDMDone:
		return r.objectToWord(wirefmt.RDM(out))
	}
	return "nothing that has come or been posted calls for it"
}

// objectToWord is for a grant or a receipt that is not owed.
func (r *relation) objectToWord(h *wirefmt.RDMHeader) string {
	t := r.inboundOf(subjectOf(h))
	if t == nil {
		return "none is owed for that operation"
	}
	return t.lack()
}
