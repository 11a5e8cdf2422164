package rdm

import "github.com/ibsim/ibsim/nodes/rdm"

// The public types, so that code imports only one of the two packages.
//
//nolint:revive // their comments are in the public package
type (
	Config       = rdm.Config
	Options      = rdm.Options
	Match        = rdm.Match
	AddressIndex = rdm.AddressIndex
	State        = rdm.State
	PeerState    = rdm.PeerState
	PacketState  = rdm.PacketState
	RNRStep      = rdm.RNRStep
	RNREvent     = rdm.RNREvent
)

// The public constants.
const (
	RetryForEver = rdm.RetryForEver
	Queued       = rdm.Queued
	BackedOff    = rdm.BackedOff
	Resent       = rdm.Resent
)

// The public errors.
var (
	ErrAgain       = rdm.ErrAgain
	ErrAvailable   = rdm.ErrAvailable
	ErrUnknownPeer = rdm.ErrUnknownPeer
)

// DefaultConfig returns the public defaults.
func DefaultConfig() Config { return rdm.DefaultConfig() }
