package hca

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// Observe has an observer told of packets and of work, from now on.
func (s *Subnet) Observe(o *seam.Observer) {
	if o.OnPacket != nil {
		s.network.Observe(o.Packets, o.OnPacket)
	}
	if o.OnWork != nil {
		s.observers.Add(o)
	}
}

// announce tells the observers of a happening to the whole subnet.
func (s *Subnet) announce(what seam.Happening) { s.observers.Announce(seam.Event{What: what}) }

// announceRecovery tells them of a packet that leaves the adapter, if it is an RNR NAK or a resend.
func (a *Adapter) announceRecovery(p *wire.Packet) {
	if p.Syndrome.IsRNRNak() || wirefmt.PrivateOf(p).Resend != 0 {
		a.announcePacket(p)
	}
}

func (a *Adapter) announcePacket(p *wire.Packet) {
	what := seam.Resent
	if p.Syndrome.IsRNRNak() {
		what = seam.SentRNRNak
	}
	if observers := &a.subnet.observers; observers.Wants(what) {
		observers.Announce(seam.Event{What: what, Port: a.port, Packet: p})
	}
}

// announceSend tells them of the contents of a message that a reliable transport has queued.
func (e *endpoint) announceSend(from, to wire.Address, posted *workq.Posted, m *verbs.Message, tag uint64) {
	work := posted.Complete(posted.At, verbs.Send, verbs.Success, to)
	work.Tag, work.Immediate, work.Data = tag, m.Immediate, m.Data
	e.context.Seam.Announce(seam.Event{What: seam.SendQueued, QP: from, Work: work})
}

// announceTimeouts follows the work of a queue pair's timer, given the count from before it.
func (e *endpoint) announceTimeouts(slot *qpSlot, before uint64) {
	if count := e.context.Stats.Timeouts - before; count > 0 && e.context.Seam.Wants(seam.TimedOut) {
		e.context.Seam.Announce(seam.Event{What: seam.TimedOut, QP: slot.address(), Timeouts: count})
	}
}

// announce tells them of a change of state.
func (q *QP) announce(what seam.Happening, peer wire.Address, psn wire.PSN) {
	q.owner.context.Seam.Announce(seam.Event{What: what, QP: q.Address(), Peer: peer, PSN: psn})
}

// announceDatagram takes the bytes as it leaves, which is when a Vector is read.
func (u *UD) announceDatagram(send *datagram, psn wire.PSN) {
	work := send.Complete(u.engine.Now(), verbs.Send, verbs.Success, send.to)
	if send.Operands != nil {
		work.Immediate = send.Operands.Immediate
	}
	if v := send.Vector.Own(); len(v) == 1 && len(v[0].Data) == int(send.Len) {
		work.Data = v[0].Data
	}
	u.context.Seam.Announce(seam.Event{What: seam.DatagramSent, Work: work, PSN: psn})
}
