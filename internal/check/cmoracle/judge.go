package cmoracle

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Census counts what a CM remembers of its ends.
type Census struct{ OwnQueuePairs, PeerQueuePairs, Lookups, Listeners int }

func (c Census) describeAgainst(want Census) string {
	if c.OwnQueuePairs < want.OwnQueuePairs || c.PeerQueuePairs < want.PeerQueuePairs || c.Lookups < want.Lookups || c.Listeners < want.Listeners {
		return "lacks an entry that a live end or listener needs"
	}
	return "keeps an entry that it should have dropped"
}

// Rest says that the CM has done all that it will for an input, and when it wants to wake. It is judged here.
func (m *Monitor) Rest(deadline vtime.Time, stats cm.Stats, census Census) {
	s := &m.step
	m.noteActs()
	m.compareActs()
	for _, e := range s.met {
		e.checkAccount()
		e.qp.check()
	}
	m.checkDeadline(deadline)
	m.checkHoldings(stats, census)
	*s = step{met: s.met[:0], owed: s.owed[:0], done: s.done[:0]}
}

func (m *Monitor) noteActs() {
	for _, a := range m.step.done {
		party := cmp.Or(m.step.ruling.party, m.party)
		if e := m.recall(a.id); e != nil {
			party = e.party
		}
		if a.message != nil {
			party.Notef("sends %v", a.message)
		} else {
			party.Notef("has %v", a)
		}
	}
}

// order puts the messages before the queries and the events, each in the order in which they came.
// The ends that expire at one instant are kept apart.
func (s *step) order(a, b act) int {
	rank := func(a act) int { return slices.Index([]bool{a.message != nil, a.query != nil, true}, true) }
	if s.isTimer && a.id != b.id {
		return cmp.Compare(a.id, b.id)
	}
	return cmp.Compare(rank(a), rank(b))
}

func (a act) equals(b act) bool {
	switch {
	case a.message != nil && b.message != nil:
		return *a.message == *b.message
	case a.query != nil && b.query != nil:
		return a.id == b.id && *a.query == *b.query
	default:
		return a == b
	}
}

func (m *Monitor) compareActs() {
	s := &m.step
	slices.SortStableFunc(s.owed, s.order)
	slices.SortStableFunc(s.done, s.order)
	if slices.EqualFunc(s.owed, s.done, act.equals) {
		return
	}
	if !s.isTimer {
		blame(s.ruling.orElse(m), s.owed, s.done)
		return
	}
	for _, a := range slices.Concat(s.done, s.owed) {
		if owed, done := actsOf(a.id, s.owed), actsOf(a.id, s.done); !slices.EqualFunc(owed, done, act.equals) {
			blame(m.rulingAtTimer(a.id), owed, done)
			return
		}
	}
}

// orElse stands in for the ruling of a step that had no input.
func (r ruling) orElse(m *Monitor) ruling {
	if r.party == nil {
		return ruling{party: m.party, why: "each act needs a call, a MAD or a timeout"}
	}
	return r
}

func actsOf(id mad.CommID, all []act) []act {
	return slices.DeleteFunc(slices.Clone(all), func(a act) bool { return a.id != id })
}

func (m *Monitor) rulingAtTimer(id mad.CommID) ruling {
	switch e := m.recall(id); {
	case e == nil:
		return ruling{}.orElse(m)
	case slices.Contains(m.step.met, e):
		return e.ruling
	default:
		return ruling{
			party: e.party, state: e.stateName(), event: "a timeout that comes too soon",
			why: "it is not due. %s. Its last input was %s", args: []any{e.describeTimer(), e.ruling.event},
		}
	}
}

// blame words the difference between what the CM owed and what it did.
func blame(r ruling, owed, done []act) {
	if describeActs(owed) != describeActs(done) {
		rule := RuleCause
		if !slices.ContainsFunc(done, func(a act) bool { return !strings.Contains(describeActs(owed), a.String()) }) && len(done) < len(owed) {
			rule = RuleOnTime
		}
		r.party.Breachf(rule, "%v, the CM has %s. It should have %s: %s", r, describeActs(done), describeActs(owed), r.reason())
		return
	}
	for i, got := range done {
		switch want := owed[i]; {
		case got.equals(want):
		case got.message != nil:
			r.party.Breachf(RuleFields, "%v, the CM's %s %s", r, got.message.name(), got.message.differenceFrom(want.message))
		case got.id != want.id:
			r.party.Breachf(RuleAccount, "%v, the CM has %v for the comm ID %d, where it should be %d", r, got, got.id, want.id)
		default:
			r.party.Breachf(RuleFields, "%v, the CM has asked the SA for the wrong path: %s", r, differenceOf(*got.query, *want.query))
		}
	}
}

