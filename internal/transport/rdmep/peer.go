package rdmep

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// peer is the state for one address. An endpoint that restarts becomes another peer.
//
// A run may have millions, and waits for memory whenever it turns to one. So a peer holds only what outlasts its traffic,
// in two cache lines, of which the first is all that the device needs to take or refuse a packet. The state of
// work under way is in parts that it borrows from the endpoint's pools, and an idle peer has none of them.
type peer struct {
	address wire.Address
	inbox   *inbox     // nil unless something has partly arrived
	cold    *coldState // nil until needCold
	index   int32      // its place in peerList

	// The device has taken all of the peer's PSNs before unseen, but for the holes.
	unseen     wire.PSN
	expected   messageID
	firstHoles [2]hole
	holeCount  uint8 // of firstHoles; or holesSpilled

	removed       bool
	gone          bool // its endpoint has restarted
	answered      bool // it has answered at some time
	scheduled     bool // it is among the endpoint's senders
	resendPending bool // it is among the endpoint's resendable peers
	hasDeadline   bool
	backingOff    bool        // the client holds back its providerQueue and its controls
	blocked       blockReason // why it is owed a NextReady
	handshake     handshakeState
	occupied      queueSet
	nextQueue     queue // the send queue whose turn it is

	outbox      *outbox // nil unless the provider has operations
	sender      *sender // nil unless the device has packets, or a timer
	nextOp      opID
	nextMessage messageID
	nextPSN     wire.PSN
	sent        uint32 // transmissions so far
	history     history
}

// coldState is what RNR and failures leave with a peer. It fills one cache line.
type coldState struct {
	backlogs [queueCount - sendQueueCount]packetQueue

	backoff       vtime.Duration // the last wait. It outlives its period, so that the next one doubles
	backoffEnd    vtime.Time
	handshakeWait vtime.Duration // the wait before a handshake that met RNR goes again
	handshakeAt   vtime.Time     // the end of that wait, while the handshake is handshakeDelayed

	extras *extras // nil until needExtras
}

// extras is the state for features that most peers never use.
type extras struct {
	flow flow
	// The last numbered answers to the peer and from it. Giving the peer up changes neither count.
	answersSent, lastAnswer uint16

	directQueues [sendQueueCount - deviceQueue]*operation
	responses    []*operation // our answers to the peer's reads
	sinks        []*transfer  // where the bytes of our own reads arrive
	resender     rdm.Resender // of a policy other than the built-in one
}

// needCold returns the peer's cold state, which it allocates at first use.
func (p *peer) needCold() *coldState {
	if p.cold == nil {
		p.cold = new(coldState)
	}
	return p.cold
}

// needExtras returns the peer's extras, which it allocates at first use.
func (p *peer) needExtras() *extras {
	cold := p.needCold()
	if cold.extras == nil {
		cold.extras = new(extras)
	}
	return cold.extras
}

// extras returns the peer's extras, or nil.
func (p *peer) extras() *extras {
	if p.cold == nil {
		return nil
	}
	return p.cold.extras
}

// inbox is the state of what has partly come from a peer. A message of one packet that comes in order needs none.
type inbox struct {
	arriving      []*transfer  // the transfers of several packets, oldest first
	firstArriving [2]*transfer // backs arriving until it grows
	holes         []hole       // see holesSpilled

	held     queues.Ring[*transfer] // the reorder window, from the expected message on; nil for a gap
	overflow []*transfer            // early messages beyond that window
}

func (b *inbox) isEmpty() bool {
	return len(b.arriving) == 0 && len(b.holes) == 0 && b.held.Len() == 0 && len(b.overflow) == 0
}

// needInbox returns the peer's inbox, which stays until the packet at hand has been dealt with.
func (d *device) needInbox(p *peer) *inbox {
	if p.inbox == nil {
		p.inbox = d.spareInboxes.take()
		if p.inbox.arriving == nil {
			p.inbox.arriving = p.inbox.firstArriving[:0]
		}
	}
	return p.inbox
}

// shedInbox takes an empty inbox back.
func (d *device) shedInbox(p *peer) {
	if p.inbox != nil && p.inbox.isEmpty() {
		d.spareInboxes.put(p.inbox)
		p.inbox = nil
	}
}
