package connmgr

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Endpoint is one end of a connection, or of a look-up.
type Endpoint struct {
	state   cm.State
	outcome cm.Outcome
	closure cm.Closure
	reason  mad.Reason
	status  mad.SIDRStatus

	ids      mad.CommIDs
	tid      mad.TID
	service  mad.ServiceID
	listener *Listener // nil on the side that asked
	qpn      wire.QPN
	sl       wire.SL
	pkey     wire.PKey
	peerLID  wire.LID
	peerCA   wire.GUID
	peer     Offer
	qkey     wire.QKey // of the queue pair that a look-up has found
	private  []byte

	begin     func(now vtime.Time, to mad.GID) // sends the first message, once there is a path
	pathError error

	last                      Message // what a timeout or a duplicate has it send again
	byHand                    bool
	likeLinux                 bool // it follows the rules of linux.go
	acknowledged              bool // an MRA has been sent or received in this state
	resends, maxResends       int
	arrived, due              vtime.Time
	turnaround                vtime.Duration // how long this endpoint's program takes to answer; 0 for the CM's average
	remoteCMTimeout           wire.Timeout   // how long the connecting end expects the accepting one to take
	responseTimeout, timeWait vtime.Duration
}

// State returns where the endpoint is now.
func (e *Endpoint) State() cm.State { return e.state }

// Outcome returns how the connect or look-up ended. It changes only once.
func (e *Endpoint) Outcome() cm.Outcome { return e.outcome }

// Reason returns that of the REJ, if the outcome is Rejected.
func (e *Endpoint) Reason() mad.Reason { return e.reason }

// PathError returns why the SA gave no path, if the outcome is NoPath.
func (e *Endpoint) PathError() error { return e.pathError }

// PKey returns the key that the connecting end gave for the partition.
func (e *Endpoint) PKey() wire.PKey { return e.pkey }

// SIDRStatus returns that of the reply to a look-up.
func (e *Endpoint) SIDRStatus() mad.SIDRStatus { return e.status }

// QKey returns that of the reply to a look-up.
func (e *Endpoint) QKey() wire.QKey { return e.qkey }

// Listener returns the one that took the request, or nil on the side that asked.
func (e *Endpoint) Listener() *Listener { return e.listener }

// Closure returns how an established connection ended.
func (e *Endpoint) Closure() cm.Closure { return e.closure }

// IDs returns both CMs' names for the connection.
func (e *Endpoint) IDs() mad.CommIDs { return e.ids }

// Service returns what was asked for.
func (e *Endpoint) Service() mad.ServiceID { return e.service }

// Peer returns the other end's address. The QPN is 0 until it has said.
func (e *Endpoint) Peer() wire.Address { return wire.Address{LID: e.peerLID, QPN: e.peer.QPN} }

// Offer is what one end tells the other about its queue pair.
type Offer struct {
	QPN      wire.QPN
	StartPSN wire.PSN // where the other end's packets are to start
	RNRRetry int      // for the other end

	// Reads and atomics that the queue pair would keep in flight, and that it can remember.
	InitiatorDepth, ResponderResources int

	Traits
	AckDelay wire.Timeout // of the accepting end's HCA, which its CM fills in

	// The connecting end decides these for both.
	MTU     int
	SL      wire.SL
	Timeout wire.Timeout
	Retry   int
}

// PeerOffer returns the terms that this end's queue pair is to follow, from the REQ or REP on.
func (e *Endpoint) PeerOffer() Offer { return e.peer }

// Private returns the private data of the last REQ, REP, RTU, REJ or SIDR message taken, padded with zeros.
func (e *Endpoint) Private() []byte { return e.private }

// Resends returns how often a timeout has had the latest message sent again.
func (e *Endpoint) Resends() int { return e.resends }

// Deadline returns when the endpoint is to resend, give up or leave TimeWait, or vtime.Never.
func (e *Endpoint) Deadline() vtime.Time { return e.due }

func (e *Endpoint) envelope(now vtime.Time) arrival { return arrival{now, e.peerLID, e.tid} }

// register gives an endpoint its datagram and its ID, unless the pool is empty.
func (m *Manager) register(now vtime.Time, e *Endpoint) bool {
	if !m.takeDatagram(now) {
		m.transitions.Reach(transition.CMNoDatagram)
		return false
	}
	m.lastID++
	e.ids.Local, e.due, m.byID[m.lastID] = m.lastID, vtime.Never, e
	return true
}

func (m *Manager) raise(e *Endpoint, kind cm.EventKind) { m.events.Push(Event{kind, e}) }

func (m *Manager) settle(e *Endpoint, outcome cm.Outcome) {
	if e.outcome != cm.Pending {
		panic(fmt.Sprintf("connmgr: an endpoint that was %v is %v too", e.outcome, outcome))
	}
	m.leaveBacklog(e)
	e.outcome, e.due = outcome, vtime.Never
	m.raise(e, cm.Settled)
}

func (m *Manager) establish(e *Endpoint) {
	m.settle(e, cm.Connected)
	e.state = cm.Established
}

// fail ends an attempt that leaves no packet to wait out.
func (m *Manager) fail(e *Endpoint, outcome cm.Outcome) {
	m.settle(e, outcome)
	m.release(e)
}

func (m *Manager) release(e *Endpoint) {
	if m.byID[e.ids.Local] == e {
		delete(m.byID, e.ids.Local)
		m.pool.free++
	}
	m.forgetPair(e)
	e.state, e.due, e.last = cm.Idle, vtime.Never, nil
	m.raise(e, cm.Released)
}

func (m *Manager) forgetPair(e *Endpoint) {
	if m.byQPN[e.qpn] == e {
		delete(m.byQPN, e.qpn)
	}
	if key := (peerQP{e.peerCA, e.peer.QPN}); m.byPeer[key] == e {
		delete(m.byPeer, key)
	}
}

func (m *Manager) endpoints() []*Endpoint {
	var all []*Endpoint
	for _, id := range slices.Sorted(maps.Keys(m.byID)) {
		all = append(all, m.byID[id])
	}
	return all
}

// Waiting describes the connects, look-ups and disconnects that are under way, oldest first.
func (m *Manager) Waiting() []string {
	var waits []string
	for _, e := range m.endpoints() {
		if awaited := e.awaits(); awaited != "" {
			waits = append(waits, fmt.Sprintf("%v waits for %s", e, awaited))
		}
	}
	return waits
}

func (e *Endpoint) awaits() string {
	switch e.state {
	case cm.PathSought:
		return "a path from the SA"
	case cm.RequestReceived, cm.ReplyReceived, cm.LookupReceived:
		return fmt.Sprintf("the program to accept or reject it, since %v", e.arrived)
	case cm.RequestSent, cm.ReplySent, cm.Disconnecting, cm.LookupSent:
		answer := map[cm.State]string{cm.RequestSent: "a REP", cm.ReplySent: "an RTU", cm.Disconnecting: "a DREP", cm.LookupSent: "a SIDR reply"}[e.state]
		if e.acknowledged {
			answer += " after an MRA"
		}
		return fmt.Sprintf("%s, with %d of %d resends used", answer, e.resends, e.maxResends)
	default:
		return ""
	}
}

func (e *Endpoint) String() string {
	if e.listener != nil {
		return fmt.Sprintf("CM request %d from LID %d for %v", e.ids.Local, e.peerLID, e.service)
	}
	return fmt.Sprintf("CM request %d to LID %d for %v", e.ids.Local, e.peerLID, e.service)
}
