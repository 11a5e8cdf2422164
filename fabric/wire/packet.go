package wire

import (
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/sim/vtime"
)

var extensionBytes = [256]uint8{
	RCSendLastImmediate: wirefmt.Immediate, RCSendOnlyImmediate: wirefmt.Immediate,
	RCWriteFirst: wirefmt.RETH, RCWriteLastImmediate: wirefmt.Immediate, RCWriteOnly: wirefmt.RETH, RCWriteOnlyImmediate: wirefmt.RETH + wirefmt.Immediate,
	RCReadRequest: wirefmt.RETH, RCReadResponseFirst: wirefmt.AETH, RCReadResponseLast: wirefmt.AETH, RCReadResponseOnly: wirefmt.AETH,
	RCAtomicAck: wirefmt.AETH + wirefmt.AtomicAck, RCCompareSwap: wirefmt.Atomic, RCFetchAdd: wirefmt.Atomic,
	RCAck: wirefmt.AETH, UDSend: wirefmt.DETH, RDMAck: wirefmt.RDMDevice,
	RDMSend: wirefmt.RDMDevice, RDMDirect: wirefmt.RDMDevice,
}

// MaxMTU is the most payload that a packet carries, in bytes.
const MaxMTU = 4096

// Syndrome is what an acknowledgement says, by the AETH's codes.
type Syndrome uint8

// The syndromes, but for RNRNak's.
const (
	Ack                Syndrome = 0x1F // with no limit on receive credits
	SequenceNak        Syndrome = 0x60
	InvalidRequestNak  Syndrome = 0x61
	RemoteAccessNak    Syndrome = 0x62
	RemoteOperationNak Syndrome = 0x63
)

// RNRNak returns the syndrome that says: receiver not ready, pause this long.
func RNRNak(pause RNRTimer) Syndrome { return 0x20 | Syndrome(pause&31) }

// IsAck reports whether the syndrome is positive.
func (s Syndrome) IsAck() bool { return s>>5 == 0 }

// IsRNRNak reports whether the receiver was not ready.
func (s Syndrome) IsRNRNak() bool { return s>>5 == 1 }

// Pause returns what an RNR NAK asks for.
func (s Syndrome) Pause() RNRTimer { return RNRTimer(s & 31) }

// Packet is a packet's headers, as fields, and its payload.
type Packet struct {
	DLID, SLID    LID
	Opcode        Opcode
	SL            SL
	AckReq        bool
	Syndrome      Syndrome
	DestQP, SrcQP QPN
	PSN           PSN
	Len           uint16 // payload bytes, before padding
	PKey          PKey   // of a data packet; a MAD's is not checked
	private              // RDM's header, some bits of the BTH, and notes for metrics and traces
	Part          Part
	Operands      *Operands // nil where it has none
	Payload       []byte    // Len real bytes, or nil where only the length matters
}

// Part says which bytes of which message a packet carries. It stands in for the
// contents, so that checks need no real bytes.
type Part struct {
	ID            uint64
	Posted        vtime.Time
	Offset, Total uint32
}

// private holds RDM's header, and notes for metrics and traces.
type private = wirefmt.Slot

// Bytes returns the packet's size on the wire, from LRH to VCRC.
func (p *Packet) Bytes() int {
	return wirefmt.BaseHeaders + int(extensionBytes[p.Opcode]) + int(wirefmt.RDMIn(&p.private).Bytes) + (int(p.Len)+3)&^3
}

// Source returns the sender's address.
func (p *Packet) Source() Address {
	return Address{LID: p.SLID, ConnID: ConnID(wirefmt.RDMIn(&p.private).From), QPN: p.SrcQP}
}

// FECN reports whether a switch has marked the packet as one that met congestion.
func (p *Packet) FECN() bool { return wirefmt.PrivateOf(p).FECN }

// BECN reports whether the packet echoes a mark to the sender of a marked one.
func (p *Packet) BECN() bool { return wirefmt.PrivateOf(p).BECN }

// MayReorder reports whether its sender lets switches forward the packet adaptively, so that it may overtake others.
func (p *Packet) MayReorder() bool { return wirefmt.PrivateOf(p).MayReorder }

// IsMAD reports whether the packet is for QP0 or QP1.
func (p *Packet) IsMAD() bool { return p.Opcode == UDSend && p.DestQP <= QP1 }

// IsSMP reports whether the packet is for QP0.
func (p *Packet) IsSMP() bool { return p.Opcode == UDSend && p.DestQP == QP0 }

// IsAnswer reports whether the packet is an ACK or a NAK. Those of a user's own transport are datagrams with a syndrome.
func (p *Packet) IsAnswer() bool {
	return p.Opcode == RCAck || p.Opcode == RCAtomicAck || p.Opcode == RDMAck || p.Opcode == UDSend && p.Syndrome != 0
}

// VirtAddr is an address in a host's memory.
type VirtAddr uint64

// RKey opens a registered region to other hosts.
type RKey uint32

// QKey admits a datagram to a real program's queue pair.
type QKey uint32

// Span is a stretch of a host's memory, as another host names it.
type Span struct {
	Addr VirtAddr
	Len  int
	Key  RKey
}

// Operands is the header fields that a plain send lacks. The packets of
// one operation share them, so they never change once a packet has them.
type Operands struct {
	Remote       []Span // of a read, a write or an atomic; RC takes one
	Immediate    uint64 // RC carries the low 32 bits
	HasImmediate bool
	Tagged       bool
	// A real program's requests may have these.
	Solicited bool // it asks for an event at the receiver
	Global    bool // the datagram has a GRH
	HasQKey   bool
	QKey      QKey

	Tag     uint64
	Compare uint64
	Value   uint64 // to swap in or to add; in an atomic's answer, what was there
}

// IsControl reports whether the packet is a CNP, or one of RDM's that only steer a transfer.
func (p *Packet) IsControl() bool {
	h := wirefmt.RDMIn(&p.private)
	if p.Opcode != RDMSend && p.Opcode != RDMDirect || h.Kind == wirefmt.RDMData {
		return p.Opcode == CNP
	}
	return h.Kind != wirefmt.RDMRequest || h.Verb == wirefmt.RDMRead || h.Protocol >= wirefmt.LongRead
}
