package cmoracle

import (
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// This file has the steps that the rules are made of. Each changes the account, and adds to what the CM owes.

// post owes a message.
func (m *Monitor) post(content *message, to wire.LID, sl wire.SL, tid mad.TID) {
	out := *content
	out.lid, out.sl, out.tid = to, sl, tid
	m.stats.MADs++
	m.step.owed = append(m.step.owed, sending(&out))
}

// send owes a message in the end's own datagram.
func (e *end) send(content *message) { e.monitor.post(content, e.PeerLID, e.sl, e.tid) }

// sendBorrowed owes a message of an end in a second datagram, if the pool has one.
func (e *end) sendBorrowed(content *message) bool {
	free := e.monitor.borrowDatagram()
	if free {
		e.send(content)
	}
	return free
}

// answer owes a reply to a message that no end takes, if the pool has a datagram.
func (m *Monitor) answer(to *message, sl wire.SL, content *message) {
	if m.borrowDatagram() {
		m.post(content, to.lid, sl, to.tid)
	}
}

// ask owes a message that is sent again until it is answered.
func (e *end) ask(state cm.State, content *message) {
	e.State, e.last, e.Resends = state, content, 0
	e.transmit()
}

func (e *end) transmit() {
	e.hasMRA = false
	e.send(e.last)
	e.startTimer(e.forAnswer)
}

func newREJ(ids mad.CommIDs, of uint64, reason mad.Reason) *message {
	return newMessage(mad.AttrREJ, ids).with(subject, of).with(rejReason, uint64(reason))
}

func (e *end) newDREQ() *message {
	return newMessage(mad.AttrDREQ, e.IDs).with(dreqQPN, uint64(e.PeerOffer.QPN))
}

func (e *end) sendMRA(of uint64) {
	e.hasMRA = true
	timeout := max(e.serviceTimeout(), e.remoteTimeout)
	if e.sendBorrowed(newMessage(mad.AttrMRA, e.IDs).with(subject, of).with(mraTimeout, uint64(timeout))) {
		e.monitor.stats.MRAs++
	}
}

func (e *end) raise(kind cm.EventKind) {
	e.monitor.step.owed = append(e.monitor.step.owed, raising(kind, e.View))
}

func (e *end) joinBacklog(state cm.State) {
	e.State, e.arrived = state, e.monitor.now()
	e.listener.backlog++
	e.monitor.stats.PeakBacklog = max(e.monitor.stats.PeakBacklog, e.listener.backlog)
	e.linkToPeer()
	e.raise(cm.Requested)
}

func (e *end) leaveBacklog() {
	if e.inBacklog() {
		e.listener.backlog--
	}
	if e.State == cm.LookupReceived {
		delete(e.monitor.lookups, asker{e.PeerLID, e.IDs.Remote})
	}
}

func (e *end) settle(outcome cm.Outcome) {
	e.leaveBacklog()
	e.Outcome, e.due = outcome, vtime.Never
	if outcome == cm.Connected {
		e.State = cm.Established
		e.qp.oweRTS()
	} else {
		e.qp.oweFlush()
	}
	e.raise(cm.Settled)
}

// fail ends an attempt that leaves no packet to wait out.
func (e *end) fail(outcome cm.Outcome) {
	e.settle(outcome)
	e.release()
}

func (e *end) close(closure cm.Closure) {
	e.Closure = closure
	e.qp.oweFlush()
	e.raise(cm.Disconnected)
}

func (e *end) closeAndWait(closure cm.Closure) {
	e.close(closure)
	e.enterTimeWait()
}

func (e *end) enterTimeWait() {
	e.freeForReuse()
	e.State = cm.TimeWait
	e.startTimer(e.timeWait)
}

func (e *end) freeForReuse() {
	if e.monitor.settings.ReuseQP || e.likeLinux {
		e.forgetQueuePairs()
	}
}

func (e *end) forgetQueuePairs() {
	m, peer := e.monitor, peerQP{e.peerCA, e.PeerOffer.QPN}
	if m.byQPN[e.qpn] == e {
		delete(m.byQPN, e.qpn)
	}
	if m.byPeer[peer] == e {
		delete(m.byPeer, peer)
	}
}

func (e *end) release() {
	if m, id := e.monitor, e.IDs.Local; id != 0 {
		delete(m.ends, id)
		m.former[int(id)%len(m.former)] = e
		m.stats.PoolFree++
	}
	e.forgetQueuePairs()
	e.State, e.due = cm.Idle, vtime.Never
	e.raise(cm.Released)
	e.party.Leave()
}

// takeDatagram reports whether the pool has one. A pool that runs low is to grow.
func (m *Monitor) takeDatagram() bool {
	free := m.stats.PoolFree > 0
	if free {
		m.stats.PoolFree--
	} else {
		m.stats.PoolEmpty++
		m.noteEmptyPool()
	}
	if m.stats.PoolFree < m.settings.PoolLowWater && m.poolGrowth() > 0 && m.poolGrowsAt == vtime.Never {
		m.poolGrowsAt = m.now().Add(m.settings.PoolDelay)
	}
	return free
}

func (m *Monitor) borrowDatagram() bool {
	free := m.takeDatagram()
	if free {
		m.stats.PoolFree++
	}
	return free
}

func (m *Monitor) poolGrowth() int {
	return min(m.settings.PoolGrowth, m.settings.PoolMax-m.stats.Pool)
}
