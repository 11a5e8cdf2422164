package connmgr

import (
	"bytes"
	"encoding/binary"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
)

var be = binary.BigEndian

// Message is what a MAD of class Connection carries.
//
// Private data is cut to its field when written, and is read back padded with zeros.
type Message interface {
	Attribute() mad.Attribute
	put(data []byte)
}

// NewMAD returns the MAD for a message.
func NewMAD(tid mad.TID, message Message) *mad.MAD {
	m := mad.New(mad.Connection, mad.Send, message.Attribute(), 0)
	m.SetTID(tid)
	message.put(m.Data())
	return m
}

// ReadMessage takes a MAD as one of the messages below, or returns nil if it is none of them.
func ReadMessage(m *mad.MAD) Message {
	if m.Class() != mad.Connection || m.Method() != mad.Send || !m.KnownVersion() {
		return nil
	}
	switch d := m.Data(); m.Attribute() {
	case mad.AttrREQ:
		return readREQ(d)
	case mad.AttrMRA:
		return MRA{readIDs(d), Subject(d[8] >> 6), wire.Timeout(d[9] >> 3), bytes.Clone(d[10:])}
	case mad.AttrREJ:
		return REJ{readIDs(d), Subject(d[8] >> 6), mad.Reason(be.Uint16(d[10:])), bytes.Clone(d[12:][:min(d[9]>>1, infoBytes)]), bytes.Clone(d[84:])}
	case mad.AttrREP:
		return readREP(d)
	case mad.AttrRTU:
		return RTU{readIDs(d), bytes.Clone(d[8:])}
	case mad.AttrDREQ:
		return DREQ{readIDs(d), wire.QPN(uint24(d[8:])), bytes.Clone(d[12:])}
	case mad.AttrDREP:
		return DREP{readIDs(d), bytes.Clone(d[8:])}
	case mad.AttrSIDRRequest:
		return readSIDRRequest(d)
	case mad.AttrSIDRReply:
		return readSIDRReply(d)
	default:
		return nil
	}
}

func readIDs(d []byte) mad.CommIDs {
	return mad.CommIDs{Local: mad.CommID(be.Uint32(d)), Remote: mad.CommID(be.Uint32(d[4:]))}
}

func putIDs(d []byte, c mad.CommIDs) { be.PutUint64(d, uint64(c.Local)<<32|uint64(c.Remote)) }

func uint24(d []byte) uint32 { return be.Uint32(d) >> 8 }

// put24 writes three bytes, and the one after them.
func put24(d []byte, value uint32, next byte) { be.PutUint32(d, value<<8|uint32(next)) }

// Traits is what a REQ or a REP says of its sender's queue pair, only for the peer's program to know.
type Traits struct {
	FlowControl bool // it gives end-to-end credits
	SRQ         bool
}

func flag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

// REQ asks for a connection, over one path within the subnet.
type REQ struct {
	LocalID                            mad.CommID
	Service                            mad.ServiceID
	CA                                 wire.GUID
	QPN                                wire.QPN
	StartPSN                           wire.PSN // of the packets that the REQ's sender is to receive
	ResponderResources, InitiatorDepth uint8
	Transport                          uint8 // 0 is RC
	RemoteCMTimeout, LocalCMTimeout    wire.Timeout
	MaxCMRetries                       uint8
	Retry, RNRRetry                    uint8 // these and AckTimeout are for the receiver's queue pair
	AckTimeout                         wire.Timeout
	PKey                               wire.PKey
	MTU                                int // in bytes; 0 if the code is unknown
	SL                                 wire.SL
	LocalLID, RemoteLID                wire.LID
	LocalGID, RemoteGID                mad.GID
	Traits                             Traits
	Private                            []byte
}

func readREQ(d []byte) REQ {
	return REQ{
		LocalID: mad.CommID(be.Uint32(d)), Service: mad.ServiceID(be.Uint64(d[8:])), CA: wire.GUID(be.Uint64(d[16:])),
		QPN: wire.QPN(uint24(d[32:])), ResponderResources: d[35], InitiatorDepth: d[39],
		RemoteCMTimeout: wire.Timeout(d[43] >> 3), Transport: d[43] >> 1 & 3,
		StartPSN: wire.PSN(uint24(d[44:])), LocalCMTimeout: wire.Timeout(d[47] >> 3), Retry: d[47] & 7,
		PKey: wire.PKey(be.Uint16(d[48:])), MTU: wirefmt.MTUBytes(d[50] >> 4), RNRRetry: d[50] & 7, MaxCMRetries: d[51] >> 4,
		LocalLID: wire.LID(be.Uint16(d[52:])), RemoteLID: wire.LID(be.Uint16(d[54:])),
		LocalGID: wirefmt.ReadGID[wire.GUID](d[56:]), RemoteGID: wirefmt.ReadGID[wire.GUID](d[72:]),
		SL: wire.SL(d[94] >> 4), AckTimeout: wire.Timeout(d[95] >> 3), Private: bytes.Clone(d[140:]),
		Traits: Traits{FlowControl: d[43]&1 != 0, SRQ: d[51]&8 != 0},
	}
}

