// Package rdmep is a reliable datagram endpoint after libfabric's EFA provider, as a
// state machine that knows nothing of the engine.
//
// It has two layers. The device delivers each packet at most once and in no order,
// and resends lost ones itself. The provider chooses a protocol for each operation,
// matches messages in order, and takes over a packet whose receiver stayed not ready.
//
// After any input the owner drains the completions and NextReady, pulls NextPacket
// from PacketDue on as its port allows, and calls HandleTimeout when Deadline comes.
//
// peer.go has what it keeps for a peer. The device is in device_*.go, and its built-in resend policy in resend*.go.
// The provider sends from post.go and outbox.go, receives in inbox.go, reorder.go and match.go, and backs off
// after RNR in rnr.go. holds.go has what waits for the host.
package rdmep

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Endpoint talks to any number of peers, and keeps state for each from first use.
// Its fields are in the order of how often they are used, so that a packet touches few of its cache lines.
type Endpoint struct {
	config   *rdm.Config
	context  *workq.Context
	now      vtime.Time // the time of the input at hand
	connID   wire.ConnID
	lmc      uint8
	manual   bool // the provider is driven by hand
	governed bool // a congestion control has had a flow of it

	deadlines  deadlines
	senders    queues.Ring[*peer] // peers with a packet to send, served round-robin
	holds      queues.Heap[hold]
	resendable queues.Ring[*peer] // peers for the next ResendQueued to look at

	resendPolicy
	admission
	addressBook
	pools
	queued int // packets in all software queues
	progress
	matcher
	lossDetector
	random *sim.Stream
}

// New returns an endpoint whose peers have 2^lmc LIDs each, and which draws its first back-offs from random.
func New(config *rdm.Config, context *workq.Context, lmc uint8, random *sim.Stream) *Endpoint {
	if !config.Spray {
		lmc = 0
	}
	e := &Endpoint{config: config, context: context, lmc: lmc, random: random}
	e.manual = config.ManualProgress || config.PollEvery > 0
	e.useBuiltInPolicy()
	return e
}

// PacketDue returns from when on NextPacket may have something to send, which may be past; or vtime.Never.
func (e *Endpoint) PacketDue() vtime.Time {
	if e.senders.Len() > 0 {
		return 0
	}
	return e.holds.Next()
}

// NextPacket fills in the zeroed out, if there is something to send.
func (e *Endpoint) NextPacket(now vtime.Time, out *wire.Packet) bool {
	e.now = now
	e.releaseHolds()
	for e.senders.Len() > 0 {
		p := e.senders.Pop()
		p.scheduled = false
		sends := e.canSend(p)
		if sends {
			e.transmit(p, out)
		}
		e.reschedule(p)
		if sends {
			return true
		}
	}
	return false
}

// HandlePacket takes a packet from any peer. If it calls for an answer, that is written to the zeroed reply.
func (e *Endpoint) HandlePacket(now vtime.Time, in, reply *wire.Packet) (replied bool) {
	e.now = now
	if wire.ConnID(wirefmt.RDM(in).To) != e.connID {
		e.reach(transition.RDMOldAddress)
		return in.Opcode != wire.RDMAck && answer(in, resetNak, reply)
	}
	p := e.peer(in.Source())
	if in.Opcode == wire.RDMAck {
		e.handleAnswer(p, in)
		e.reschedule(p)
	} else {
		replied = e.handleData(p, in, reply)
		e.shedInbox(p)
	}
	if replied && e.context.Reorders {
		p.routeAnswer(in, reply)
	}
	e.poll()
	return replied
}

func (e *Endpoint) reach(id transition.ID) { e.context.Transitions.Reach(id) }

// announce tells the observers of a step of a message.
func (e *Endpoint) announce(what seam.Happening, id messageID, work *verbs.Completion) {
	if e.context.Seam.Wants(what) {
		e.context.Seam.Announce(seam.Event{What: what, Work: *work, Serial: uint32(id) - e.config.FirstMessage})
	}
}

// reschedule follows any change to a peer's sending side: it may have a packet, or another deadline.
func (e *Endpoint) reschedule(p *peer) {
	hasNext := p.scheduled || e.hasNext(p)
	switch {
	case p.scheduled || !hasNext:
	case e.isPaced(p):
		e.awaitTurn(p)
	default:
		p.scheduled = true
		e.senders.Push(p)
	}
	if !p.hasFlight() {
		e.schedulePing(p, hasNext)
		e.shedOutbox(p)
		e.shedSender(p)
	}
	at := min(e.deviceDeadline(p), p.providerDeadline())
	if at != never || p.hasDeadline {
		p.hasDeadline = at != never
		e.deadlines.set(int(p.index), at)
	}
}

// Deadline says when HandleTimeout is due, or vtime.Never.
func (e *Endpoint) Deadline() vtime.Time {
	return min(e.deadlines.next(), e.nextPoll())
}

// HandleTimeout acts on all deadlines that have come.
func (e *Endpoint) HandleTimeout(now vtime.Time) {
	e.now = now
	e.expireDeadlines()
	e.poll()
	if e.nextPoll() <= now {
		e.polled = now
		e.ReadCompletions(now)
		e.ResendQueued(now)
	}
}

func (e *Endpoint) expireDeadlines() {
	for e.deadlines.next() <= e.now {
		e.expirePeer(e.peerList[e.deadlines.earliest()])
	}
}

func (e *Endpoint) expirePeer(p *peer) {
	e.expireDeviceTimers(p)
	if p.providerDeadline() <= e.now {
		e.markResendable(p)
	}
	e.reschedule(p)
}
