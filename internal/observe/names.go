package observe

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/sim/vtime"
)

var opcodeNames = map[wire.Opcode]string{
	wire.RCSendFirst: "RC SEND_FIRST", wire.RCSendMiddle: "RC SEND_MIDDLE", wire.RCSendLast: "RC SEND_LAST", wire.RCSendLastImmediate: "RC SEND_LAST_IMM",
	wire.RCSendOnly: "RC SEND_ONLY", wire.RCSendOnlyImmediate: "RC SEND_ONLY_IMM",
	wire.RCWriteFirst: "RC WRITE_FIRST", wire.RCWriteMiddle: "RC WRITE_MIDDLE", wire.RCWriteLast: "RC WRITE_LAST", wire.RCWriteLastImmediate: "RC WRITE_LAST_IMM",
	wire.RCWriteOnly: "RC WRITE_ONLY", wire.RCWriteOnlyImmediate: "RC WRITE_ONLY_IMM", wire.RCReadRequest: "RC READ_REQUEST",
	wire.RCReadResponseFirst: "RC READ_RESPONSE_FIRST", wire.RCReadResponseMiddle: "RC READ_RESPONSE_MIDDLE",
	wire.RCReadResponseLast: "RC READ_RESPONSE_LAST", wire.RCReadResponseOnly: "RC READ_RESPONSE_ONLY",
	wire.RCAtomicAck: "RC ATOMIC_ACK", wire.RCCompareSwap: "RC COMPARE_SWAP", wire.RCFetchAdd: "RC FETCH_ADD", wire.UDSend: "UD SEND",
	wire.CNP: "CNP",
}

var nakNames = map[wire.Syndrome]string{
	wire.SequenceNak: "sequence", wire.InvalidRequestNak: "invalid request", wire.RemoteAccessNak: "remote access", wire.RemoteOperationNak: "remote operation",
}

// RDM's device puts two of RC's codes to other uses, and has three of its own.
var rdmNakNames = map[wire.Syndrome]string{
	wire.InvalidRequestNak: "unknown peer", wire.RemoteAccessNak: "remote access", wire.RemoteOperationNak: "restarted",
	wirefmt.TooLongNak: "too long", wirefmt.FailedNak: "failed", wirefmt.DestroyedNak: "destroyed",
}

var causeNames = map[fabric.Cause]string{
	fabric.Injected: "injected", fabric.PortNotActive: "port not active", fabric.NoRoute: "no route", fabric.VL15Full: "VL15 full",
	fabric.WrongLID: "wrong LID", fabric.NoReceiver: "no receiver", fabric.BadPKey: "bad P_Key", fabric.NoLane: "no lane",
	fabric.Corrupted: "corrupted", fabric.Expired: "expired", fabric.Outage: "outage",
}

// NameCause says why a packet was lost.
func NameCause(cause fabric.Cause) string { return nameIn(causeNames, cause) }

func nameIn[Code ~uint8 | ~uint16](names map[Code]string, code Code) string {
	if name, known := names[code]; known {
		return name
	}
	return fmt.Sprintf("0x%02x", uint16(code))
}

var classNames = map[mad.Class]string{
	mad.LIDRouted: "SMP", mad.DirectedRoute: "DR SMP", mad.SubnetAdmin: "SA", mad.Performance: "Perf", mad.Connection: "CM", mad.Congestion: "CC",
}

var methodNames = map[mad.Method]string{
	mad.Get: "Get", mad.Set: "Set", mad.Send: "Send", mad.Trap: "Trap", mad.TrapRepress: "TrapRepress", mad.GetResp: "GetResp",
	mad.GetTable: "GetTable", 0x92: "GetTableResp", 0x15: "Delete", 0x95: "DeleteResp",
}

var smpAttributes = map[mad.Attribute]string{
	mad.AttrNotice: "Notice", mad.AttrNodeDescription: "NodeDescription", mad.AttrNodeInfo: "NodeInfo", mad.AttrSwitchInfo: "SwitchInfo",
	mad.AttrPortInfo: "PortInfo", mad.AttrPKeyTable: "P_KeyTable", mad.AttrLinearTable: "LinearForwardingTable", mad.AttrSMInfo: "SMInfo",
	wirefmt.AttrPortGroups: "PortGroups", wirefmt.AttrGroupedTable: "GroupedForwardingTable",
}

