package rdmep

import (
	"maps"
	"slices"

	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// channel is a Bare's work with one peer.
type channel struct {
	own       workSet
	responses workSet // to the peer's reads, by the peer's IDs
	queues    [sendQueueCount]queues.Ring[*work]
	wakeAt    [sendQueueCount]vtime.Time // of each queue's last hold
	nextID    opID
	reads     int        // those among own
	pingAt    vtime.Time // when the peer is asked about them
}

// meet implements client.
func (b *Bare) meet(*peer) {
	b.channels = append(b.channels, &channel{own: workSet{}, responses: workSet{}})
}

func (b *Bare) channel(p *peer) *channel { return b.channels[p.index] }

// workOf returns what a packet is part of. That is nil only for a ping whose read has ended.
func (c *channel) workOf(k *packet) *work {
	if k.verb == wirefmt.RDMRead && k.kind == wirefmt.RDMData {
		return c.responses[k.id]
	}
	return c.own[k.id]
}

// work is a send, write or read that a program has posted, or else the response to a peer's read.
type work struct {
	workq.Posted
	id       opID
	verb     wirefmt.RDMVerb
	response bool
	status   verbs.Status

	packets, left int // all that it takes, and those that have yet to be cut
	open          int // packets that the device has

	arrived  uint32 // bytes of a read
	answered bool   // a packet of a read's response has arrived
}

func (w *work) isOwnRead() bool { return w.verb == wirefmt.RDMRead && !w.response }

// awaitsBytes reports whether it is a read that has been asked for, and is not whole.
func (w *work) awaitsBytes() bool {
	return w.isOwnRead() && w.left == 0 && (!w.answered || w.arrived < w.Len)
}

func (w *work) hasImmediate() bool { return w.Operands != nil && w.Operands.HasImmediate }

// holdsLastBack reports whether the next packet has a write's immediate, which must not arrive before the other bytes.
func (w *work) holdsLastBack() bool {
	return w.verb == wirefmt.RDMWrite && w.hasImmediate() && w.left == 1 && w.open > 0
}

func (w *work) sendQueue() queue {
	switch {
	case w.response:
		return responseQueue
	case w.verb == wirefmt.RDMMessage:
		return providerQueue
	}
	return deviceQueue
}

// fail keeps further packets from being cut. The first cause stands.
func (w *work) fail(status verbs.Status) {
	if w.status == verbs.Success {
		w.status = status
	}
}

// isOver is false while the device has a packet, even after a failure, since a resend reads the program's memory.
func (w *work) isOver() bool {
	return w.open == 0 && (w.status != verbs.Success || w.left == 0 && !w.awaitsBytes())
}

// workSet is work that has not ended.
type workSet map[opID]*work

func (s workSet) oldestFirst() []*work {
	return slices.SortedFunc(maps.Values(s), func(a, b *work) int { return a.id.since(b.id) })
}
