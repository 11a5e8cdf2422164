package sim

import "github.com/ibsim/ibsim/sim"

// Stream is the public type, so that code imports only one of the two packages.
type Stream = sim.Stream

// NewStream returns the start of the sequence for a seed and a name.
func NewStream(seed uint64, name string) *Stream { return sim.NewStream(seed, name) }
