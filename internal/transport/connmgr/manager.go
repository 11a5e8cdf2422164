// Package connmgr is a connection manager after Intel's, as a state machine that knows
// nothing of the engine, and of queue pairs only what it is told.
//
// After any input the owner sends all that NextMAD yields, acts on all that NextQuery and
// NextEvent yield, and calls HandleTimeout when Deadline comes.
package connmgr

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Local is the CM's own port.
type Local struct {
	cm.Port
	PKeys wire.PKeyTable
}

// Event is something that the program should know.
type Event struct {
	Kind     cm.EventKind
	Endpoint *Endpoint
}

// Datagram is a MAD to send.
type Datagram struct {
	To  wire.LID
	SL  wire.SL
	MAD *mad.MAD
}

// Manager is the CM of one port.
type Manager struct {
	config      cm.Config
	self        Local
	stats       cm.Stats
	transitions *transition.Counts
	pool        pool

	listeners map[mad.ServiceID]*Listener
	byID      map[mad.CommID]*Endpoint
	byQPN     map[wire.QPN]*Endpoint
	byPeer    map[peerQP]*Endpoint
	lookups   map[lookupKey]*Endpoint // those that await the program's answer
	lastID    mad.CommID

	timers  queues.Heap[*Endpoint] // an entry is void unless its time is the endpoint's
	outbox  queues.Ring[Datagram]
	queries queues.Ring[PathQuery]
	events  queues.Ring[Event]
}

// peerQP is how a queue pair is known beyond its host.
type peerQP struct {
	ca  wire.GUID
	qpn wire.QPN
}

// New returns a CM with no endpoints. The config must be valid.
func New(config cm.Config, self Local) *Manager {
	return &Manager{
		config: config, self: self, pool: pool{free: config.Pool, growsAt: vtime.Never},
		stats:     cm.Stats{Pool: config.Pool, Turnaround: config.Turnaround},
		listeners: map[mad.ServiceID]*Listener{}, byID: map[mad.CommID]*Endpoint{},
		byQPN: map[wire.QPN]*Endpoint{}, byPeer: map[peerQP]*Endpoint{}, lookups: map[lookupKey]*Endpoint{},
	}
}

// CountIn has the transitions counted.
func (m *Manager) CountIn(counts *transition.Counts) { m.transitions = counts }

// Succeed has a new CM's comm IDs go on from those of the one that its host had before. Peers may still
// answer that one's messages, and no new end may take such an answer for its own.
func (m *Manager) Succeed(dead *Manager) { m.lastID = dead.lastID }

// LastID returns the latest comm ID that was given out, or 0.
func (m *Manager) LastID() mad.CommID { return m.lastID }

// SetLocal takes what an SM has made of the port since.
func (m *Manager) SetLocal(self Local) { m.self = self }

// Stats returns the figures as they are now.
func (m *Manager) Stats() cm.Stats {
	stats := m.stats
	stats.Endpoints, stats.PoolFree = len(m.byID), m.pool.free
	return stats
}

// Census counts the entries in a CM's tables.
type Census struct{ OwnQueuePairs, PeerQueuePairs, Lookups, Listeners int }

// Census lets a check see that a finished connection has left nothing behind.
func (m *Manager) Census() Census {
	return Census{OwnQueuePairs: len(m.byQPN), PeerQueuePairs: len(m.byPeer), Lookups: len(m.lookups), Listeners: len(m.listeners)}
}

// NextMAD returns the next MAD to send, which changes hands.
func (m *Manager) NextMAD() (d Datagram, ok bool) {
	return m.outbox.TryPop()
}

// NextEvent returns the next thing that the program should know.
func (m *Manager) NextEvent() (e Event, ok bool) {
	return m.events.TryPop()
}

// Deadline says when HandleTimeout is due, or vtime.Never.
func (m *Manager) Deadline() vtime.Time { return min(m.timers.Next(), m.pool.growsAt) }

// HandleTimeout resends or gives up what is overdue, ends TimeWaits and grows the pool.
func (m *Manager) HandleTimeout(now vtime.Time) {
	m.growPool(now)
	for m.timers.Next() <= now {
		at, e := m.timers.Pop()
		if e.due == at {
			m.expire(now, e)
		}
	}
}

// resending is the transition of each state that resends at a timeout.
var resending = map[cm.State]transition.ID{
	cm.RequestSent: transition.CMRequestResent, cm.ReplySent: transition.CMReplyResent,
	cm.Disconnecting: transition.CMDisconnectResent, cm.LookupSent: transition.CMLookupResent,
}

