package rdm

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// State is what the provider holds for all peers together.
type State struct {
	Queued     int // packets in the software queue: libfabric's efa_rnr_queued_pkt_cnt
	Slots      int // of TxSize, in use
	Receives   int // posted and not matched
	Unexpected int // messages that no receive has matched
}

// State returns the endpoint's counts.
func (e *Endpoint) State() State { return State{e.queued, e.slots, len(e.receives), len(e.unexpected)} }

// PeerState is what the provider holds for one peer.
type PeerState struct {
	Queued     int // libfabric's rnr_queued_pkt_cnt
	BackingOff bool
	Backoff    vtime.Duration // the last wait; the next one doubles it
	Packets    []PacketState  // those that have been posted, and are not known to be taken
	Handshake  bool           // the peer's has come
	Unfinished int            // our operations, and responses to its reads
	Arriving   int            // its operations of several packets
	Held       int            // its messages in the reorder window
	Overflow   int            // and beyond it
}

// PacketState is what the provider holds for one packet.
type PacketState struct {
	Kind       wire.RDMKind
	ID         uint64 // its operation's; 0 for a control packet
	Offset     int    // its place in the message
	Retransmit bool   // libfabric's RNR_RETRANSMIT flag: set from queueing to reposting
}

func (k *packet) mark() uint64 {
	if k.op == nil {
		return 0
	}
	return k.op.ID
}

// Peer returns the state for a peer; all zeros for one never met.
func (e *Endpoint) Peer(address wire.Address) PeerState {
	p := e.peers.find(address)
	if p == nil {
		return PeerState{}
	}
	state := PeerState{
		Queued: p.queue.count, BackingOff: p.backingOff, Backoff: p.backoff, Handshake: p.known,
		Unfinished: int(p.unfinished) + len(p.responses), Arriving: len(p.arriving), Overflow: len(p.overflow),
	}
	add := func(k *packet) {
		state.Packets = append(state.Packets, PacketState{k.kind, k.mark(), int(k.offset), k.retransmit})
	}
	for _, list := range []packetList{p.queue, p.reposts, p.controls, p.flight} {
		for k := list.first; k != nil; k = k.next {
			add(k)
		}
	}
	for i := range e.events.Len() {
		if o := e.events.At(i); o.peer == p && o.packet != nil {
			add(o.packet)
		}
	}
	for i := range p.held.Len() {
		if *p.held.At(i) != nil {
			state.Held++
		}
	}
	return state
}

// Waiting describes, for each peer with unfinished operations, what the oldest waits for.
func (e *Endpoint) Waiting() []string {
	var waits []string
	for _, p := range e.met {
		for i := range p.ops.Len() {
			if op := *p.ops.At(i); !op.completed {
				waits = append(waits, fmt.Sprintf("RDM %v %d (the first of %d) to %v waits for %s", op.verb, op.ID, p.unfinished, p.address, e.cause(p, op)))
				break
			}
		}
	}
	return waits
}

func (e *Endpoint) cause(p *peer, op *operation) string {
	switch {
	case e.manual && (e.events.Len() > 0 || p.listed):
		return "a call to Progress"
	case p.backoff > 0 || p.queue.count > 0 || p.states[paused] > 0 || p.flight.first != nil && p.flight.first.metRNR:
		return "a receive buffer (RNR)"
	case op.listed && e.canSend(p):
		return "its port"
	case op.open > 0 || op.listed:
		return "an ACK"
	case op.protocol == 0 || op.cut < op.granted:
		return "a handshake"
	case op.verb == wire.RDMRead:
		return "its bytes"
	case op.cut < op.Len && op.cut <= uint32(e.config.MTU):
		return "a matching receive, or the peer's progress"
	case op.cut < op.Len:
		return "the peer's next grant"
	case op.awaitsDone:
		return "its receipt, which needs a matching receive and the peer's progress"
	}
	return "the peer to hear of an earlier send"
}
