package rdmep

import (
	"iter"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/sim/vtime"
)

// messageID is a send's place in the order of matching, from one endpoint to one peer. It wraps.
type messageID uint32

func (id messageID) since(earlier messageID) int { return int(int32(id - earlier)) }

// opID is an operation's place among all from one endpoint to one peer. It wraps.
type opID uint32

func (id opID) since(earlier opID) int { return int(int32(id - earlier)) }

// subject is the operation that a packet is about.
type subject struct {
	id       opID
	message  messageID
	verb     wirefmt.RDMVerb
	protocol wirefmt.RDMProtocol
	receipt  bool
}

func subjectOf(h *wirefmt.RDMHeader) subject {
	return subject{opID(h.Operation), messageID(h.Message), h.Verb, h.Protocol, h.Receipt}
}

// direct reports whether such a packet is for the peer's device, and so needs neither a buffer nor a provider.
func (s *subject) direct(kind wirefmt.RDMKind) bool {
	switch kind {
	case wirefmt.RDMData, wirefmt.RDMGrant:
		return s.protocol >= wirefmt.LongRead
	case wirefmt.RDMRequest:
		return s.protocol == wirefmt.DeviceRDMA && s.verb == wirefmt.RDMRead
	}
	return kind == wirefmt.RDMPing
}

// packet is the sender's record of a packet, until the peer has taken it.
type packet struct {
	next *packet
	op   *operation // whose bytes it carries; nil for a control packet
	subject
	offset uint32
	bytes  uint16
	kind   wirefmt.RDMKind

	// The provider's marks. The flag is cleared at each repost, as in libfabric,
	// so it takes a second mark to recognise a repeated RNR and back off.
	retransmit bool
	metRNR     bool

	// The device's state, fresh at each post.
	state      packetState
	rnrRetries uint8
	resend     wirefmt.ResendCause // why it was last to be sent again; 0 if it never was
	path       uint8               // which of the peer's LIDs it last went to
	inOrder    bool                // its last transmission asked for an answer that is not sprayed
	attempt    uint16
	psn        wire.PSN
	order      uint32     // of its last transmission, among all to this peer
	at         vtime.Time // of its last transmission or, if paused, of the next
}

// packetQueue is a ring of packets, held by the last, whose next is the first. A packet is in one queue or flight at a time.
type packetQueue struct{ last *packet }

func (q packetQueue) isEmpty() bool { return q.last == nil }

func (q *packetQueue) push(k *packet) { q.insertAfter(q.last, k) }

// insertAfter puts k behind previous, which is nil if the queue is empty.
func (q *packetQueue) insertAfter(previous, k *packet) {
	if previous == nil {
		k.next = k
	} else {
		k.next, previous.next = previous.next, k
	}
	if q.last == previous {
		q.last = k
	}
}

func (q *packetQueue) pop() *packet {
	first := q.last.next
	if first == q.last {
		q.last = nil
	} else {
		q.last.next = first.next
	}
	return first
}

// all yields the packets, which must stay in the queue meanwhile.
func (q packetQueue) all() iter.Seq[*packet] {
	return func(yield func(*packet) bool) {
		if q.isEmpty() {
			return
		}
		k := q.last.next
		for yield(k) && k != q.last {
			k = k.next
		}
	}
}

// count walks the queue, so it is not for the path of a packet.
func (q packetQueue) count() (n int) {
	for range q.all() {
		n++
	}
	return n
}
