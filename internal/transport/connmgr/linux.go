package connmgr

import (
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// FollowLinux has an endpoint take Linux's side where a program would see it differ from Intel's:
//   - A REJ also ends a request or a reply that the program has yet to answer.
//   - A REJ for an established connection leaves its Reason and private data.
//   - A DREQ that comes in place of the RTU is answered. The outcome is Cancelled, and the closure ByPeer.
//   - A request in the backlog outlives its listener.
//   - The queue pair is free for another connection as soon as this one begins to close.
func (e *Endpoint) FollowLinux() { e.likeLinux = true }

func (e *Endpoint) awaitsProgram() bool {
	return e.state == cm.RequestReceived || e.state == cm.ReplyReceived
}

// Destroy gives up an endpoint as Linux does when its owner goes: the peer gets one REJ or DREQ, which is not sent again.
func (m *Manager) Destroy(now vtime.Time, e *Endpoint) {
	switch e.state {
	case cm.RequestSent:
		m.reject(now, e, OfREP, mad.RejectTimeout)
		m.fail(e, cm.Cancelled)
	case cm.RequestReceived, cm.ReplyReceived:
		_ = m.Reject(e, mad.RejectConsumer, nil) // these states allow it
	case cm.ReplySent:
		m.reject(now, e, OfREQ, mad.RejectConsumer)
		m.settle(e, cm.Cancelled)
		m.enterTimeWait(now, e)
	case cm.Established:
		m.send(e, DREQ{CommIDs: e.ids, RemoteQPN: e.peer.QPN})
		m.disconnected(now, e, cm.Abandoned)
	case cm.Disconnecting:
		m.disconnected(now, e, cm.Abandoned)
	case cm.LookupReceived:
		_ = m.Answer(e, false, nil) // likewise
	case cm.PathSought, cm.LookupSent:
		m.Abandon(e)
	case cm.Idle, cm.TimeWait:
	}
}

// LinuxAckTimeout returns the code that Linux gives a round trip and an HCA's delay of its ACK together.
// That is the code of the longer, or the next if the other is at least half as long.
func LinuxAckTimeout(lifetime, ackDelay wire.Timeout) wire.Timeout {
	roundTrip := lifetime + 1
	longer, shorter := max(roundTrip, ackDelay), min(roundTrip, ackDelay)
	if longer-shorter <= 1 {
		longer++
	}
	return min(longer, maxCode)
}
