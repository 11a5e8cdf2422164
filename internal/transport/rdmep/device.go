package rdmep

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

const never = vtime.Never

// client is the layer above a device. It keeps the operations, and the device only their packets.
//
// A client offers packets by marking a peer's send queues as occupied, or by pushing them to its reposts or its controls.
// Unless the device has called it about that peer, it then calls reschedule.
type client interface {
	// meet hears of a peer before anything else is said of it.
	meet(p *peer)

	// cut returns the next packet of a send queue that is occupied.
	cut(p *peer, q queue) *packet
	// fill writes a packet's opcode, its payload and the client's header, at each transmission.
	fill(p *peer, k *packet, out *wire.Packet)
	// finish takes a packet back. If the peer has been given up, all its packets are among the reposts, and the client calls readmit.
	finish(o outcome)

	// admit returns wire.Ack for a new packet that is to be taken, or else the NAK.
	admit(p *peer, in *wire.Packet) wire.Syndrome
	// take acts on a packet that has been admitted. It is called at most once for each.
	take(p *peer, in *wire.Packet)

	// review follows any change to a peer's sending side, and returns when expire is due for it, or vtime.Never.
	review(p *peer, hasNext bool) vtime.Time
	// expire is called at that time, and at the device's own deadlines for the peer.
	expire(p *peer)
	// endWait is called when the time of one of the client's holds has come.
	endWait(h hold)
}

// outcome is the device's last word on a packet or, with no packet, on a peer.
type outcome struct {
	peer   *peer
	packet *packet
	status verbs.Status
	gone   bool // the peer has gone for good
}

// hold is an operation, or else a control packet, that the device cannot send yet: it is on its way from the
// host, or its bytes are. An operation goes by its ID, since it may fail meanwhile and its record be reused.
type hold struct {
	peer     *peer
	control  *packet
	op       opID
	response bool
	paced    bool // it is neither, but only the peer's next turn under congestion control
}

// device is SRD: it delivers its client's packets to any number of peers, at most once and in no order.
// Its fields are in the order of how often they are used.
type device struct {
	client   client
	config   *rdm.Config
	context  *workq.Context
	now      vtime.Time // the time of the input at hand
	connID   wire.ConnID
	lmc      uint8
	governed bool // a congestion control has had a flow of it

	deadlines deadlines
	senders   queues.Ring[*peer] // peers with a packet to send, served round-robin
	holds     queues.Heap[hold]

	resendPolicy
	peers    peerTable
	peerList []*peer // in the order of first use
	devicePools
	lossDetector
}

func newDevice(c client, config *rdm.Config, context *workq.Context, lmc uint8) device {
	if !config.Spray {
		lmc = 0
	}
	d := device{client: c, config: config, context: context, lmc: lmc}
	d.useBuiltInPolicy()
	return d
}

func (d *device) peer(address wire.Address) *peer {
	if p := d.peers.find(address); p != nil {
		return p
	}
	p := &peer{address: address, index: int32(len(d.peerList))}
	p.nextPSN, p.unseen = d.config.FirstPSN, d.config.FirstPSN
	d.peerList = append(d.peerList, p)
	d.peers.add(p)
	d.deadlines.grow(len(d.peerList))
	d.client.meet(p)
	return p
}

// PacketDue returns from when on NextPacket may have something to send, which may be past; or vtime.Never.
func (d *device) PacketDue() vtime.Time {
	if d.senders.Len() > 0 {
		return 0
	}
	return d.holds.Next()
}

// NextPacket fills in the zeroed out, if there is something to send.
func (d *device) NextPacket(now vtime.Time, out *wire.Packet) bool {
	d.now = now
	d.releaseHolds()
	for range d.senders.Len() {
		p := d.senders.Pop()
		p.scheduled = false
		sends := d.canSend(p)
		if sends {
			d.transmit(p, out)
		}
		d.reschedule(p)
		if sends {
			return true
		}
	}
	return false
}

// releaseHolds lets go of all that is ready by now.
func (d *device) releaseHolds() {
	for d.holds.Next() <= d.now {
		_, h := d.holds.Pop()
		if !h.paced {
			d.client.endWait(h)
		}
		d.reschedule(h.peer)
	}
}

// HasHolds reports whether something waits for its time.
func (d *device) HasHolds() bool { return d.holds.Len() > 0 }

// HandlePacket takes a packet from any peer. If it calls for an answer, that is written to the zeroed reply.
func (d *device) HandlePacket(now vtime.Time, in, reply *wire.Packet) (replied bool) {
	d.now = now
	if wire.ConnID(wirefmt.RDM(in).To) != d.connID {
		d.reach(transition.RDMOldAddress)
		return in.Opcode != wire.RDMAck && answer(in, resetNak, reply)
	}
	p := d.peer(in.Source())
	if in.Opcode == wire.RDMAck {
		d.handleAnswer(p, in)
		d.reschedule(p)
	} else {
		replied = d.handleData(p, in, reply)
		d.shedInbox(p)
	}
	if replied && d.context.Reorders {
		p.routeAnswer(in, reply)
	}
	return replied
}

func (d *device) reach(id transition.ID) { d.context.Transitions.Reach(id) }

// reschedule follows any change to a peer's sending side: it may have a packet, or another deadline.
func (d *device) reschedule(p *peer) {
	hasNext := p.scheduled || d.hasNext(p)
	switch {
	case p.scheduled || !hasNext:
	case d.isPaced(p):
		d.awaitTurn(p)
	default:
		p.scheduled = true
		d.senders.Push(p)
	}
	clientDeadline := d.client.review(p, hasNext)
	if !p.hasFlight() {
		d.shedSender(p)
	}
	at := min(d.deviceDeadline(p), clientDeadline)
	if at != never || p.hasDeadline {
		p.hasDeadline = at != never
		d.deadlines.set(int(p.index), at)
	}
}

// Deadline says when HandleTimeout is due, or vtime.Never.
func (d *device) Deadline() vtime.Time { return d.deadlines.next() }

// HandleTimeout acts on all deadlines that have come.
func (d *device) HandleTimeout(now vtime.Time) {
	d.now = now
	for d.deadlines.next() <= now {
		p := d.peerList[d.deadlines.earliest()]
		d.expireDeviceTimers(p)
		d.client.expire(p)
		d.reschedule(p)
		if d.deadlines.next() <= now && d.deadlines.earliest() == int(p.index) {
			panic(fmt.Sprintf("rdmep: a timer for %v is due at %v, but its expiry neither acts nor moves it", p.address, d.deadlines.next()))
		}
	}
}
