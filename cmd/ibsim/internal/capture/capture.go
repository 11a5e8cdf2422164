// Package capture writes packets as a pcap file that Wireshark reads.
package capture

import (
	"bufio"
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
	"github.com/ibsim/ibsim/internal/tracing"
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

// Filter lets through what a Writer of those ports needs.
func Filter(ports []string) []tracing.Term {
	if len(ports) == 0 {
		return []tracing.Term{{Key: "event", Value: "send"}}
	}
	return []tracing.Term{{Key: "event", Value: "send,forward,deliver,drop"}, {Key: "cable", Value: strings.Join(ports, ",")}}
}

// Writer streams a capture. It keeps its first error for Finish.
type Writer struct {
	out    *bufio.Writer
	pcap   *pcapgo.Writer
	record []byte
	err    error

	chosen map[tracing.Place]bool // empty for the whole fabric
	// A switch tells of no arrival, so what leaves by these ports stands in for those at the chosen ones.
	feeders map[tracing.Place]bool
	inbound *tracing.Event // held until it is clear that no fault has lost it
}

// NewWriter starts a capture of what crosses some ports or, without any, of each packet as it leaves its source.
func NewWriter(out io.Writer, t *topo.Topology, ports []string) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10), chosen: map[tracing.Place]bool{}, feeders: map[tracing.Place]bool{}}
	w.pcap = pcapgo.NewWriterNanos(w.out)
	w.err = w.pcap.WriteFileHeader(longestRecordSize, linkTypeERF)
	for _, name := range ports {
		p, err := t.FindPort(name)
		if err != nil {
			w.err = err
			break
		}
		w.chosen[tracing.PlaceOf(p)], w.feeders[tracing.PlaceOf(p.Peer)] = true, p.Node.Type == wire.Switch
	}
	return w
}

// Write takes an event that Filter has let through, with its whole payload.
func (w *Writer) Write(e *tracing.Event) {
	if w.inbound != nil && e.What == tracing.Drop && e.Cause == fabric.Injected && e.At == w.inbound.At {
		w.inbound = nil
	}
	w.releaseInbound()
	switch e.What {
	case tracing.Send, tracing.Forward:
		if len(w.chosen) == 0 || w.chosen[e.At] {
			w.put(e, leaving)
		}
		if w.feeders[e.At] {
			w.inbound = new(e.Clone())
		}
	case tracing.Deliver:
		if w.chosen[e.At] {
			w.put(e, arriving)
		}
	}
}

func (w *Writer) releaseInbound() {
	if w.inbound != nil {
		w.put(w.inbound, arriving)
		w.inbound = nil
	}
}

func (w *Writer) put(e *tracing.Event, way direction) {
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

// Finish writes what is left.
func (w *Writer) Finish() error {
	if w.releaseInbound(); w.err != nil {
		return w.err
	}
	return w.out.Flush()
}
