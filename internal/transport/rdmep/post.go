package rdmep

import (
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rdm"
)

// Request is an operation to start.
type Request struct {
	workq.Posted
	rdm.Options
	Verb   wirefmt.RDMVerb
	Remote iov.Remotes // of a read or a write: as long as the local side
}

// admission decides which operations an endpoint has room for.
type admission struct {
	slots    int // request packets that peers have yet to take
	awaiting int // operations that wait for a handshake

	blocked *blockedPosts // nil until needBlocked
}

// blockedPosts is the peers that have had ErrAgain: those whose back-off is over, and those that wait for room.
type blockedPosts struct {
	backoffEnded, forSlots, forHandshake queues.Ring[blockedPost]
}

func (a *admission) needBlocked() *blockedPosts {
	if a.blocked == nil {
		a.blocked = new(blockedPosts)
	}
	return a.blocked
}

// readyAll makes all peers worth trying again. b may be nil.
func (b *blockedPosts) readyAll() {
	if b == nil {
		return
	}
	for _, list := range []*queues.Ring[blockedPost]{&b.forSlots, &b.forHandshake} {
		for list.Len() > 0 {
			b.backoffEnded.Push(list.Pop())
		}
	}
}

type blockReason uint8

const (
	inBackoff blockReason = 1 << iota
	noRoom
)

type blockedPost struct {
	peer  *peer
	slots int
}

// Post starts an operation, or returns ErrAgain. NextReady then tells when to try again.
func (e *Endpoint) Post(to wire.Address, r *Request) error {
	if err := e.checkRequest(r); err != nil {
		return err
	}
	p := e.peer(to)
	e.now = r.At
	protocol, slots := e.chooseProtocol(p, r.Verb, int(r.Len)), 1
	if protocol == wirefmt.Medium {
		slots = r.Packets(e.config.MTU)
	}
	switch {
	case p.removed:
		return fmt.Errorf("%v is %w", to, rdm.ErrUnknownPeer)
	case p.backingOff:
		e.reach(transition.RDMAgain)
		p.blocked |= inBackoff
		return rdm.ErrAgain
	case !e.hasSlots(slots):
		return refuse(&e.needBlocked().forSlots, p, slots)
	case protocol == 0 && e.awaiting == e.config.HandshakeWaits:
		return refuse(&e.needBlocked().forHandshake, p, slots)
	}
	e.context.Accept(&r.Posted, opOf[r.Verb], to)
	op := e.accept(p, r)
	e.holdUntil(p, op, op.Ready)
	op.slots = int32(slots)
	e.slots += slots
	if protocol == 0 {
		e.reach(transition.RDMAwaitsHandshake)
		e.awaiting++
		e.askForHandshake(p)
	} else {
		e.begin(p, op, protocol)
	}
	e.reschedule(p)
	return nil
}

func (e *Endpoint) checkRequest(r *Request) error {
	switch {
	case r.Verb < wirefmt.RDMMessage || r.Verb > wirefmt.RDMRead:
		return errors.New("a request needs a Verb")
	case r.Tag != 0 && !r.Tagged:
		return errors.New("a send has a Tag, but Tagged is not set")
	case r.Verb == wirefmt.RDMMessage:
	case r.Tagged:
		return fmt.Errorf("a %v cannot be tagged", r.Verb)
	case len(r.Remote) > e.config.RemoteSegments:
		return fmt.Errorf("the remote vector has %d segments, but the limit (rdm_remote_segments) is %d", len(r.Remote), e.config.RemoteSegments)
	case r.Remote.Len() != int(r.Len):
		return fmt.Errorf("a %v has %d local bytes, but %d remote ones", r.Verb, r.Len, r.Remote.Len())
	}
	return e.checkLocal(r.Vector)
}

