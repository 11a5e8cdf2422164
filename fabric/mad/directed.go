package mad

import "github.com/ibsim/ibsim/fabric/wire"

// MaxHops is the length of the longest directed route.
const MaxHops = 63

// Offsets in a directed-route SMP. Its paths are indexed from 1.
const (
	directionBit = 0x8000
	hopPointer   = 6
	hopCount     = 7
	drLIDs       = 32
	initialPath  = 128
	returnPath   = 192
)

// NewDirected returns an SMP that leaves each node on its way by the next port of path.
// An empty path addresses the sender's own agent. It panics beyond MaxHops.
func NewDirected(method Method, attribute Attribute, modifier uint32, path ...wire.PortNum) *MAD {
	if len(path) > MaxHops {
		panic("mad: a directed route has at most 63 hops")
	}
	m := New(DirectedRoute, method, attribute, modifier)
	m[hopCount] = byte(len(path))
	for i, port := range path {
		m[initialPath+1+i] = byte(port)
	}
	return m
}

// Returning reports whether a directed-route SMP has its direction bit set.
func (m *MAD) Returning() bool { return be.Uint16(m[4:])&directionBit != 0 }

// Hop is what a node does with a directed-route SMP.
type Hop uint8

// The outcomes of Depart and Arrive.
const (
	Discard Hop = iota
	Forward     // out of the port returned
	Local       // to this node's agent or, if returning, to the requester
	ByLID       // to NextLID: the route is directed only in its middle
)

// endLID returns DrSLID or DrDLID: who is beyond that end of the directed part. It is permissive if nobody is.
func (m *MAD) endLID(source bool) wire.LID {
	if source {
		return wire.LID(be.Uint16(m[drLIDs:]))
	}
	return wire.LID(be.Uint16(m[drLIDs+2:]))
}

// beforePath reports whether the SMP has yet to reach its directed part, in the direction that it is going.
func (m *MAD) beforePath() bool {
	if m.Returning() {
		return m[hopPointer] == m[hopCount]+1
	}
	return m[hopPointer] == 0
}

// afterPath reports whether it has left that part behind.
func (m *MAD) afterPath() bool {
	if m.Returning() {
		return m[hopPointer] == 0
	}
	return m[hopPointer] == m[hopCount]+1
}

// NextLID returns where an SMP goes after ByLID, given the LID that its sender addressed.
func (m *MAD) NextLID(addressed wire.LID) wire.LID {
	if m.beforePath() {
		return addressed
	}
	return m.endLID(m.Returning())
}

// Depart advances the hop pointer at the node that made the request or the response.
func (m *MAD) Depart() (Hop, wire.PortNum) {
	switch {
	case m[hopCount] > MaxHops || !m.beforePath():
		return Discard, 0
	case m.endLID(!m.Returning()) != wire.PermissiveLID:
		return ByLID, 0
	}
	return m.advance()
}

// Arrive advances the hop pointer at a node that received the SMP on port in.
func (m *MAD) Arrive(in wire.PortNum, node wire.NodeType) (Hop, wire.PortNum) {
	switch pointer, count := m[hopPointer], m[hopCount]; {
	case count > MaxHops || pointer > count+1:
		return Discard, 0
	case m.beforePath():
		if m.endLID(!m.Returning()) == wire.PermissiveLID {
			return Discard, 0
		}
	case m.afterPath():
		if m.endLID(m.Returning()) == wire.PermissiveLID {
			return Discard, 0
		}
		return Local, 0
	case !m.Returning():
		m[returnPath+pointer] = byte(in)
	}
	hop, out := m.advance()
	if hop != Local && node != wire.Switch {
		return Discard, 0
	}
	return hop, out
}

// advance takes one step of the directed part.
func (m *MAD) advance() (Hop, wire.PortNum) {
	step, path := byte(1), initialPath
	if m.Returning() {
		step, path = 0xFF, returnPath
	}
	switch m[hopPointer] += step; {
	case !m.afterPath():
		return Forward, wire.PortNum(m[path+int(m[hopPointer])])
	case m.endLID(m.Returning()) != wire.PermissiveLID:
		return ByLID, 0
	}
	return Local, 0
}
