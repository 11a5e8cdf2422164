package mad

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
)

// The attributes of class Connection.
const (
	AttrREQ Attribute = iota + 0x10
	AttrMRA
	AttrREJ
	AttrREP
	AttrRTU
	AttrDREQ
	AttrDREP
	AttrSIDRRequest
	AttrSIDRReply
)

// Attribute implements CMMessage.
func (REQ) Attribute() Attribute { return AttrREQ }

// Attribute implements CMMessage.
func (MRA) Attribute() Attribute { return AttrMRA }

// Attribute implements CMMessage.
func (REJ) Attribute() Attribute { return AttrREJ }

// Attribute implements CMMessage.
func (REP) Attribute() Attribute { return AttrREP }

// Attribute implements CMMessage.
func (RTU) Attribute() Attribute { return AttrRTU }

// Attribute implements CMMessage.
func (DREQ) Attribute() Attribute { return AttrDREQ }

// Attribute implements CMMessage.
func (DREP) Attribute() Attribute { return AttrDREP }

// Attribute implements CMMessage.
func (SIDRRequest) Attribute() Attribute { return AttrSIDRRequest }

// Attribute implements CMMessage.
func (SIDRReply) Attribute() Attribute { return AttrSIDRReply }

// The bytes of private data that messages hold.
const (
	REQPrivateBytes         = 92
	REJPrivateBytes         = 148
	REPPrivateBytes         = 196
	RTUPrivateBytes         = 224
	SIDRRequestPrivateBytes = 216
	SIDRReplyPrivateBytes   = 136

	infoBytes = 72
)

// CommID is a CM's name for one of its endpoints. Zero means unknown.
type CommID uint32

// ServiceID is what a listener is known by on its port.
type ServiceID uint64

func (s ServiceID) String() string { return fmt.Sprintf("service %#x", uint64(s)) }

// GID is a port's global address.
type GID struct {
	Prefix uint64
	GUID   wire.GUID
}

func readGID(d []byte) GID { return GID{be.Uint64(d), wire.GUID(be.Uint64(d[8:]))} }

func (g GID) put(d []byte) {
	be.PutUint64(d, g.Prefix)
	be.PutUint64(d[8:], uint64(g.GUID))
}

// Subject is the message that an MRA or a REJ is about.
type Subject uint8

// The subjects.
const (
	OfREQ Subject = iota
	OfREP
)

// Reason is why a REJ was sent.
type Reason uint16

// The reasons in use.
const (
	RejectNoResources Reason = 3
	RejectTimeout     Reason = 4
	RejectUnsupported Reason = 5
	RejectCommID      Reason = 6
	RejectService     Reason = 8
	RejectTransport   Reason = 9
	RejectStale       Reason = 10
	RejectGID         Reason = 12
	RejectMTU         Reason = 26
	RejectConsumer    Reason = 28
)

var reasonNames = map[Reason]string{
	RejectNoResources: "no resources", RejectTimeout: "timeout", RejectUnsupported: "unsupported", RejectCommID: "bad comm ID",
	RejectService: "bad service ID", RejectTransport: "bad transport", RejectStale: "stale connection",
	RejectGID: "bad GID", RejectMTU: "bad MTU", RejectConsumer: "consumer",
}

func (r Reason) String() string {
	if name, known := reasonNames[r]; known {
		return fmt.Sprintf("%d (%s)", uint16(r), name)
	}
	return fmt.Sprint(uint16(r))
}

// SIDRStatus is the outcome that a SIDRReply reports.
type SIDRStatus uint8

// The statuses in use.
const (
	SIDRValid SIDRStatus = iota
	SIDRNoService
	SIDRRejected
)