func (r REQ) put(d []byte) {
	const subnetLocal = 0x08
	be.PutUint32(d, uint32(r.LocalID))
	be.PutUint64(d[8:], uint64(r.Service))
	be.PutUint64(d[16:], uint64(r.CA))
	put24(d[32:], uint32(r.QPN), r.ResponderResources)
	d[39], d[43] = r.InitiatorDepth, byte(r.RemoteCMTimeout)<<3|r.Transport&3<<1
	put24(d[44:], uint32(r.StartPSN), byte(r.LocalCMTimeout)<<3|r.Retry&7)
	be.PutUint16(d[48:], uint16(r.PKey))
	d[50], d[51] = wirefmt.MTUCode(r.MTU)<<4|r.RNRRetry&7, r.MaxCMRetries<<4
	d[43] |= flag(r.Traits.FlowControl, 1)
	d[51] |= flag(r.Traits.SRQ, 8)
	be.PutUint16(d[52:], uint16(r.LocalLID))
	be.PutUint16(d[54:], uint16(r.RemoteLID))
	wirefmt.PutGID(d[56:], r.LocalGID)
	wirefmt.PutGID(d[72:], r.RemoteGID)
	d[94], d[95] = byte(r.SL)<<4|subnetLocal, byte(r.AckTimeout)<<3
	copy(d[140:], r.Private)
}

// REP accepts a REQ.
type REP struct {
	mad.CommIDs
	CA                                 wire.GUID
	QPN                                wire.QPN
	StartPSN                           wire.PSN // of the packets that the REP's sender is to receive
	ResponderResources, InitiatorDepth uint8
	TargetAckDelay                     wire.Timeout
	RNRRetry                           uint8 // for the receiver's queue pair
	Traits                             Traits
	Private                            []byte
}

func readREP(d []byte) REP {
	return REP{
		CommIDs: readIDs(d), QPN: wire.QPN(uint24(d[12:])), StartPSN: wire.PSN(uint24(d[20:])),
		ResponderResources: d[24], InitiatorDepth: d[25], TargetAckDelay: wire.Timeout(d[26] >> 3), RNRRetry: d[27] >> 5,
		CA: wire.GUID(be.Uint64(d[28:])), Private: bytes.Clone(d[36:]),
		Traits: Traits{FlowControl: d[26]&1 != 0, SRQ: d[27]&0x10 != 0},
	}
}

func (r REP) put(d []byte) {
	const noFailover = 1 << 1
	putIDs(d, r.CommIDs)
	put24(d[12:], uint32(r.QPN), 0)
	put24(d[20:], uint32(r.StartPSN), 0)
	d[24], d[25], d[26], d[27] = r.ResponderResources, r.InitiatorDepth, byte(r.TargetAckDelay)<<3|noFailover, r.RNRRetry<<5
	d[26] |= flag(r.Traits.FlowControl, 1)
	d[27] |= flag(r.Traits.SRQ, 0x10)
	be.PutUint64(d[28:], uint64(r.CA))
	copy(d[36:], r.Private)
}

// MRA says that a message has come, and that its answer will take a while.
type MRA struct {
	mad.CommIDs
	Of             Subject
	ServiceTimeout wire.Timeout
	Private        []byte
}

func (m MRA) put(d []byte) {
	putIDs(d, m.CommIDs)
	d[8], d[9] = byte(m.Of)<<6, byte(m.ServiceTimeout)<<3
	copy(d[10:], m.Private)
}

// REJ refuses a connection, or gives it up.
type REJ struct {
	mad.CommIDs
	Of            Subject
	Reason        mad.Reason
	Info, Private []byte
}

func (r REJ) put(d []byte) {
	putIDs(d, r.CommIDs)
	d[8], d[9] = byte(r.Of)<<6, byte(copy(d[12:][:infoBytes], r.Info))<<1
	be.PutUint16(d[10:], uint16(r.Reason))
	copy(d[84:], r.Private)
}

// RTU confirms a REP: ready to use.
type RTU struct {
	mad.CommIDs
	Private []byte
}

func (r RTU) put(d []byte) {
	putIDs(d, r.CommIDs)
	copy(d[8:], r.Private)
}

// DREQ ends a connection.
type DREQ struct {
	mad.CommIDs
	RemoteQPN wire.QPN
	Private   []byte
}

func (r DREQ) put(d []byte) {
	putIDs(d, r.CommIDs)
	put24(d[8:], uint32(r.RemoteQPN), 0)
	copy(d[12:], r.Private)
}

// DREP answers a DREQ.
type DREP RTU

func (r DREP) put(d []byte) { RTU(r).put(d) }

// SIDRRequest asks which datagram queue pair serves a service.
type SIDRRequest struct {
	ID      mad.CommID
	PKey    wire.PKey
	Service mad.ServiceID
	Private []byte
}

func readSIDRRequest(d []byte) SIDRRequest {
	return SIDRRequest{mad.CommID(be.Uint32(d)), wire.PKey(be.Uint16(d[4:])), mad.ServiceID(be.Uint64(d[8:])), bytes.Clone(d[16:])}
}

func (r SIDRRequest) put(d []byte) {
	be.PutUint32(d, uint32(r.ID))
	be.PutUint16(d[4:], uint16(r.PKey))
	be.PutUint64(d[8:], uint64(r.Service))
	copy(d[16:], r.Private)
}

// SIDRReply answers a SIDRRequest.
type SIDRReply struct {
	ID      mad.CommID
	Status  mad.SIDRStatus
	QPN     wire.QPN
	Service mad.ServiceID
	QKey    uint32
	Private []byte
}

func readSIDRReply(d []byte) SIDRReply {
	return SIDRReply{
		ID: mad.CommID(be.Uint32(d)), Status: mad.SIDRStatus(d[4]), QPN: wire.QPN(uint24(d[8:])),
		Service: mad.ServiceID(be.Uint64(d[12:])), QKey: be.Uint32(d[20:]), Private: bytes.Clone(d[96:]),
	}
}

func (r SIDRReply) put(d []byte) {
	be.PutUint32(d, uint32(r.ID))
	d[4] = byte(r.Status)
	put24(d[8:], uint32(r.QPN), 0)
	be.PutUint64(d[12:], uint64(r.Service))
	be.PutUint32(d[20:], r.QKey)
	copy(d[96:], r.Private)
}
