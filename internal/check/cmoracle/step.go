package cmoracle

import (
	"fmt"
	"strings"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/nodes/cm"
)

// step is one input of the CM, and all that follows from it at once.
type step struct {
	arrival    *message // nil unless the input is a MAD
	isTimer    bool
	ruling     ruling // the latest
	met        []*end
	owed, done []act
}

// ruling is the oracle's reading of an input, and its reason for what it has the CM owe.
type ruling struct {
	party        *oracle.Party
	state, event string
	why          string
	args         []any
	poolIsEmpty  bool
}

const noEnd = "no end"

func (r ruling) String() string {
	switch r.state {
	case "":
		return "with nothing due"
	case noEnd, "new":
		return "on " + r.event
	default:
		return fmt.Sprintf("in state %q, on %s", r.state, r.event)
	}
}

func (r ruling) reason() string {
	text := fmt.Sprintf(r.why, r.args...)
	if r.poolIsEmpty {
		return text + ". The pool has no datagram free"
	}
	return text
}

// meet begins the ruling for an input at an end, or at none. The event is a constant, and why a format.
func (m *Monitor) meet(e *end, event, why string, args ...any) {
	r, in := ruling{party: m.party, state: noEnd, event: event, why: why, args: args}, m.step.arrival
	switch {
	case e != nil:
		r.party, r.state = e.party, e.stateName()
		e.ruling = r
		m.step.met = append(m.step.met, e)
	case in != nil:
		m.party.Peer = m.partyAt(in.lid, in.sender())
	default:
		m.party.Peer = nil
	}
	m.step.ruling = r
	r.party.Meet(r.state, event)
	if in != nil {
		r.party.Notef("gets %v", arrival{in, event})
	} else {
		r.party.Notef("on %s:", event)
	}
}

// arrival is a message, and what the oracle takes it for.
type arrival struct {
	message *message
	event   string
}

func (a arrival) String() string {
	if _, kind, _ := strings.Cut(a.event, " "); kind == layouts[a.message.kind].name {
		return a.message.String()
	}
	return fmt.Sprintf("%v: %s", a.message, a.event)
}

func (m *Monitor) noteEmptyPool() {
	r := &m.step.ruling
	r.poolIsEmpty = true
	r.party.Meet("no datagram free", r.event)
	r.party.Notef("finds no datagram free")
	if last := len(m.step.met) - 1; last >= 0 && m.step.met[last].party == r.party {
		m.step.met[last].ruling = *r
	}
}

// act is an output of the CM: a message, a query or an event.
type act struct {
	id      mad.CommID // of the end that it comes from, if any
	message *message
	query   *mad.PathRecord
	news    news
}

// news is an event, with what the program learns by it.
type news struct {
	kind    cm.EventKind
	outcome cm.Outcome
	closure cm.Closure
}

func sending(out *message) act {
	if out.kind == mad.AttrSIDRReply { // its ID is the asker's
		return act{message: out}
	}
	return act{id: out.sender(), message: out}
}

func raising(kind cm.EventKind, v View) act {
	a := act{id: v.IDs.Local, news: news{kind: kind}}
	switch kind {
	case cm.Settled:
		a.news.outcome = v.Outcome
	case cm.Disconnected:
		a.news.closure = v.Closure
	}
	return a
}

// String words an act as a past participle.
func (a act) String() string {
	switch {
	case a.message != nil:
		return "sent " + a.message.name()
	case a.query != nil:
		return "asked the SA for a path"
	case a.news.kind == cm.Requested:
		return "told the listener of a new request"
	case a.news.kind == cm.Replied:
		return "told the program of the REP"
	case a.news.outcome == cm.TimedOut:
		return "given up as timed out"
	case a.news.kind == cm.Settled:
		return fmt.Sprintf("settled as %v", a.news.outcome)
	case a.news.kind == cm.Disconnected:
		return fmt.Sprintf("closed the connection (%v)", a.news.closure)
	default:
		return "released the end"
	}
}

// Sent says that the CM sends a MAD.
func (m *Monitor) Sent(to wire.LID, sl wire.SL, sent *mad.MAD) {
	m.step.done = append(m.step.done, sending(readMessage(to, sl, sent)))
}

// Asked says that the CM asks the SA for a path.
func (m *Monitor) Asked(id mad.CommID, like mad.PathRecord) {
	m.step.done = append(m.step.done, act{id: id, query: &like})
}

// Raised says that the CM has an event for the program.
func (m *Monitor) Raised(kind cm.EventKind, conn Conn) {
	a := raising(kind, conn.View())
	m.step.done = append(m.step.done, a)
	if e := m.ends[a.id]; e != nil && e.conn == nil {
		e.conn = conn
	}
}
