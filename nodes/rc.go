package nodes

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim"
)

// RC is a set of reliable connections that share their settings, receive buffers and completions.
type RC struct {
	endpoint
	config rc.Config
	qps    []*QP
}

// OpenRC returns an endpoint on a host that hands its completions to complete.
func (d *Device) OpenRC(config rc.Config, complete func(verbs.Completion)) (*RC, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	e := &RC{config: config}
	e.open(d, config.Receiver, complete)
	d.subnet.endpoints = append(d.subnet.endpoints, e)
	return e, nil
}

// QP is one end of a reliable connection.
type QP struct {
	owner   *RC
	turn    turn
	timer   *sim.Timer
	machine rc.QP
}

// Connect returns the two ends of a new connection. They start connected: no packet is exchanged.
func (e *RC) Connect(peer *RC) (near, far *QP, err error) {
	if e.config.MTU != peer.config.MTU {
		return nil, nil, fmt.Errorf("the ends of a connection must agree on the MTU, but have %d and %d", e.config.MTU, peer.config.MTU)
	}
	for _, d := range []*Device{e.device, peer.device} {
		if !d.LID().IsUnicast() { // a connection keeps its addresses, so it could never work
			return nil, nil, fmt.Errorf("cannot connect: %v has no LID", d.port)
		}
	}
	near, far = e.newQP(), peer.newQP()
	near.machine = rc.New(&e.config, &e.context, far.turn.address(), peer.config.FirstPSN)
	far.machine = rc.New(&peer.config, &peer.context, near.turn.address(), e.config.FirstPSN)
	return near, far, nil
}

func (e *RC) newQP() *QP {
	q := &QP{owner: e}
	q.turn, q.timer = e.device.addQP(q, e.config.SL), e.engine.NewTimer(q.expire)
	e.qps = append(e.qps, q)
	return q
}

// Send posts a message. On a failed queue pair it completes as flushed.
func (q *QP) Send(m verbs.Message) error {
	posted, err := verbs.Post(q.owner.engine.Now(), m)
	if err != nil {
		return err
	}
	q.owner.countPost(posted.At)
	q.machine.Post(posted)
	q.review()
	q.owner.flushLater()
	return nil
}

// Close puts this end in the error state. The peer is not told.
func (q *QP) Close() {
	q.machine.Close(q.owner.engine.Now())
	q.review()
	q.owner.flushLater()
}

// Failed reports whether this end is in the error state.
func (q *QP) Failed() bool { return q.machine.Failed() }

func (q *QP) review() {
	if q.machine.HasPacket() {
		q.turn.take()
	}
	q.timer.Set(q.machine.Deadline())
}

func (q *QP) expire() {
	q.machine.HandleTimeout(q.owner.engine.Now())
	q.review()
	q.owner.flush()
}

func (q *QP) pull(p *wire.Packet) (filled, more bool) {
	filled = q.machine.NextPacket(q.owner.engine.Now(), p)
	q.timer.Set(q.machine.Deadline())
	return filled, q.machine.HasPacket()
}

func (q *QP) receive(p *wire.Packet) bool {
	if !p.Opcode.IsRC() || p.Source() != q.machine.Peer() {
		return false
	}
	if reply := q.turn.device.blank(); q.machine.HandlePacket(q.owner.engine.Now(), p, reply) {
		q.turn.device.push(q.turn.qpn, reply)
	}
	q.review()
	q.owner.flush()
	return true
}

func (e *RC) waiting() []string {
	var waits []string
	for _, q := range e.qps {
		if wait := q.machine.Waiting(); wait != "" {
			waits = append(waits, wait)
		}
	}
	return e.at(waits)
}
