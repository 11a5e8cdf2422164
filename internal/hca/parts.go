package hca

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/sim/vtime"
)

// While a run is split, the adapters of each part have a Subnet of their own, with that part's engine and network.
// It counts for itself until Gather, and passes all other news on to the whole by notes.

// Divide shares the ports among some parts. It must come before any endpoint is opened.
func (s *Subnet) Divide(parts []*engine.Part, partOf func(*topo.Port) int) {
	s.network.Divide(parts, partOf)
	heard := engine.NewNotes(s.engine, s.announceHeard)
	for _, part := range parts {
		view := &Subnet{
			engine: part.Own(), network: s.network.View(part), alarms: part.Own().NewAlarms(),
			topology: s.topology, ledger: s.ledger, dead: s.dead,
		}
		view.network.PrefetchHosts(view.prefetcher.prefetch)
		view.relay.OnWork = func(e *seam.Event) { heard.Add(view.engine, view.copyOf(e)) }
		view.observers.Add(&view.relay)
		s.views = append(s.views, view)
	}
}

// heardEvent is a seam.Event with what that only lends.
type heardEvent struct {
	seam.Event
	packet *wire.Packet
}

func (s *Subnet) copyOf(e *seam.Event) heardEvent {
	heard := heardEvent{Event: *e}
	if e.What&(seam.SentRNRNak|seam.Resent) != 0 {
		heard.packet = new(*e.Packet)
	}
	if s.relay.Work&seam.SendQueued != 0 { // somebody follows the messages' bytes, which the program is free to change
		heard.Work.Data = slices.Clone(e.Work.Data)
	}
	return heard
}

func (s *Subnet) announceHeard(e heardEvent) {
	e.Packet = e.packet
	s.observers.Announce(e.Event)
}

// Split hands each part its adapters, its packets and its events.
func (s *Subnet) Split() {
	s.network.Split(s.moveAlarm)
	for _, view := range s.views {
		view.copies, view.relay.Work = s.copies, s.observers.Wanted()
	}
	s.assignAdapters()
}

// Join undoes Split, after a Gather.
func (s *Subnet) Join() {
	s.network.Join(s.moveAlarm)
	s.assignAdapters()
}

// Gather ends a window: it adds up what the parts have counted, and has their notes taken.
// It returns when the first of their mail is due, and the number of notes.
func (s *Subnet) Gather() (mailDue vtime.Time, notes int) {
	mailDue = s.network.Gather()
	for _, view := range s.views {
		s.totals.Add(&view.totals.Stats)
		for i, count := range &view.transitions {
			s.transitions[i] += count
		}
		view.totals.Stats, view.transitions = workq.Stats{}, transition.Counts{}
	}
	notes = s.engine.TakeNotes()
	for _, view := range s.views {
		view.relay.Work = s.observers.Wanted()
	}
	return mailDue, notes
}

// viewOf returns the Subnet that a part's adapters have while the run is split.
func (s *Subnet) viewOf(part *engine.Part) *Subnet {
	if part == s.engine.Whole() {
		return s
	}
	return s.views[part.Index()]
}

func (s *Subnet) moveAlarm(h engine.Handler, arg engine.Arg, from, to *engine.Part) engine.Arg {
	return s.viewOf(to).alarms.Adopt(s.viewOf(from).alarms, h, arg)
}

func (s *Subnet) assignAdapters() {
	for _, a := range s.adapters {
		a.subnet = s
		if s.engine.IsSplit() {
			a.subnet = s.viewOf(s.network.PartOf(a.id))
		}
	}
	for e := range s.Endpoints() {
		e.base().reportToSubnet()
	}
}
