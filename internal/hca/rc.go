package hca

import (
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/internal/transport/rcqp"
	"github.com/ibsim/ibsim/nodes/congestion"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// RC is a set of reliable connections that share their settings, receive buffers and completions.
type RC struct {
	endpoint
	config   rc.Config
	qps      []*QP
	onEvent  map[wire.QPN]func(rc.Event) // here, since few queue pairs have one
	eventful queues.Ring[*QP]            // those with events for the next drain
	refusal  wire.Syndrome               // the latest NAK with which one of them has failed
}

// OpenRC returns an endpoint on a host that hands its completions to complete.
func (a *Adapter) OpenRC(config rc.Config, complete func(verbs.Completion)) (*RC, error) {
	if err := errors.Join(rcqp.CheckConfig(config), a.checkMember(config.PKey)); err != nil {
		return nil, err
	}
	e := &RC{config: config, onEvent: map[wire.QPN]func(rc.Event){}}
	e.open(a, config.Receiver, config.MTU, complete, e.drain)
	e.govern(congestion.RC, config.SL)
	e.context.Core.Bounce = config.Bounce
	a.addResource(e)
	return e, nil
}

// QP is one end of a reliable connection.
type QP struct {
	owner   *RC
	slot    qpSlot
	timer   *engine.Timer
	flow    *rcFlow // nil until it sends under a congestion control
	machine rcMachine
}

// Connect returns the two ends of a new connection. They start connected: no packet is exchanged.
func (e *RC) Connect(peer *RC) (near, far *QP, err error) {
	if e.config.MTU != peer.config.MTU {
		return nil, nil, fmt.Errorf("the ends of a connection must agree on the MTU, but have %d and %d", e.config.MTU, peer.config.MTU)
	}
	for _, end := range []*RC{e, peer} {
		if !end.lid().IsUnicast() { // a connection keeps its addresses, so it could never work
			return nil, nil, fmt.Errorf("cannot connect: %v has no LID", end.adapter.port)
		}
	}
	near, far = e.NewQP(), peer.NewQP()
	return near, far, errors.Join(near.connect(far), far.connect(near))
}

// connect takes all steps to RTS. As a CM would, it keeps no more reads in flight than the peer remembers.
func (q *QP) connect(peer *QP) error {
	ours, theirs := &q.owner.config, &peer.owner.config
	sending := ours.Sending()
	sending.InitiatorDepth = min(sending.InitiatorDepth, theirs.ResponderResources)
	err := errors.Join(q.ToInit(verbs.AllowAll), q.machine.ToRTR(ours.Receiving(peer.Address(), theirs.FirstPSN)), q.machine.ToRTS(sending))
	q.agreeOnOrder(peer.owner.adapter)
	q.introduce(peer)
	return err
}

// Config returns the endpoint's settings, whose Receiving and Sending are defaults for ToRTR and ToRTS.
func (e *RC) Config() *rc.Config { return new(e.config) }

// NewQP returns a queue pair in Reset.
func (e *RC) NewQP() *QP {
	q := &QP{owner: e, machine: rcMachine{QP: rcqp.New(&e.config, &e.context)}}
	q.slot, q.timer = e.adapter.addQP(q, e.config.SL, e.config.PKey), e.newTimer(q.expire)
	e.qps = append(e.qps, q)
	q.watch()
	if e.dead {
		q.slot.cutOff(e.lid())
	}
	return q
}

// Address returns what the peer must send to.
func (q *QP) Address() wire.Address { return q.slot.address() }

// Peer returns the address that ToRTR gave.
func (q *QP) Peer() wire.Address { return q.machine.Peer() }

// State returns the state.
func (q *QP) State() rc.State { return q.machine.State() }

// ToInit takes this end from Reset to Init. access is what the peer may ask of it.
func (q *QP) ToInit(access verbs.Access) error { return q.machine.ToInit(access) }

// ToRTR takes this end from Init to RTR.
func (q *QP) ToRTR(a rc.Receiving) error {
	q.announce(seam.ReadyToReceive, a.Peer, a.PSN)
	if err := q.machine.ToRTR(a); err != nil {
		return err
	}
	q.agreeOnOrderWith(a.Peer.LID)
	if q.machine.oracle != nil {
		q.introduce(q.owner.adapter.subnet.findQP(a.Peer))
	}
	return nil
}

// ToRTS takes this end from RTR to RTS, or back there from SQD once it has drained.
func (q *QP) ToRTS(a rc.Sending) error {
	if q.State() == rc.RTR {
		q.announce(seam.ReadyToSend, q.Peer(), a.PSN)
	}
	defer q.reschedule()
	return q.machine.ToRTS(a)
}

// ToSQD takes this end from RTS to SQD.
func (q *QP) ToSQD() error {
	defer q.reschedule()
	return q.machine.ToSQD()
}

// ToReset takes this end from any state to Reset, for another use. What is still posted
// vanishes with no completion: Close first to have it flushed.
func (q *QP) ToReset() {
	q.announce(seam.QPReset, q.Peer(), 0)
	q.machine.ToReset(q.owner.engine.Now())
	q.flow = nil
	q.reschedule()
}

// Close takes this end from any state to Error, which flushes what is posted. The peer is not told.
func (q *QP) Close() {
	q.announce(seam.QPClosed, q.Peer(), 0)
	q.machine.Close(q.owner.engine.Now())
	q.reschedule()
}

// Destroy is ToReset for good. From then on, packets for the queue pair get no answer.
func (q *QP) Destroy() {
	q.ToReset()
	q.slot.cutOff(q.owner.lid())
	if q.machine.oracle != nil {
		q.machine.oracle.Leave()
	}
}

// Route sets the way of a queue pair that is alone on its endpoint, before RTR.
func (q *QP) Route(sl wire.SL, partition wire.PKey, mtu int) {
	e := q.owner
	q.slot.sl, e.config.SL, e.sl = sl, sl, sl
	q.slot.partition, e.context.Core.MTU, e.refusal = partition, mtu, 0
}

// Amend changes what the peer may ask of this end, and the pause of its RNR NAKs.
func (q *QP) Amend(access verbs.Access, pause wire.RNRTimer) { q.machine.Amend(access, pause) }

// Refusal returns the NAK with which a queue pair that is alone on its endpoint has failed, or 0.
func (q *QP) Refusal() wire.Syndrome { return q.owner.refusal }

// Failed reports whether this end is in Error.
func (q *QP) Failed() bool { return q.machine.Failed() }

// OnEvent hands all further events to fn. Each comes before the completions that have the same cause.
func (q *QP) OnEvent(fn func(rc.Event)) { q.owner.onEvent[q.slot.qpn] = fn }

// drain hands the program the events of the queue pairs, and then the completions.
func (e *RC) drain() {
	for range e.eventful.Len() {
		q := e.eventful.Pop()
		for event := q.machine.NextEvent(); event != 0; event = q.machine.NextEvent() {
			if fn := e.onEvent[q.slot.qpn]; fn != nil {
				fn(event)
			}
		}
	}
	e.deliverCompletions()
}

// reschedule follows any input to the state machine: it may have a packet, another deadline, or news.
func (q *QP) reschedule() {
	q.slot.schedule(q.packetDue())
	q.timer.Set(q.machine.Deadline())
	q.markIfNews()
}

func (q *QP) packetDue() vtime.Time {
	if q.flow != nil {
		return q.governedDue()
	}
	return q.machine.PacketDue()
}

func (q *QP) markIfNews() {
	if q.machine.HasEvent() {
		q.owner.eventful.Push(q)
		q.owner.news.MarkDirty()
	}
	q.owner.markIfCompleted()
}

func (q *QP) expire() {
	timeouts := q.owner.context.Stats.Timeouts
	q.machine.HandleTimeout(q.owner.engine.Now())
	if q.flow != nil && q.owner.context.Stats.Timeouts > timeouts {
		q.flow.TimedOut(q.owner.engine.Now())
	}
	q.owner.announceTimeouts(&q.slot, timeouts)
	q.reschedule()
}

func (q *QP) pull(p *wire.Packet) (filled bool, next vtime.Time) {
	if now := q.owner.engine.Now(); q.owner.context.Congestion == nil {
		filled = q.machine.NextPacket(now, p)
	} else {
		filled = q.pullGoverned(now, p)
	}
	if q.machine.Failed() { // it has found its memory gone
		q.markIfNews()
	}
	q.timer.Set(q.machine.Deadline())
	return filled, q.packetDue()
}

func (q *QP) receive(p *wire.Packet) fabric.Cause {
	if !q.slot.admits(p) {
		return fabric.BadPKey
	}
	if p.Opcode == wire.CNP {
		q.takeCNP(p)
		return 0
	}
	if !p.Opcode.IsRC() || p.Source() != q.machine.Peer() {
		return fabric.NoReceiver
	}
	var replied bool
	now, reply := q.owner.engine.Now(), q.slot.adapter.newPacket()
	if q.flow == nil {
		replied = q.machine.HandlePacket(now, p, reply)
	} else {
		replied = q.handleGoverned(now, p, reply)
	}
	switch {
	case replied:
		wirefmt.PrivateOf(reply).BECN = p.FECN()
		if q.Failed() {
			q.owner.refusal = reply.Syndrome
		}
		q.slot.reply(reply)
	case p.FECN():
		q.slot.sendCNP(p)
	}
	if q.machine.JustEstablished() && q.owner.adapter.cm != nil {
		q.owner.adapter.cm.handleData(q) // first, so that the program hears of the connection before its first message
	}
	q.reschedule()
	return 0
}

func (e *RC) waiting() []string {
	var waits []string
	for _, q := range e.qps {
		if wait := q.machine.Waiting(e.engine.Now()); wait != "" {
			waits = append(waits, wait)
		}
	}
	return e.adapter.withPortName(waits)
}
