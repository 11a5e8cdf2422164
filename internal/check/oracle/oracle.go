// Package oracle is what the oracles of all protocols share. An oracle follows one end of a protocol by what
// crosses the wire, and holds it to three kinds of rule: why it acts, how soon, and what it leaves behind.
//
// Oracles only look. They run at invariants=all, where the run stays on one thread.
package oracle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Rule is something that a protocol must keep to. It is the name of the check that fails if it does not.
type Rule string

// Subject is an oracle's own account of one end.
type Subject interface {
	// State describes the end in one line.
	State() string
	// Waits reports whether the end has unfinished work.
	Waits() bool
	// Review looks for what is overdue or left over. It is called between events, now and then and at the run's end.
	Review()
}

// Panel is all the oracles of a run.
type Panel struct {
	now      func() vtime.Time
	onBreach func(rule Rule, detail string)

	parties []*Party
	notes   uint64 // so far, which orders those of one instant
	visits  []Visit
	places  map[Pair]int // in the visits
	blamed  []*Party     // the ends that the first breach is about
}

// NewPanel returns one that reads a clock, and tells of the first breach.
func NewPanel(now func() vtime.Time, onBreach func(rule Rule, detail string)) *Panel {
	return &Panel{now: now, onBreach: onBreach, places: map[Pair]int{}}
}

// Now returns the virtual time.
func (p *Panel) Now() vtime.Time { return p.now() }

// Party is one end of a protocol, such as a queue pair.
type Party struct {
	// Name tells it from the others of its port, such as "QP 2". It may be changed.
	Name string
	// Peer is the other end, or nil.
	Peer *Party
	// QPN is that of its packets, by which a chart leaves out all others; 0 if it has none of its own.
	QPN wire.QPN

	panel    *Panel
	protocol string
	port     *topo.Port
	subject  Subject
	trail    trail
	hasLeft  bool
}

// Join adds an end at a port. One without a subject only counts pairs, and needs no port.
func (p *Panel) Join(protocol string, port *topo.Port, name string, subject Subject) *Party {
	party := &Party{Name: name, panel: p, protocol: protocol, port: port, subject: subject}
	if subject != nil {
		p.parties = append(p.parties, party)
	}
	return party
}

// Leave ends the reviews of an end. A breach at its peer still tells of it.
func (p *Party) Leave() { p.hasLeft = true }

// Now returns the virtual time.
func (p *Party) Now() vtime.Time { return p.panel.now() }

// Protocol returns the name of the end's protocol.
func (p *Party) Protocol() string { return p.protocol }

// Port returns where the end is.
func (p *Party) Port() *topo.Port { return p.port }

func (p *Party) String() string {
	return strings.TrimSpace(fmt.Sprintf("%v %s", p.port, p.Name))
}

// Breachf fails the run, with a detail in the manner of Printf. Both ends' states and last events follow it.
func (p *Party) Breachf(rule Rule, format string, args ...any) {
	if p.panel.blamed != nil {
		return
	}
	p.panel.blamed = p.withPeer()
	headline := fmt.Sprintf("%v: %s", p, fmt.Sprintf(format, args...))
	p.panel.onBreach(rule, strings.Join(append([]string{headline}, tell(p.panel.blamed)...), "\n"))
}

func (p *Party) withPeer() []*Party {
	if p.Peer == nil || p.Peer == p {
		return []*Party{p}
	}
	return []*Party{p, p.Peer}
}

// Review has each end reviewed. A nil Panel does nothing.
func (p *Panel) Review() {
	if p == nil {
		return
	}
	p.parties = slices.DeleteFunc(p.parties, func(party *Party) bool { return party.hasLeft })
	for _, party := range p.parties {
		party.subject.Review()
	}
}

// Suspects returns the ends that a failure is about: those of the first breach, or else the one that has waited longest, or else
// the one that was last at work; with its peer.
func (p *Panel) Suspects() []*Party {
	if p == nil {
		return nil
	}
	if p.blamed != nil {
		return p.blamed
	}
	var longest, latest *Party
	for _, party := range p.parties {
		at := party.trail.latest()
		if !party.hasLeft && party.subject.Waits() && (longest == nil || at < longest.trail.latest()) {
			longest = party
		}
		if at > 0 && (latest == nil || at > latest.trail.latest()) {
			latest = party
		}
	}
	if suspect := cmp.Or(longest, latest); suspect != nil {
		return suspect.withPeer()
	}
	return nil
}

// TellOfSuspects gives the states and last events of the Suspects, unless a breach has done so.
func (p *Panel) TellOfSuspects() []string {
	if p == nil || p.blamed != nil {
		return nil
	}
	return tell(p.Suspects())
}
