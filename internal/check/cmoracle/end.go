package cmoracle

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Offer is what one end tells the other about its queue pair.
type Offer struct {
	QPN                                wire.QPN
	StartPSN                           wire.PSN
	InitiatorDepth, ResponderResources int
	Retry, RNRRetry                    int
	Timeout, AckDelay                  wire.Timeout
	MTU                                int
	SL                                 wire.SL
	FlowControl, SRQ                   bool
}

// View is what a program can learn of an end, but for its private data.
type View struct {
	State        cm.State
	Outcome      cm.Outcome
	Closure      cm.Closure
	Reason       mad.Reason
	SIDRStatus   mad.SIDRStatus
	HasPathError bool
	IDs          mad.CommIDs
	Service      mad.ServiceID
	PKey         wire.PKey
	QKey         wire.QKey
	PeerLID      wire.LID
	PeerOffer    Offer
	Resends      int
}

// Conn is an end as the CM shows it.
type Conn interface {
	View() View
	Private() []byte
	Deadline() vtime.Time
}

// end is the oracle's account of one end of a connection or a look-up. Its View is what the program should see.
type end struct {
	View
	private []byte

	monitor  *Monitor
	party    *oracle.Party
	conn     Conn      // nil until the program hears of it
	listener *listener // nil on the side that asked
	qp       *heldQP   // nil unless the CM takes a queue pair through its states
	ruling   ruling    // the latest

	qpn    wire.QPN
	peerCA wire.GUID
	sl     wire.SL
	tid    mad.TID

	last          *message // what a timeout or a duplicate has it send again
	budget        budget
	hasMRA        bool // it has sent or received one in this state
	byHand        bool
	likeLinux     bool
	arrived       vtime.Time     // of the message that the program is to answer
	turnaround    vtime.Duration // the program's own figure, or 0
	remoteTimeout wire.Timeout   // how long the connecting end expects the accepting one to take

	forAnswer, timeWait wait
	waiting             wait // the one that runs
	due                 vtime.Time
}

// budget is how often a message may be sent again, and the setting that says so.
type budget struct {
	resends int
	source  string
}

func (b budget) String() string {
	return fmt.Sprintf("%s is %d, which allows %d sends in all", b.source, b.resends, b.resends+1)
}

func (m *Monitor) newEnd(service mad.ServiceID, peer wire.LID) *end {
	e := &end{View: View{Service: service, PeerLID: peer}, monitor: m, due: vtime.Never}
	e.party = m.panel.Join(protocol, m.settings.Port, "CM end", account{e})
	return e
}

// admit gives an end its comm ID. It must have taken its datagram.
func (m *Monitor) admit(e *end) {
	e.IDs.Local = m.nextID
	e.party.Name = fmt.Sprint("CM end ", e.IDs.Local)
	m.nextID++
	m.ends[e.IDs.Local] = e
}

func (m *Monitor) allEnds() (all []*end) {
	for _, id := range slices.Sorted(maps.Keys(m.ends)) {
		all = append(all, m.ends[id])
	}
	return all
}

// recall returns the end with a comm ID, also if it has been released lately. It may return nil.
func (m *Monitor) recall(id mad.CommID) *end {
	if e := m.ends[id]; e != nil {
		return e
	}
	if e := m.former[int(id)%len(m.former)]; e != nil && e.IDs.Local == id {
		return e
	}
	return nil
}

// partyAt returns the end that has sent a message, or nil.
func (m *Monitor) partyAt(lid wire.LID, id mad.CommID) *oracle.Party {
	if peer := m.settings.MonitorAt(lid); peer != nil && peer.recall(id) != nil {
		return peer.recall(id).party
	}
	return nil
}

func (e *end) linkToPeer() {
	if peer := e.monitor.partyAt(e.PeerLID, e.IDs.Remote); peer != nil {
		e.party.Peer, peer.Peer = peer, e.party
	}
}

func (e *end) inBacklog() bool { return e.State == cm.RequestReceived || e.State == cm.LookupReceived }

func (e *end) awaitsConsent() bool {
	return e.State == cm.RequestReceived || e.State == cm.ReplyReceived
}

func (e *end) awaitsAnswerTo(subject uint64) bool {
	return subject == ofREQ && e.State == cm.RequestSent || subject == ofREP && e.State == cm.ReplySent
}

var stateNames = map[cm.State]struct{ connecting, accepting, afterMRA string }{
	cm.Idle:            {connecting: "released", accepting: "released"},
	cm.PathSought:      {connecting: "path sought"},
	cm.RequestSent:     {connecting: "REQ sent", afterMRA: "REQ sent, MRA received"},
	cm.RequestReceived: {accepting: "REQ received", afterMRA: "REQ received, MRA sent"},
	cm.ReplySent:       {accepting: "REP sent", afterMRA: "REP sent, MRA received"},
	cm.ReplyReceived:   {connecting: "REP received", afterMRA: "REP received, MRA sent"},
	cm.Established:     {connecting: "established by connecting", accepting: "established by accepting"},
	cm.Disconnecting:   {connecting: "DREQ sent by the connecting end", accepting: "DREQ sent by the accepting end"},
	cm.TimeWait:        {connecting: "TimeWait of the connecting end", accepting: "TimeWait of the accepting end"},
	cm.LookupSent:      {connecting: "SIDR request sent"},
	cm.LookupReceived:  {accepting: "SIDR request received"},
}

func (e *end) stateName() string {
	switch names := stateNames[e.State]; {
	case e.State == cm.Idle && e.Outcome == cm.Pending:
		return "new"
	case e.hasMRA && names.afterMRA != "":
		return names.afterMRA
	case e.listener != nil:
		return names.accepting
	default:
		return names.connecting
	}
}

// account is an end as a subject of the panel.
type account struct{ *end }

// State implements oracle.Subject.
func (a account) State() string {
	e := a.end
	text := fmt.Sprintf("by the rules it is in state %q, with comm ID %d and QP %d; its peer is LID %d, comm ID %d, QP %d",
		e.stateName(), e.IDs.Local, e.qpn, e.PeerLID, e.IDs.Remote, e.PeerOffer.QPN)
	switch {
	case e.due == vtime.Never:
		return text
	case e.State == cm.TimeWait:
		return fmt.Sprintf("%s; TimeWait ends at %v", text, e.due)
	default:
		return fmt.Sprintf("%s; %d of %d resends used, next timeout at %v", text, e.Resends, e.budget.resends, e.due)
	}
}

// Waits implements oracle.Subject.
func (a account) Waits() bool { return a.end.State != cm.Idle && a.end.State != cm.Established }

// Review implements oracle.Subject.
func (a account) Review() {
	e := a.end
	if max(e.due, e.monitor.pausedUntil) < e.party.Now() {
		e.party.Breachf(RuleOnTime, "in state %q, its timer has not fired. %s", e.stateName(), e.describeTimer())
	}
	if difference := e.differenceFromConn(); difference != "" {
		e.party.Breachf(RuleAccount, "in state %q, with no input for this end, the CM has changed it: %s", e.stateName(), difference)
	}
}
