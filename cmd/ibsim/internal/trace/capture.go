package trace

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"math/bits"
	"strings"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Wireshark takes InfiniBand only inside the records of Endace's ERF.
const (
	linkTypeERF       = 197
	erfInfiniBand     = 21
	erfVaryingLength  = 0x04
	erfHeaderBytes    = 16
	longestRecordSize = 65535
)

// direction is stored as the number of the ERF interface.
type direction byte

const (
	leaving direction = iota
	arriving
)

// captureFilter lets through what a captureWriter of those ports needs.
func captureFilter(ports []string) []observe.Term {
	if len(ports) == 0 {
		return []observe.Term{{Key: "event", Value: "send,deliver"}}
	}
	return []observe.Term{{Key: "event", Value: "send,forward,deliver,drop"}, {Key: "cable", Value: strings.Join(ports, ",")}}
}

// captureWriter streams a capture. It keeps its first error for finish.
type captureWriter struct {
	out    *bufio.Writer
	pcap   *pcapgo.Writer
	record []byte
	err    error

	chosen map[observe.Place]bool // empty for the whole fabric
	// A switch tells of no arrival, so what leaves by these ports stands in for those at the chosen ones.
	feeders map[observe.Place]bool
	inbound *observe.Event // held until it is clear that no fault has lost it
}

// newCaptureWriter starts a capture of what crosses some ports or, without any, of each packet as it leaves its source.
// No switch has marked a packet there, so that capture has a marked one again as it arrives.
func newCaptureWriter(out io.Writer, t *topo.Topology, ports []string) *captureWriter {
	w := &captureWriter{out: bufio.NewWriterSize(out, 64<<10), chosen: map[observe.Place]bool{}, feeders: map[observe.Place]bool{}}
	w.pcap = pcapgo.NewWriterNanos(w.out)
	w.err = w.pcap.WriteFileHeader(longestRecordSize, linkTypeERF)
	if len(ports) > 0 {
		chosen, err := (&lookup.Finder{Topology: t}).Ports(strings.Join(ports, ","))
		w.err = cmp.Or(w.err, err)
		for _, p := range chosen {
			w.chosen[observe.PlaceOf(p)], w.feeders[observe.PlaceOf(p.Peer)] = true, p.Node.Type == wire.Switch
		}
	}
	return w
}

// write takes an event that captureFilter has let through, with its whole payload.
func (w *captureWriter) write(e *observe.Event) {
	if w.inbound != nil && e.What == observe.Drop && e.Cause == fabric.Injected && e.At == w.inbound.At {
		w.inbound = nil
	}
	w.releaseInbound()
	switch e.What {
	case observe.Send, observe.Forward:
		if len(w.chosen) == 0 || w.chosen[e.At] {
			w.put(e, leaving)
		}
		if w.feeders[e.At] {
			w.inbound = new(e.Clone())
		}
	case observe.Deliver:
		if w.chosen[e.At] || len(w.chosen) == 0 && e.Packet.FECN() {
			w.put(e, arriving)
		}
	}
}

func (w *captureWriter) releaseInbound() {
	if w.inbound != nil {
		w.put(w.inbound, arriving)
		w.inbound = nil
	}
}

func (w *captureWriter) put(e *observe.Event, way direction) {
	if w.err != nil {
		return
	}
	const second = uint64(vtime.Second)
	seconds, rest, frameBytes := uint64(e.Time)/second, uint64(e.Time)%second, e.Packet.Bytes()
	high, low := bits.Mul64(rest, 1<<32)
	fraction, _ := bits.Div64(high, low, second)

	b := binary.LittleEndian.AppendUint64(w.record[:0], seconds<<32|fraction)
	b = be.AppendUint16(append(b, erfInfiniBand, erfVaryingLength|byte(way)), uint16(erfHeaderBytes+frameBytes))
	b = be.AppendUint16(append(b, 0, 0), uint16(frameBytes))
	w.record = appendFrame(b, &e.Packet, e.VL)
	at := time.Unix(int64(seconds), int64(rest)/int64(vtime.Nanosecond))
	w.err = w.pcap.WritePacket(gopacket.CaptureInfo{Timestamp: at, CaptureLength: len(w.record), Length: len(w.record)}, w.record)
}

