package rdmep

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// State returns the endpoint's counts.
func (e *Endpoint) State() rdm.State {
	return rdm.State{Queued: e.queued, Slots: e.slots, Receives: len(e.receives), Unexpected: len(e.unexpected)}
}

func (k *packet) workID() uint64 {
	if k.op == nil {
		return 0
	}
	return k.op.ID
}

// Peer returns the state for a peer; all zeros for one that it has never dealt with.
func (e *Endpoint) Peer(address wire.Address) rdm.PeerState {
	p := e.peers.find(address)
	if p == nil {
		return rdm.PeerState{}
	}
	state := rdm.PeerState{
		Queued: p.backlog(rnrQueue).count(), BackingOff: p.backingOff, Backoff: p.backoff(), Handshake: p.handshake.has(handshakeReceived),
		Unfinished: p.unfinished() + len(p.responses()),
	}
	add := func(k *packet) {
		state.Packets = append(state.Packets, rdm.PacketState{Kind: k.kind.String(), ID: k.workID(), Offset: int(k.offset), Retransmit: k.retransmit})
	}
	for k := range p.backlog(rnrQueue).all() {
		add(k)
	}
	p.visitPosted(add)
	for i := range e.events.Len() {
		if o := e.events.At(i); o.peer == p && o.packet != nil {
			add(o.packet)
		}
	}
	if box := p.inbox; box != nil {
		state.Arriving, state.Overflow = len(box.arriving), len(box.overflow)
		for i := range box.held.Len() {
			if *box.held.At(i) != nil {
				state.Held++
			}
		}
	}
	return state
}

func (p *peer) backoff() vtime.Duration {
	if p.cold == nil {
		return 0
	}
	return p.cold.backoff
}

// InFlight counts the packets to a peer that have a PSN, and that the device is not done with; and those of them that it has taken for lost.
func (e *Endpoint) InFlight(address wire.Address) (all, takenForLost int) {
	if p := e.peers.find(address); p != nil && p.sender != nil {
		return p.sender.count(), int(p.sender.states[lost])
	}
	return 0, 0
}

// Backoff returns a peer's last wait after RNR, and whether that is under way.
func (e *Endpoint) Backoff(address wire.Address) (last vtime.Duration, running bool) {
	if p := e.peers.find(address); p != nil {
		return p.backoff(), p.backingOff
	}
	return 0, false
}

// Governor returns the congestion control of the flow to a peer, or nil.
func (e *Endpoint) Governor(address wire.Address) *workq.Governor {
	if p := e.peers.find(address); p != nil && p.extras() != nil {
		return p.extras().flow.Governor
	}
	return nil
}

// unfinished counts our operations that have not completed.
func (p *peer) unfinished() (count int) {
	for op := range p.operations() {
		if !op.is(completed) {
			count++
		}
	}
	return count
}

// visitPosted shows fn the packets that the provider has posted to the device.
func (p *peer) visitPosted(fn func(*packet)) {
	for k := range p.backlog(reposts).all() {
		fn(k)
	}
	if p.sender == nil {
		return
	}
	for k := range p.sender.controls.all() {
		fn(k)
	}
	for k := range p.sender.all() {
		fn(k)
	}
}

// RetriedForEver returns the peers that packets are under way to, if those are all the work
// that the endpoint has, and no number of RNR NAKs makes one fail.
func (e *Endpoint) RetriedForEver() (peers []wire.Address) {
	if e.events.Len() > 0 || !e.config.ResourceManagement && e.config.RNRRetry != rdm.RetryForEver {
		return nil
	}
	for _, p := range e.peerList {
		if p.backingOff || p.hasFlight() || p.has(rnrQueue) {
			peers = append(peers, p.address)
		}
	}
	return peers
}

// Waiting describes, for each peer with unfinished operations, what the oldest waits for.
func (e *Endpoint) Waiting() []string {
	var waits []string
	for _, p := range e.peerList {
		for op := range p.operations() {
			if !op.is(completed) {
				waits = append(waits, fmt.Sprintf("RDM %v %d (the first of %d) to %v waits for %s", op.verb, op.ID, p.unfinished(), p.address, e.waitCause(p, op)))
				break
			}
		}
	}
	return waits
}

func (e *Endpoint) waitCause(p *peer, op *operation) string {
	switch {
	case e.isPaused():
		return fmt.Sprint("the end of its host's pause, at ", e.pausedUntil)
	case e.manual && (e.events.Len() > 0 || p.resendPending):
		return "a call to Progress"
	case p.backoff() > 0 || p.has(rnrQueue) || p.hasFlight() && (p.sender.states[paused] > 0 || p.sender.first.metRNR):
		return "a receive buffer (RNR)"
	case op.is(held):
		return fmt.Sprint("its time to leave, ", op.Ready)
	case op.is(inSendQueue) && e.canSend(p):
		return "its port"
	case op.is(inSendQueue) && e.hasNext(p):
		return fmt.Sprint("its turn under congestion control, at ", e.flow(p).Due())
	case op.open > 0 || op.is(inSendQueue):
		return "an ACK"
	case op.protocol == 0 || op.segmented < op.granted:
		return "a handshake"
	case op.verb == wirefmt.RDMRead:
		return "its bytes"
	case op.segmented < op.Len && op.segmented <= uint32(e.config.MTU):
		return "a matching receive, or the peer's progress"
	case op.segmented < op.Len:
		return "the peer's next grant"
	case op.is(awaitsDone):
		return "its receipt, which needs a matching receive and the peer's progress"
	}
	return "the peer to hear of an earlier send"
}

// RecountRNR holds the RNR counts and flags against the software queues. It is for checks, and changes nothing.
func (e *Endpoint) RecountRNR() error {
	queued := 0
	for _, p := range e.peerList {
		if err := p.recountRNR(); err != nil {
			return err
		}
		queued += p.backlog(rnrQueue).count()
	}
	if queued != e.queued {
		return fmt.Errorf("the endpoint counts %d queued packets, but its peers %d", e.queued, queued)
	}
	return nil
}

func (p *peer) recountRNR() error {
	var ofOperation map[*operation]int32
	if p.has(rnrQueue) {
		ofOperation = map[*operation]int32{}
	}
	for k := range p.backlog(rnrQueue).all() {
		if !k.retransmit {
			return fmt.Errorf("a packet queued for %v lacks its retransmit flag", p.address)
		}
		ofOperation[k.op]++
	}
	for op := range p.operations() {
		if op.queued != ofOperation[op] {
			return fmt.Errorf("the %v %d to %v counts %d queued packets, but has %d", op.verb, op.ID, p.address, op.queued, ofOperation[op])
		}
	}
	flagged := false
	p.visitPosted(func(k *packet) { flagged = flagged || k.retransmit })
	for k := range p.backlog(parked).all() {
		flagged = flagged || k.retransmit
	}
	if flagged {
		return fmt.Errorf("a packet for %v has its retransmit flag, but is not queued", p.address)
	}
	return nil
}
