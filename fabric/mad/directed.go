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
)

// wellRouted admits purely directed routes; one that is partly LID-routed is not modelled.
func (m *MAD) wellRouted() bool {
	return m[hopCount] <= MaxHops && be.Uint32(m[drLIDs:]) == 0xFFFFFFFF
}

// Depart advances the hop pointer at the node that made the request or the response.
func (m *MAD) Depart() (Hop, wire.PortNum) {
	pointer, count := m[hopPointer], m[hopCount]
	switch {
	case !m.wellRouted():
	case !m.Returning() && pointer == 0:
		m[hopPointer] = 1
		if count == 0 {
			return Local, 0
		}
		return Forward, wire.PortNum(m[initialPath+1])
	case m.Returning() && pointer == count+1:
		m[hopPointer] = count
		if count == 0 {
			return Local, 0
		}
		return Forward, wire.PortNum(m[returnPath+count])
	}
	return Discard, 0
}

// Arrive advances the hop pointer at a node that received the SMP on port in.
func (m *MAD) Arrive(in wire.PortNum, node wire.NodeType) (Hop, wire.PortNum) {
	pointer, count := m[hopPointer], m[hopCount]
	if !m.wellRouted() || pointer == 0 || pointer > count {
		return Discard, 0
	}
	var last bool
	var out byte
	if m.Returning() {
		m[hopPointer]--
		last, out = pointer == 1, m[returnPath+pointer-1]
	} else {
		m[returnPath+pointer] = byte(in)
		m[hopPointer]++
		last, out = pointer == count, m[initialPath+pointer+1]
	}
	switch {
	case last:
		return Local, 0
	case node == wire.Switch:
		return Forward, wire.PortNum(out)
	default:
		return Discard, 0
	}
}
