// Package workq is what the transports' state machines have in common: posted
// operations, their reassembly, registered memory, receive buffers, and the time that the host takes.
package workq

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Stats counts what transports did.
type Stats struct {
	DataPackets uint64 // payload packets handed to a port, resends included
	Retransmits uint64
	Timeouts    uint64
	Probes      uint64 // of RDM's device
	RNRNaks     uint64
	OutOfOrder  uint64 // payload packets that a receiver took ahead of an earlier one

	AfterGap, AfterTimeout, AfterRNR uint64 // Retransmits by cause
}

// Add adds other counts to these.
func (s *Stats) Add(more *Stats) {
	s.DataPackets += more.DataPackets
	s.Retransmits += more.Retransmits
	s.Timeouts += more.Timeouts
	s.Probes += more.Probes
	s.RNRNaks += more.RNRNaks
	s.OutOfOrder += more.OutOfOrder
	s.AfterGap += more.AfterGap
	s.AfterTimeout += more.AfterTimeout
	s.AfterRNR += more.AfterRNR
}

// CountData counts a payload packet as it leaves.
func (s *Stats) CountData(p *wire.Packet) {
	s.DataPackets++
	switch wirefmt.PrivateOf(p).Resend {
	case wirefmt.AfterGap:
		s.AfterGap++
	case wirefmt.AfterTimeout:
		s.AfterTimeout++
	case wirefmt.AfterRNR:
		s.AfterRNR++
	default:
		return
	}
	s.Retransmits++
}

// Context is what a transport shares with its owner.
type Context struct {
	// What a packet needs comes first, so that it touches few cache lines.
	Completions queues.Ring[verbs.Completion] // the transport pushes and the owner pops
	Stats       *Stats
	Received    uint64             // bytes of payload that the transport has accepted from its peers, each once
	Transitions *transition.Counts // may be nil
	// Congestion is nil without a congestion control. A MAD may bring one at any time.
	Congestion *Congestion
	// Reorders says that the switches forward adaptively those packets that allow it.
	Reorders bool

	Seam    seam.Endpoint // where the transport announces what no completion shows
	Memory  *Memory       // the host's
	Buffers Buffers
	Core    Core
}

// Accept is called by a transport with each operation that it takes on. It sets when the operation is Ready.
func (c *Context) Accept(m *Posted, op verbs.Op, peer wire.Address) {
	m.Ready = max(m.Ready, c.post(m, op))
	c.announcePost(m, op, peer)
}

// AcceptFlushed is Accept for a queue that has failed, where the operation completes at once. It takes no time,
// so a program that posts again for each flushed completion is found to loop, and does not run to its limit.
func (c *Context) AcceptFlushed(m *Posted, op verbs.Op, peer wire.Address) {
	c.announcePost(m, op, peer)
	c.Completions.Push(m.Complete(m.At, op, verbs.Flushed, peer))
}

func (c *Context) announcePost(m *Posted, op verbs.Op, peer wire.Address) {
	if c.Seam.Wants(seam.Posted) {
		m.Traced = c.Seam.Observers.NextNumber()
		work := m.Complete(m.At, op, verbs.Success, peer)
		c.Seam.AnnounceWork(seam.Posted, &work)
	}
}

// Posted is a message or a buffer that a transport has accepted.
type Posted struct {
	ID       uint64
	At       vtime.Time
	Ready    vtime.Time // its next packet does not leave before then
	Len      uint32
	Traced   uint32         // the message's number in the run's trace, or 0
	Operands *wire.Operands // nil for a plain send
	Vector   *Vector        // nil where only the length matters
}

// Post checks a message, and copies what the program may change.
func Post(now vtime.Time, m verbs.Message) (Posted, error) {
	switch {
	case m.Data != nil && m.Vector != nil:
		return Posted{}, errors.New("a message has both Data and a Vector")
	case m.Immediate != 0 && !m.HasImmediate:
		return Posted{}, errors.New("a message has an Immediate, but HasImmediate is not set")
	case m.Data != nil:
		m.Vector = iov.Of(slices.Clone(m.Data))
	}
	posted, err := PostBuffer(now, verbs.Buffer{Len: m.Len, Vector: m.Vector, ID: m.ID})
	posted.Ready = m.NotBefore
	if m.HasImmediate {
		posted.Operands = &wire.Operands{Immediate: m.Immediate, HasImmediate: true}
	}
	return posted, err
}

// PostBuffer is Post for a buffer.
func PostBuffer(now vtime.Time, b verbs.Buffer) (Posted, error) {
	if b.Vector != nil && b.Len == 0 {
		b.Len = b.Vector.Len()
	}
	switch {
	case b.Len < 0 || b.Len > verbs.MaxMessageBytes:
		return Posted{}, fmt.Errorf("a message has %d bytes, but must have from 0 to 2GiB", b.Len)
	case b.Vector != nil && b.Len != b.Vector.Len():
		return Posted{}, fmt.Errorf("a message has Len %d, but %d bytes of Data", b.Len, b.Vector.Len())
	}
	return Posted{ID: b.ID, At: now, Len: uint32(b.Len), Vector: VectorOf(slices.Clone(b.Vector))}, nil
}

// Extend returns the operands, to be added to before any packet leaves.
func (m *Posted) Extend() *wire.Operands {
	if m.Operands == nil {
		m.Operands = new(wire.Operands)
	}
	return m.Operands
}

// Packets returns how many packets the message takes.
func (m *Posted) Packets(mtu int) int { return max(1, (int(m.Len)+mtu-1)/mtu) }

// Fill makes p carry the message's packet of that index.
func (m *Posted) Fill(p *wire.Packet, index, mtu int) {
	m.FillRange(p, index*mtu, min(mtu, int(m.Len)-index*mtu))
}

// FillRange makes p carry some of the message's bytes. It gets a copy, since a
// packet may still be on its way when the program has its memory back.
func (m *Posted) FillRange(p *wire.Packet, offset, bytes int) {
	p.Len, p.Operands = uint16(bytes), m.Operands
	p.Part = wire.Part{ID: m.ID, Posted: m.At, Offset: uint32(offset), Total: m.Len}
	wirefmt.PrivateOf(p).Traced = m.Traced
	if m.Vector != nil && bytes > 0 {
		p.Payload = make([]byte, bytes)
		m.Vector.Gather(p.Payload, offset)
	}
}

// Complete returns the completion of an operation at the end that posted it.
func (m *Posted) Complete(now vtime.Time, op verbs.Op, status verbs.Status, peer wire.Address) verbs.Completion {
	return verbs.Completion{Op: op, Status: status, Peer: peer, Traced: m.Traced, ID: m.ID, Len: int(m.Len), Posted: m.At, At: now}
}
