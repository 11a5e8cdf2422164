package rdm

import (
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Config is the settings of an endpoint.
type Config struct {
	verbs.Receiver
	MTU int // payload bytes in a packet; the headers come on top
	SL  wire.SL

	// The device. All but RNRRetry are our assumptions.
	Window       int            // packets in flight to one peer
	FirstTimeout vtime.Duration // before a round trip has been measured
	MinTimeout   vtime.Duration
	GiveUp       vtime.Duration // how long a peer may stay silent
	RNRRetry     int            // the device's own resends after an RNR NAK, 0 to 7; 7 is for ever
	RNRDelay     vtime.Duration // its pause before each

	// The provider.
	FirstBackoff vtime.Duration // 0 draws it from 40 to 119 µs, as libfabric does
	MaxBackoff   vtime.Duration
	// ManualProgress leaves the provider idle between the program's calls to
	// Progress, as in libfabric. Otherwise it is polled without pause.
	ManualProgress bool
	// OnRNR, if set, is told of each step of the provider's RNR path. It must only look.
	OnRNR func(RNREvent)
}

// DefaultConfig returns libfabric's defaults and our assumptions about the device.
func DefaultConfig() Config {
	return Config{
		MTU: wire.MaxMTU, Window: 64,
		FirstTimeout: vtime.Millisecond, MinTimeout: 20 * vtime.Microsecond, GiveUp: 2 * vtime.Second,
		RNRRetry: 3, RNRDelay: 10 * vtime.Microsecond, MaxBackoff: vtime.Second,
	}
}

// Bounds on the settings.
const (
	MaxWindow = 4096
	MinTimer  = vtime.Nanosecond
	MaxTimer  = vtime.Hour
)

const forEver = 7

// Validate reports a value that an endpoint cannot take.
func (c *Config) Validate() error {
	shortest := min(c.FirstTimeout, c.MinTimeout, c.GiveUp, c.RNRDelay, c.MaxBackoff)
	longest := max(c.FirstTimeout, c.MinTimeout, c.GiveUp, c.RNRDelay, c.MaxBackoff, c.FirstBackoff)
	switch {
	case c.Window < 1 || c.Window > MaxWindow:
		return fmt.Errorf("rdm_window is %d, but must be from 1 to %d", c.Window, MaxWindow)
	case c.RNRRetry < 0 || c.RNRRetry > forEver:
		return fmt.Errorf("rdm_rnr_retry is %d, but must be from 0 to 7", c.RNRRetry)
	case shortest < MinTimer || c.FirstBackoff < 0 || longest > MaxTimer:
		return errors.New("rdm_first_timeout, rdm_min_timeout, rdm_give_up, rdm_rnr_delay and the back-offs must be from 1ns to 1h")
	}
	return errors.Join(wire.CheckMTU(c.MTU), c.SL.Check(), c.Receiver.Validate())
}
