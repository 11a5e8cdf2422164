// Package overhead has the sizes, in bytes, of what a packet carries besides its payload.
package overhead

// The headers. Every packet has Base.
const (
	Base      = 8 + 12 + 4 + 2 // LRH, BTH, ICRC, VCRC
	AETH      = 4
	DETH      = 8
	RETH      = 16
	Immediate = 4
	Atomic    = 28
	AtomicAck = 8
	RDMDevice = 8 // our assumption: as much as a DETH
)

// Most is that of RDM's long write, with four spans, an immediate and a raw address.
const Most = Base + RDMDevice + 24 + 4*24 + 8 + 40
