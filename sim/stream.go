// Package sim has the random streams and the timers of a run. Package vtime has its clock's types.
//
// The clock, the event queue and the timers are in internal/engine.
package sim

import (
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
)

// Stream is a sequence of random numbers fixed by a seed and a name, so that
// what one part of a model draws leaves all other parts alone.
// It is a rand.Source: rand.New(stream) has the other distributions.
type Stream struct{ pcg rand.PCG }

// NewStream returns the start of the sequence for a seed and a name.
func NewStream(seed uint64, name string) *Stream {
	input := make([]byte, 0, 96) // on the stack, for all but long names
	sum := sha256.Sum256(append(binary.BigEndian.AppendUint64(input, seed), name...))
	s := new(Stream)
	s.pcg.Seed(binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:]))
	return s
}

// Uint64 draws 64 random bits.
func (s *Stream) Uint64() uint64 { return s.pcg.Uint64() }

// Float64 draws from [0, 1).
func (s *Stream) Float64() float64 { return float64(int64(s.Uint64()>>11)) / (1 << 53) }

// IntN draws from [0, n). It panics unless n is positive.
func (s *Stream) IntN(n int) int {
	if n <= 0 {
		panic("sim: IntN needs a positive bound")
	}
	drawn, _ := bits.Mul64(s.Uint64(), uint64(n)) // the bias, n/2^64, is beyond any run's notice
	return int(drawn)
}
