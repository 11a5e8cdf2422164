package rc

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/invariant"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// State is a queue pair's state, by the verbs' codes.
type State uint8

// The states.
const (
	Reset State = iota // it takes nothing
	Init               // it takes receives
	RTR                // ready to receive: it answers the peer
	RTS                // ready to send
	SQD                // send queue drained: it finishes the requests that it has begun, and holds the others
	SQE                // send queue error. Only unreliable transports have it: RC goes to Error
	Error              // it flushes all that is posted
)

func (s State) String() string {
	if s > Error {
		return fmt.Sprint("state ", uint8(s))
	}
	return [...]string{"Reset", "Init", "RTR", "RTS", "SQD", "SQE", "Error"}[s]
}

// Event is news of a queue pair that is no completion.
type Event uint8

// The events.
const (
	Established Event = iota + 1 // the first request has come, in sequence, while in RTR
	Drained                      // in SQD, all requests that had begun have completed
	Failed                       // it has entered Error by itself
)

func (e Event) String() string {
	if e < Established || e > Failed {
		return fmt.Sprint("event ", uint8(e))
	}
	return [...]string{Established: "established", Drained: "drained", Failed: "failed"}[e]
}

// Receiving is the attributes that the step to RTR sets.
type Receiving struct {
	Peer               wire.Address
	PSN                wire.PSN // of the peer's first request
	MTU                int
	ResponderResources int           // max_dest_rd_atomic: the peer's reads and atomics that this end remembers
	RNRTimer           wire.RNRTimer // the pause that this end's RNR NAKs ask for
}

// Sending is the attributes that the step to RTS sets.
type Sending struct {
	PSN             wire.PSN // of this end's first request
	Timeout         wire.Timeout
	Retry, RNRRetry int
	InitiatorDepth  int // max_rd_atomic: this end's reads and atomics in flight
}

// maxDepth is what the CM's 8-bit fields can say.
const maxDepth = 255

func checkPSN(psn wire.PSN) error {
	if psn > wire.MaxPSN {
		return fmt.Errorf("the first PSN is %d, but must fit 24 bits", psn)
	}
	return nil
}

func (a Receiving) validate() error {
	switch {
	case a.RNRTimer > 31:
		return fmt.Errorf("rnr_timer (%d) is a code from 0 to 31", a.RNRTimer)
	case a.ResponderResources < 0 || a.ResponderResources > maxDepth:
		return fmt.Errorf("max_dest_rd_atomic (%d) must be from 0 to %d", a.ResponderResources, maxDepth)
	}
	return errors.Join(wire.CheckMTU(a.MTU), checkPSN(a.PSN))
}

func (a Sending) validate() error {
	switch {
	case min(a.Retry, a.RNRRetry) < 0 || max(a.Retry, a.RNRRetry) > 7:
		return fmt.Errorf("retry (%d) and rnr_retry (%d) must be from 0 to 7", a.Retry, a.RNRRetry)
	case a.Timeout > 31:
		return fmt.Errorf("timeout (%d) is a code from 0 to 31", a.Timeout)
	case a.InitiatorDepth < 0 || a.InitiatorDepth > maxDepth:
		return fmt.Errorf("max_rd_atomic (%d) must be from 0 to %d", a.InitiatorDepth, maxDepth)
	}
	return checkPSN(a.PSN)
}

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

	state  State
	events uint8 // a bit for each Event not yet fetched
	heard  bool  // a request has come in sequence
}

// State returns the state.
func (q *QP) State() State { return q.state }

func (q *QP) checkStep(to State, from ...State) error {
	if !slices.Contains(from, q.state) {
		return fmt.Errorf("a queue pair in %v cannot go to %v: it must reach %v first", q.state, to, from[0])
	}
	return nil
}

// ToInit takes the queue pair from Reset to Init. access is what the peer may ask of it.
func (q *QP) ToInit(access verbs.Access) error {
	if err := q.checkStep(Init, Reset, Init); err != nil {
		return err
	}
	q.state, q.access = Init, access
	return nil
}

// ToRTR takes the queue pair from Init to RTR.
func (q *QP) ToRTR(a Receiving) error {
	if err := errors.Join(q.checkStep(RTR, Init), a.validate()); err != nil {
		return err
	}
	if !a.Peer.LID.IsUnicast() || a.Peer.QPN <= wire.QP1 {
		return fmt.Errorf("%v cannot be the peer of a connection", a.Peer)
	}
	q.state, q.peer, q.expected = RTR, a.Peer, a.PSN
	q.mtu, q.resources, q.rnrTimer = uint16(a.MTU), uint8(a.ResponderResources), a.RNRTimer
	return nil
}

// ToRTS takes the queue pair from RTR to RTS, or back there from SQD once it has
// drained. Its PSNs then carry on, whatever the attributes say.
func (q *QP) ToRTS(a Sending) error {
	switch err := errors.Join(q.checkStep(RTS, RTR, SQD), a.validate()); {
	case err != nil:
		return err
	case q.state == RTR:
		q.firstPSN = a.PSN
	case !q.drained():
		return errors.New("a queue pair in SQD cannot go to RTS before it has drained")
	}
	q.state, q.timeout = RTS, a.Timeout
	q.retry, q.rnrRetry, q.depth = uint8(a.Retry), uint8(a.RNRRetry), uint8(a.InitiatorDepth)
	q.refill()
	return nil
}

// ToSQD takes the queue pair from RTS to SQD.
func (q *QP) ToSQD() error {
	if err := q.checkStep(SQD, RTS); err != nil {
		return err
	}
	if q.state = SQD; q.drained() {
		q.raise(Drained)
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
		q.context.Buffers.Release(now)
	}
	for i := range q.requests.Len() {
		r := q.requests.At(i)
		q.context.Audit.Vanished(invariant.Operation{ID: r.ID, Posted: r.At, Len: int(r.Len)})
	}
	old := q.receives
	if *q = New(q.config, q.context); old != nil && old.shared {
		q.receives = &receives{queue: old.queue, shared: true}
	}
}

// NextEvent returns an event that has happened since the last call, or 0.
func (q *QP) NextEvent() Event {
	for e := Established; q.events != 0; e++ {
		if bit := uint8(1) << e; q.events&bit != 0 {
			q.events &^= bit
			return e
		}
	}
	return 0
}

func (q *QP) raise(e Event) { q.events |= 1 << e }
