package hca

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/rcoracle"
	"github.com/ibsim/ibsim/internal/transport/rcqp"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// rcMachine is RC's state machine, with a tap on each input for its oracle. The oracle judges
// an input before the adapter acts on it, since the port may then pull a packet at once.
type rcMachine struct {
	oracle *rcoracle.End // nil unless the protocols are judged
	rcqp.QP
}

// watch gives a new queue pair its oracle, if the run has them.
func (q *QP) watch() {
	e := q.owner
	if panel := e.adapter.subnet.oracles; panel != nil {
		q.machine.oracle = rcoracle.Watch(panel, e.adapter.port, q.slot.qpn, &q.machine.QP, &e.config, &e.context)
		q.machine.oracle.IsInLine = q.isInLine
	}
}

func (q *QP) isInLine() bool {
	return q.slot.scheduled || q.flow != nil && q.governedDue() >= q.owner.engine.Now()
}

// introduce tells the oracle which queue pair is at the other end. peer may be nil.
func (q *QP) introduce(peer *QP) {
	if q.machine.oracle != nil && peer != nil && peer.machine.oracle != nil {
		q.machine.oracle.SetPeer(peer.machine.oracle)
	}
}

// findQP returns the live RC queue pair at an address, or nil. Of ports that share a LID it takes the first.
func (s *Subnet) findQP(at wire.Address) (found *QP) {
	for _, a := range s.adapters {
		if a.LID() != at.LID || int(at.QPN-firstQPN) >= len(a.qps) {
			continue
		}
		if q, isRC := a.qps[at.QPN-firstQPN].(*QP); isRC && (found == nil || a.id < found.owner.adapter.id) {
			found = q
		}
	}
	return found
}

// judges reports whether the oracle must hear of a call, given the machine's refusal of it.
func (m *rcMachine) judges(refusal error) bool { return m.oracle != nil && refusal == nil }

func (m *rcMachine) ToInit(access verbs.Access) error {
	m.oracle.Begin()
	err := m.QP.ToInit(access)
	if m.judges(err) {
		m.oracle.ToInit(access)
	}
	return err
}

func (m *rcMachine) ToRTR(a rc.Receiving) error {
	m.oracle.Begin()
	err := m.QP.ToRTR(a)
	if m.judges(err) {
		m.oracle.ToRTR(a)
	}
	return err
}

func (m *rcMachine) ToRTS(a rc.Sending) error {
	m.oracle.Begin()
	err := m.QP.ToRTS(a)
	if m.judges(err) {
		m.oracle.ToRTS(a)
	}
	return err
}

func (m *rcMachine) ToSQD() error {
	m.oracle.Begin()
	err := m.QP.ToSQD()
	if m.judges(err) {
		m.oracle.ToSQD()
	}
	return err
}

func (m *rcMachine) ToReset(now vtime.Time) {
	m.oracle.Begin()
	m.QP.ToReset(now)
	if m.oracle != nil {
		m.oracle.ToReset()
	}
}

func (m *rcMachine) Close(now vtime.Time) {
	m.oracle.Begin()
	m.QP.Close(now)
	if m.oracle != nil {
		m.oracle.Close()
	}
}

func (m *rcMachine) Amend(access verbs.Access, pause wire.RNRTimer) {
	m.QP.Amend(access, pause)
	if m.oracle != nil {
		m.oracle.Amend(access, pause)
	}
}

func (m *rcMachine) AllowReordering(order *adapterOrder) {
	m.QP.AllowReordering(order.reorderer)
	if m.oracle != nil {
		m.oracle.AllowReordering(order.account)
	}
}

func (m *rcMachine) Fence() {
	m.QP.Fence()
	if m.oracle != nil {
		m.oracle.Fence()
	}
}

func (m *rcMachine) Send(work workq.Posted) error {
	m.oracle.Begin()
	err := m.QP.Send(work)
	if m.judges(err) {
		m.oracle.Post(verbs.Send, work, iov.Remote{})
	}
	return err
}

func (m *rcMachine) PostRemote(op verbs.Op, work workq.Posted, remote iov.Remote) error {
	m.oracle.Begin()
	err := m.QP.PostRemote(op, work, remote)
	if m.judges(err) {
		m.oracle.Post(op, work, remote)
	}
	return err
}

func (m *rcMachine) Recv(buffer workq.Posted) error {
	m.oracle.Begin()
	err := m.QP.Recv(buffer)
	if m.judges(err) {
		m.oracle.Recv(buffer)
	}
	return err
}

func (m *rcMachine) UseSRQ(s *SRQ) error {
	err := m.QP.UseSRQ(&s.queue)
	if m.judges(err) {
		m.oracle.UseSRQ(s.account)
	}
	return err
}

func (m *rcMachine) HandlePacket(now vtime.Time, p, reply *wire.Packet) (replied bool) {
	if m.oracle == nil {
		return m.QP.HandlePacket(now, p, reply)
	}
	m.oracle.Begin()
	replied = m.QP.HandlePacket(now, p, reply)
	m.oracle.Arrived(p, ifFilled(reply, replied))
	return replied
}

func (m *rcMachine) NextPacket(now vtime.Time, p *wire.Packet) (filled bool) {
	if m.oracle == nil {
		return m.QP.NextPacket(now, p)
	}
	m.oracle.Begin()
	filled = m.QP.NextPacket(now, p)
	m.oracle.Pulled(ifFilled(p, filled))
	return filled
}

func ifFilled(p *wire.Packet, filled bool) *wire.Packet {
	if !filled {
		return nil
	}
	return p
}

func (m *rcMachine) AskForAck(now vtime.Time, p *wire.Packet) {
	m.oracle.Begin()
	m.QP.AskForAck(now, p)
	if m.oracle != nil {
		m.oracle.AskedForAck(p)
	}
}

func (m *rcMachine) HandleTimeout(now vtime.Time) {
	m.oracle.Begin()
	m.QP.HandleTimeout(now)
	if m.oracle != nil {
		m.oracle.TimerFired()
	}
}

func (m *rcMachine) NextEvent() rc.Event {
	event := m.QP.NextEvent()
	if m.oracle != nil {
		m.oracle.Reported(event)
	}
	return event
}
