package cmoracle

import "github.com/ibsim/ibsim/fabric/mad"

// field is some bits of a message's data. They start at a byte, after skipping some of its high bits.
type field struct {
	name           string
	at, skip, bits int
}

// The fields, as chapter 12 of the InfiniBand specification lays them out.
var (
	localID  = field{"local comm ID", 0, 0, 32}
	remoteID = field{"remote comm ID", 4, 0, 32}

	reqService       = field{"service ID", 8, 0, 64}
	reqCA            = field{"CA GUID", 16, 0, 64}
	reqQPN           = field{"QPN", 32, 0, 24}
	reqResponder     = field{"responder resources", 35, 0, 8}
	reqInitiator     = field{"initiator depth", 39, 0, 8}
	reqRemoteTimeout = field{"remote CM timeout", 43, 0, 5}
	reqTransport     = field{"transport", 43, 5, 2}
	reqFlowControl   = field{"flow control flag", 43, 7, 1}
	reqPSN           = field{"starting PSN", 44, 0, 24}
	reqLocalTimeout  = field{"local CM timeout", 47, 0, 5}
	reqRetry         = field{"retry count", 47, 5, 3}
	reqPKey          = field{"P_Key", 48, 0, 16}
	reqMTU           = field{"MTU code", 50, 0, 4}
	reqRNRRetry      = field{"RNR retry count", 50, 5, 3}
	reqMaxRetries    = field{"max CM retries", 51, 0, 4}
	reqSRQ           = field{"SRQ flag", 51, 4, 1}
	reqLocalLID      = field{"local LID", 52, 0, 16}
	reqRemoteLID     = field{"remote LID", 54, 0, 16}
	reqLocalPrefix   = field{"local GID prefix", 56, 0, 64}
	reqLocalGUID     = field{"local port GUID", 64, 0, 64}
	reqRemotePrefix  = field{"remote GID prefix", 72, 0, 64}
	reqRemoteGUID    = field{"remote port GUID", 80, 0, 64}
	reqSL            = field{"SL", 94, 0, 4}
	reqSubnetLocal   = field{"subnet local flag", 94, 4, 1}
	reqAckTimeout    = field{"ACK timeout", 95, 0, 5}

	repQPN         = field{"QPN", 12, 0, 24}
	repPSN         = field{"starting PSN", 20, 0, 24}
	repResponder   = field{"responder resources", 24, 0, 8}
	repInitiator   = field{"initiator depth", 25, 0, 8}
	repAckDelay    = field{"target ACK delay", 26, 0, 5}
	repFailover    = field{"failover code", 26, 5, 2}
	repFlowControl = field{"flow control flag", 26, 7, 1}
	repRNRRetry    = field{"RNR retry count", 27, 0, 3}
	repSRQ         = field{"SRQ flag", 27, 3, 1}
	repCA          = field{"CA GUID", 28, 0, 64}

	subject       = field{"subject (0 for the REQ, 1 for the REP)", 8, 0, 2}
	mraTimeout    = field{"service timeout", 9, 0, 5}
	rejInfoLength = field{"length of information", 9, 0, 7}
	rejReason     = field{"reason", 10, 0, 16}
	dreqQPN       = field{"remote QPN", 8, 0, 24}

	sidrPKey         = field{"P_Key", 4, 0, 16}
	sidrService      = field{"service ID", 8, 0, 64}
	sidrStatus       = field{"status", 4, 0, 8}
	sidrQPN          = field{"QPN", 8, 0, 24}
	sidrReplyService = field{"service ID", 12, 0, 64}
	sidrQKey         = field{"Q_Key", 20, 0, 32}
)

// derivations tells how the CM comes by the fields that it does not simply copy.
var derivations = map[field]string{
	reqRemoteTimeout: ", the code for the turnaround",
	reqLocalTimeout:  ", the code for the turnaround and two packet lifetimes",
	reqMaxRetries:    ", which is cm_req_retry",
	reqPKey:          ", the port's own key for the partition",
	repResponder:     ", the lesser of its own and the REQ's initiator depth",
	repInitiator:     ", the lesser of its own and the REQ's responder resources",
	mraTimeout:       ", the code for 8 average turnarounds or for the program's own, but no less than the REQ's remote CM timeout",
}

// The subjects of an MRA or a REJ.
const (
	ofREQ = iota
	ofREP
)

var subjectNames = [4]string{"REQ", "REP", "LAP", "unknown message"}

const failoverUnsupported = 1

type layout struct {
	name      string
	privateAt int
	fields    []field
}

var layouts = map[mad.Attribute]layout{
	mad.AttrREQ: {"REQ", 140, []field{
		localID, reqService, reqCA, reqQPN, reqResponder, reqInitiator, reqRemoteTimeout, reqTransport, reqFlowControl,
		reqPSN, reqLocalTimeout, reqRetry, reqPKey, reqMTU, reqRNRRetry, reqMaxRetries, reqSRQ, reqLocalLID, reqRemoteLID,
		reqLocalPrefix, reqLocalGUID, reqRemotePrefix, reqRemoteGUID, reqSL, reqSubnetLocal, reqAckTimeout,
	}},
	mad.AttrREP: {"REP", 36, []field{
		localID, remoteID, repQPN, repPSN, repResponder, repInitiator, repAckDelay, repFailover, repFlowControl, repRNRRetry, repSRQ, repCA,
	}},
	mad.AttrMRA:         {"MRA", 10, []field{localID, remoteID, subject, mraTimeout}},
	mad.AttrREJ:         {"REJ", 84, []field{localID, remoteID, subject, rejInfoLength, rejReason}},
	mad.AttrRTU:         {"RTU", 8, []field{localID, remoteID}},
	mad.AttrDREQ:        {"DREQ", 12, []field{localID, remoteID, dreqQPN}},
	mad.AttrDREP:        {"DREP", 8, []field{localID, remoteID}},
	mad.AttrSIDRRequest: {"SIDR request", 16, []field{localID, sidrPKey, sidrService}},
	mad.AttrSIDRReply:   {"SIDR reply", 96, []field{localID, sidrStatus, sidrQPN, sidrReplyService, sidrQKey}},
}

// mtuBytes has the MTU of each code, or 0.
var mtuBytes = [16]int{1: 256, 512, 1024, 2048, 4096}
