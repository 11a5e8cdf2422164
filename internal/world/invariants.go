package world

import (
	"math"

	"github.com/ibsim/ibsim/internal/check"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/internal/check/udoracle"
)

const (
	cheapMessages = 20_000 // how many invariants=cheap follows
	// An audit visits every port, so at invariants=all the events between two grow with the fabric.
	eventsPerPortAudited = 16
)

// Invariants is what must hold all through a run.
type Invariants struct {
	world           *World
	own             []ownInvariant
	auditor         *check.Auditor  // nil with invariants=off
	oracles         *oracle.Panel   // nil until a protocol is judged
	judgesProtocols bool            // the built-in ones
	datagrams       *udoracle.Watch // nil until it is needed
	auditEvery      int             // events; 0 for only at the end
	unaudited       int             // events since the last audit
}

type ownInvariant struct {
	name string
	try  func() error
}

func watchInvariants(w *World, o Options) *Invariants {
	v := &Invariants{world: w}
	messages := cheapMessages
	if w.Config.invariants == "all" {
		messages = math.MaxInt
		for _, node := range w.Topology.Nodes {
			v.auditEvery += eventsPerPortAudited * len(node.Ports)
		}
	}
	if w.Config.invariants == "all" && o.Parts == 0 {
		v.judgesProtocols = true
		w.Subnet.Judge(v.panel())
	}
	if w.Config.invariants != "off" {
		v.auditor = check.Start(w.Subnet, w.Network, messages, func(b *check.Breach) { v.breach(string(b.Rule), b.Detail) })
	}
	return v
}

func (v *Invariants) panel() *oracle.Panel {
	if v.oracles == nil {
		v.oracles = oracle.NewPanel(v.world.Now, func(rule oracle.Rule, detail string) { v.breach(string(rule), detail) })
	}
	return v.oracles
}

// Add adds a scenario's own, which is tried after every event and every turn of a program.
func (v *Invariants) Add(name string, try func() error) {
	v.own = append(v.own, ownInvariant{name, try})
	v.world.Journal.Check(name, true, "")
	v.world.Engine.Stop() // a callback may add one in the middle of many events
}

// breach ends the run. Only the first is told: the rest may follow from it.
func (v *Invariants) breach(name, detail string) {
	if w := v.world; !w.Ending.breached {
		w.Ending.breached = true
		w.Journal.Check(name, false, "at %v: %s", w.Now(), detail)
		w.Engine.Stop()
	}
}

// eventsUnchecked returns how many of so many events may pass before the invariants are due.
func (v *Invariants) eventsUnchecked(most int) int {
	switch {
	case len(v.own) > 0:
		return 1
	case v.auditEvery > 0:
		return min(most, v.auditEvery-v.unaudited)
	}
	return most
}

// isAuditDue counts the events of a stretch, which must end for an audit.
func (v *Invariants) isAuditDue(events int) bool {
	v.unaudited += events
	return v.auditEvery > 0 && v.unaudited >= v.auditEvery
}

// try is called after so many events, or with 0 after a program's turn.
func (v *Invariants) try(events int) {
	ending := &v.world.Ending
	for i := 0; i < len(v.own) && !ending.isOver(); i++ {
		if err := v.own[i].try(); err != nil {
			v.breach(v.own[i].name, err.Error())
		}
	}
	v.unaudited += events
	if v.auditEvery > 0 && v.unaudited >= v.auditEvery && !ending.isOver() {
		v.unaudited = 0
		v.auditor.TakeStock(false)
		v.oracles.Review()
	}
}

// auditEnd makes the last audit, unless a panic may have left an event half done.
func (v *Invariants) auditEnd() {
	if w := v.world; w.Ending.Panicked || w.Ending.badInput != nil {
		return
	}
	if v.auditor != nil {
		v.auditor.TakeStock(true)
	}
	v.oracles.Review()
}
