package rc

import "github.com/ibsim/ibsim/nodes/rc"

// The public types, so that code imports only one of the two packages.
//
//nolint:revive // their comments are in the public package
type (
	Config    = rc.Config
	Atomic    = rc.Atomic
	State     = rc.State
	Event     = rc.Event
	Receiving = rc.Receiving
	Sending   = rc.Sending
)

// The public constants.
const (
	RetryForEver = rc.RetryForEver
	Reset        = rc.Reset
	Init         = rc.Init
	RTR          = rc.RTR
	RTS          = rc.RTS
	SQD          = rc.SQD
	SQE          = rc.SQE
	Error        = rc.Error
	Established  = rc.Established
	Drained      = rc.Drained
	Failed       = rc.Failed
)

// DefaultConfig returns the public defaults.
func DefaultConfig() Config { return rc.DefaultConfig() }
