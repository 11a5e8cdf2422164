package rdm

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Queued returns how many packets wait in the software queue, for all peers:
// libfabric's efa_rnr_queued_pkt_cnt.
func (e *Endpoint) Queued() int { return e.queued }

// BackingOff reports whether Post would return ErrAgain.
func (e *Endpoint) BackingOff(address wire.Address) bool {
	p := e.peers[keyOf(address)]
	return p != nil && p.backingOff
}

// PeerState is what the provider holds for one peer.
type PeerState struct {
	Queued     int // libfabric's rnr_queued_pkt_cnt
	BackingOff bool
	Backoff    vtime.Duration // the last wait; the next one doubles it
	Packets    []PacketState  // those that have been sent, and are not known to be taken
}

// PacketState is what the provider holds for one packet.
type PacketState struct {
	ID         uint64 // its message's
	Offset     int    // its place in the message
	Retransmit bool   // libfabric's RNR_RETRANSMIT flag: set from queueing to reposting
}

// Peer returns the state for a peer; all zeros for one never met.
func (e *Endpoint) Peer(address wire.Address) PeerState {
	p := e.peers[keyOf(address)]
	if p == nil {
		return PeerState{}
	}
	state := PeerState{Queued: p.queue.count, BackingOff: p.backingOff, Backoff: p.backoff}
	add := func(k *packet) {
		state.Packets = append(state.Packets, PacketState{p.sendOf(k).ID, int(k.index) * e.config.MTU, k.retransmit})
	}
	for _, list := range []packetList{p.queue, p.reposts, p.flight} {
		for k := list.first; k != nil; k = k.next {
			add(k)
		}
	}
	for i := range e.outcomes.Len() {
		if o := e.outcomes.At(i); o.peer == p && o.packet != nil {
			add(o.packet)
		}
	}
	return state
}

// Waiting describes, for each peer with unfinished sends, what the oldest waits for.
func (e *Endpoint) Waiting() []string {
	var waits []string
	for _, p := range e.met {
		if p.sends.Len() == 0 {
			continue
		}
		cause := "an ACK"
		switch {
		case e.config.ManualProgress && (e.outcomes.Len() > 0 || p.listed):
			cause = "a call to Progress"
		case p.backoff > 0 || p.queue.count > 0 || p.states[paused] > 0:
			cause = "a receive buffer (RNR)"
		case e.canSend(p):
			cause = "its port"
		}
		waits = append(waits, fmt.Sprintf("RDM send %d (the first of %d) to %v waits for %s", p.sends.At(0).ID, p.sends.Len(), p.address, cause))
	}
	return waits
}
