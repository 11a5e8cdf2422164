package rdmoracle

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/sim/vtime"
)

// subject is the operation that a packet is about.
type subject struct {
	serial   uint32 // its place among all from its initiator to its target
	message  uint32 // a send's place in the order of matching
	verb     wirefmt.RDMVerb
	protocol wirefmt.RDMProtocol
	receipt  bool
}

func subjectOf(h *wirefmt.RDMHeader) subject {
	return subject{h.Operation, h.Message, h.Verb, h.Protocol, h.Receipt}
}

func (s subject) isReadByDevice() bool {
	return s.protocol == wirefmt.LongRead || s.protocol == wirefmt.DeviceRDMA
}

// isDirect reports whether a packet of some kind is for the peer's device, and needs no buffer there.
func (s subject) isDirect(kind wirefmt.RDMKind) bool {
	switch kind {
	case wirefmt.RDMPing:
		return true
	case wirefmt.RDMData, wirefmt.RDMGrant:
		return s.isReadByDevice()
	}
	return kind == wirefmt.RDMRequest && s.verb == wirefmt.RDMRead && s.protocol == wirefmt.DeviceRDMA
}

// packet is one that the endpoint owes its peer, until the peer has taken it.
type packet struct {
	subject
	kind          wirefmt.RDMKind
	op            *operation // whose bytes it carries; nil for a control packet
	aborted       *operation // of an abort
	offset, bytes uint32
	metRNR        bool   // the device has handed it back before
	why           string // its next transmission is owed

	transmission
}

// transmission is the device's state for a packet, which is new with each PSN.
type transmission struct {
	psn       wire.PSN
	state     packetState
	attempt   uint16
	path      uint8
	number    int // among all to this peer
	sentAt    vtime.Time
	refusals  int // RNR NAKs
	refusedAt vtime.Time
	cause     wirefmt.ResendCause
	inOrder   bool // it asks for a numbered answer
}

type packetState uint8

const (
	unanswered packetState = iota
	lost
	paused  // after an RNR NAK
	resumed // after that pause
	stateCount
)

func control(kind wirefmt.RDMKind, about subject, why string) *packet {
	return &packet{kind: kind, subject: about, why: why}
}

// is reports whether a packet on the wire is this one, whatever its other fields say.
func (k *packet) is(p *wire.Packet) bool {
	h := wirefmt.RDM(p)
	isPart := k.kind == wirefmt.RDMData || k.kind == wirefmt.RDMGrant || k.protocol == wirefmt.Medium && k.kind == wirefmt.RDMRequest
	return h.Kind == k.kind && h.Operation == k.serial && h.Verb == k.verb && (!isPart || p.Part.Offset == k.offset)
}

func indexOf(packets []*packet, p *wire.Packet) int {
	return slices.IndexFunc(packets, func(k *packet) bool { return k.is(p) })
}

// without removes an item from a list, if it is there.
func without[T comparable](items []T, item T) []T {
	switch i := slices.Index(items, item); {
	case i < 0:
		return items
	case i == 0:
		return items[1:]
	default:
		return slices.Delete(items, i, i+1)
	}
}
