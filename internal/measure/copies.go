package measure

// Copies follows the copied datagrams that are under way. The others take no room.
type Copies[ID comparable] map[ID]copyState

type copyState struct {
	spare     int // the copies under way, less one
	delivered bool
}

// Add takes one more copy of a datagram.
func (t Copies[ID]) Add(id ID) { t[id] = copyState{t[id].spare + 1, t[id].delivered} }

// Deliver takes the arrival of a copy, and reports whether it is the first to arrive.
func (t Copies[ID]) Deliver(id ID) (first bool) { return !t.end(id, true).delivered }

// Drop takes the loss of a copy, and reports whether that loses the datagram: it was the last, and none arrived.
func (t Copies[ID]) Drop(id ID) (lost bool) { return t.end(id, false) == copyState{} }

func (t Copies[ID]) end(id ID, delivered bool) (before copyState) {
	before, copied := t[id]
	if !copied { // a read alone is safe for the threads of a split run, which has no copies
		return before
	}
	delete(t, id)
	if before.spare > 0 {
		t[id] = copyState{before.spare - 1, before.delivered || delivered}
	}
	return before
}
