package lockstep

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/outside/process"
	"github.com/ibsim/ibsim/internal/outside/standin"
	"github.com/ibsim/ibsim/sim/vtime"
)

// waitKind and wake are those of calls.h.
type (
	waitKind uint64
	wake     uint64
)

const (
	blocked waitKind = iota
	polling
	timing
	spinning
)

const (
	atDeadline wake = iota
	early
)

// wakeUpTime is what the kernel takes to run a thread that was blocked. It is our assumption.
const wakeUpTime = 3 * vtime.Microsecond

// reasons is what has happened since a thread's last reply, and may end its wait.
type reasons uint8

const (
	attention reasons = 1 << iota // a completion, a write to its memory, or another thread's act
	release                       // of a lock or the like; a signal; or the end of a process
	readiness                     // of a descriptor
)

type wait struct {
	Kind  waitKind
	Until vtime.Time
	// The stand-in's words for what it awaits.
	What      wire.VirtAddr
	WhatBytes uint64
}

func (w *wait) endsBy(why reasons) bool {
	if w.Kind == blocked {
		why &^= attention
	}
	return why != 0
}

func (s *strand) rouse(why reasons) {
	s.reasons |= why
	if s.wait != nil && s.wait.endsBy(why) {
		s.turn.Set(s.now())
	}
}

func (s *strand) serveWait() (reply standin.Reply, done bool) {
	if s.wait == nil {
		s.beginWait()
	}
	w, how := s.wait, early
	switch {
	case w.Until <= s.now() && s.member.stored.Pending() && !s.awaitsStore:
		// The bytes are in the program's memory already, but are not due there yet.
		s.awaitsStore = true
		s.turn.Set(s.member.stored.Deadline())
		return reply, false
	case w.Until <= s.now() && (w.Kind == blocked || !w.endsBy(s.reasons)):
		how = atDeadline
	case !w.endsBy(s.reasons):
		if w.Kind == blocked || w.Kind == spinning {
			s.run.noteSettled(s.member.program)
		}
		s.turn.Set(w.Until)
		return reply, false
	case w.Kind == blocked:
		reply.Cost = wakeUpTime
	}
	s.endWait()
	reply.Results = standin.WordsOf(how)
	return reply, true
}

func (s *strand) beginWait() {
	events := s.request.Arguments
	s.wait = new(standin.Take[wait](&events))
	for i, fd := range s.request.FDs[:min(len(s.request.FDs), len(events))] {
		s.run.watchers.add(s, process.Watched{FD: int32(fd), Events: int16(events[i])})
	}
	if s.wait.Kind == spinning {
		s.member.program.Watcher.Unrepeatable("spins on memory, where only a timer of real time can stop it")
	}
}

func (s *strand) endWait() {
	if s.wait != nil && len(s.request.FDs) > 0 {
		s.run.watchers.remove(s)
	}
	s.wait, s.awaitsStore = nil, false
}

// describe completes a sentence that starts with the program's name.
func (s *strand) describe() string {
	switch w := s.wait; {
	case s.paused:
		return "is paused by a fault"
	case w == nil || w.Kind == blocked && w.WhatBytes == 0:
		return "is running"
	case w.Kind == polling || w.Kind == timing:
		return "keeps polling"
	case w.Kind == spinning:
		return "spins on memory"
	default:
		return "waits for " + s.member.text(w.What, w.WhatBytes)
	}
}

// watchers is the descriptors that threads wait for, each beside its thread.
type watchers struct {
	fds     []process.Watched
	strands []*strand
	timer   *engine.Timer
}

func (w *watchers) add(s *strand, fd process.Watched) {
	w.fds, w.strands = append(w.fds, fd), append(w.strands, s)
}

func (w *watchers) remove(s *strand) {
	for i := slices.Index(w.strands, s); i >= 0; i = slices.Index(w.strands, s) {
		w.fds, w.strands = slices.Delete(w.fds, i, i+1), slices.Delete(w.strands, i, i+1)
	}
}

func (w *watchers) look() {
	if !process.Look(w.fds) {
		return
	}
	for i, fd := range w.fds {
		if fd.Found != 0 {
			w.strands[i].rouse(readiness)
		}
	}
}

func (w *watchers) lookSoon() { w.timer.Set(0) }
