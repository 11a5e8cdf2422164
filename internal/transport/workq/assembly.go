package workq

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Assembly puts a message together from its packets. The zero value awaits the first.
type Assembly struct {
	Message Posted // its Vector is where the bytes go
	Arrived uint32 // bytes
	started bool
	lent    bool // the Vector is the program's
}

// Into sends the bytes to the program's memory, those that have arrived included.
// What does not fit is dropped. Without this call, the Assembly keeps them itself.
func (a *Assembly) Into(memory *Vector) {
	if own := a.Message.Vector.Own(); own != nil && !a.lent {
		memory.Scatter(0, own[0].Data)
	}
	a.Message.Vector = memory
	a.lent = true
}

// Add places a packet that has not been placed before. A part of another message,
// or one too many, means that a transport is broken: Add panics.
func (a *Assembly) Add(p *wire.Packet) {
	m := &a.Message
	if !a.started {
		a.started, m.ID, m.At, m.Len, m.Traced = true, p.Part.ID, p.Part.Posted, p.Part.Total, wirefmt.PrivateOf(p).Traced
	}
	a.Arrived += uint32(p.Len)
	if p.Part.ID != m.ID || p.Part.Posted != m.At || a.Arrived > m.Len {
		panic(fmt.Sprintf("workq: bytes from %d of message %d do not fit message %d", p.Part.Offset, p.Part.ID, m.ID))
	}
	if p.Operands != nil {
		m.Operands = p.Operands
	}
	if p.Payload == nil {
		return
	}
	if m.Vector == nil && !a.lent {
		m.Vector = VectorOf(iov.Of(make([]byte, m.Len)))
	}
	m.Vector.Scatter(int(p.Part.Offset), p.Payload)
}

// Started reports whether any packet has been placed.
func (a *Assembly) Started() bool { return a.started }

// Whole reports whether all packets have been placed.
func (a *Assembly) Whole() bool { return a.started && a.Arrived == a.Message.Len }

// Complete returns the completion of the message at its target.
func (a *Assembly) Complete(now vtime.Time, op verbs.Op, status verbs.Status, peer wire.Address) verbs.Completion {
	m := &a.Message
	c := m.Complete(now, op, status, peer)
	if m.Vector != nil && !a.lent && status == verbs.Success {
		c.Data = m.Vector.Own()[0].Data
	}
	if o := m.Operands; o != nil {
		c.Tag, c.Immediate, c.HasImmediate, c.Solicited = o.Tag, o.Immediate, o.HasImmediate, o.Solicited
	}
	return c
}
