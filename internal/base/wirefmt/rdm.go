package wirefmt

// RDMHeader is what RDM adds to the BTH.
type RDMHeader struct {
	From, To uint16 // the wire.ConnIDs of the two ends
	Attempt  uint16 // counts this PSN's transmissions; the answer repeats it
	Lag      uint16 // the device is done with all PSNs before PSN - Lag. A numbered answer has its number here

	Kind              RDMKind
	Verb              RDMVerb
	Protocol          RDMProtocol
	Receipt           bool  // a request asks for an RDMDone
	CanRead, CanWrite bool  // in a handshake: what the device can do to remote memory
	AnswerInOrder     bool  // the answer is to be numbered, and not sprayed
	Bytes             uint8 // of the provider's header

	Operation uint32 // its place among all that its initiator has posted to that peer
	Message   uint32 // a send's place in the order of matching; it wraps. A probe and its answer have the probe's time here
}

// The syndromes of NAKs that only a bare device sends. They follow those of RC.
const (
	TooLongNak   = 0x64 + iota // the message is longer than the receive that it took
	FailedNak                  // the receive's memory is not registered, or the response to a read has been given up
	DestroyedNak               // the queue pair has been destroyed
)

// RDMKind is what a packet is for. The names in brackets are libfabric's.
type RDMKind uint8

// The kinds.
const (
	RDMRequest   RDMKind = iota + 1 // starts an operation (RTM, RTW, RTR)
	RDMData                         // more of its bytes (CTSDATA, READRSP)
	RDMGrant                        // asks for the bytes up to Part.Offset (CTS, or the device's read)
	RDMDone                         // they are all in place (RECEIPT, EOR)
	RDMAbort                        // the initiator has given the operation up (PEER_ERROR)
	RDMDenied                       // its target found a bad key or range
	RDMDropped                      // its target has given up answering
	RDMHandshake                    // lists an endpoint's features
	RDMHello                        // only provokes a handshake (a write of no bytes)
	RDMPing                         // only provokes the device's answer
	RDMProbe                        // follows overdue packets, so that its answer shows whether they are lost. It has no PSN of its own
)

func (k RDMKind) String() string {
	return wordFor(uint8(k), "request", "data", "grant", "done", "abort", "denied", "dropped", "handshake", "hello", "ping", "probe")
}

// RDMVerb is what an operation does.
type RDMVerb uint8

// The verbs.
const (
	RDMMessage RDMVerb = iota + 1
	RDMWrite
	RDMRead
)

func (v RDMVerb) String() string { return wordFor(uint8(v), "send", "write", "read") }

// RDMProtocol is how an operation's bytes are moved.
type RDMProtocol uint8

// The protocols.
const (
	Eager      RDMProtocol = iota + 1 // in one packet
	Medium                            // in several requests at once
	LongCTS                           // as the receiver grants them
	LongRead                          // by the receiver's device, which reads them
	DeviceRDMA                        // a read or write by the devices alone
	Bare                              // by a device with no model of a provider above it: a real provider's header is in the payload
)

func (p RDMProtocol) String() string {
	return wordFor(uint8(p), "eager", "medium", "long-CTS", "long-read", "device", "bare")
}

// wordFor returns the word for a value counted from 1.
func wordFor(value uint8, words ...string) string {
	if value == 0 || int(value) > len(words) {
		return "none"
	}
	return words[value-1]
}
