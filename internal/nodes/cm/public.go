package cm

import "github.com/ibsim/ibsim/nodes/cm"

// The public types, so that code imports only one of the two packages.
//
//nolint:revive // their comments are in the public package
type (
	Config    = cm.Config
	Port      = cm.Port
	Request   = cm.Request
	Service   = cm.Service
	Stats     = cm.Stats
	State     = cm.State
	Outcome   = cm.Outcome
	Closure   = cm.Closure
	EventKind = cm.EventKind
)

// The public constants.
const (
	Idle            = cm.Idle
	PathSought      = cm.PathSought
	RequestSent     = cm.RequestSent
	RequestReceived = cm.RequestReceived
	ReplySent       = cm.ReplySent
	ReplyReceived   = cm.ReplyReceived
	Established     = cm.Established
	Disconnecting   = cm.Disconnecting
	TimeWait        = cm.TimeWait
	LookupSent      = cm.LookupSent
	LookupReceived  = cm.LookupReceived
	Pending         = cm.Pending
	Connected       = cm.Connected
	Resolved        = cm.Resolved
	Rejected        = cm.Rejected
	TimedOut        = cm.TimedOut
	NoResources     = cm.NoResources
	QPInUse         = cm.QPInUse
	NoPath          = cm.NoPath
	Cancelled       = cm.Cancelled
	NotClosed       = cm.NotClosed
	Answered        = cm.Answered
	Unanswered      = cm.Unanswered
	ByPeer          = cm.ByPeer
	PeerGaveUp      = cm.PeerGaveUp
	Stale           = cm.Stale
	Abandoned       = cm.Abandoned
	Requested       = cm.Requested
	Replied         = cm.Replied
	Settled         = cm.Settled
	Disconnected    = cm.Disconnected
	Released        = cm.Released
)

// DefaultConfig returns the public defaults.
func DefaultConfig() Config { return cm.DefaultConfig() }
