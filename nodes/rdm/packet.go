package rdm

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// messageID is a message's place in the order from one endpoint to one peer. It wraps.
type messageID uint32

func (id messageID) since(earlier messageID) int { return int(int32(id - earlier)) }

// packet is the sender's record of one part of a message, until the peer has taken it.
type packet struct {
	next    *packet
	message messageID
	index   int32

	// The provider's marks. The flag is cleared at each repost, as in libfabric,
	// so it takes a second mark to recognise a repeated RNR and back off.
	retransmit bool
	metRNR     bool

	// The device's state, fresh at each post.
	state      packetState
	rnrRetries uint8
	attempt    uint16
	resent     bool
	psn        wire.PSN
	order      uint32     // of its last transmission, among all to this peer
	at         vtime.Time // of its last transmission or, if paused, of the next
}

type packetState uint8

const (
	unanswered packetState = iota
	lost                   // to be sent again
	paused                 // after an RNR NAK
	resumed                // to be sent again, after that pause
)

func (e *Endpoint) newPacket() *packet {
	k := e.spare
	if k == nil {
		return new(packet)
	}
	e.spare, *k = k.next, packet{}
	return k
}

func (e *Endpoint) recycle(k *packet) { k.next, e.spare = e.spare, k }

// packetList is a singly linked list. A packet is on one at a time.
type packetList struct {
	first, last *packet
	count       int
}

func (l *packetList) push(k *packet) { l.insertAfter(l.last, k) }

// insertAfter puts k behind previous, or in front if that is nil.
func (l *packetList) insertAfter(previous, k *packet) {
	link := l.linkAfter(previous)
	k.next, *link = *link, k
	if l.last == previous {
		l.last = k
	}
	l.count++
}

func (l *packetList) pop() *packet { return l.removeAfter(nil) }

// removeAfter takes out the packet behind previous, or the first if that is nil.
func (l *packetList) removeAfter(previous *packet) *packet {
	link := l.linkAfter(previous)
	k := *link
	*link = k.next
	if l.last == k {
		l.last = previous
	}
	l.count--
	return k
}

func (l *packetList) linkAfter(previous *packet) **packet {
	if previous == nil {
		return &l.first
	}
	return &previous.next
}
