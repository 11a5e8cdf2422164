package rcoracle

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// mode is what keeps a requester from sending all that it has.
type mode uint8

const (
	flowing mode = iota
	probing      // after a timeout
	paused       // after an RNR NAK
	halted       // at a faulty request
)

// recovery is the account of a requester's timers and resends.
type recovery struct {
	mode          mode
	cause         wirefmt.ResendCause // why it last went back
	hasAskedAgain bool                // for a missing response, with no progress since

	timerStart vtime.Time // of the ACK timer or, if paused, of the pause; vtime.Never if neither runs
	timerCause string
	pause      wire.RNRTimer

	retries, rnrRetries retryCount
}

// retryCount counts resends in a row against a setting.
type retryCount struct {
	name          string // of the setting
	allowed, used int

	// The latest reset that found some used.
	resetAt    vtime.Time
	resetBy    string
	usedBefore int
}

func (c *retryCount) isSpent() bool { return c.used >= c.allowed }

func (c *retryCount) reset(now vtime.Time, by string) {
	if c.used > 0 {
		c.resetAt, c.resetBy, c.usedBefore, c.used = now, by, c.used, 0
	}
}

// history tells of the resends that no longer count, for those who suspect that the count was not reset.
func (c *retryCount) history() string {
	if c.usedBefore == 0 {
		return ""
	}
	return fmt.Sprintf(" (%s at %v must have reset the count, after %s)", c.resetBy, c.resetAt, phrase.Count(c.usedBefore, "resend"))
}

func (e *End) resetRetries(by string) {
	e.retries.reset(e.step.now, by)
	e.rnrRetries.reset(e.step.now, by)
}

func (e *End) startTimer(cause string) {
	if e.sending.Timeout != 0 {
		e.timerStart, e.timerCause = e.step.now, cause
	}
}

func (e *End) stopTimers() { e.timerStart = vtime.Never }

// requesterDeadline returns when the ACK timer expires or the RNR pause ends, or vtime.Never.
func (e *End) requesterDeadline() vtime.Time {
	switch {
	case e.timerStart == vtime.Never:
		return vtime.Never
	case e.mode == paused:
		return e.timerStart.Add(e.pause.Duration())
	}
	return e.timerStart.Add(e.sending.Timeout.Duration())
}

func (e *End) expire() {
	if e.mode == paused {
		e.party.Notef("its RNR pause ends")
		e.meetAsRequester("the end of an RNR pause", "resends from the refused packet on, and costs no retry")
		e.goBack(wirefmt.AfterRNR)
		return
	}
	e.party.Notef("its ACK timer expires for PSN %d", e.psnOf(e.acked))
	e.meetAsRequester("a timeout", "costs one retry and resends one packet, or fails the request if no retry is left")
	e.step.stats.Timeouts++
	if e.spendRetry() {
		e.goBack(wirefmt.AfterTimeout)
		e.mode = probing
	}
}

// missResponse follows the sign that a response is lost.
func (e *End) missResponse() {
	if e.hasAskedAgain {
		e.meetAsRequester("a further sign of a missing response", "costs nothing, since it has been asked for again")
		return
	}
	e.meetAsRequester("the first sign of a missing response since any progress", "costs one retry and is asked for again at once, or fails the request if no retry is left")
	e.hasAskedAgain = true
	if e.spendRetry() {
		e.goBack(wirefmt.AfterGap)
	}
}

func (e *End) spendRetry() (hadOne bool) {
	e.step.retry = e.retries
	if e.retries.isSpent() {
		e.fail(verbs.RetryExceeded)
		return false
	}
	e.retries.used++
	return true
}

// takeSequenceNak goes by the retries that were left before the NAK acknowledged anything, as qib does.
func (e *End) takeSequenceNak(phase string, before retryCount) {
	e.meet(phase, "a NAK for a gap", "needs one retry left; it then resets both counts, and all from its PSN on is resent at once")
	e.step.retry = before
	if before.isSpent() {
		e.fail(verbs.RetryExceeded)
		return
	}
	e.resetRetries("a NAK for a gap")
	e.goBack(wirefmt.AfterGap)
}

func (e *End) takeRNRNak(phase string, pause wire.RNRTimer) {
	if e.mode == paused {
		e.meet(phase, "an RNR NAK during the pause", "is ignored")
		return
	}
	e.meet(phase, "an RNR NAK", "costs one RNR retry and starts the pause that it names, or fails the request if none is left")
	e.step.retry = e.rnrRetries
	if e.rnrRetries.allowed != rc.RetryForEver && e.rnrRetries.isSpent() {
		e.fail(verbs.RNRRetryExceeded)
		return
	}
	e.rnrRetries.used++
	e.goBack(wirefmt.AfterRNR)
	e.mode, e.timerStart, e.pause = paused, e.step.now, pause
}

// goBack has all that is not acknowledged leave again, once the adapter has read the oldest request from memory anew.
func (e *End) goBack(cause wirefmt.ResendCause) {
	oldest := e.requests.At(0)
	oldest.ready = max(oldest.ready, e.step.now.Add(e.host.Core.FetchTime(oldest.work.Len)))
	e.next, e.asked = e.acked, e.acked
	e.mode, e.cause = flowing, cause
	e.stopTimers()
}
