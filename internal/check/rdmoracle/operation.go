package rdmoracle

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// This file says which protocol an operation takes, and which packets it owes.

// operation is a send, write or read of the endpoint's, or its response to a peer's read.
type operation struct {
	subject
	id         uint64
	postedAt   vtime.Time
	total      uint32
	operands   wire.Operands
	segments   int // of its local vector
	isResponse bool

	held  bool // its next packet is on its way from the host
	ready vtime.Time

	started, owesOne bool   // a packet has been cut; one is owed even if it has no bytes
	cut, granted     uint32 // bytes that are in packets, and that may be
	inLane           bool
	lane             lane
	out, queued      int // packets that the peer has yet to take, and those of them that wait after RNR
	slots            int
	sendsImmediate   bool     // the bytes of a device's write are in place
	awaitsWord       bool     // it needs a receipt, an end-of-read or the bytes that it reads
	sink             *inbound // of a read

	known     bool // the peer has taken a packet of it or its abort, or has spoken of it
	inOrder   bool // that also holds for all sends before it
	status    verbs.Status
	whyFailed string
	completed bool
}

// outbox is the account of the operations with a peer.
type outbox struct {
	operations     map[uint32]*operation // those that have not completed, by serial
	heldOperations int
	unheard        []*operation // the sends, from the first that the peer does not know of
	responses      []*operation
	nextSerial     uint32
	nextMessage    uint32
	heardUpTo      uint32 // the peer has taken nothing of the operations from this serial on
}

// unfinished returns the operations, oldest first.
func (o *outbox) unfinished() []*operation {
	return slices.SortedFunc(maps.Values(o.operations), func(a, b *operation) int { return cmp.Compare(a.serial, b.serial) })
}

// liveOperation returns one that has neither completed nor failed, or nil.
func (o *outbox) liveOperation(serial uint32) *operation {
	if op := o.operations[serial]; op != nil && op.status == verbs.Success {
		return op
	}
	return nil
}

func (o *outbox) response(serial uint32) *operation {
	if i := slices.IndexFunc(o.responses, func(op *operation) bool { return op.serial == serial }); i >= 0 {
		return o.responses[i]
	}
	return nil
}

func (e *End) packetsFor(bytes uint32) int { return max(1, (int(bytes)+e.Config.MTU-1)/e.Config.MTU) }

// protocolFor follows the manual's table. It returns 0 if the choice needs the peer's handshake.
func (r *relation) protocolFor(verb wirefmt.RDMVerb, length uint32) wirefmt.RDMProtocol {
	c, h, bytes := r.end.Config, &r.handshake, int(length)
	emulated := either(bytes <= c.MTU, wirefmt.Eager, wirefmt.LongCTS)
	isHuge := c.RDMA && bytes >= c.MinReadSend
	switch {
	case !h.received && (verb != wirefmt.RDMMessage || isHuge):
		return 0
	case verb == wirefmt.RDMRead:
		return either(h.bothRead, wirefmt.DeviceRDMA, emulated)
	case verb == wirefmt.RDMWrite && h.bothWrite:
		return wirefmt.DeviceRDMA
	case verb == wirefmt.RDMWrite:
		return either(h.bothRead && bytes >= c.MinReadWrite, wirefmt.LongRead, emulated)
	case isHuge && h.bothRead:
		return wirefmt.LongRead
	}
	return either(c.MTU < bytes && bytes <= c.MaxMedium, wirefmt.Medium, emulated)
}

func (r *relation) accept(request *Request, protocol wirefmt.RDMProtocol, slots int) {
	e := r.end
	op := &operation{id: request.ID, postedAt: request.At, total: request.Len, operands: operandsOf(request), slots: slots}
	op.segments = max(1, len(request.Vector.Own()))
	op.subject = subject{serial: r.nextSerial, verb: request.Verb, receipt: request.DeliveryComplete || e.Config.DeliveryComplete}
	r.nextSerial++
	if op.verb == wirefmt.RDMMessage {
		op.message = r.nextMessage
		r.nextMessage++
		r.unheard = append(r.unheard, op)
	}
	if r.operations == nil {
		r.operations = map[uint32]*operation{}
	}
	r.operations[op.serial] = op
	e.slots += slots
	r.party.Notef("posts %v: ID %d, %d bytes", op.subject, op.id, op.total)

	ready := request.Ready
	if before := r.operations[op.serial-1]; before != nil && before.held && !before.started {
		ready = max(ready, before.ready)
	}
	r.holdUntil(op, ready)
	if protocol == 0 {
		e.awaitingHandshake++
		r.askForHandshake()
	} else {
		r.begin(op, protocol)
	}
}

