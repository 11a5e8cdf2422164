// Package verbs is what the transports have in common: messages, completions and receive buffers.
package verbs

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/ring"
	"github.com/ibsim/ibsim/sim/vtime"
)

// MaxMessageBytes is InfiniBand's limit on one message.
const MaxMessageBytes = 1 << 31

// Message is what a program sends: real bytes, or only a length. Both take the same time.
type Message struct {
	Len  int    // may be left zero if Data is given
	Data []byte // copied when posted
	ID   uint64 // the program's own mark; it comes back in the completions at both ends
}

// Op tells which end a completion is for.
type Op uint8

// The operations.
const (
	Send Op = iota + 1
	Recv
)

// Status is how an operation ended.
type Status uint8

// The statuses. A send that failed may have been delivered all the same.
const (
	Success          Status = iota
	RetryExceeded           // RC: no answer after the last resend
	RNRRetryExceeded        // RC: the receiver was still not ready after the last resend
	Flushed                 // RC: the queue pair had failed
	Unreachable             // RDM: the peer never answered
	Unresponsive            // RDM: the peer stopped answering
)

func (s Status) String() string {
	if s > Unresponsive {
		return fmt.Sprintf("status %d", uint8(s))
	}
	return [...]string{
		Success: "success", RetryExceeded: "retries exceeded", RNRRetryExceeded: "RNR retries exceeded",
		Flushed: "flushed after an earlier error", Unreachable: "peer unreachable", Unresponsive: "peer unresponsive",
	}[s]
}

// Completion reports a send that has ended or a message that has arrived.
type Completion struct {
	Op     Op
	Status Status
	Peer   wire.Address
	ID     uint64
	Len    int
	Data   []byte     // the message's bytes, if it had any
	Posted vtime.Time // when the sender posted it
	At     vtime.Time
}

// Stats counts what transports did.
type Stats struct {
	DataPackets uint64 // payload packets handed to a port, resends included
	Retransmits uint64
	Timeouts    uint64
	RNRNaks     uint64
}

// Context is what a transport shares with its owner.
type Context struct {
	Completions ring.Queue[Completion] // the transport pushes and the owner pops
	Buffers     Buffers
	Stats       *Stats
}

// Posted is a message that a transport has accepted.
type Posted struct {
	ID   uint64
	At   vtime.Time
	Len  uint32
	Data []byte
}

// Post checks and copies a message.
func Post(now vtime.Time, m Message) (Posted, error) {
	if m.Data != nil && m.Len == 0 {
		m.Len = len(m.Data)
	}
	switch {
	case m.Len < 0 || m.Len > MaxMessageBytes:
		return Posted{}, fmt.Errorf("a message has %d bytes, but must have from 0 to 2GiB", m.Len)
	case m.Data != nil && m.Len != len(m.Data):
		return Posted{}, fmt.Errorf("a message has Len %d, but %d bytes of Data", m.Len, len(m.Data))
	}
	return Posted{ID: m.ID, At: now, Len: uint32(m.Len), Data: append([]byte(nil), m.Data...)}, nil
}

// Packets returns how many packets the message takes.
func (m *Posted) Packets(mtu int) int { return max(1, (int(m.Len)+mtu-1)/mtu) }

// Fill makes p carry the message's packet of that index.
func (m *Posted) Fill(p *wire.Packet, index, mtu int) {
	from := index * mtu
	to := min(from+mtu, int(m.Len))
	p.Len, p.Part = uint16(to-from), wire.Part{ID: m.ID, Posted: m.At, Offset: uint32(from), Total: m.Len}
	if m.Data != nil {
		p.Payload = m.Data[from:to]
	}
}

// Complete returns the completion of the message at one of its ends.
func (m *Posted) Complete(now vtime.Time, op Op, status Status, peer wire.Address) Completion {
	c := Completion{Op: op, Status: status, Peer: peer, ID: m.ID, Len: int(m.Len), Posted: m.At, At: now}
	if op == Recv {
		c.Data = m.Data
	}
	return c
}

// Assembly puts a message together from its packets. The zero value awaits the first.
type Assembly struct {
	Message Posted
	Arrived uint32 // bytes
	started bool
}

// Add places a packet that has not been placed before. A part of another message,
// or one too many, means that a transport is broken: Add panics.
func (a *Assembly) Add(p *wire.Packet) {
	m := &a.Message
	if !a.started {
		a.started, *m = true, Posted{ID: p.Part.ID, At: p.Part.Posted, Len: p.Part.Total}
		if p.Payload != nil {
			m.Data = make([]byte, m.Len)
		}
	}
	if a.Arrived += uint32(p.Len); p.Part.ID != m.ID || p.Part.Posted != m.At || a.Arrived > m.Len {
		panic(fmt.Sprintf("verbs: bytes from %d of message %d do not fit message %d", p.Part.Offset, p.Part.ID, m.ID))
	}
	if p.Payload != nil {
		copy(m.Data[p.Part.Offset:], p.Payload)
	}
}

// Started reports whether any packet has been placed.
func (a *Assembly) Started() bool { return a.started }

// Whole reports whether all packets have been placed.
func (a *Assembly) Whole() bool { return a.started && a.Arrived == a.Message.Len }
