package verbs

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Op tells what a completion is for.
type Op uint8

// The operations.
const (
	Send Op = iota + 1
	Recv
	Write
	Read
	CompareSwap
	FetchAdd
	RemoteWrite // a peer's write, at its target
)

var opNames = []string{
	Send: "send", Recv: "recv", Write: "write", Read: "read", CompareSwap: "compare-swap", FetchAdd: "fetch-add", RemoteWrite: "remote-write",
}

func (o Op) String() string { return nameOf(opNames, "op", uint8(o)) }

// IsIncoming reports whether a peer started the operation.
func (o Op) IsIncoming() bool { return o == Recv || o == RemoteWrite }

// Status is how an operation ended.
type Status uint8

// The statuses. A send that failed may have been delivered all the same.
const (
	Success              Status = iota
	RetryExceeded               // RC: no answer after the last resend
	RNRRetryExceeded            // the receiver was still not ready after the last resend
	Flushed                     // the queue pair had failed, or the endpoint or its peer was closed
	Unreachable                 // RDM: the peer never answered
	Unresponsive                // RDM: the peer stopped answering
	PeerReset                   // RDM: the peer has restarted, or has removed this endpoint's address
	Aborted                     // RDM: the other end gave the operation up
	Truncated                   // RDM: the message was longer than the buffer
	LocalLengthError            // RC: the message was longer than the buffer
	LocalOperationError         // RC: the queue pair cannot do what was posted
	LocalProtectionError        // a descriptor names no region that holds the segment
	LocalAccessError            // RC: at its target, a write with an immediate was refused
	BadResponse                 // RC: the answer does not fit the request
	RemoteInvalidRequest        // RC: the peer found the request malformed, or too long for its buffer
	RemoteAccessError           // the key, the range or the region's rights do not allow it
	RemoteOperationError        // RC: the peer failed through its own fault
	HostDown                    // the endpoint's own host has died
)

var statusNames = []string{
	Success: "success", RetryExceeded: "retries exceeded", RNRRetryExceeded: "RNR retries exceeded",
	Flushed: "flushed after an earlier error", Unreachable: "peer unreachable", Unresponsive: "peer unresponsive",
	PeerReset: "reset by peer", Aborted: "aborted by peer", Truncated: "truncated",
	LocalLengthError: "local length error", LocalOperationError: "local operation error", LocalProtectionError: "local protection error",
	LocalAccessError: "local access error", BadResponse: "bad response", RemoteInvalidRequest: "remote invalid request",
	RemoteAccessError: "remote access error", RemoteOperationError: "remote operation error",
	HostDown: "own host died",
}

func (s Status) String() string { return nameOf(statusNames, "status", uint8(s)) }

func nameOf(names []string, what string, value uint8) string {
	if int(value) >= len(names) || names[value] == "" {
		return fmt.Sprint(what, " ", value)
	}
	return names[value]
}

// Completion reports an operation that has ended.
type Completion struct {
	Op           Op
	Status       Status
	HasImmediate bool
	Solicited    bool // a real program has sent it with IBV_SEND_SOLICITED
	Peer         wire.Address
	Traced       uint32 // the message's number in the run's trace; 0 without one
	ID           uint64 // the mark that the operation was posted with, at both ends
	// RecvID is the ID of the Buffer that took a message. On an RDM endpoint without posted
	// receives it counts the messages as they are matched, which need not be as they complete.
	RecvID    uint64
	Len       int        // of the whole message, even if Truncated
	Overflow  int        // the bytes of it that did not fit
	Data      []byte     // its bytes, if it had any and no Buffer took them
	Tag       uint64     // RDM
	Immediate uint64     // or, of an atomic, what the memory held before
	Posted    vtime.Time // when the operation was posted
	At        vtime.Time
}
