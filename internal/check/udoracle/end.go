package udoracle

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Crossing is a datagram that has left an end, or reached it.
type Crossing struct {
	At       vtime.Time
	Incoming bool
	Data     []byte
	Arrivals int // of one that has left: how often it has reached the peer

	psn wire.PSN
}

// The least of its last crossings that an end keeps.
const (
	crossingsKept        = 4096
	crossingsKeptUnnamed = 16
)

// End is one side of an exchange of datagrams. A nil one ignores the wire.
type End struct {
	watch  *Watch
	party  *oracle.Party
	state  func() string // nil if no scenario has named it
	isDead func() bool   // likewise

	crossings   []Crossing
	sent        int
	received    int
	lastPSN     wire.PSN
	lastEvent   string
	disturbedAt vtime.Time // when a datagram to or from it was last lost
	duties      []*Duty

	isClosed bool
	mayReply int // datagrams that have come since it was closed, and have had no answer
}

const leavesNothing oracle.Rule = "a closed end leaves nothing"

// contents words a datagram when a failure tells of it.
type contents struct {
	data   []byte
	length int
}

func (c contents) String() string {
	const shown = 12
	switch {
	case len(c.data) == 0:
		return "a datagram of " + phrase.Count(c.length, "byte")
	case len(c.data) > shown:
		return fmt.Sprintf("% x ... (%d bytes)", c.data[:shown], c.length)
	}
	return fmt.Sprintf("% x", c.data)
}

func (e *End) record(p *wire.Packet, incoming bool) contents {
	kept, data := crossingsKept, p.Payload
	if e.state == nil {
		kept, data = crossingsKeptUnnamed, data[:min(len(data), 32)]
	}
	if len(e.crossings) == 2*kept {
		e.crossings = slices.Clone(e.crossings[kept:])
	}
	data = slices.Clone(data)
	e.crossings = append(e.crossings, Crossing{At: e.party.Now(), Incoming: incoming, Data: data, psn: p.PSN})
	return contents{data, int(p.Len)}
}

// meetOnWire gives a hunt some guidance in a protocol that names no states.
func (e *End) meetOnWire(event string, p *wire.Packet, incoming bool) {
	if e.state != nil {
		return
	}
	isSame := func(c Crossing) bool { return c.Incoming == incoming && bytes.HasPrefix(p.Payload, c.Data) }
	if len(p.Payload) > 0 && slices.ContainsFunc(e.crossings, isSame) {
		event += " again"
	}
	e.party.Meet(e.lastEvent, event)
	e.lastEvent = event
}

func (e *End) send(p *wire.Packet) {
	if isCopy := e != nil && e.sent > 0 && p.PSN == e.lastPSN; e == nil || isCopy {
		return
	}
	e.sent, e.lastPSN = e.sent+1, p.PSN
	e.meetOnWire("sends", p, false)
	what := e.record(p, false)
	e.party.Notef("sends %v", what)
	e.chargeDuties()
	e.mayReply--
	if e.isClosed && e.mayReply < 0 {
		e.party.Breachf(leavesNothing, "it is closed, but sends %v unasked", what)
	}
}

func (e *End) receive(p *wire.Packet) {
	if e == nil {
		return
	}
	e.received++
	e.mayReply++
	e.meetOnWire("gets", p, true)
	e.party.Notef("gets %v", e.record(p, true))
}

// takeBack undoes the receive of a datagram that the host could not use.
func (e *End) takeBack() {
	if e != nil && e.received > 0 {
		e.received--
		e.crossings = e.crossings[:len(e.crossings)-1]
		e.party.AmendNote(", but has no buffer or no use for it")
	}
}

func (e *End) countArrival(p *wire.Packet, count int) {
	if e == nil {
		return
	}
	for i := len(e.crossings) - 1; i >= 0; i-- {
		if c := &e.crossings[i]; !c.Incoming && c.psn == p.PSN {
			c.Arrivals += count
			return
		}
	}
}

func (e *End) noteLoss(p *wire.Packet, at *topo.Port) {
	if e != nil {
		e.party.Notef("loses %v at %v", contents{slices.Clone(p.Payload[:min(len(p.Payload), 32)]), int(p.Len)}, at)
	}
}

func (e *End) disturb() {
	if e != nil {
		e.disturbedAt = e.party.Now()
	}
}

// Meet counts an event in a state, and adds it to the end's last events.
func (e *End) Meet(state, event string) {
	e.party.Meet(state, event)
	e.party.Notef("%s, on %s", state, event)
}

// Justify fails a rule if the crossings so far are no cause for what the end does.
func (e *End) Justify(rule oracle.Rule, cause func([]Crossing) error) {
	if err := cause(e.crossings); err != nil && !e.isDead() {
		e.party.Breachf(rule, "%v", err)
	}
}

// Close demands that the end has no state from now on, and sends only in reply. So many datagrams have yet to leave it or to
// reach its program, and the program may be about to answer one more.
func (e *End) Close(pending int) {
	e.party.Notef("is closed")
	e.isClosed, e.mayReply = true, pending+min(e.received, 1)
	e.dropDuties()
	e.Review()
}

// State implements oracle.Subject.
func (e *End) State() string {
	clauses := []string{fmt.Sprintf("has sent %s and got %d", phrase.Count(e.sent, "datagram"), e.received)}
	if e.state != nil && e.state() != "" {
		clauses = append([]string{e.state()}, clauses...)
	}
	for _, d := range e.duties {
		clauses = append(clauses, fmt.Sprintf("expects since %v that %s", d.from, d.rule))
	}
	return strings.Join(clauses, "; ")
}

// Waits implements oracle.Subject.
func (e *End) Waits() bool { return len(e.duties) > 0 }

// Review implements oracle.Subject.
func (e *End) Review() {
	if e.isClosed && e.state() != "" {
		e.party.Breachf(leavesNothing, "it is closed, but holds %s", e.state())
	}
}
