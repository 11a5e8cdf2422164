package engine

import (
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Notes carries news of one kind from any part to the state that all parts share, such as totals and checks.
//
// While the run is whole, a note is taken at once. While it is split, notes wait for TakeNotes, which hands them
// over in the same order and with the same time on the whole run's clock. So whoever takes them cannot tell the two apart,
// provided that it looks at no part's state, and changes none.
type Notes[T any] struct {
	index int
	take  func(T)
}

// NewNotes returns notes for the run of an engine that is no part's.
func NewNotes[T any](e *Engine, take func(T)) *Notes[T] {
	e.noteKinds++
	return &Notes[T]{index: e.noteKinds - 1, take: take}
}

// Add takes a note from whatever runs on an engine now.
func (n *Notes[T]) Add(e *Engine, note T) {
	if !e.isPart {
		n.take(note)
		return
	}
	if n.index >= len(e.noteQueues) {
		e.noteQueues = queues.Extend(e.noteQueues, n.index+1)
	}
	q, made := e.noteQueues[n.index].(*noteQueue[T])
	if !made {
		q = &noteQueue[T]{take: n.take}
		e.noteQueues[n.index] = q
	}
	q.waiting.Push(note)
	e.notes.Push(stampedNote{e.stamp(), q})
}

// noteQueue holds one part's notes of one kind.
type noteQueue[T any] struct {
	waiting queues.Ring[T]
	take    func(T)
}

func (q *noteQueue[T]) takeFirst() { q.take(q.waiting.Pop()) }

type anyNoteQueue interface{ takeFirst() }

type stampedNote struct {
	stamp
	queue anyNoteQueue
}

// stamp says where one engine would have come to a step, among the steps of other parts.
type stamp struct {
	at   vtime.Time
	rank uint64
}

func (s stamp) before(other stamp) bool {
	return s.at < other.at || s.at == other.at && s.rank < other.rank
}

// stamp has the highest key of this instant so far. A step with a lower key has been
// made by an earlier step of the instant, and one engine too would have taken it next.
func (e *Engine) stamp() stamp {
	if q := &e.queue; q.highest != 0 && q.open.timeOf(q.highest) == e.now {
		return stamp{e.now, uint64(q.highest.Handler())<<placeBits | uint64(q.highest.Arg().Place())}
	}
	return stamp{e.now, uint64(e.timerPlace)}
}

// TakeNotes hands over those of all parts, which have come to the same time. It leaves the clock there, and returns their number.
func (e *Engine) TakeNotes() (count int) {
	for {
		first, second := e.firstNotes()
		if first == nil {
			e.now = e.earliestPart()
			return count
		}
		for more := true; more; more = first.Len() > 0 && first.At(0).before(second) {
			note := first.Pop()
			e.now = note.at
			note.queue.takeFirst()
			count++
		}
	}
}

// firstNotes returns the notes of the part whose turn it is, or nil, and the stamp at which that turn ends.
func (e *Engine) firstNotes() (first *queues.Ring[stampedNote], second stamp) {
	second = stamp{at: vtime.Never}
	for _, p := range e.parts {
		switch notes := &p.own.notes; {
		case notes.Len() == 0:
		case first == nil:
			first = notes
		case notes.At(0).before(first.At(0).stamp):
			first, second = notes, first.At(0).stamp
		case notes.At(0).before(second):
			second = notes.At(0).stamp
		}
	}
	return first, second
}

// earliestPart is the time of all parts, unless one has panicked.
func (e *Engine) earliestPart() vtime.Time {
	now := vtime.Never
	for _, p := range e.parts {
		now = min(now, p.now)
	}
	return now
}
