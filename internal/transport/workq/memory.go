package workq

import (
	"cmp"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// Memory is the registered regions of a host, or those of one of its protection domains. The zero value has none.
type Memory struct {
	regions []*region // by key, from 1; nil once deregistered, so that no key is used twice
	host    *Memory   // of a protection domain, whose regions and keys are kept there
}

// region implements Region.
type region struct {
	memory *Memory
	data   []byte
	span   iov.Remote
	access verbs.Access

	// Those of a real program have these in place of data.
	space    Space
	base     wire.VirtAddr // where the span starts in the space
	writable bool
}

// Space is the memory of a real program. An address that it no longer has reads as zeros, and forgets what is written.
type Space interface {
	ReadAt(to []byte, at wire.VirtAddr)
	WriteAt(from []byte, at wire.VirtAddr)
}

// Foreign is some of a real program's memory, and what may be done to it.
type Foreign struct {
	Space    Space
	Base     wire.VirtAddr
	Len      int
	Name     wire.VirtAddr // by which requests know its first byte: the verbs' iova
	Access   verbs.Access  // by other hosts
	Writable bool          // by receives and reads
}

// NewDomain returns an empty protection domain of the host. Its keys mean nothing in any other.
func (m *Memory) NewDomain() *Memory { return &Memory{host: m} }

func (m *Memory) keys() *[]*region { return &cmp.Or(m.host, m).regions }

// RegisterForeign is Register for a real program's memory.
func (m *Memory) RegisterForeign(f Foreign) verbs.Region {
	r := m.add(nil, f.Len, f.Access)
	r.space, r.base, r.span.Addr, r.writable = f.Space, f.Base, f.Name, f.Writable
	return r
}

// regionSpacing keeps the addresses of regions apart, and aligned.
const regionSpacing = 1 << 40

// Register opens bytes to other hosts. They stay the program's, to read and to write.
func (m *Memory) Register(data []byte, access verbs.Access) verbs.Region {
	return m.add(data, len(data), access)
}

// RegisterLen is Register for memory whose contents do not matter. It forgets what is written.
func (m *Memory) RegisterLen(bytes int, access verbs.Access) verbs.Region {
	return m.add(nil, bytes, access)
}

func (m *Memory) add(data []byte, bytes int, access verbs.Access) *region {
	key := wire.RKey(len(*m.keys()) + 1)
	r := &region{memory: m, data: data, access: access, span: iov.Remote{Addr: wire.VirtAddr(key) * regionSpacing, Len: max(bytes, 0), Key: key}}
	*m.keys() = append(*m.keys(), r)
	return r
}

func (r *region) Deregister() { (*r.memory.keys())[r.span.Key-1] = nil }

// Forget deregisters all regions.
func (m *Memory) Forget() { clear(m.regions) }

func (r *region) Remote(offset, bytes int) iov.Remote {
	return iov.Remote{Addr: r.span.Addr + wire.VirtAddr(offset), Len: bytes, Key: r.span.Key}
}

func (r *region) Local(offset, bytes int) iov.Local {
	return iov.Local{Data: r.data[offset : offset+bytes], Desc: iov.Descriptor(r.span.Key)}
}

func (m *Memory) region(key wire.RKey) *region {
	if m == nil || key == 0 || int(key) > len(*m.keys()) {
		return nil
	}
	if r := (*m.keys())[key-1]; r != nil && r.memory == m {
		return r
	}
	return nil
}

func (r *region) covers(s wire.Span) bool {
	return r != nil && s.Len >= 0 && s.Len <= r.span.Len && s.Addr-r.span.Addr <= wire.VirtAddr(r.span.Len-s.Len)
}

// Resolve checks the keys, ranges and rights of spans, and returns their bytes: nil
// if any lies in a region of only a length. As on real devices, an empty span is not checked.
func (m *Memory) Resolve(spans []wire.Span, access verbs.Access) (bytes *Vector, allowed bool) {
	var own iov.Locals
	var lazy, foreign bool
	for _, s := range spans {
		if s.Len == 0 {
			continue
		}
		r := m.region(s.Key)
		if !r.covers(s) || r.access&access != access {
			return nil, false
		}
		foreign = r.space != nil
		lazy = lazy || r.data == nil
		if !lazy {
			own = append(own, r.Local(int(s.Addr-r.span.Addr), s.Len))
		}
	}
	switch {
	case foreign:
		return m.Source(spans), true
	case lazy:
		return nil, true
	}
	return VectorOf(own), true
}

// Holds reports whether each segment with a descriptor lies in that region. Those without need none.
// A real program's segments all need their key, and a region that allows what is done to them.
func (m *Memory) Holds(v *Vector) bool {
	if v.isForeign() {
		return !slices.ContainsFunc(v.spans, func(s wire.Span) bool {
			r := v.domain.region(s.Key)
			return s.Len > 0 && (!r.covers(s) || v.written && !r.writable)
		})
	}
	return !slices.ContainsFunc(v.Own(), func(s iov.Local) bool {
		if s.Desc == 0 || len(s.Data) == 0 {
			return false
		}
		r := m.region(wire.RKey(s.Desc))
		if r == nil {
			return true
		}
		offset := cap(r.data) - cap(s.Data) // where it starts, if it was cut from the region
		return offset < 0 || offset+len(s.Data) > len(r.data) || &r.data[offset] != &s.Data[0]
	})
}
