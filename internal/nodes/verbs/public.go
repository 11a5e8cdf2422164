package verbs

import "github.com/ibsim/ibsim/nodes/verbs"

// The public types, so that code imports only one of the two packages.
//
//nolint:revive // their comments are in the public package
type (
	Message    = verbs.Message
	Buffer     = verbs.Buffer
	Receiver   = verbs.Receiver
	Op         = verbs.Op
	Status     = verbs.Status
	Completion = verbs.Completion
	Access     = verbs.Access
	Region     = verbs.Region
)

// The public constants.
const (
	MaxMessageBytes      = verbs.MaxMessageBytes
	Send                 = verbs.Send
	Recv                 = verbs.Recv
	Write                = verbs.Write
	Read                 = verbs.Read
	CompareSwap          = verbs.CompareSwap
	FetchAdd             = verbs.FetchAdd
	RemoteWrite          = verbs.RemoteWrite
	Success              = verbs.Success
	RetryExceeded        = verbs.RetryExceeded
	RNRRetryExceeded     = verbs.RNRRetryExceeded
	Flushed              = verbs.Flushed
	Unreachable          = verbs.Unreachable
	Unresponsive         = verbs.Unresponsive
	PeerReset            = verbs.PeerReset
	Aborted              = verbs.Aborted
	Truncated            = verbs.Truncated
	LocalLengthError     = verbs.LocalLengthError
	LocalOperationError  = verbs.LocalOperationError
	LocalProtectionError = verbs.LocalProtectionError
	LocalAccessError     = verbs.LocalAccessError
	BadResponse          = verbs.BadResponse
	RemoteInvalidRequest = verbs.RemoteInvalidRequest
	RemoteAccessError    = verbs.RemoteAccessError
	RemoteOperationError = verbs.RemoteOperationError
	HostDown             = verbs.HostDown
	AllowRead            = verbs.AllowRead
	AllowWrite           = verbs.AllowWrite
	AllowAtomic          = verbs.AllowAtomic
	AllowAll             = verbs.AllowAll
)