func (e *Endpoint) checkLocal(v *workq.Vector) error {
	switch {
	case len(v.Own()) > e.config.LocalSegments:
		return fmt.Errorf("the vector has %d segments, but the limit (rdm_local_segments) is %d", len(v.Own()), e.config.LocalSegments)
	case v != nil && !e.context.Memory.Holds(v):
		return errors.New("a segment does not lie in the region that its descriptor names")
	}
	return nil
}

// chooseProtocol returns the protocol for an operation, or 0 if that depends on a handshake yet to come.
func (e *Endpoint) chooseProtocol(p *peer, verb wirefmt.RDMVerb, bytes int) wirefmt.RDMProtocol {
	c := e.config
	longRead := c.RDMA && verb == wirefmt.RDMMessage && bytes >= c.MinReadSend
	switch {
	case !p.handshake.has(handshakeReceived) && (longRead || verb != wirefmt.RDMMessage):
		return 0
	case longRead && p.handshake.has(bothRead):
		return wirefmt.LongRead
	case verb == wirefmt.RDMRead && p.handshake.has(bothRead), verb == wirefmt.RDMWrite && p.handshake.has(bothWrite):
		return wirefmt.DeviceRDMA
	case verb == wirefmt.RDMWrite && p.handshake.has(bothRead) && bytes >= c.MinReadWrite:
		return wirefmt.LongRead
	case bytes <= c.MTU:
		return wirefmt.Eager
	case verb == wirefmt.RDMMessage && bytes <= c.MaxMedium:
		return wirefmt.Medium
	}
	return wirefmt.LongCTS
}

func (e *Endpoint) accept(p *peer, r *Request) *operation {
	op := e.takeOperation()
	op.Posted, op.verb, op.receipt = r.Posted, r.Verb, r.DeliveryComplete || e.config.DeliveryComplete
	if r.Tagged {
		op.Extend().Tagged, op.Extend().Tag = true, r.Tag
	}
	if op.verb == wirefmt.RDMMessage {
		op.message = p.nextMessage
		p.nextMessage++
	} else {
		operands := op.Extend()
		for _, s := range r.Remote {
			operands.Remote = append(operands.Remote, wire.Span(s))
		}
	}
	op.id = p.nextOp
	if before := p.operation(op.id - 1); before != nil && before.isHeldBeforeItsStart() {
		op.Ready = max(op.Ready, before.Ready) // an inline message waits for the fetch of the one before it
	}
	e.needOutbox(p).add(op)
	p.nextOp++
	return op
}

// hasSlots lets an idle endpoint take anything, or a message larger than its queue could never go.
func (e *Endpoint) hasSlots(wanted int) bool {
	return e.slots == 0 || e.slots+wanted <= e.config.TxSize
}

func refuse(list *queues.Ring[blockedPost], p *peer, slots int) error {
	if p.blocked&noRoom == 0 {
		p.blocked |= noRoom
		list.Push(blockedPost{p, slots})
	}
	return rdm.ErrAgain
}

// readyList returns a list whose first peer is worth trying again, or nil.
func (e *Endpoint) readyList() *queues.Ring[blockedPost] {
	switch b := e.blocked; {
	case b == nil:
	case b.backoffEnded.Len() > 0:
		return &b.backoffEnded
	case b.forSlots.Len() > 0 && e.hasSlots(b.forSlots.At(0).slots):
		return &b.forSlots
	case b.forHandshake.Len() > 0 && e.awaiting < e.config.HandshakeWaits:
		return &b.forHandshake
	}
	return nil
}

// HasReady reports whether NextReady has a peer.
func (e *Endpoint) HasReady() bool { return e.readyList() != nil }

// NextReady returns a peer for which Post has returned ErrAgain, and is worth trying again.
func (e *Endpoint) NextReady() (wire.Address, bool) {
	list := e.readyList()
	if list == nil {
		return wire.Address{}, false
	}
	p := list.Pop().peer
	if list != &e.blocked.backoffEnded {
		p.blocked &^= noRoom
	}
	return p.address, true
}
