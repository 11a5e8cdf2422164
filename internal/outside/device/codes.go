package device

import "github.com/ibsim/ibsim/nodes/verbs"

// The codes of verbs.h for work and its completions.

type wrOpcode uint64

const (
	wrWrite wrOpcode = iota
	wrWriteWithImmediate
	wrSend
	wrSendWithImmediate
	wrRead
	wrCompareSwap
	wrFetchAdd
)

var opOf = [...]verbs.Op{
	wrWrite: verbs.Write, wrWriteWithImmediate: verbs.Write, wrSend: verbs.Send, wrSendWithImmediate: verbs.Send,
	wrRead: verbs.Read, wrCompareSwap: verbs.CompareSwap, wrFetchAdd: verbs.FetchAdd,
}

type sendFlags uint64

const (
	fenced sendFlags = 1 << iota
	signalled
	solicited
	inline
)

type wcOpcode uint64

var wcOpcodeOf = [...]wcOpcode{
	verbs.Send: 0, verbs.Write: 1, verbs.Read: 2, verbs.CompareSwap: 3, verbs.FetchAdd: 4, verbs.Recv: 128, verbs.RemoteWrite: 129,
}

type wcFlags uint64

const (
	withGRH wcFlags = 1 << iota
	withImmediate
)

type wcStatus uint64

const (
	wcSuccess              wcStatus = 0
	wcLocalLength          wcStatus = 1
	wcLocalOperation       wcStatus = 2
	wcLocalProtection      wcStatus = 4
	wcFlushed              wcStatus = 5
	wcBadResponse          wcStatus = 7
	wcLocalAccess          wcStatus = 8
	wcRemoteInvalidRequest wcStatus = 9
	wcRemoteAccess         wcStatus = 10
	wcRemoteOperation      wcStatus = 11
	wcRetryExceeded        wcStatus = 12
	wcRNRRetryExceeded     wcStatus = 13
	wcRemoteInvalidRD      wcStatus = 15
	wcRemoteAborted        wcStatus = 16
	wcResponseTimeout      wcStatus = 20
	wcGeneral              wcStatus = 21
)

// statusCodes has the status of each, and the vendor error that an EFA device gives with it.
var statusCodes = [...]struct {
	status wcStatus
	efa    uint64
}{
	verbs.Success:              {wcSuccess, 0},
	verbs.Flushed:              {wcFlushed, 1},
	verbs.HostDown:             {wcFlushed, 1},
	verbs.LocalOperationError:  {wcLocalOperation, 2},
	verbs.LocalProtectionError: {wcLocalProtection, 5},
	verbs.LocalLengthError:     {wcLocalLength, 6},
	verbs.Truncated:            {wcLocalLength, 6},
	verbs.RemoteAccessError:    {wcRemoteAccess, 7},
	verbs.Aborted:              {wcRemoteAborted, 8},
	verbs.PeerReset:            {wcRemoteInvalidRD, 9},
	verbs.RNRRetryExceeded:     {wcRNRRetryExceeded, 10},
	verbs.RemoteInvalidRequest: {wcRemoteInvalidRequest, 11},
	verbs.BadResponse:          {wcBadResponse, 12},
	verbs.Unresponsive:         {wcResponseTimeout, 13},
	verbs.Unreachable:          {wcGeneral, 15},
	verbs.RetryExceeded:        {status: wcRetryExceeded},
	verbs.LocalAccessError:     {status: wcLocalAccess},
	verbs.RemoteOperationError: {status: wcRemoteOperation},
}
