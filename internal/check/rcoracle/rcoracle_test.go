package rcoracle_test

import (
	"testing"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Each history passes with the settings that the oracle knows, and is a breach if the queue pair acts on others.
func TestQueuePairIsHeldToItsSettings(t *testing.T) {
	meetSilence := func(r *rig) {
		r.post(verbs.Send, 2)
		for range 9 {
			r.expire()
		}
	}
	meetRefusals := func(r *rig) {
		r.post(verbs.Send, 1)
		for range 9 {
			r.deliver(answer(wire.RNRNak(1), 0))
			r.expire()
		}
	}
	readThrice := func(r *rig) {
		for range 3 {
			r.post(verbs.Read, 1)
		}
	}
	for name, c := range map[string]struct {
		agreed, twisted func(*rc.Config)
		history         func(*rig)
		want            string
	}{
		"gives up too soon": {
			unchanged, func(c *rc.Config) { c.Retry = 6 }, meetSilence,
			`gave up on PSN 0 with "retries exceeded" after 6 resends in a row, but retry=7 allows 7`,
		},
		"gives up too late": {
			func(c *rc.Config) { c.Retry = 2 }, func(c *rc.Config) { c.Retry = 3 }, meetSilence,
			"goes on with PSN 0 after 2 resends in a row, but retry=2 allows no more",
		},
		"gives up too soon on RNR": {
			func(c *rc.Config) { c.RNRRetry = 3 }, func(c *rc.Config) { c.RNRRetry = 2 }, meetRefusals,
			`"RNR retries exceeded" after 2 resends in a row, but rnr_retry=3 allows 3`,
		},
		"does not retry for ever": {
			unchanged, func(c *rc.Config) { c.RNRRetry = 6 }, meetRefusals, "rnr_retry=7 allows any number",
		},
		"times out early": {
			unchanged, func(c *rc.Config) { c.Timeout = 13 }, meetSilence,
			"which is 33.554432ms from now, but the ACK timer must expire at 67.108864ms",
		},
		"never times out": {
			unchanged, func(c *rc.Config) { c.Timeout = 0 }, meetSilence, "runs no timer, but the ACK timer must expire",
		},
		"asks for too many ACKs": {
			unchanged, func(c *rc.Config) { c.AckEvery = 1 }, meetSilence,
			"sent send first, PSN 0 (asks for an ACK), but owes send first, PSN 0",
		},
		"keeps too few reads in flight": {
			unchanged, func(c *rc.Config) { c.InitiatorDepth = 2 }, readThrice,
			"has no packet to send, but PSN 2 (read 0 of 256 bytes) must be sent at once",
		},
		"keeps too many reads in flight": {
			func(c *rc.Config) { c.InitiatorDepth = 2 }, func(c *rc.Config) { c.InitiatorDepth = 3 }, readThrice,
			"as many reads and atomics are in flight as max_rd_atomic allows",
		},
		"asks for the wrong pause": {
			func(c *rc.Config) { c.ByHand = true }, func(c *rc.Config) { c.RNRTimer = 1 }, func(r *rig) { r.deliver(sendOnly(0)) },
			"sent RNR NAK for 10us, PSN 0, but owes RNR NAK for 640us, PSN 0",
		},
		"keeps a receive buffer": {
			func(c *rc.Config) { c.Buffers = 2 }, func(c *rc.Config) { c.ByHand = true }, func(r *rig) { r.deliver(sendOnly(0)) },
			"left its endpoint 1 counted receive buffer, but must leave 2",
		},
	} {
		t.Run(name, func(t *testing.T) {
			sound := newRig(t, c.agreed, unchanged)
			c.history(sound)
			sound.wantBreach()

			faulty := newRig(t, c.agreed, c.twisted)
			c.history(faulty)
			faulty.wantBreach(c.want)
		})
	}
}

// Three packets have left. The queue pair then takes one that arrives for another.
func TestQueuePairIsHeldToWhatArrives(t *testing.T) {
	stale := answer(wire.Ack, 100)
	for name, c := range map[string]struct {
		arrives, takenFor wire.Packet
		want              string
	}{
		"completes too soon":        {answer(wire.Ack, 1), answer(wire.Ack, 2), "completed send 0: success, which nothing"},
		"ignores an ACK":            {answer(wire.Ack, 2), stale, "owes the completion of send 0: success"},
		"ignores a NAK":             {answer(wire.SequenceNak, 1), stale, "PSN 1 (send 0 of 768 bytes) must be resent at once"},
		"resends without a cause":   {stale, answer(wire.SequenceNak, 0), "nothing has called for a resend"},
		"fails without a cause":     {stale, answer(wire.RemoteAccessNak, 0), `failed with "remote access error", which nothing`},
		"gives the wrong status":    {answer(wire.InvalidRequestNak, 0), answer(wire.RemoteAccessNak, 0), "owes the completion of send 0: remote invalid request"},
		"cuts an RNR pause short":   {answer(wire.RNRNak(12), 0), answer(wire.RNRNak(11), 0), "asked for a pause of 640us"},
		"does not report a gap":     {sendOnly(1), stale, "sent nothing, but owes NAK for a gap, PSN 0"},
		"takes a duplicate for new": {sendOnly(wire.MaxPSN), sendOnly(0), "sent ACK, PSN 0, but owes ACK, PSN 16777215"},
	} {
		t.Run(name, func(t *testing.T) {
			sound := newRig(t, unchanged, unchanged)
			sound.post(verbs.Send, 3)
			sound.deliver(c.arrives)
			sound.wantBreach()

			faulty := newRig(t, unchanged, unchanged)
			faulty.post(verbs.Send, 3)
			faulty.deliverAs(c.arrives, c.takenFor)
			faulty.wantBreach(c.want, "the rule: ")
		})
	}
}

func TestGivingUpTellsOfResendsThatNoLongerCount(t *testing.T) {
	r := newRig(t, func(c *rc.Config) { c.Retry = 3 }, func(c *rc.Config) { c.Retry = 2 })
	r.post(verbs.Send, 2)
	r.expire()
	r.deliver(answer(wire.Ack, 0))
	for range 3 {
		r.expire()
	}
	r.wantBreach("gave up on PSN 1", "progress at 67.109864ms must have reset the count, after 1 resend")
}

func TestGapIsWaitedOutForTheDocumentedTime(t *testing.T) {
	const w = 100 * vtime.Microsecond
	sound := newRig(t, unchanged, unchanged)
	sound.spray(w, w)
	sound.deliver(sendOnly(1))
	for range 20 {
		sound.expire()
	}
	sound.wantBreach()
	if waited := sound.now.Sub(0) - vtime.Microsecond; waited != 256*w {
		t.Errorf("one packet behind a gap was held for %v before the NAK, want 256 W", waited)
	}

	hasty := newRig(t, unchanged, unchanged)
	hasty.spray(w, w/2)
	hasty.deliver(sendOnly(1))
	hasty.wantBreach("which is 50us from now", "the missing PSN 0", "W is 100us")
}

func TestTimerThatDoesNotFireIsFound(t *testing.T) {
	r := newRig(t, unchanged, unchanged)
	r.post(verbs.Send, 1)
	r.now = r.qp.Deadline()
	r.wantBreach()
	r.now++
	r.wantBreach("its timer has not fired")
}

func TestEventMustHaveACause(t *testing.T) {
	r := newRig(t, unchanged, unchanged)
	r.oracle.Reported(0)
	r.wantBreach()
	r.oracle.Reported(rc.Drained)
	r.wantBreach(`raised the event "drained", which nothing calls for`)
}

func TestPacketThatIsDueMustBeInLineForThePort(t *testing.T) {
	for _, isInLine := range []bool{true, false} {
		r := newRig(t, unchanged, unchanged)
		r.oracle.IsInLine = func() bool { return isInLine }
		r.oracle.Begin()
		testkit.Must(t, r.qp.Send(workq.Posted{}))
		r.oracle.Post(verbs.Send, workq.Posted{}, iov.Remote{})
		r.wantBreach()
		r.now++
		if isInLine {
			r.wantBreach()
		} else {
			r.wantBreach("has not put it in line for the port")
		}
	}
}
