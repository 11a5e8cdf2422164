package rcqp

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// attributes is the state and what the steps to it have set, packed small.
type attributes struct {
	peer             wire.Address
	firstPSN         wire.PSN
	mtu              uint16
	access           verbs.Access
	timeout          wire.Timeout
	rnrTimer         wire.RNRTimer
	retry, rnrRetry  uint8
	depth, resources uint8

	state      rc.State
	events     uint8 // a bit for each Event not yet fetched
	gotRequest bool  // a request has come in sequence
}

// State returns the state.
func (q *QP) State() rc.State { return q.state }

func (q *QP) checkStep(to rc.State, from ...rc.State) error {
	if !slices.Contains(from, q.state) {
		return fmt.Errorf("a queue pair in %v cannot go to %v: it must reach %v first", q.state, to, from[0])
	}
	return nil
}

// ToInit takes the queue pair from Reset to Init. access is what the peer may ask of it.
func (q *QP) ToInit(access verbs.Access) error {
	if err := q.checkStep(rc.Init, rc.Reset, rc.Init); err != nil {
		return err
	}
	q.state, q.access = rc.Init, access
	return nil
}

// ToRTR takes the queue pair from Init to RTR.
func (q *QP) ToRTR(a rc.Receiving) error {
	if err := errors.Join(q.checkStep(rc.RTR, rc.Init), checkReceiving(a)); err != nil {
		return err
	}
	if !a.Peer.LID.IsUnicast() || a.Peer.QPN <= wire.QP1 {
		return fmt.Errorf("%v cannot be the peer of a connection", a.Peer)
	}
	q.state, q.peer, q.expected = rc.RTR, a.Peer, a.PSN
	q.mtu, q.resources, q.rnrTimer = uint16(a.MTU), uint8(a.ResponderResources), a.RNRTimer
	return nil
}

// ToRTS takes the queue pair from RTR to RTS, or back there from SQD once it has
// drained. Its PSNs then carry on, whatever the attributes say.
func (q *QP) ToRTS(a rc.Sending) error {
	switch err := errors.Join(q.checkStep(rc.RTS, rc.RTR, rc.SQD), checkSending(a)); {
	case err != nil:
		return err
	case q.state == rc.RTR:
		q.firstPSN = a.PSN
	case !q.drained():
		return errors.New("a queue pair in SQD cannot go to RTS before it has drained")
	}
	q.state, q.timeout = rc.RTS, a.Timeout
	q.retry, q.rnrRetry, q.depth = uint8(a.Retry), uint8(a.RNRRetry), uint8(a.InitiatorDepth)
	q.refillRetries()
	return nil
}

// Amend changes the attributes that any step may set.
func (q *QP) Amend(access verbs.Access, pause wire.RNRTimer) { q.access, q.rnrTimer = access, pause }

// ToSQD takes the queue pair from RTS to SQD.
func (q *QP) ToSQD() error {
	if err := q.checkStep(rc.SQD, rc.RTS); err != nil {
		return err
	}
	q.state = rc.SQD
	if q.drained() {
		q.raise(rc.Drained)
	}
	return nil
}

func (q *QP) drained() bool { return q.requests.Len() == 0 || q.requests.At(0).first >= q.fresh }

// Close takes the queue pair from any state to Error, which flushes its requests and receives.
func (q *QP) Close(now vtime.Time) {
	q.flush(now, verbs.Flushed)
	q.replies = nil
}

// ToReset takes the queue pair from any state to Reset, as new. As in the verbs, what is
// still posted vanishes with no completion (Close first to have it flushed), and a shared receive queue stays.
func (q *QP) ToReset(now vtime.Time) {
	if q.holdsCounted {
		q.context.ReleaseBuffer(now)
	}
	for i := 0; i < q.requests.Len() && q.context.Seam.Wants(seam.Discarded); i++ {
		r := q.requests.At(i)
		q.context.Seam.Announce(seam.Event{What: seam.Discarded, Work: r.Complete(now, r.op, verbs.Flushed, q.peer)})
	}
	q.giveBack()
	old := q.receives
	*q = New(q.config, q.context)
	if old != nil && old.shared {
		q.receives = &receives{queue: old.queue, shared: true}
	}
}

// HasEvent reports whether NextEvent has one.
func (q *QP) HasEvent() bool { return q.events != 0 }

// JustEstablished reports whether rc.Established is among those.
func (q *QP) JustEstablished() bool { return q.events&(1<<rc.Established) != 0 }

// NextEvent returns an event that has happened since the last call, or 0.
func (q *QP) NextEvent() rc.Event {
	for e := rc.Established; q.events != 0; e++ {
		if bit := uint8(1) << e; q.events&bit != 0 {
			q.events &^= bit
			return e
		}
	}
	return 0
}

func (q *QP) raise(e rc.Event) { q.events |= 1 << e }
