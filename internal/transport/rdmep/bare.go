package rdmep

import (
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Bare is a device with only the work queues of an SRD queue pair above it. Each operation
// completes by itself, in any order, and a failure leaves the others alone.
type Bare struct {
	device
	settings  rdm.Config
	channels  []*channel // by the peer's index
	receives  queues.Ring[workq.Posted]
	destroyed bool
}

// ErrDestroyed refuses work after Destroy.
var ErrDestroyed = errors.New("the queue pair has been destroyed")

// Init makes b a new queue pair whose peers have 2^lmc LIDs each. It must not be copied afterwards.
// The context's buffers must be posted by hand, and only by Recv.
func (b *Bare) Init(config rdm.Config, context *workq.Context, lmc uint8) {
	*b = Bare{settings: config}
	b.device = newDevice(b, &b.settings, context, lmc)
}

// SetRNRRetry changes the Config's RNRRetry, for the packets that have yet to leave.
func (b *Bare) SetRNRRetry(retries int) { b.settings.RNRRetry = min(max(retries, 0), rdm.RetryForEver) }

// Destroy ends all work with no completion. The device still answers: with an ACK for a packet that it has taken before, and else with a NAK.
func (b *Bare) Destroy(now vtime.Time) {
	b.destroyed = true
	b.Flush(now)
}

// Destroyed reports whether Destroy has been called.
func (b *Bare) Destroyed() bool { return b.destroyed }

// Flush ends all operations and receives.
func (b *Bare) Flush(now vtime.Time) {
	b.now = now
	b.holds = queues.Heap[hold]{}
	for _, p := range b.peerList {
		b.giveUp(p, verbs.Flushed, false)
		b.reschedule(p)
	}
	b.context.Buffers.Post(-b.receives.Len())
	for b.receives.Len() > 0 {
		r := b.receives.Pop()
		b.report(verbs.Completion{Op: verbs.Recv, Status: verbs.Flushed, RecvID: r.ID, Posted: r.At, At: now})
	}
}

// report hands out a completion, unless the queue pair has been destroyed.
func (b *Bare) report(c verbs.Completion) {
	switch {
	case !b.destroyed:
		b.context.Completions.Push(c)
	case !c.Op.IsIncoming() && b.context.Seam.Wants(seam.Discarded):
		b.context.Seam.AnnounceWork(seam.Discarded, &c)
	}
}

// RetriedForEver returns the peers that packets are under way to, if no number of RNR NAKs makes one fail.
func (b *Bare) RetriedForEver() (peers []wire.Address) {
	if b.config.RNRRetry != rdm.RetryForEver {
		return nil
	}
	for _, p := range b.peerList {
		if p.hasFlight() {
			peers = append(peers, p.address)
		}
	}
	return peers
}

// Waiting describes, for each peer with unfinished operations, what the oldest waits for.
func (b *Bare) Waiting() []string {
	var waits []string
	for _, p := range b.peerList {
		if own := b.channel(p).own.oldestFirst(); len(own) > 0 {
			w := own[0]
			waits = append(waits, fmt.Sprintf("SRD %v %d (the first of %d) to %v waits for %s", w.verb, w.ID, len(own), p.address, b.waitCause(p, w)))
		}
	}
	return waits
}

func (b *Bare) waitCause(p *peer, w *work) string {
	switch {
	case p.hasFlight() && (p.sender.states[paused] > 0 || p.sender.first.resend == wirefmt.AfterRNR):
		return "a receive buffer (RNR)"
	case w.open > 0:
		return "an ACK"
	case w.awaitsBytes():
		return "its bytes"
	}
	return "its turn to leave"
}
