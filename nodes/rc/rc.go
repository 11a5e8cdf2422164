// Package rc is the reliable-connected transport, as a state machine that knows
// nothing of the engine. Where drivers differ, it follows Linux's qib.
//
// After any input the owner drains the completions, pulls NextPacket as its port
// allows, and calls HandleTimeout when Deadline comes.
package rc

import (
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Config is the settings of a queue pair.
type Config struct {
	verbs.Receiver
	MTU      int
	SL       wire.SL
	Timeout  wire.Timeout  // for an ACK; 0 is never
	Retry    int           // resends in a row after a timeout, 0 to 7
	RNRRetry int           // resends in a row after an RNR NAK, 0 to 7; 7 is for ever
	RNRTimer wire.RNRTimer // the pause that this end's RNR NAKs ask for
	AckEvery int           // ask for an ACK on every so many packets of a message, and on its last
	FirstPSN wire.PSN      // of this end's sends
}

// DefaultConfig returns the usual verbs settings. AckEvery is our assumption.
func DefaultConfig() Config {
	return Config{MTU: wire.MaxMTU, Timeout: 14, Retry: 7, RNRRetry: forEver, RNRTimer: 12, AckEvery: 16}
}

const forEver = 7

// Validate reports a value that a queue pair cannot take.
func (c *Config) Validate() error {
	switch {
	case min(c.Retry, c.RNRRetry) < 0 || max(c.Retry, c.RNRRetry) > 7:
		return fmt.Errorf("retry (%d) and rnr_retry (%d) must be from 0 to 7", c.Retry, c.RNRRetry)
	case c.Timeout > 31 || c.RNRTimer > 31:
		return fmt.Errorf("timeout (%d) and rnr_timer (%d) are codes from 0 to 31", c.Timeout, c.RNRTimer)
	case c.AckEvery < 1 || c.AckEvery > maxUnacked:
		return fmt.Errorf("ack_every is %d, but must be from 1 to %d", c.AckEvery, maxUnacked)
	case c.FirstPSN > wire.MaxPSN:
		return fmt.Errorf("the first PSN is %d, but must fit 24 bits", c.FirstPSN)
	}
	return errors.Join(wire.CheckMTU(c.MTU), c.SL.Check(), c.Receiver.Validate())
}

// QP is one end of a connection.
type QP struct {
	config  *Config
	context *verbs.Context
	peer    wire.Address
	failed  bool
	requester
	responder
}

// New returns a queue pair that is connected to peer, whose sends start at peerPSN.
func New(config *Config, context *verbs.Context, peer wire.Address, peerPSN wire.PSN) QP {
	q := QP{config: config, context: context, peer: peer}
	q.deadline, q.expected = vtime.Never, peerPSN
	q.refill()
	return q
}

// Peer returns the address of the other end.
func (q *QP) Peer() wire.Address { return q.peer }

// Failed reports whether the queue pair is in the error state.
func (q *QP) Failed() bool { return q.failed }

// HandlePacket takes a packet from the peer. If it calls for an answer, that is written to the zeroed reply.
func (q *QP) HandlePacket(now vtime.Time, p, reply *wire.Packet) (replied bool) {
	switch {
	case q.failed:
		return false
	case p.Opcode == wire.RCAck:
		q.handleAnswer(now, p.PSN, p.Syndrome)
		return false
	default:
		return q.handleSend(now, p, reply)
	}
}

// Close puts the queue pair in the error state, which flushes its sends and frees its receive buffer.
func (q *QP) Close(now vtime.Time) { q.fail(now, verbs.Flushed) }

// fail gives the oldest send the real status and flushes the others.
func (q *QP) fail(now vtime.Time, status verbs.Status) {
	q.failed, q.deadline = true, vtime.Never
	for ; q.sends.Len() > 0; status = verbs.Flushed {
		q.completeOldest(now, status)
	}
	if q.incoming.Started() {
		q.incoming = verbs.Assembly{}
		q.context.Buffers.Release(now)
	}
}

func (q *QP) address(p *wire.Packet) { p.DLID, p.DestQP, p.SL = q.peer.LID, q.peer.QPN, q.config.SL }
