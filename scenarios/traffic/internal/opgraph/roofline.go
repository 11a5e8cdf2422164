package opgraph

import (
	"errors"
	"fmt"
	"math"

	"github.com/ibsim/ibsim/sim/vtime"
)

// Roofline is the speed of a GPU. It times the Chakra nodes that give their work in place of a duration.
type Roofline struct {
	Flops       float64 // a second; 0 if unknown
	MemoryBytes float64 // a second; 0 if unknown
}

// ErrNoRoofline is for a trace that cannot be timed without a whole [Roofline].
var ErrNoRoofline = errors.New("it has no duration, only num_ops and tensor_size, so its time depends on the GPU")

var errTooLong = fmt.Errorf("it takes more than the %v that a run may", vtime.MaxDuration)

// time is that of the arithmetic or of the memory traffic, whichever is longer.
func (r Roofline) time(flops, bytes int64) (vtime.Duration, error) {
	switch {
	case flops < 0 || bytes < 0:
		return 0, errors.New("its num_ops or tensor_size is negative")
	case r.Flops == 0 || r.MemoryBytes == 0:
		return 0, ErrNoRoofline
	}
	seconds := max(float64(flops)/r.Flops, float64(bytes)/r.MemoryBytes)
	if seconds > vtime.MaxDuration.Seconds() {
		return 0, errTooLong
	}
	return vtime.Duration(math.Round(seconds * float64(vtime.Second))), nil
}