var attributeNames = map[mad.Class]map[mad.Attribute]string{
	mad.LIDRouted: smpAttributes, mad.DirectedRoute: smpAttributes,
	mad.SubnetAdmin: {
		mad.AttrClassPortInfo: "ClassPortInfo", mad.AttrNodeRecord: "NodeRecord", mad.AttrServiceRecord: "ServiceRecord", mad.AttrPathRecord: "PathRecord",
	},
	mad.Performance: {mad.AttrClassPortInfo: "ClassPortInfo", mad.AttrPortCounters: "PortCounters", mad.AttrPortCountersExtended: "PortCountersExtended"},
	mad.Congestion: {
		mad.AttrClassPortInfo: "ClassPortInfo", 0x11: "CongestionInfo", 0x12: "CongestionKeyInfo", 0x13: "CongestionLog",
		mad.AttrSwitchCongestionSetting: "SwitchCongestionSetting", 0x15: "SwitchPortCongestionSetting",
		mad.AttrCACongestionSetting: "CACongestionSetting", mad.AttrCongestionControlTable: "CongestionControlTable", 0x18: "TimeStamp",
	},
	mad.Connection: {
		mad.AttrREQ: "REQ", mad.AttrMRA: "MRA", mad.AttrREJ: "REJ", mad.AttrREP: "REP", mad.AttrRTU: "RTU",
		mad.AttrDREQ: "DREQ", mad.AttrDREP: "DREP", mad.AttrSIDRRequest: "SIDR_REQ", mad.AttrSIDRReply: "SIDR_REP",
	},
}

// NameMAD names its class, method and attribute.
func NameMAD(m *mad.MAD) string {
	class, attribute := nameIn(classNames, m.Class()), nameIn(attributeNames[m.Class()], m.Attribute())
	if m.Class() == mad.Connection && m.Method() == mad.Send {
		return class + " " + attribute
	}
	if _, known := classNames[m.Class()]; !known {
		class = "MAD " + class
	}
	return fmt.Sprintf("%s %s(%s)", class, nameIn(methodNames, m.Method()), attribute)
}

// NamePacket names its transport and opcode.
func NamePacket(p *wire.Packet) string {
	switch h := wirefmt.RDM(p); {
	case p.Opcode == wire.RCAck:
		return "RC " + answerName(p.Syndrome, nakNames)
	case p.Opcode == wire.RDMAck && h.Kind == wirefmt.RDMProbe:
		return "RDM probe answer"
	case p.Opcode == wire.RDMAck:
		return "RDM " + answerName(p.Syndrome, rdmNakNames)
	case p.Opcode == wire.UDSend && p.IsAnswer():
		return "UD " + answerName(p.Syndrome, nakNames)
	case !p.Opcode.IsRDM():
		return nameIn(opcodeNames, p.Opcode)
	case h.Protocol == wirefmt.Bare:
		return "SRD " + bareName(p)
	case h.Verb == 0:
		return "RDM " + h.Kind.String()
	default:
		return fmt.Sprintf("RDM %v(%v %v)", h.Kind, h.Protocol, h.Verb)
	}
}

// bareName names a packet that a real program has posted. A send of the EFA provider goes by the type in its header.
func bareName(p *wire.Packet) string {
	h := wirefmt.RDM(p)
	switch efaType := wirefmt.EFAType(p.Payload); {
	case h.Verb == wirefmt.RDMMessage && efaType != "":
		return "send(" + efaType + ")"
	case h.Verb == wirefmt.RDMRead:
		return fmt.Sprintf("read(%v)", h.Kind)
	}
	return h.Verb.String()
}

func answerName(s wire.Syndrome, naks map[wire.Syndrome]string) string {
	switch {
	case s.IsAck():
		return "ACK"
	case s.IsRNRNak():
		return "RNR_NAK"
	}
	return "NAK(" + nameIn(naks, s) + ")"
}

// NameInstant is the time that starts a line of a log, a trace or a story: to the nanosecond, in a column.
func NameInstant(t vtime.Time) string {
	return fmt.Sprintf("%14.3f us", vtime.Duration(t).Microseconds())
}
