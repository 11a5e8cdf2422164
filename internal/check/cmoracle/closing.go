package cmoracle

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/nodes/cm"
)

// Disconnected says that the program has called Disconnect.
func (m *Monitor) Disconnected(id mad.CommID) {
	const event, why = "a call to disconnect", "only an established end flushes its queue pair and sends a DREQ"
	if m.ends[id] == nil {
		m.meet(m.recall(id), event, why)
		return
	}
	if e := m.called(id, event, why, cm.Established, cm.Disconnecting, cm.TimeWait); e != nil && e.State == cm.Established {
		e.freeForReuse()
		e.qp.oweFlush()
		e.ask(cm.Disconnecting, e.newDREQ())
	}
}

// Abandoned says that the program has called Abandon.
func (m *Monitor) Abandoned(id mad.CommID) {
	m.meet(m.recall(id), "a call to abandon", "the end is released at once, without a word to the peer")
	if e := m.ends[id]; e != nil {
		e.abandon()
	}
}

func (e *end) abandon() {
	if e.Outcome == cm.Pending {
		e.settle(cm.Cancelled)
	} else if e.State != cm.TimeWait {
		e.close(cm.Abandoned)
	}
	e.release()
}

// Crashed says that the host is dead. It also follows each call that a program makes of a dead CM.
func (m *Monitor) Crashed() {
	for _, e := range m.allEnds() {
		m.meet(e, "the death of its host", "a dead host releases each end, and sends nothing")
		e.abandon()
	}
	m.step.owed = slices.DeleteFunc(m.step.owed, func(a act) bool { return a.message != nil })
}

// Destroyed says that a real program has given up an end.
func (m *Monitor) Destroyed(id mad.CommID) {
	m.meet(m.recall(id), "a call to destroy", "as under Linux, the peer gets one REJ or DREQ, which is not sent again")
	e := m.ends[id]
	if e == nil {
		return
	}
	switch e.State {
	case cm.RequestSent:
		e.sendBorrowed(newREJ(e.IDs, ofREP, mad.RejectTimeout))
		e.fail(cm.Cancelled)
	case cm.RequestReceived, cm.ReplyReceived:
		e.reject(mad.RejectConsumer, nil)
	case cm.ReplySent:
		e.sendBorrowed(newREJ(e.IDs, ofREQ, mad.RejectConsumer))
		e.settle(cm.Cancelled)
		e.enterTimeWait()
	case cm.Established:
		e.send(e.newDREQ())
		e.closeAndWait(cm.Abandoned)
	case cm.Disconnecting:
		e.closeAndWait(cm.Abandoned)
	case cm.LookupReceived:
		e.answerLookup(sidrAnswer{Status: mad.SIDRRejected})
	case cm.PathSought, cm.LookupSent:
		e.abandon()
	}
}

func (m *Monitor) takeREJ(rej *message) {
	e := m.addressee(rej, "a REJ for no open connection")
	if e == nil {
		return
	}
	of, reason := rej.get(subject), mad.Reason(rej.get(rejReason))
	switch {
	case e.awaitsAnswerTo(of), e.likeLinux && e.awaitsConsent():
		e.Reason, e.private = reason, rej.private()
		if reason == mad.RejectStale {
			m.meet(e, "a REJ for a stale connection", "that ends the connect, and the end waits out the old connection's packets in TimeWait")
			e.settle(cm.Rejected)
			e.enterTimeWait()
		} else {
			m.meet(e, "a REJ", "that ends the connect, and releases the end at once")
			e.fail(cm.Rejected)
		}
	case e.State == cm.Established && of == ofREQ:
		m.meet(e, "a REJ of the REQ", "the peer has given up waiting for the RTU, which closes the connection")
		if e.likeLinux {
			e.Reason, e.private = reason, rej.private()
		}
		e.closeAndWait(cm.PeerGaveUp)
	default:
		m.meet(e, "a REJ that answers nothing", "a REJ counts only while the message that it names awaits its answer, or if it names an established end's REQ")
	}
}

func (m *Monitor) takeDREQ(dreq *message) {
	e := m.addressee(dreq, "a DREQ for no open connection")
	if e == nil {
		return
	}
	acknowledge := func() { m.post(newMessage(mad.AttrDREP, e.IDs), dreq.lid, e.sl, dreq.tid) }
	switch {
	case dreq.get(dreqQPN) != uint64(e.qpn):
		m.meet(e, "a DREQ for another queue pair", "it names QP %d, and this end has QP %d", dreq.get(dreqQPN), e.qpn)
	case e.State == cm.Established, e.State == cm.Disconnecting:
		m.meet(e, "a DREQ", "it gets a DREP and closes the connection, also if it has crossed this end's own")
		acknowledge()
		e.closeAndWait(cm.ByPeer)
	case e.State == cm.ReplySent && e.likeLinux:
		m.meet(e, "a DREQ in place of the RTU", "as under Linux, it gets a DREP and ends the connect")
		acknowledge()
		e.settle(cm.Cancelled)
		e.closeAndWait(cm.ByPeer)
	case e.State == cm.TimeWait:
		m.meet(e, "a DREQ", "in TimeWait each DREQ gets a DREP, since an earlier one may be lost, and the timer runs on")
		if e.Closure == cm.ByPeer {
			m.stats.Duplicates++
		}
		acknowledge()
	default:
		m.meet(e, "a DREQ", "an end that is not established yet ignores it")
	}
}

func (m *Monitor) takeDREP(drep *message) {
	if e := m.addressee(drep, "a DREP for no open connection"); e != nil {
		m.meet(e, "a DREP", "it closes the connection if this end awaits it, and else means nothing")
		if e.State == cm.Disconnecting {
			e.closeAndWait(cm.Answered)
		}
	}
}