func describeActs(acts []act) string {
	if len(acts) == 0 {
		return "done nothing"
	}
	words := make([]string, len(acts))
	for i, a := range acts {
		words[i] = a.String()
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return words[0]
}

// differenceOf words the first field in which two structures of one type differ.
func differenceOf(got, want any) string {
	g, w := reflect.ValueOf(got), reflect.ValueOf(want)
	for i := range g.NumField() {
		name, gotField, wantField := g.Type().Field(i).Name, g.Field(i).Interface(), w.Field(i).Interface()
		switch {
		case gotField == wantField:
		case g.Field(i).Kind() == reflect.Struct:
			return name + "." + differenceOf(gotField, wantField)
		default:
			return fmt.Sprintf("%s is %v, where it should be %v", name, gotField, wantField)
		}
	}
	return ""
}

// differenceFromConn words how the program's view of an end differs from the account, or returns "".
func (e *end) differenceFromConn() string {
	switch {
	case e.conn == nil:
		return ""
	case e.conn.View() != e.View:
		return differenceOf(e.conn.View(), e.View)
	case !bytes.Equal(e.conn.Private(), e.private):
		return "its private data is not that of the last REQ, REP, RTU, REJ or SIDR message that it took"
	default:
		return ""
	}
}

func (e *end) checkAccount() {
	if e.conn != nil && e.conn.Deadline() != e.due && e.conn.View() == e.View {
		e.party.Breachf(RuleOnTime, "%v, the CM has left the end's timer set for %s. %s. The rule: %s",
			e.ruling, describeTime(e.conn.Deadline()), e.describeTimer(), e.ruling.reason())
	}
	if difference := e.differenceFromConn(); difference != "" {
		e.party.Breachf(RuleAccount, "%v, the CM has left the end wrong: %s. The rule: %s", e.ruling, difference, e.ruling.reason())
	}
	if l := e.listener; l != nil && l.handle.Backlog() != l.backlog {
		e.party.Breachf(RuleLeft, "%v, the CM counts %d requests in the listener's backlog, but %d await an answer", e.ruling, l.handle.Backlog(), l.backlog)
	}
}

func (m *Monitor) checkHoldings(stats cm.Stats, census Census) {
	const remembered = "An end's own and its peer's queue pair are remembered until it is released, or with cm_reuse_qp until it closes. " +
		"By then they may belong to a newer end, which keeps them. " +
		"A look-up is remembered until it is answered"
	const averaged = "Each sample s makes the average A (103·A + 25·s) / 128, within its bounds. The samples are the time that a program took to answer, " +
		"an MRA's service timeout, and at an early duplicate twice the time so far, if that raises it"
	r := m.step.ruling.orElse(m)
	m.stats.Endpoints = len(m.ends)
	switch want := (Census{len(m.byQPN), len(m.byPeer), len(m.lookups), len(m.listeners)}); {
	case census != want:
		r.party.Breachf(RuleLeft, "%v, the CM %s: its count of %s. %s", r, census.describeAgainst(want), differenceOf(census, want), remembered)
	case stats == m.stats:
	case stats.Endpoints != m.stats.Endpoints || stats.PoolFree != m.stats.PoolFree || stats.Pool != m.stats.Pool:
		r.party.Breachf(RuleLeft, "%v, the CM holds %d ends, and has %d of %d datagrams free. It should hold %d, and have %d of %d free",
			r, stats.Endpoints, stats.PoolFree, stats.Pool, m.stats.Endpoints, m.stats.PoolFree, m.stats.Pool)
	case stats.Turnaround != m.stats.Turnaround:
		r.party.Breachf(RuleAccount, "%v, the CM's average turnaround is %v, where it should be %v. %s", r, stats.Turnaround, m.stats.Turnaround, averaged)
	default:
		r.party.Breachf(RuleAccount, "%v, the CM's count of %s: %s", r, differenceOf(stats, m.stats), r.reason())
	}
}