// finish writes what is left.
func (w *captureWriter) finish() error {
	w.releaseInbound()
	if w.err != nil {
		return w.err
	}
	return w.out.Flush()
}

var be = binary.BigEndian

const (
	nextHeaderIsBTH = 2
	icrcBytes       = 4
	vcrcBytes       = 2
	defaultPKey     = 0xFFFF
	qp1QKey         = 0x80010000
)

// appendFrame adds a packet's bytes on the wire, from LRH to VCRC. What the
// model does not have is zero: the CRCs, the MSN, and a payload of only a length.
func appendFrame(b []byte, p *wire.Packet, vl wire.VL) []byte {
	end, pad := len(b)+p.Bytes(), -int(p.Len)&3
	b = append(b, byte(vl)<<4, byte(p.SL)<<4|nextHeaderIsBTH)
	b = be.AppendUint16(b, uint16(p.DLID))
	b = be.AppendUint16(b, uint16((p.Bytes()-vcrcBytes)/4))
	b = be.AppendUint16(b, uint16(p.SLID))

	b = append(b, byte(p.Opcode), byte(pad<<4))
	b = be.AppendUint16(b, cmp.Or(uint16(p.PKey), defaultPKey))
	b = be.AppendUint32(b, bit(p.FECN())<<31|bit(p.BECN())<<30|uint32(p.DestQP))
	b = be.AppendUint32(b, bit(p.AckReq)<<31|bit(p.MayReorder())<<30|uint32(p.PSN))

	switch {
	case p.Opcode == wire.UDSend:
		b = be.AppendUint32(b, qKeyOf(p))
		b = be.AppendUint32(b, uint32(p.SrcQP))
	case p.Opcode.IsRDM():
		b = appendRDM(b, p)
	default:
		b = appendRC(b, p)
	}
	b = fillTo(b, end-vcrcBytes-icrcBytes-pad-int(p.Len))
	return fillTo(append(b, p.Payload...), end)
}

func fillTo(b []byte, length int) []byte { return append(b, make([]byte, length-len(b))...) }

func bit(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}

func appendRC(b []byte, p *wire.Packet) []byte {
	o := p.Operands
	switch p.Opcode {
	case wire.RCWriteFirst, wire.RCWriteOnly, wire.RCWriteOnlyImmediate, wire.RCReadRequest:
		b = be.AppendUint32(appendRemote(b, o), uint32(o.Remote[0].Len))
	case wire.RCCompareSwap, wire.RCFetchAdd:
		b = be.AppendUint64(be.AppendUint64(appendRemote(b, o), o.Value), o.Compare)
	case wire.RCAck, wire.RCAtomicAck, wire.RCReadResponseFirst, wire.RCReadResponseLast, wire.RCReadResponseOnly:
		b = append(b, byte(p.Syndrome), 0, 0, 0)
	}
	switch p.Opcode {
	case wire.RCSendLastImmediate, wire.RCSendOnlyImmediate, wire.RCWriteLastImmediate, wire.RCWriteOnlyImmediate:
		b = be.AppendUint32(b, uint32(o.Immediate))
	case wire.RCAtomicAck:
		b = be.AppendUint64(b, o.Value)
	}
	return b
}

func qKeyOf(p *wire.Packet) uint32 {
	if p.Operands != nil {
		return uint32(p.Operands.QKey)
	}
	return bit(p.DestQP == wire.QP1) * qp1QKey
}

func appendRemote(b []byte, o *wire.Operands) []byte {
	return be.AppendUint32(be.AppendUint64(b, uint64(o.Remote[0].Addr)), uint32(o.Remote[0].Key))
}

// appendRDM adds headers whose layout is our own, in no more room than the model gives them.
func appendRDM(b []byte, p *wire.Packet) []byte {
	h := wirefmt.RDM(p)
	b = be.AppendUint32(b, uint32(p.Syndrome)<<24|uint32(p.SrcQP))
	b = be.AppendUint16(be.AppendUint16(b, h.Attempt), h.Lag)
	if h.Bytes == 0 { // an answer, a probe, or a send whose header is in its payload
		return b
	}
	return be.AppendUint32(append(b, byte(h.Kind), byte(h.Verb), byte(h.Protocol), h.Bytes), h.Operation)
}