func (m *Manager) expire(now vtime.Time, e *Endpoint) {
	switch {
	case e.state == cm.TimeWait:
		m.transitions.Reach(transition.CMReleased)
		m.release(e)
	case e.resends < e.maxResends:
		m.transitions.Reach(resending[e.state])
		e.resends++
		m.stats.Resends++
		m.transmit(now, e)
	case e.state == cm.RequestSent:
		m.transitions.Reach(transition.CMRequestGivenUp)
		m.reject(now, e, OfREP, mad.RejectTimeout)
		m.fail(e, cm.TimedOut)
	case e.state == cm.ReplySent:
		m.transitions.Reach(transition.CMReplyGivenUp)
		m.reject(now, e, OfREQ, mad.RejectTimeout)
		m.settle(e, cm.TimedOut)
		m.enterTimeWait(now, e)
	case e.state == cm.Disconnecting:
		m.transitions.Reach(transition.CMDisconnectGivenUp)
		m.disconnected(now, e, cm.Unanswered)
	default:
		m.transitions.Reach(transition.CMLookupGivenUp)
		m.fail(e, cm.TimedOut)
	}
}

// HandleMAD takes a MAD of class Connection, and ignores any that it cannot read or place.
func (m *Manager) HandleMAD(now vtime.Time, from wire.LID, received *mad.MAD) {
	in := arrival{now, from, received.TID()}
	switch message := ReadMessage(received).(type) {
	case REQ:
		m.handleREQ(in, message)
	case REP:
		m.handleREP(in, message)
	case RTU:
		if e := m.find(in, message.CommIDs); e != nil && e.state == cm.ReplySent {
			m.transitions.Reach(transition.CMConfirmed)
			e.private = message.Private
			m.establish(e)
		}
	case MRA:
		m.handleMRA(in, message)
	case REJ:
		m.handleREJ(in, message)
	case DREQ:
		m.handleDREQ(in, message)
	case DREP:
		if e := m.find(in, message.CommIDs); e != nil && e.state == cm.Disconnecting {
			m.transitions.Reach(transition.CMDisconnectAnswered)
			m.disconnected(now, e, cm.Answered)
		}
	case SIDRRequest:
		m.handleSIDRRequest(in, message)
	case SIDRReply:
		m.handleSIDRReply(in, message)
	}
}

// arrival is the envelope of a message.
type arrival struct {
	now  vtime.Time
	from wire.LID
	tid  mad.TID
}

// find returns the endpoint that a message is for, or nil. Until the REP any remote ID
// will do: a REQ that is sent again may have met a listener that had forgotten the first.
func (m *Manager) find(in arrival, ids mad.CommIDs) *Endpoint {
	e := m.byID[ids.Remote]
	if e == nil || e.peerLID != in.from || e.state == cm.PathSought || e.state != cm.RequestSent && e.ids.Remote != ids.Local {
		return nil
	}
	return e
}

// send sends a message once, in the endpoint's own datagram.
func (m *Manager) send(e *Endpoint, message Message) { m.post(e.peerLID, e.sl, e.tid, message) }

// sendUnowned sends a message in a datagram borrowed for the moment, if the pool has one.
func (m *Manager) sendUnowned(in arrival, sl wire.SL, message Message) bool {
	if !m.takeDatagram(in.now) {
		return false
	}
	m.post(in.from, sl, in.tid, message)
	m.pool.free++
	return true
}

func (m *Manager) post(to wire.LID, sl wire.SL, tid mad.TID, message Message) {
	m.stats.MADs++
	m.outbox.Push(Datagram{to, sl, NewMAD(tid, message)})
}

// ask sends a message that is sent again until it is answered.
func (m *Manager) ask(now vtime.Time, e *Endpoint, state cm.State, message Message) {
	e.state, e.last, e.resends = state, message, 0
	m.transmit(now, e)
}

func (m *Manager) transmit(now vtime.Time, e *Endpoint) {
	e.acknowledged = false
	m.send(e, e.last)
	m.arm(now, e, e.responseTimeout)
}

func (m *Manager) arm(now vtime.Time, e *Endpoint, wait vtime.Duration) {
	e.due = now.Add(wait)
	if e.due != vtime.Never {
		m.timers.Push(e.due, e)
	}
}

func checkPrivate(data []byte, message string, most int) error {
	if len(data) > most {
		return fmt.Errorf("a %s holds %d bytes of private data, not %d", message, most, len(data))
	}
	return nil
}
