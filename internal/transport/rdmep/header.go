package rdmep

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
)

// Sizes of the provider's headers, in bytes, from version 4 of EFA's RDM protocol.
const (
	eagerBytes      = 8
	longerBytes     = 24 // any other request; we assume the same of a control packet
	dataBytes       = 32
	directBytes     = 16 // our assumption: as much as a RETH
	spanBytes       = 24
	tagBytes        = 8
	immediateBytes  = 8
	rawAddressBytes = 40 // until the peer's handshake has come
	connIDBytes     = 4  // from then on
)

// fill implements client.
func (e *Endpoint) fill(p *peer, k *packet, out *wire.Packet) {
	out.Opcode, out.Part.Offset = wire.RDMSend, k.offset
	if k.direct(k.kind) {
		out.Opcode = wire.RDMDirect
	}
	if k.op != nil {
		k.op.FillRange(out, int(k.offset), int(k.bytes))
	}
	if k.kind == wirefmt.RDMRequest && k.verb == wirefmt.RDMRead {
		out.Part.Offset = e.grantAfter(0, k.op.Len, k.protocol)
	}
	*wirefmt.RDM(out) = wirefmt.RDMHeader{
		Kind: k.kind, Verb: k.verb, Protocol: k.protocol, Receipt: k.receipt, CanRead: e.config.RDMA, CanWrite: e.config.RDMA && e.config.RDMAWrite,
		Operation: uint32(k.id), Message: uint32(k.message), Bytes: uint8(headerBytes(p, k)),
	}
	if k.metRNR {
		wirefmt.PrivateOf(out).Resend = wirefmt.AfterRNR
	}
}

func headerBytes(p *peer, k *packet) int {
	switch {
	case k.direct(k.kind):
		return directBytes
	case k.kind == wirefmt.RDMData:
		return dataBytes
	case k.kind != wirefmt.RDMRequest:
		return longerBytes
	}
	bytes := longerBytes
	if k.protocol == wirefmt.Eager && k.verb != wirefmt.RDMRead {
		bytes = eagerBytes
	} else if k.protocol == wirefmt.LongRead {
		bytes += spanBytes * max(1, len(k.op.Vector.Own())) // it lists the source
	}
	if o := k.op.Operands; o != nil {
		bytes += spanBytes * len(o.Remote)
		if o.Tagged {
			bytes += tagBytes
		}
		if o.HasImmediate {
			bytes += immediateBytes
		}
	}
	if !p.handshake.has(handshakeReceived) {
		return min(bytes+rawAddressBytes, 255)
	}
	return min(bytes+connIDBytes, 255)
}
