package fabric

import "github.com/ibsim/ibsim/fabric"

// The public types, so that code imports only one of the two packages.
//
//nolint:revive // their comments are in the public package
type (
	Happening = fabric.Happening
	Cause     = fabric.Cause
	Event     = fabric.Event
	Counters  = fabric.Counters
	QoS       = fabric.QoS
	Weight    = fabric.Weight
)

// The public constants.
const (
	Sent          = fabric.Sent
	Delivered     = fabric.Delivered
	Dropped       = fabric.Dropped
	Duplicated    = fabric.Duplicated
	Injected      = fabric.Injected
	PortNotActive = fabric.PortNotActive
	NoRoute       = fabric.NoRoute
	VL15Full      = fabric.VL15Full
	WrongLID      = fabric.WrongLID
	NoReceiver    = fabric.NoReceiver
	BadPKey       = fabric.BadPKey
	NoLane        = fabric.NoLane
	Corrupted     = fabric.Corrupted
	Expired       = fabric.Expired
	Outage        = fabric.Outage
	NoLifetime    = fabric.NoLifetime
	MaxStallCount = fabric.MaxStallCount
)
