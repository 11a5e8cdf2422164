package world

import (
	"slices"

	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Latch lets the hosts of a workload run ahead of the scenario. The workload promises
// that it needs the whole run only after the last host has let go, or after its horizon.
//
// It may then want that at once, so no part may have gone beyond that instant: see playWindow.
type Latch struct {
	threads    *Threads
	task       *Task
	horizon    func() vtime.Time
	holds      []holdCount // by part
	isGuarding bool        // a stretch
}

type holdCount struct {
	count int
	_     [56]byte // keeps the threads off each other's cache lines
}

// NewLatch returns one that nobody holds. If all that the workload does at its end is to finish a task, it
// passes that: the latch then matters only while a program waits for it. horizon is asked before each stretch. Both may be nil.
func (t *Threads) NewLatch(task *Task, horizon func() vtime.Time) *Latch {
	if horizon == nil {
		horizon = func() vtime.Time { return vtime.Never }
	}
	l := &Latch{threads: t, task: task, horizon: horizon, holds: make([]holdCount, max(len(t.parts), 1))}
	t.latches = append(t.latches, l)
	return l
}

// Hold is called by the scenario for each piece of a host's work.
func (l *Latch) Hold(h *Host) { l.holds[h.part.Index()].count++ }

// Release undoes a Hold. The host's own code may call it.
func (l *Latch) Release(h *Host) {
	holds := &l.holds[h.part.Index()]
	holds.count--
	if holds.count == 0 && l.isGuarding {
		h.part.EndWithInstant()
	}
}

// Close says that the workload is over.
func (l *Latch) Close() {
	l.threads.latches = slices.DeleteFunc(l.threads.latches, func(other *Latch) bool { return other == l })
}

func (l *Latch) matters() bool { return l.task == nil || len(l.task.waiters) > 0 }

func (l *Latch) isHeldIn(p *engine.Part) bool { return l.holds[p.Index()].count > 0 }

func (l *Latch) isHeld() bool { return slices.ContainsFunc(l.threads.parts, l.isHeldIn) }

func (l *Latch) isHeldInAll() bool {
	return !slices.ContainsFunc(l.holds, func(h holdCount) bool { return h.count == 0 })
}
