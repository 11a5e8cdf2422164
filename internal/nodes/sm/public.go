package sm

import "github.com/ibsim/ibsim/nodes/sm"

// The public types, so that code imports only one of the two packages.
//
//nolint:revive // their comments are in the public package
type (
	Event     = sm.Event
	EventKind = sm.EventKind
	Stats     = sm.Stats
)

// The public constants.
const (
	Started      = sm.Started
	Killed       = sm.Killed
	StateChanged = sm.StateChanged
	Handover     = sm.Handover
	PollMissed   = sm.PollMissed
	Trapped      = sm.Trapped
	Swept        = sm.Swept
	Discovered   = sm.Discovered
	LIDsAssigned = sm.LIDsAssigned
	Routed       = sm.Routed
	GaveUp       = sm.GaveUp
	Failed       = sm.Failed
	SubnetUp     = sm.SubnetUp

	DuplicateGUID = sm.DuplicateGUID
)
