package verbs

import (
	"github.com/ibsim/ibsim/nodes/iov"
)

// Access is a set of things that other hosts may do to a region.
type Access uint8

// The rights.
const (
	AllowRead Access = 1 << iota
	AllowWrite
	AllowAtomic

	AllowAll = AllowRead | AllowWrite | AllowAtomic
)

// Memory is where a host registers regions. Only a run makes one, so the interface may gain methods.
type Memory interface {
	// Register opens bytes to other hosts. They stay the program's, to read and to write.
	Register(data []byte, access Access) Region
	// RegisterLen is Register for memory whose contents do not matter. It forgets what is written.
	RegisterLen(bytes int, access Access) Region
}

// Region is registered memory: real bytes, or only a length. It too may gain methods.
type Region interface {
	// Local returns a segment of the region's real bytes, with its descriptor.
	Local(offset, bytes int) iov.Local
	// Remote returns what another host needs to name some of the region. It does not check the range: the target does.
	Remote(offset, bytes int) iov.Remote
	// Deregister makes the region's key and descriptor invalid.
	Deregister()
}
