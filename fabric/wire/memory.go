package wire

// VirtAddr is an address in a host's memory.
type VirtAddr uint64

// RKey opens a registered region to other hosts.
type RKey uint32

// Span is a stretch of a host's memory, as another host names it.
type Span struct {
	Addr VirtAddr
	Len  int
	Key  RKey
}

// Operands is the header fields that a plain send lacks. The packets of
// one operation share them, so they never change once a packet has them.
type Operands struct {
	Remote       []Span // of a read, a write or an atomic; RC takes one
	Immediate    uint64 // RC carries the low 32 bits
	HasImmediate bool
	Tagged       bool
	Tag          uint64
	Compare      uint64
	Value        uint64 // to swap in or to add; in an atomic's answer, what was there
}
