package oracle

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/sim/vtime"
)

const (
	notesKept = 48 // of each end
	linesTold = 24 // of both, with repeats folded
)

// note is an event at an end. It is worded only if a failure tells of it.
type note struct {
	at     vtime.Time
	order  uint64
	format string
	args   []any
}

// trail is a ring of an end's last notes.
type trail struct {
	notes []note
	count int // ever added
}

func (t *trail) add(n note) {
	if len(t.notes) < notesKept {
		t.notes = append(t.notes, n)
	} else {
		t.notes[t.count%notesKept] = n
	}
	t.count++
}

// latest returns the order of the last note, or 0.
func (t *trail) latest() uint64 {
	if t.count == 0 {
		return 0
	}
	return t.notes[(t.count-1)%notesKept].order
}

// completeFrom returns the order from which on no note has been overwritten.
func (t *trail) completeFrom() uint64 {
	if t.count <= notesKept {
		return 0
	}
	return t.notes[t.count%notesKept].order
}

// Notef adds to the end's last events, in the manner of Printf: "sends ACK of PSN %d".
// The text is made later, so the arguments must be values that nobody changes.
func (p *Party) Notef(format string, args ...any) {
	p.panel.notes++
	p.trail.add(note{p.Now(), p.panel.notes, format, args})
}

// AmendNote adds some plain words to the end's last note.
func (p *Party) AmendNote(words string) {
	if t := &p.trail; t.count > 0 {
		t.notes[(t.count-1)%notesKept].format += words
	}
}

// event is a note in words.
type event struct {
	note
	party *Party
	text  string
}

// tell returns a line for the state of each end, and then their last events in order.
func tell(parties []*Party) (lines []string) {
	for _, p := range parties {
		lines = append(lines, fmt.Sprintf("%v: %s", p, p.subject.State()))
	}
	events := fold(lastEvents(parties))
	if len(events) > 0 {
		lines = append(lines, "the last events:")
	}
	return append(lines, events[max(len(events)-linesTold, 0):]...)
}

// TellsFrom returns the time of the first of the last events of some ends.
func TellsFrom(parties []*Party) vtime.Time {
	if events := lastEvents(parties); len(events) > 0 {
		return events[0].at
	}
	return 0
}

// lastEvents leaves out the time of which one end remembers nothing, unless the other has been silent since.
func lastEvents(parties []*Party) (events []event) {
	const beforeSilence = 4
	var from uint64
	for _, p := range parties {
		from = max(from, p.trail.completeFrom())
	}
	for _, p := range parties {
		notes := slices.SortedFunc(slices.Values(p.trail.notes), func(a, b note) int { return cmp.Compare(a.order, b.order) })
		for i, n := range notes {
			if n.order >= from || p.trail.latest() < from && i >= len(notes)-beforeSilence {
				events = append(events, event{n, p, fmt.Sprintf(n.format, n.args...)})
			}
		}
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Compare(a.order, b.order) })
	return events
}

// fold words the events, and tells only once of a round that comes again and again.
func fold(events []event) (lines []string) {
	width := 0
	for _, e := range events {
		width = max(width, len(e.party.String()))
	}
	for len(events) > 0 {
		length, rounds := firstCycle(events)
		for _, e := range events[:length] {
			lines = append(lines, fmt.Sprintf("%14.3f us  %-*v  %s", vtime.Duration(e.at).Microseconds(), width, e.party, e.text))
		}
		if rounds > 1 {
			what := "that"
			if length > 1 {
				what = fmt.Sprintf("those %d", length)
			}
			lines = append(lines, fmt.Sprintf("%19s%s, %d times more, until %.3f us", "", what, rounds-1, vtime.Duration(events[length*rounds-1].at).Microseconds()))
		}
		events = events[length*rounds:]
	}
	return lines
}

// firstCycle finds the shortest run of events at the start that comes three times or more in a row. Without one it returns 1 and 1.
func firstCycle(events []event) (length, rounds int) {
	const longest, leastRounds = 12, 3
	for length = 1; length <= longest; length++ {
		same := length
		for same < len(events) && events[same].party == events[same-length].party && events[same].text == events[same-length].text {
			same++
		}
		if same/length >= leastRounds {
			return length, same / length
		}
	}
	return 1, 1
}
