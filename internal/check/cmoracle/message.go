package cmoracle

import (
	"encoding/binary"
	"fmt"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
)

const dataBytes = 232 // of a MAD of class Connection, after its header

// message is a CM's MAD with its envelope. Nobody changes one that is complete.
type message struct {
	kind mad.Attribute
	lid  wire.LID // of the other port
	sl   wire.SL
	tid  mad.TID
	data [dataBytes]byte
}

func readMessage(lid wire.LID, sl wire.SL, m *mad.MAD) *message {
	read := &message{lid: lid, sl: sl, tid: m.TID()}
	if m.Class() == mad.Connection && m.Method() == mad.Send && m.KnownVersion() {
		read.kind = m.Attribute()
		copy(read.data[:], m.Data())
	}
	return read
}

func newMessage(kind mad.Attribute, ids mad.CommIDs) *message {
	return (&message{kind: kind}).with(localID, uint64(ids.Local)).with(remoteID, uint64(ids.Remote))
}

func (m *message) get(f field) uint64 {
	return binary.BigEndian.Uint64(m.data[f.at:]) << f.skip >> (64 - f.bits)
}

func (m *message) with(f field, value uint64) *message {
	window := m.data[f.at:]
	binary.BigEndian.PutUint64(window, binary.BigEndian.Uint64(window)|value<<(64-f.bits)>>f.skip)
	return m
}

func (m *message) withFlag(f field, set bool) *message {
	if set {
		return m.with(f, 1)
	}
	return m
}

func (m *message) private() []byte { return m.data[layouts[m.kind].privateAt:] }

func (m *message) withPrivate(data []byte) *message {
	copy(m.private(), data)
	return m
}

func (m *message) sender() mad.CommID   { return mad.CommID(m.get(localID)) }
func (m *message) receiver() mad.CommID { return mad.CommID(m.get(remoteID)) }

// name returns the kind of message, and for a REJ the reason.
func (m *message) name() string {
	if m.kind == mad.AttrREJ {
		return "REJ " + mad.Reason(m.get(rejReason)).String()
	}
	if layout, known := layouts[m.kind]; known {
		return layout.name
	}
	return "an unreadable MAD"
}

func (m *message) String() string {
	ids := fmt.Sprintf("comm ID %d to %d", m.sender(), m.receiver())
	switch m.kind {
	case mad.AttrREQ:
		return fmt.Sprintf("REQ, comm ID %d, QP %d", m.sender(), m.get(reqQPN))
	case mad.AttrREP:
		return fmt.Sprintf("REP, %s, QP %d", ids, m.get(repQPN))
	case mad.AttrMRA:
		return fmt.Sprintf("MRA of the %s, %s, service timeout %v", subjectNames[m.get(subject)], ids, wire.Timeout(m.get(mraTimeout)).Duration())
	case mad.AttrREJ:
		return fmt.Sprintf("%s of the %s, %s", m.name(), subjectNames[m.get(subject)], ids)
	case mad.AttrDREQ:
		return fmt.Sprintf("DREQ, %s, for QP %d", ids, m.get(dreqQPN))
	case mad.AttrSIDRRequest:
		return fmt.Sprintf("SIDR request %d", m.sender())
	case mad.AttrSIDRReply:
		return fmt.Sprintf("SIDR reply %d, status %d", m.sender(), m.get(sidrStatus))
	default:
		return m.name() + ", " + ids
	}
}

// differenceFrom words the first thing in which a message differs from the one of its kind that was owed.
func (m *message) differenceFrom(owed *message) string {
	switch {
	case m.lid != owed.lid:
		return fmt.Sprintf("goes to LID %d, not %d", m.lid, owed.lid)
	case m.sl != owed.sl:
		return fmt.Sprintf("goes on SL %d, not %d", m.sl, owed.sl)
	}
	layout := layouts[m.kind]
	for _, f := range layout.fields {
		if m.get(f) != owed.get(f) {
			return fmt.Sprintf("has %d as its %s, where it should have %d%s", m.get(f), f.name, owed.get(f), derivations[f])
		}
	}
	for i, b := range m.data {
		switch {
		case b == owed.data[i]:
		case i < layout.privateAt:
			return fmt.Sprintf("has a reserved bit set in byte %d", i)
		default:
			return fmt.Sprintf("has other private data than the program gave, from byte %d on", i-layout.privateAt)
		}
	}
	return fmt.Sprintf("has the transaction ID %#x, not %#x", uint64(m.tid), uint64(owed.tid))
}
