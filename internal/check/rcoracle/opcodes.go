package rcoracle

import "github.com/ibsim/ibsim/fabric/wire"

// segment is what an opcode says of a packet of a send or a write.
type segment struct{ isWrite, isFirst, isLast, hasImmediate bool }

func segmentOf(o wire.Opcode) segment {
	s := segment{isWrite: o >= wire.RCWriteFirst}
	switch o {
	case wire.RCSendFirst, wire.RCWriteFirst:
		s.isFirst = true
	case wire.RCSendLast, wire.RCWriteLast:
		s.isLast = true
	case wire.RCSendLastImmediate, wire.RCWriteLastImmediate:
		s.isLast, s.hasImmediate = true, true
	case wire.RCSendOnly, wire.RCWriteOnly:
		s.isFirst, s.isLast = true, true
	case wire.RCSendOnlyImmediate, wire.RCWriteOnlyImmediate:
		s.isFirst, s.isLast, s.hasImmediate = true, true, true
	}
	return s
}

// opcode is the inverse of segmentOf. Only a last packet has an immediate.
func (s segment) opcode() wire.Opcode {
	o := wire.RCSendFirst
	for segmentOf(o) != s {
		o++
	}
	return o
}

func responseOpcode(isFirst, isLast bool) wire.Opcode {
	switch {
	case isFirst && isLast:
		return wire.RCReadResponseOnly
	case isFirst:
		return wire.RCReadResponseFirst
	case isLast:
		return wire.RCReadResponseLast
	}
	return wire.RCReadResponseMiddle
}

func isSegment(o wire.Opcode) bool { return o <= wire.RCWriteOnlyImmediate }

func isFetch(o wire.Opcode) bool {
	return o == wire.RCReadRequest || o == wire.RCCompareSwap || o == wire.RCFetchAdd
}

func isReadResponse(o wire.Opcode) bool {
	return wire.RCReadResponseFirst <= o && o <= wire.RCReadResponseOnly
}

func isResponse(o wire.Opcode) bool { return !isSegment(o) && !isFetch(o) }

func isAck(p *wire.Packet) bool { return p.Opcode == wire.RCAck && p.Syndrome.IsAck() }

func carriesData(o wire.Opcode) bool { return isSegment(o) || isReadResponse(o) }

func continuesMessage(o wire.Opcode) bool {
	return isSegment(o) && !segmentOf(o).isFirst || o == wire.RCReadResponseMiddle || o == wire.RCReadResponseLast
}
