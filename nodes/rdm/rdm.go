// Package rdm is a reliable datagram endpoint after libfabric's EFA provider, as a
// state machine that knows nothing of the engine.
//
// It has two layers. The device delivers each packet at most once and in no order,
// and resends lost ones itself. The provider cuts messages into packets, restores
// their order, and takes over a packet whose receiver stayed not ready.
//
// After any input the owner drains the completions, pulls NextPacket as its port
// allows, and calls HandleTimeout when Deadline comes.
package rdm

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/ring"
	"github.com/ibsim/ibsim/internal/timeq"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Endpoint talks to any number of peers, and keeps state for each from first use.
type Endpoint struct {
	config  *Config
	context *verbs.Context
	random  *sim.Stream

	peers   map[peerKey]*peer
	recent  *peer             // spares the map while one peer keeps talking
	met     []*peer           // in the order of first use
	senders ring.Queue[*peer] // peers with a packet to send, taking turns
	alarms  timeq.Heap[alarm]
	spare   *packet

	// What the device has finished and the provider has yet to read.
	outcomes ring.Queue[outcome]
	arrivals ring.Queue[wire.Packet]

	resendable ring.Queue[*peer] // peers for the next ResendQueued to look at
	queued     int               // packets in all software queues
}

// peerKey is an address as one word, which maps hash fastest.
type peerKey uint64

type peer struct {
	address wire.Address
	armed   [alarmKinds]vtime.Time
	taking  bool // a turn among the senders

	deviceSender
	deviceReceiver
	outbox
	rnrState
	inbox
}

// New returns an endpoint that draws its first back-offs from random.
func New(config *Config, context *verbs.Context, random *sim.Stream) *Endpoint {
	return &Endpoint{config: config, context: context, random: random, peers: map[peerKey]*peer{}}
}

func keyOf(a wire.Address) peerKey { return peerKey(a.LID)<<32 | peerKey(a.QPN) }

func (e *Endpoint) peer(address wire.Address) *peer {
	if e.recent != nil && e.recent.address == address {
		return e.recent
	}
	p := e.peers[keyOf(address)]
	if p == nil {
		p = &peer{address: address, armed: [alarmKinds]vtime.Time{vtime.Never, vtime.Never}}
		p.resendAt, p.silentSince, p.retryAt = vtime.Never, vtime.Never, vtime.Never
		e.peers[keyOf(address)], e.met = p, append(e.met, p)
	}
	e.recent = p
	return p
}

// HasPacket reports whether NextPacket may have something to send.
func (e *Endpoint) HasPacket() bool { return e.senders.Len() > 0 }

// NextPacket fills in the zeroed out, if there is something to send.
func (e *Endpoint) NextPacket(now vtime.Time, out *wire.Packet) bool {
	for e.senders.Len() > 0 {
		p := e.senders.Pop()
		p.taking = false
		if e.canSend(p) {
			e.transmit(now, p, out)
			e.review(p)
			return true
		}
	}
	return false
}

// HandlePacket takes a packet from any peer. If it calls for an answer, that is written to the zeroed reply.
func (e *Endpoint) HandlePacket(now vtime.Time, in, reply *wire.Packet) (replied bool) {
	p := e.peer(in.Source())
	if in.Opcode != wire.RDMAck {
		return e.handleData(now, p, in, reply)
	}
	e.handleAnswer(now, p, in)
	e.review(p)
	e.poll(now)
	return false
}

// An alarm is a peer's entry among the deadlines. It may ring early, when a deadline
// has since moved on. Long and short waits have one each, so neither keeps displacing the other.
type alarm struct {
	peer *peer
	kind int
}

const (
	lossAlarm = iota
	pauseAlarm
	alarmKinds
)

// review follows any change to a peer's sending side: it may have a packet, or an earlier deadline.
func (e *Endpoint) review(p *peer) {
	if !p.taking && e.canSend(p) {
		p.taking = true
		e.senders.Push(p)
	}
	e.arm(p, lossAlarm, min(p.resendAt, p.silentSince.Add(e.config.GiveUp)))
	e.arm(p, pauseAlarm, min(p.retryAt, p.backoffAlarm()))
}

func (e *Endpoint) arm(p *peer, kind int, at vtime.Time) {
	if at < p.armed[kind] {
		p.armed[kind] = at
		e.alarms.Push(at, alarm{p, kind})
	}
}

// Deadline says when HandleTimeout is due, or vtime.Never.
func (e *Endpoint) Deadline() vtime.Time { return e.alarms.Next() }

// HandleTimeout acts on all deadlines that have come.
func (e *Endpoint) HandleTimeout(now vtime.Time) {
	e.ringAlarms(now)
	e.poll(now)
}

func (e *Endpoint) ringAlarms(now vtime.Time) {
	for e.alarms.Next() <= now {
		at, a := e.alarms.Pop()
		if p := a.peer; p.armed[a.kind] == at {
			p.armed[a.kind] = vtime.Never
			e.expireDeviceTimers(now, p)
			if p.backoffAlarm() <= now {
				e.markResendable(p)
			}
			e.review(p)
		}
	}
}

// poll is the provider's pass when it is not driven by hand. The device's outcomes have been read already.
func (e *Endpoint) poll(now vtime.Time) {
	if !e.config.ManualProgress && e.resendable.Len() > 0 {
		e.ResendQueued(now)
	}
}
