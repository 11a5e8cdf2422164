package opgraph

// waitList keeps values in the order of their coming, and also in one queue for each envelope.
// The zero value is empty.
type waitList[V any] struct {
	oldest, newest *waiter[V]
	queues         map[envelope]waitQueue[V] // holds no empty queue
	added          uint64
	spare          *waiter[V] // removed waiters, chained by next
}

type waitQueue[V any] struct{ first, last *waiter[V] }

type waiter[V any] struct {
	value        V
	envelope     envelope
	number       uint64     // lower for those that came earlier
	older, newer *waiter[V] // in the whole list
	next         *waiter[V] // in its queue
}

func (l *waitList[V]) add(e envelope, value V) {
	w := l.spare
	if w == nil {
		w = new(waiter[V])
	}
	l.spare = w.next
	l.added++
	*w = waiter[V]{value: value, envelope: e, number: l.added, older: l.newest}
	if l.newest == nil {
		l.oldest = w
	} else {
		l.newest.newer = w
	}
	l.newest = w

	if l.queues == nil {
		l.queues = map[envelope]waitQueue[V]{}
	}
	queue := l.queues[e]
	if queue.last == nil {
		queue.first = w
	} else {
		queue.last.next = w
	}
	queue.last = w
	l.queues[e] = queue
}

// oldestWith returns the oldest waiter with just that envelope, or nil.
func (l *waitList[V]) oldestWith(e envelope) *waiter[V] { return l.queues[e].first }

// oldestAcceptedBy is oldestWith for an envelope that may have wildcards.
func (l *waitList[V]) oldestAcceptedBy(e envelope) *waiter[V] {
	if !e.hasWildcard() {
		return l.oldestWith(e)
	}
	w := l.oldest
	for w != nil && !e.accepts(w.envelope) {
		w = w.newer
	}
	return w
}

// remove takes out a waiter that is the first of its queue, and returns its value.
func (l *waitList[V]) remove(w *waiter[V]) V {
	if w.next == nil {
		delete(l.queues, w.envelope)
	} else {
		l.queues[w.envelope] = waitQueue[V]{w.next, l.queues[w.envelope].last}
	}
	if w.older == nil {
		l.oldest = w.newer
	} else {
		w.older.newer = w.newer
	}
	if w.newer == nil {
		l.newest = w.older
	} else {
		w.newer.older = w.older
	}
	value := w.value
	*w = waiter[V]{next: l.spare}
	l.spare = w
	return value
}
