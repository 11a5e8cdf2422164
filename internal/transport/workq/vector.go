package workq

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/iov"
)

// Vector is the memory of a message: bytes of the simulator's own, or spans of a real program's regions.
// A nil one stands for memory whose contents do not matter.
type Vector struct {
	own iov.Locals

	spans   []wire.Span
	domain  *Memory // in which the spans' keys count
	written bool    // the adapter writes to the spans
}

// VectorOf returns the vector of some of the simulator's own bytes, or nil for none.
func VectorOf(own iov.Locals) *Vector {
	if own == nil {
		return nil
	}
	return &Vector{own: own}
}

// Source returns the vector of a real program's send. Its keys are looked up as the adapter comes to them.
func (m *Memory) Source(spans []wire.Span) *Vector { return &Vector{spans: spans, domain: m} }

// Sink is Source for a receive, a read or the result of an atomic.
func (m *Memory) Sink(spans []wire.Span) *Vector {
	return &Vector{spans: spans, domain: m, written: true}
}

// Own returns the vector's bytes if they are the simulator's own, and otherwise nil.
func (v *Vector) Own() iov.Locals {
	if v == nil {
		return nil
	}
	return v.own
}

func (v *Vector) isForeign() bool { return v != nil && v.domain != nil }

// Gather copies from an offset in the vector to a buffer, as far as both reach.
func (v *Vector) Gather(to []byte, offset int) {
	if v.isForeign() {
		v.walk(to, offset, Space.ReadAt)
		return
	}
	_, _ = iov.Gather(to, v.Own(), offset) // the offset is not negative
}

// Scatter is Gather the other way.
func (v *Vector) Scatter(offset int, from []byte) {
	if v.isForeign() {
		v.walk(from, offset, Space.WriteAt)
		return
	}
	_, _ = iov.Scatter(v.Own(), offset, from) // the offset is not negative
}

func (v *Vector) walk(buffer []byte, offset int, move func(Space, []byte, wire.VirtAddr)) {
	for _, s := range v.spans {
		skipped := min(offset, s.Len)
		offset -= skipped
		count := min(len(buffer), s.Len-skipped)
		if r := v.domain.region(s.Key); count > 0 && r != nil {
			move(r.space, buffer[:count], r.base+(s.Addr-r.span.Addr)+wire.VirtAddr(skipped))
		}
		buffer = buffer[count:]
	}
}
