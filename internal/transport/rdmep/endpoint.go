// Package rdmep is a reliable datagram endpoint after libfabric's EFA provider, as a
// state machine that knows nothing of the engine.
//
// It has two layers. The device delivers each packet at most once and in no order, and resends lost ones itself.
// It serves one of two clients, which it knows only by the interface in device.go:
//
//   - An Endpoint has our model of the provider. That chooses a protocol for each operation,
//     matches messages in order, and takes over a packet whose receiver stayed not ready.
//   - A Bare has only the work queues of an SRD queue pair, for a real provider to post to.
//
// After any input the owner drains the completions and an Endpoint's NextReady, pulls NextPacket
// from PacketDue on as its port allows, and calls HandleTimeout when Deadline comes.
//
// The device is in device*.go, and its built-in resend policy in resend*.go. Bare is in bare*.go.
// The provider sends from post.go and outbox.go, receives in inbox.go, reorder.go and match.go, and backs off
// after RNR in rnr.go. holds.go has what waits for the host.
// The layers share the records in peer.go and packet.go, so that a packet touches few cache lines.
package rdmep

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Endpoint is the provider on a device. It talks to any number of peers, and keeps state for each from first use.
// Its fields are in the order of how often they are used, so that a packet touches few of its cache lines.
type Endpoint struct {
	device
	manual     bool               // the provider is driven by hand, or paused
	resendable queues.Ring[*peer] // peers for the next ResendQueued to look at

	admission
	pools
	queued int // packets in all software queues
	progress
	matcher
	vector []*peer // the address vector, by AddressIndex; nil where free
	random *sim.Stream
}

// Init makes e a new endpoint whose peers have 2^lmc LIDs each, and which draws its first back-offs from random.
// It must not be copied afterwards.
func (e *Endpoint) Init(config *rdm.Config, context *workq.Context, lmc uint8, random *sim.Stream) {
	*e = Endpoint{device: newDevice(e, config, context, lmc), random: random}
	e.manual = e.isDrivenInPasses()
}

// HandlePacket takes a packet from any peer. If it calls for an answer, that is written to the zeroed reply.
func (e *Endpoint) HandlePacket(now vtime.Time, in, reply *wire.Packet) (replied bool) {
	replied = e.device.HandlePacket(now, in, reply)
	e.poll()
	return replied
}

// announce tells the observers of a step of a message.
func (e *Endpoint) announce(what seam.Happening, id messageID, work *verbs.Completion) {
	if e.context.Seam.Wants(what) {
		e.context.Seam.Announce(seam.Event{What: what, Work: *work, Serial: uint32(id) - e.config.FirstMessage})
	}
}

// Deadline says when HandleTimeout is due, or vtime.Never.
func (e *Endpoint) Deadline() vtime.Time {
	return min(e.device.Deadline(), e.nextPoll())
}

// HandleTimeout acts on all deadlines that have come.
func (e *Endpoint) HandleTimeout(now vtime.Time) {
	e.device.HandleTimeout(now)
	if e.isPaused() && e.pausedUntil <= now {
		e.resume()
	}
	e.poll()
	if e.nextPoll() <= now {
		e.polled = now
		e.ReadCompletions(now)
		e.ResendQueued(now)
	}
}

// meet implements client.
func (e *Endpoint) meet(p *peer) {
	first := messageID(e.config.FirstMessage)
	p.nextMessage, p.expected = first, first
}

// review implements client.
func (e *Endpoint) review(p *peer, hasNext bool) vtime.Time {
	if !p.hasFlight() {
		e.schedulePing(p, hasNext)
		e.shedOutbox(p)
	}
	return p.providerDeadline()
}

// expire implements client.
func (e *Endpoint) expire(p *peer) {
	if p.providerDeadline() <= e.now {
		e.markResendable(p)
	}
}
