package world

import (
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/internal/engine"
)

// Notes carries news of one kind from the hosts' code to records that they share. See engine.Notes.
type Notes[T any] struct{ notes *engine.Notes[T] }

// NewNotes returns notes for take, which may keep records and start what is due a LongestWindow later.
func NewNotes[T any](w *World, take func(T)) Notes[T] {
	return Notes[T]{engine.NewNotes(w.Engine, unconfined(w, take))}
}

// unconfined lets take keep records, although a host's code may have led to its call.
func unconfined[T any](w *World, take func(T)) func(T) {
	return func(note T) {
		before := w.scope
		w.scope = anywhere
		take(note)
		w.scope = before
	}
}

// NoteMishaps has take told of each packet that is dropped or duplicated, as if by notes.
func (w *World) NoteMishaps(take func(fabric.Event)) {
	w.Network.Observe(fabric.Dropped|fabric.Duplicated, unconfined(w, take))
}

// Add takes a note from any code that may use a host.
func (n Notes[T]) Add(from *Host, note T) {
	if from.part.IsPart() {
		n.notes.Add(from.part.Engine, note)
		return
	}
	running := from.running
	from.running = false
	n.notes.Add(from.part.Engine, note)
	from.running = running
}

// Note is Notes.Add for news that is rare enough to be a function.
func (h *Host) Note(take func()) { h.world.notes.Add(h, take) }

// Tell is Note for a function of the scenario's.
func (h *Host) Tell(take func()) {
	h.Caller()
	h.Note(func() {
		w := h.world
		w.scope = inNote
		w.Ending.guard(take) // so that a panic is the same whether or not the program that told is on the stack
		if w.Ending.isOver() {
			w.Engine.Stop()
		}
	})
}

// endFrom ends the run, in the order of notes, over what has gone wrong in a part.
func (w *World) endFrom(part *engine.Part, cause Ending) {
	w.notes.notes.Add(part.Engine, func() {
		if !w.Ending.isOver() {
			w.Ending = cause
			w.Engine.Stop()
		}
	})
}