func operandsOf(request *Request) wire.Operands {
	given := operandsOrZero(request.Operands)
	operands := wire.Operands{Immediate: given.Immediate, HasImmediate: given.HasImmediate, Tagged: request.Tagged, Tag: request.Tag}
	for _, remote := range request.Remote {
		operands.Remote = append(operands.Remote, wire.Span(remote))
	}
	return operands
}

func (r *relation) begin(op *operation, protocol wirefmt.RDMProtocol) {
	op.protocol, op.owesOne = protocol, true
	op.receipt = op.receipt && protocol != wirefmt.DeviceRDMA
	op.awaitsWord = op.receipt || protocol == wirefmt.LongRead || op.verb == wirefmt.RDMRead
	switch {
	case op.verb == wirefmt.RDMRead:
		op.sink = &inbound{relation: r, subject: op.subject, stage: matched, total: op.total, granted: r.end.grantAfter(0, op.total, op.subject)}
	case protocol == wirefmt.LongRead:
	case protocol == wirefmt.LongCTS:
		op.granted = min(op.total, uint32(r.end.Config.MTU))
	default:
		op.granted = op.total
	}
	r.offer(op)
}

func (r *relation) lacksHandshake(op *operation) bool {
	return op.protocol == wirefmt.LongCTS && !op.isResponse && !r.handshake.received
}

func (r *relation) hasPacket(op *operation) bool {
	hasBytes := op.cut < op.granted && !r.lacksHandshake(op)
	return op.status == verbs.Success && !op.held && (op.owesOne || hasBytes)
}

func (op *operation) nextKind() wirefmt.RDMKind {
	switch {
	case op.isResponse:
		return wirefmt.RDMData
	case op.protocol == wirefmt.DeviceRDMA && op.verb == wirefmt.RDMWrite:
		return either(op.sendsImmediate, wirefmt.RDMRequest, wirefmt.RDMData)
	}
	return either(op.started && op.protocol != wirefmt.Medium, wirefmt.RDMData, wirefmt.RDMRequest)
}

// offer puts an operation at the end of its lane, if it has a packet.
func (r *relation) offer(op *operation) {
	if op.inLane || !r.hasPacket(op) {
		return
	}
	op.inLane, op.lane = true, providerLane
	if op.isDirect(op.nextKind()) {
		op.lane = either(op.isResponse || op.protocol == wirefmt.LongRead, responseLane, deviceLane)
	}
	r.offered[op.lane] = append(r.offered[op.lane], op)
}

func (r *relation) withdraw(op *operation) {
	if op.inLane {
		op.inLane, r.offered[op.lane] = false, without(r.offered[op.lane], op)
	}
}

// cut returns the next packet of a lane.
func (r *relation) cut(l lane) *packet {
	op, most := r.offered[l][0], uint32(r.end.Config.MTU)
	if op.protocol == wirefmt.Medium {
		count := uint32(r.end.packetsFor(op.total))
		most = (op.total + count - 1) / count
	}
	k := &packet{subject: op.subject, kind: op.nextKind(), op: op, offset: op.cut, bytes: min(most, op.granted-op.cut)}
	k.why = "that operation is next, its bytes are allowed, and the window has room"
	op.cut += k.bytes
	op.started, op.owesOne = true, false
	op.out++
	if !r.hasPacket(op) {
		r.withdraw(op)
	}
	return k
}

func (r *relation) hearGrant(about subject, end uint32) {
	op := r.liveOperation(about.serial)
	if about.verb == wirefmt.RDMRead {
		op = r.response(about.serial)
	}
	r.party.Meet(r.stageOf(op), "a grant")
	if op == nil {
		return
	}
	if end > op.granted {
		if !op.inLane {
			r.holdUntil(op, r.end.bytesReadyAt(about, wirefmt.RDMGrant, end-op.granted))
		}
		op.granted = end
	}
	r.offer(op)
}
