package wire

import "fmt"

// PKey names a partition. Its top bit marks a full member, and the others the partition.
type PKey uint16

const (
	// FullMember is the bit of a PKey that a limited member lacks.
	FullMember PKey = 0x8000
	// DefaultPKey is full membership of the partition that every port is in.
	DefaultPKey PKey = 0xFFFF
)

// Partition returns the key without its membership bit. Partition 0 is none.
func (k PKey) Partition() PKey { return k &^ FullMember }

// Admits reports whether the holders of two keys may talk: they are in one partition, and not both limited members.
func (k PKey) Admits(other PKey) bool {
	return k.Partition() == other.Partition() && k.Partition() != 0 && (k|other)&FullMember != 0
}

func (k PKey) String() string { return fmt.Sprintf("0x%04x", uint16(k)) }

// MaxPKeys is the size of every end port's PKeyTable.
const MaxPKeys = 128

// PKeyTable is the keys that a port holds.
type PKeyTable []PKey

// Own returns the port's key for the partition of another key, or 0 if it is no member.
func (t PKeyTable) Own(key PKey) PKey {
	for _, own := range t {
		if own.Partition() == key.Partition() {
			return own
		}
	}
	return 0
}
