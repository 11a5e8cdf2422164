// Package madfield reads and writes the fields that the SA's records and the CM's messages both have.
package madfield

import (
	"encoding/binary"
	"math/bits"

	"github.com/ibsim/ibsim/fabric/wire"
)

// GID can be assigned to and from a mad.GID.
type GID = struct {
	Prefix uint64
	GUID   wire.GUID
}

// ReadGID reads 16 bytes.
func ReadGID(d []byte) GID {
	return GID{binary.BigEndian.Uint64(d), wire.GUID(binary.BigEndian.Uint64(d[8:]))}
}

// PutGID writes 16 bytes.
func PutGID(d []byte, g GID) {
	binary.BigEndian.PutUint64(d, g.Prefix)
	binary.BigEndian.PutUint64(d[8:], uint64(g.GUID))
}

// MTUCode returns 0 for a size that InfiniBand does not have.
func MTUCode(bytes int) byte {
	if wire.CheckMTU(bytes) != nil {
		return 0
	}
	return byte(bits.Len(uint(bytes >> 8)))
}

// MTUBytes returns 0 for an unknown code.
func MTUBytes(code byte) int {
	if code < 1 || code > MTUCode(wire.MaxMTU) {
		return 0
	}
	return 128 << code
}
